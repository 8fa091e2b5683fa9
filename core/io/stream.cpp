#include "core/io/stream.hpp"

#include <zlib.h>

namespace phaseline::io {
namespace {

constexpr std::string_view gzip_mark = "\x1f\x8b";
constexpr std::size_t stream_piece = 64U << 10U;

}  // namespace

Stream::Stream(Path path, std::uint64_t start, bool is_packed)
    : path_(std::move(path)), is_packed_(is_packed), file_offset_(start) {}

Stream::Stream(const Path& path) : Stream(path, 0, read_start(path, gzip_mark.size()) == gzip_mark) {}

Stream::Stream(const Stream& other)
    : path_(other.path_),
      is_packed_(other.is_packed_),
      file_offset_(other.file_offset_),
      position_(other.position_) {
  if (!other.state_) return;
  state_ = std::make_unique<z_stream>();
  if (inflateCopy(state_.get(), other.state_.get()) != Z_OK) throw std::bad_alloc();
}

Stream::~Stream() {
  if (state_) inflateEnd(state_.get());
}

std::size_t Stream::read_some(void* data, std::size_t bytes) {
  const File file(path_, File::Mode::read);
  if (is_packed_) return inflate_some(file, data, bytes);
  bytes = std::min<std::uint64_t>(bytes, file.size() - std::min(file_offset_, file.size()));
  if (!file.read_at(file_offset_, data, bytes)) return 0;
  file_offset_ += bytes;
  position_ += bytes;
  return bytes;
}

std::size_t Stream::inflate_some(const File& file, void* data, std::size_t bytes) {
  const std::uint64_t size = file.size();
  std::vector<char> packed;
  std::size_t done = 0;
  while (done < bytes) {
    packed.resize(std::min<std::uint64_t>(stream_piece, size - std::min(file_offset_, size)));
    if (!file.read_at(file_offset_, packed.data(), packed.size())) break;
    if (!state_) {
      const bool has_member =
          position_ == 0 || std::string_view(packed.data(), packed.size()).starts_with(gzip_mark);
      if (!has_member) break;
      state_ = std::make_unique<z_stream>();
      constexpr int gzip_or_zlib = MAX_WBITS + 32;
      if (inflateInit2(state_.get(), gzip_or_zlib) != Z_OK) throw std::bad_alloc();
    }
    const auto wanted = static_cast<uInt>(std::min<std::size_t>(bytes - done, 1U << 30U));
    state_->next_in = reinterpret_cast<Bytef*>(packed.data());
    state_->avail_in = static_cast<uInt>(packed.size());
    state_->next_out = static_cast<Bytef*>(data) + done;
    state_->avail_out = wanted;
    const int status = inflate(state_.get(), Z_NO_FLUSH);
    file_offset_ += packed.size() - state_->avail_in;
    done += wanted - state_->avail_out;
    position_ += wanted - state_->avail_out;
    if (status == Z_BUF_ERROR) throw InputError("the file ends too soon");
    if (status != Z_OK && status != Z_STREAM_END)
      throw InputError("it cannot be unpacked: ", state_->msg != nullptr ? state_->msg : zError(status));
    if (status == Z_STREAM_END) {
      inflateEnd(state_.get());
      state_.reset();
    }
  }
  return done;
}

bool Stream::skip(std::uint64_t bytes) {
  if (!is_packed_ && bytes > 1) {
    file_offset_ += bytes - 1;
    position_ += bytes - 1;
    bytes = 1;
  }
  std::vector<char> ignored(std::min<std::uint64_t>(bytes, 16 * stream_piece));
  for (; bytes > ignored.size(); bytes -= ignored.size()) {
    if (!read(ignored.data(), ignored.size())) return false;
  }
  return bytes == 0 || read(ignored.data(), bytes);
}

std::string Stream::peek(std::size_t bytes) const {
  std::string text(bytes, '\0');
  text.resize(Stream(*this).read_some(text.data(), bytes));
  return text;
}

void StreamIndex::note(const Stream& place) {
  // A place costs the 40 kB of zlib's window.
  constexpr std::uint64_t least_spacing = 512U << 10U;
  const std::scoped_lock lock(mutex_);
  const std::uint64_t before = std::prev(places_.upper_bound(place.position()))->first;
  if (place.is_packed() && place.position() - before >= least_spacing)
    places_.emplace(place.position(), place);
}

std::optional<Stream> StreamIndex::at(std::uint64_t position) {
  std::unique_lock lock(mutex_);
  Stream stream = std::prev(places_.upper_bound(position))->second;
  lock.unlock();
  if (!stream.skip(position - stream.position())) return std::nullopt;
  note(stream);
  return stream;
}

void read_plain_rows(StreamIndex& bytes, std::uint64_t position, bool is_big_endian, int first_row,
                     const Image& rows) {
  std::optional<Stream> stream = bytes.at(position);
  require(stream && stream->skip(first_row * (rows.bytes() / rows.height())) &&
              stream->read(rows.data(), rows.bytes()),
          "the file ends too soon");
  // The checksum is only compared once the end is met.
  if (stream->is_packed()) static_cast<void>(stream->skip(1));
  if (is_big_endian) swap_byte_order(rows);
}

SharedSource plain_frames(const Stream& start, int frames, FrameFormat format, bool is_big_endian) {
  const Path& path = start.path();
  const std::uint64_t first = start.position();
  const std::uint64_t frame_bytes = Image::bytes_for(format.stored_extent(), format.type, 1);
  require(start.is_packed() || Stream(start).skip(frames * frame_bytes), path.string(),
          " is damaged: the file ends before its ", counted(frames, "frame"), " of ", format, " do");
  const auto bytes = std::make_shared<StreamIndex>(start);
  return make_row_source(frames, format, [=](int index, int first_row, const Image& rows) {
    on_frame(path, index,
             [&] { read_plain_rows(*bytes, first + index * frame_bytes, is_big_endian, first_row, rows); });
  });
}

}  // namespace phaseline::io
