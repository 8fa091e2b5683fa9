#pragma once

#include <filesystem>

#include "core/error.hpp"
#include "core/frames.hpp"

namespace phaseline::io {

using Path = std::filesystem::path;

/// An open file. Reading fails with InputError and writing with OutputError, both naming it.
class File {
 public:
  /// `scratch` makes a file with no name in the folder at the path.
  enum class Mode { read, create, update, scratch };

  File(Path path, Mode mode);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] std::uint64_t size() const;
  /// False if the file ends first. Threads may read and write different parts at once.
  [[nodiscard]] bool read_at(std::uint64_t offset, void* data, std::size_t bytes) const;
  void write_at(std::uint64_t offset, const void* data, std::size_t bytes) const;
  /// Lengthens the file with a hole.
  void extend_to(std::uint64_t bytes) const;
  /// Reports what a network file system only finds out at the end, such as a full quota.
  void close();

 private:
  Path path_;
  int descriptor_;
};

/// Refuses a file of more than `most_bytes`.
std::string read_file(const Path& path, std::size_t most_bytes);
/// The first `bytes` of a file, or all of a shorter one.
std::string read_start(const Path& path, std::size_t bytes);
void write_file(const Path& path, std::string_view contents);

/// As std::filesystem::exists, but false where that throws, as for a name that is too long.
bool is_present(const Path& path);
/// True if both exist and are one file or folder, by whatever links.
bool is_same_file(const Path& a, const Path& b);

/// UTF-8 with '\n' for line ends, from Latin-1, or from UTF-8 or UTF-16 with or without a byte-order mark.
std::string normalise_text(std::string bytes);

/// Limits on what a file's header may claim.
inline constexpr std::uint64_t largest_side = 1U << 18U;
inline constexpr std::uint64_t largest_frame_pixels = 1U << 30U;
inline constexpr std::uint64_t most_frames = 10'000'000;

/// Throws InputError if the size is zero or beyond those limits. `name` starts the message.
Extent checked_extent(std::uint64_t width, std::uint64_t height, std::uint64_t frames,
                      const std::string& name);

/// "NAME, frame 3 is damaged: CAUSE".
InputError damaged_frame(const std::string& name, std::int64_t index, const auto&... cause) {
  return InputError(name, ", frame ", index, " is damaged: ", cause...);
}

/// Reverses the bytes of each number in a frame.
void swap_byte_order(const Image& frame);

/// The name of a file or a folder, with or without a slash after it.
inline std::string last_name(const Path& path) { return (path / "").parent_path().filename(); }

}  // namespace phaseline::io
