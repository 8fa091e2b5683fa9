#pragma once

#include <tiffio.h>

#include <array>
#include <cstdarg>
#include <memory>
#include <string>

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
    tiff_ = open(options.get());
  }
  TiffHandle(const TiffHandle&) = delete;
  TiffHandle& operator=(const TiffHandle&) = delete;
  ~TiffHandle() {
    if (tiff_ != nullptr) TIFFClose(tiff_);
  }

  [[nodiscard]] TIFF* get() const { return tiff_; }
  /// The last error, or empty.
  [[nodiscard]] const std::string& error() const { return error_; }

 private:
  static int remember(TIFF* /*tiff*/, void* error, const char* /*module*/, const char* format,
                      va_list arguments) {
    std::array<char, 256> text{};
    if (error != nullptr && std::vsnprintf(text.data(), text.size(), format, arguments) > 0) {
      *static_cast<std::string*>(error) = text.data();
    }
    return 1;
  }

  std::string error_;
  TIFF* tiff_ = nullptr;
};

}  // namespace phaseline::io
