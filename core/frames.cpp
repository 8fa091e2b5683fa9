#include "core/frames.hpp"

#include <cstring>

#include "core/error.hpp"

namespace phaseline {
namespace {

void copy_frame(const Image& from, const Image& to) {
  to.require(Memory::host, from.extent(), from.type());
  std::memcpy(to.data(), from.data(), from.frame(0).bytes());
}

class Selection final : public FrameSource {
 public:
  Selection(SharedSource source, std::vector<int> indices)
      : source_(std::move(source)), indices_(std::move(indices)) {}

  [[nodiscard]] int frames() const override { return static_cast<int>(indices_.size()); }
  [[nodiscard]] FrameFormat format() const override { return source_->format(); }
  void read_into(int index, const Image& frame) const override {
    source_->read_into(indices_.at(index), frame);
  }

 private:
  SharedSource source_;
  std::vector<int> indices_;
};

class Concatenation final : public FrameSource {
 public:
  explicit Concatenation(std::vector<SharedSource> sources) : sources_(std::move(sources)) {
    for (const SharedSource& source : sources_) {
      require(source->format() == sources_.front()->format(), "cannot join frames of ",
              sources_.front()->format(), " and ", source->format());
      starts_.push_back(starts_.back() + source->frames());
    }
  }

  [[nodiscard]] int frames() const override { return starts_.back(); }
  [[nodiscard]] FrameFormat format() const override { return sources_.front()->format(); }
  void read_into(int index, const Image& frame) const override {
    const auto part = std::ranges::upper_bound(starts_, index) - starts_.begin() - 1;
    sources_.at(part)->read_into(index - starts_[part], frame);
  }

 private:
  std::vector<SharedSource> sources_;
  std::vector<int> starts_{0};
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

SharedSource select_frames(SharedSource source, std::vector<int> indices) {
  return std::make_shared<Selection>(std::move(source), std::move(indices));
}

SharedSource concatenate(std::vector<SharedSource> sources) {
  if (sources.empty()) throw InputError("there are no frames to read");
  return sources.size() == 1 ? sources.front() : std::make_shared<Concatenation>(std::move(sources));
}

}  // namespace phaseline
