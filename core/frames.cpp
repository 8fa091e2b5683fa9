#include "core/frames.hpp"

#include <cstring>

#include "core/error.hpp"

namespace phaseline {
namespace {

void copy_frame(const Image& from, const Image& to) {
  to.require(Memory::host, from.extent(), from.type());
  std::memcpy(to.data(), from.data(), from.frame(0).bytes());
}

void require_rows(const FrameFormat& format, int first_row, const Image& rows) {
  rows.require(Memory::host, {format.stored_extent().width, rows.height()}, format.type);
  require(first_row >= 0 && first_row + rows.height() <= format.extent.height, "rows ", first_row, " to ",
          first_row + rows.height() - 1, " do not lie within a frame of ", format);
}

/// For a reader of whole frames alone.
void read_rows_through(const std::function<void(const Image&)>& read, const FrameFormat& format,
                       int first_row, const Image& rows) {
  if (rows.height() == format.extent.height) return read(rows);
  const Image whole(format.stored_extent(), format.type);
  read(whole);
  const std::size_t row_bytes = whole.bytes() / whole.height();
  std::memcpy(rows.data(), whole.data<char>() + first_row * row_bytes, rows.height() * row_bytes);
}

using ReadRows = std::function<void(int, int, const Image&)>;
using Label = std::function<FrameLabel(int)>;

class FunctionSource final : public FrameSource {
 public:
  FunctionSource(int frames, FrameFormat format, ReadRows read, Label label = {})
      : frames_(frames), format_(format), read_(std::move(read)), label_(std::move(label)) {}

  [[nodiscard]] int frames() const override { return frames_; }
  [[nodiscard]] FrameFormat format() const override { return format_; }
  [[nodiscard]] FrameLabel label(int index) const override { return label_ ? label_(index) : FrameLabel{}; }

  void read_into(int index, const Image& frame) const override {
    frame.require(Memory::host, format_.stored_extent(), format_.type);
    read_rows(index, 0, frame);
  }

  void read_rows(int index, int first_row, const Image& rows) const override {
    require_rows(format_, first_row, rows);
    require(index >= 0 && index < frames_, "there is no frame ", index, " among ", frames_);
    read_(index, first_row, rows.frame(0));
  }

 private:
  int frames_;
  FrameFormat format_;
  ReadRows read_;
  Label label_;
};

/// Frames that are those of other sources. place(index) gives the source, and the index within it.
template <class Place>
SharedSource rearranged(int frames, FrameFormat format, Place place) {
  const auto shared = std::make_shared<const Place>(std::move(place));
  const auto read = [shared](int index, int first_row, const Image& rows) {
    const auto [source, inner] = (*shared)(index);
    source->read_rows(inner, first_row, rows);
  };
  const auto label = [shared](int index) {
    const auto [source, inner] = (*shared)(index);
    return source->label(inner);
  };
  return std::make_shared<FunctionSource>(frames, format, read, label);
}

}  // namespace

std::string to_text(const FrameFormat& format) {
  return concat(to_text(format.extent), " ", name_of(format.type),
                format.channels > 1 ? concat(" with ", format.channels, " channels") : "");
}

Image FrameSource::read(int index) const {
  Image frame(format().stored_extent(), format().type);
  read_into(index, frame);
  return frame;
}

void FrameSource::read_rows(int index, int first_row, const Image& rows) const {
  require_rows(format(), first_row, rows);
  read_rows_through([&](const Image& frame) { read_into(index, frame); }, format(), first_row, rows);
}

MemoryFrames::MemoryFrames(Image stack) : stack_(std::move(stack)) {
  stack_.require(Memory::host, stack_.extent(), stack_.type());
}

void MemoryFrames::read_into(int index, const Image& frame) const { copy_frame(stack_.frame(index), frame); }
void MemoryFrames::write(int index, const Image& frame) { copy_frame(frame, stack_.frame(index)); }

SharedSource make_source(int frames, FrameFormat format, std::function<void(int, const Image&)> read) {
  return make_row_source(
      frames, format, [format, whole = std::move(read)](int index, int first_row, const Image& rows) {
        read_rows_through([&](const Image& frame) { whole(index, frame); }, format, first_row, rows);
      });
}

SharedSource make_row_source(int frames, FrameFormat format, ReadRows read) {
  return std::make_shared<FunctionSource>(frames, format, std::move(read));
}

SharedSource labelled(SharedSource source, std::function<void(int, FrameLabel&)> amend) {
  const int frames = source->frames();
  const FrameFormat format = source->format();
  const auto read = [source](int index, int first_row, const Image& rows) {
    source->read_rows(index, first_row, rows);
  };
  const auto label = [inner = std::move(source), change = std::move(amend)](int index) {
    FrameLabel own = inner->label(index);
    change(index, own);
    return own;
  };
  return std::make_shared<FunctionSource>(frames, format, read, label);
}

SharedSource named(const SharedSource& source, std::string name) {
  return labelled(source, [whole = std::move(name), frames = source->frames()](int index, FrameLabel& label) {
    label.name = frames == 1 ? whole : concat(whole, ", frame ", index);
  });
}

SharedSource constant_frame(double value) {
  return std::make_shared<MemoryFrames>(Image::from(std::vector{value}, {1, 1}));
}

SharedSource select_rows(const SharedSource& source, int first_row, int rows) {
  FrameFormat format = source->format();
  format.extent.height = rows;
  const auto read = [=](int index, int first, const Image& part) {
    source->read_rows(index, first_row + first, part);
  };
  return std::make_shared<FunctionSource>(source->frames(), format, read,
                                          [source](int index) { return source->label(index); });
}

SharedSource select_frames(SharedSource source, std::vector<int> indices) {
  const auto frames = static_cast<int>(indices.size());
  const FrameFormat format = source->format();
  return rearranged(frames, format, [all = std::move(source), kept = std::move(indices)](int index) {
    return std::pair(all.get(), kept.at(index));
  });
}

SharedSource concatenate(std::vector<SharedSource> sources) {
  if (sources.empty()) throw InputError("there are no frames to read");
  if (sources.size() == 1) return sources.front();
  const FrameFormat format = sources.front()->format();
  std::vector<int> starts{0};
  for (const SharedSource& source : sources) {
    require(source->format() == format, "cannot join frames of ", format, " and ", source->format());
    starts.push_back(starts.back() + source->frames());
  }
  return rearranged(starts.back(), format, [=](int index) {
    const auto part = std::ranges::upper_bound(starts, index) - starts.begin() - 1;
    return std::pair(sources.at(part).get(), index - starts[part]);
  });
}

}  // namespace phaseline
