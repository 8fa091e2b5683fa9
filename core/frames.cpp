#include "core/frames.hpp"

#include <cstring>

#include "core/error.hpp"

namespace phaseline {
namespace {

void copy_frame(const Image& from, const Image& to) {
  to.require(Memory::host, from.extent(), from.type());
  std::memcpy(to.data(), from.data(), from.frame(0).bytes());
}

class FunctionSource final : public FrameSource {
 public:
  FunctionSource(int frames, FrameFormat format, std::function<void(int, const Image&)> read)
      : frames_(frames), format_(format), read_(std::move(read)) {}

  [[nodiscard]] int frames() const override { return frames_; }
  [[nodiscard]] FrameFormat format() const override { return format_; }
  void read_into(int index, const Image& frame) const override { read_(index, frame); }

 private:
  int frames_;
  FrameFormat format_;
  std::function<void(int, const Image&)> read_;
};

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

MemoryFrames::MemoryFrames(Image stack) : stack_(std::move(stack)) {
  stack_.require(Memory::host, stack_.extent(), stack_.type());
}

void MemoryFrames::read_into(int index, const Image& frame) const { copy_frame(stack_.frame(index), frame); }
void MemoryFrames::write(int index, const Image& frame) { copy_frame(frame, stack_.frame(index)); }

SharedSource make_source(int frames, FrameFormat format, std::function<void(int, const Image&)> read) {
  return std::make_shared<FunctionSource>(frames, format, std::move(read));
}

SharedSource select_frames(SharedSource source, std::vector<int> indices) {
  const auto frames = static_cast<int>(indices.size());
  const FrameFormat format = source->format();
  const auto read = [all = std::move(source), kept = std::move(indices)](int index, const Image& frame) {
    all->read_into(kept.at(index), frame);
  };
  return make_source(frames, format, read);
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
  return make_source(starts.back(), format, [=](int index, const Image& frame) {
    const auto part = std::ranges::upper_bound(starts, index) - starts.begin() - 1;
    sources.at(part)->read_into(index - starts[part], frame);
  });
}

}  // namespace phaseline
