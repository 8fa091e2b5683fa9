// Safe use of libtiff.
#pragma once

#include <tiffio.h>

#include <array>
#include <cstdarg>

#include "core/io/file.hpp"

namespace phaseline::io {

/// An open TIFF whose errors are kept for an exception. Warnings, mostly of private tags, are dropped.
class TiffHandle {
 public:
  /// open(options) returns what one of libtiff's TIFF...OpenExt functions does.
  template <class Open>
  explicit TiffHandle(const Open& open) {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                               TIFFOpenOptionsFree);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), remember, &error_);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), remember, nullptr);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), tmsize_t{1} << 32U);
    tiff_.reset(open(options.get()));
  }
  TiffHandle(const TiffHandle&) = delete;
  TiffHandle& operator=(const TiffHandle&) = delete;

  [[nodiscard]] TIFF* get() const { return tiff_.get(); }
  /// The last error, if there was one.
  [[nodiscard]] std::string error(const char* otherwise = "") const {
    return error_.empty() ? otherwise : error_;
  }

 private:
  static int remember(TIFF* /*tiff*/, void* error, const char* /*module*/, const char* format,
                      va_list arguments) {
    std::array<char, 256> text{};
    if (error != nullptr && std::vsnprintf(text.data(), text.size(), format, arguments) > 0)
      *static_cast<std::string*>(error) = text.data();
    return 1;
  }

  std::string error_;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

template <class T>
T field(TIFF* tiff, std::uint32_t tag) {
  T value{};
  TIFFGetFieldDefaulted(tiff, tag, &value);  // An absent tag with no default leaves zero.
  return value;
}

/// A file as libtiff sees it, for a reader or a writer that changes what that is.
class TiffClient {
 public:
  TiffClient(const Path& path, File::Mode mode) : file_(path, mode), end_(file_.size()) {}
  virtual ~TiffClient() = default;

  /// The client must outlive the handle.
  TiffHandle open(const char* mode) {
    return TiffHandle([&](TIFFOpenOptions* options) {
      return TIFFClientOpenExt(
          "", mode, this, transfer<&TiffClient::read>, transfer<&TiffClient::write>, seek,
          [](thandle_t) { return 0; }, [](thandle_t self) { return of(self).end_; }, nullptr, nullptr,
          options);
    });
  }

  /// Exceptions cannot pass through libtiff, so they wait here.
  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

  File& file() { return file_; }
  /// Where libtiff takes the file to end, and so puts what it adds.
  toff_t& end() { return end_; }

 protected:
  /// These two return how many bytes they have moved.
  virtual std::size_t read(toff_t position, void* data, std::size_t bytes) {
    bytes = std::min(bytes, file_.size() - std::min(position, file_.size()));
    return file_.read_at(position, data, bytes) ? bytes : 0;
  }
  virtual std::size_t write(toff_t position, void* data, std::size_t bytes) {
    file_.write_at(position, data, bytes);
    return bytes;
  }

 private:
  static TiffClient& of(thandle_t self) { return *static_cast<TiffClient*>(self); }

  template <auto Transfer>
  static tmsize_t transfer(thandle_t handle, void* data, tmsize_t bytes) {
    TiffClient& self = of(handle);
    try {
      bytes = static_cast<tmsize_t>((self.*Transfer)(self.position_, data, bytes));
    } catch (...) {
      self.failure_ = std::current_exception();
      return 0;  // libtiff takes -1 for a count, and writes before its buffer.
    }
    self.position_ += bytes;
    self.end_ = std::max(self.end_, self.position_);
    return bytes;
  }

  static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    TiffClient& self = of(handle);
    const toff_t base = whence == SEEK_END ? self.end_ : (whence == SEEK_CUR ? self.position_ : 0);
    return self.position_ = base + offset;
  }

  File file_;
  toff_t position_ = 0;
  toff_t end_;
  std::exception_ptr failure_;
};

}  // namespace phaseline::io
