#include "core/io/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <uniconv.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "core/error.hpp"

namespace phaseline::io {
namespace {

std::string last_cause() { return std::generic_category().message(errno); }

/// No library knows UTF-16 without a mark, so the first two bytes tell it, as in YAML 1.2, section 5.2.
const char* encoding_of(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.find('\0') == 1) return "UTF-16LE";
  if (bytes.starts_with("\xfe\xff") || bytes.find_first_not_of('\0') == 1) return "UTF-16BE";
  return "autodetect_utf8";  // UTF-8, or else Latin-1.
}

}  // namespace

File::File(Path path, Mode mode) : path_(std::move(path)) {
  if (mode == Mode::scratch) {
    std::string name = path_ / "phaseline-XXXXXX";
    descriptor_ = mkostemp(name.data(), O_CLOEXEC);
    if (descriptor_ >= 0) unlink(name.c_str());
  } else {
    const int flags = mode == Mode::read ? O_RDONLY : O_RDWR | O_CREAT | (mode == Mode::create ? O_TRUNC : 0);
    descriptor_ = ::open(path_.c_str(), flags | O_CLOEXEC, 0666);
  }
  if (descriptor_ >= 0) return;
  if (mode == Mode::read) throw InputError("cannot open ", path_.string(), ": ", last_cause());
  throw OutputError("cannot write ", path_.string(), ": ", last_cause());
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0)
    throw OutputError("cannot write ", path_.string(), ": ", last_cause());
}

std::uint64_t File::size() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) throw InputError("cannot read ", path_.string(), ": ", last_cause());
  if (S_ISDIR(status.st_mode)) throw InputError(path_.string(), " is a folder, not a file");
  return status.st_size;
}

bool File::read_at(std::uint64_t offset, void* data, std::size_t bytes) const {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t got =
        pread(descriptor_, static_cast<char*>(data) + done, bytes - done, static_cast<off_t>(offset + done));
    if (got == 0) return false;
    if (got < 0 && errno != EINTR) throw InputError("cannot read ", path_.string(), ": ", last_cause());
    done += std::max<ssize_t>(got, 0);
  }
  return true;
}

void File::write_at(std::uint64_t offset, const void* data, std::size_t bytes) const {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t put = pwrite(descriptor_, static_cast<const char*>(data) + done, bytes - done,
                               static_cast<off_t>(offset + done));
    if (put < 0 && errno != EINTR) throw OutputError("cannot write ", path_.string(), ": ", last_cause());
    done += std::max<ssize_t>(put, 0);
  }
}

void File::extend_to(std::uint64_t bytes) const {
  if (size() < bytes && ftruncate(descriptor_, static_cast<off_t>(bytes)) != 0)
    throw OutputError("cannot write ", path_.string(), ": ", last_cause());
}

std::string read_file(const Path& path, std::size_t most_bytes) {
  const std::uint64_t size = File(path, File::Mode::read).size();
  require(size <= most_bytes, path.string(), " has ", format_bytes(static_cast<double>(size)),
          "; the limit for such a file is ", format_bytes(static_cast<double>(most_bytes)));
  return read_start(path, size);
}

std::string read_start(const Path& path, std::size_t bytes) {
  const File file(path, File::Mode::read);
  std::string start(std::min<std::uint64_t>(bytes, file.size()), '\0');
  if (!file.read_at(0, start.data(), start.size()))
    throw InputError(path.string(), " shrank while it was read");
  return start;
}

bool is_present(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

bool is_same_file(const Path& a, const Path& b) {
  std::error_code absent;
  return std::filesystem::equivalent(a, b, absent);
}

void write_file(const Path& path, std::string_view contents) {
  File file(path, File::Mode::create);
  file.write_at(0, contents.data(), contents.size());
  file.close();
}

std::string normalise_text(std::string bytes) {
  constexpr std::string_view mark = "\xef\xbb\xbf";
  const std::string encoding = encoding_of(bytes);
  if (bytes.starts_with(mark)) bytes.erase(0, mark.size());
  // With the closing zero, a last letter of Latin-1 does not pass for UTF-8 that was cut short.
  const std::size_t zeros = encoding.starts_with("UTF-16") ? 0 : 1;
  std::size_t length = 0;
  const std::unique_ptr<std::uint8_t, void (*)(void*)> text(
      u8_conv_from_encoding(encoding.c_str(), iconveh_question_mark, bytes.c_str(), bytes.size() + zeros,
                            nullptr, nullptr, &length),
      std::free);
  if (!text) throw InputError("cannot decode text as ", encoding, ": ", last_cause());
  bytes.assign(text.get(), text.get() + length - zeros);
  if (bytes.starts_with(mark)) bytes.erase(0, mark.size());
  if (bytes.ends_with('\x1a')) bytes.pop_back();  // The end-of-file mark of DOS.
  return replace_all(replace_all(replace_all(std::move(bytes), "\r\r\n", "\n"), "\r\n", "\n"), "\r", "\n");
}

Extent checked_extent(std::uint64_t width, std::uint64_t height, std::uint64_t frames,
                      const std::string& name) {
  const std::string claim = concat(name, " claims ", frames, frames == 1 ? " frame" : " frames", " of ",
                                   width, " x ", height, " pixels");
  if (width == 0 || height == 0 || frames == 0) throw InputError(claim, ", so it holds no image");
  if (width > largest_side || height > largest_side || width * height > largest_frame_pixels ||
      frames > most_frames) {
    throw InputError(claim, "; the limits are ", largest_side, " pixels a side, ", largest_frame_pixels,
                     " a frame and ", most_frames, " frames");
  }
  return {static_cast<int>(width), static_cast<int>(height)};
}

void swap_byte_order(const Image& frame) {
  const auto swap_each = [&]<class Word>(Word /*tag*/, const auto& swapped) {
    for (Word& word : std::span(frame.data<Word>(), frame.bytes() / sizeof(Word))) word = swapped(word);
  };
  switch (size_of(frame.type()) / (is_complex(frame.type()) ? 2 : 1)) {
    case 2: return swap_each(std::uint16_t{}, [](std::uint16_t word) { return __builtin_bswap16(word); });
    case 4: return swap_each(std::uint32_t{}, [](std::uint32_t word) { return __builtin_bswap32(word); });
    case 8: return swap_each(std::uint64_t{}, [](std::uint64_t word) { return __builtin_bswap64(word); });
    default: return;
  }
}

}  // namespace phaseline::io
