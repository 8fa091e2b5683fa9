// The bytes of a file from some point on, unpacked if they are gzip or zlib, and frames that lie in them.
#pragma once

#include <map>
#include <mutex>

#include "core/io/file.hpp"

struct z_stream_s;

namespace phaseline::io {

/// A place in such bytes. It holds no file open, and a copy goes on from the same place.
class Stream {
 public:
  Stream(Path path, std::uint64_t start, bool is_packed);
  /// A whole file, which may be gzipped.
  explicit Stream(const Path& path);
  Stream(const Stream& other);
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] bool is_packed() const { return is_packed_; }
  /// How many bytes have been read or skipped.
  [[nodiscard]] std::uint64_t position() const { return position_; }

  /// These are false if the bytes end first. They throw InputError if the packing is damaged.
  [[nodiscard]] bool read(void* data, std::size_t bytes) { return read_some(data, bytes) == bytes; }
  [[nodiscard]] bool skip(std::uint64_t bytes);
  /// The next bytes, or as many as there are, without moving on.
  [[nodiscard]] std::string peek(std::size_t bytes) const;

 private:
  std::size_t read_some(void* data, std::size_t bytes);
  std::size_t inflate_some(const File& file, void* data, std::size_t bytes);

  Path path_;
  bool is_packed_;
  std::uint64_t file_offset_;
  std::uint64_t position_ = 0;
  /// Null until packed bytes are read, and between the members of a gzip file.
  std::unique_ptr<z_stream_s> state_;
};

/// Runs `work`, and names the file and the frame in any failure, since a stream does not.
auto on_frame(const Path& path, std::size_t index, const auto& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw damaged_frame(path, static_cast<std::int64_t>(index), error.what());
  }
}

/// Remembers places in a packed stream, so that a frame is not unpacked from the start. Any thread may ask.
class StreamIndex {
 public:
  explicit StreamIndex(const Stream& start) { places_.emplace(start.position(), start); }

  void note(const Stream& place);
  /// Empty if the bytes end first.
  std::optional<Stream> at(std::uint64_t position);

 private:
  std::mutex mutex_;
  std::map<std::uint64_t, Stream> places_;
};

/// Reads rows of a frame that lies at `position` as it will in memory, but for its byte order.
void read_plain_rows(StreamIndex& bytes, std::uint64_t position, bool is_big_endian, int first_row,
                     const Image& rows);

/// Such frames, back to back from `start` on.
SharedSource plain_frames(const Stream& start, int frames, FrameFormat format, bool is_big_endian);

}  // namespace phaseline::io
