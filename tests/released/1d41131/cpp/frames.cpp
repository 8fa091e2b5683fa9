#include <core/frames.hpp>

#include "record.hpp"

using namespace phaseline;

namespace {

struct Counter : FrameSource {
  [[nodiscard]] int frames() const override { return 3; }
  [[nodiscard]] FrameFormat format() const override { return {{1, 1}}; }
  void read_into(int index, const Image& frame) const override { frame.pixels<float>()[0] = 10.0F * index; }
};

struct Drain : FrameSink {
  void write(int /*index*/, const Image& /*frame*/) override {}
};

}  // namespace

void use_frames() {
  const FrameFormat colour{{4, 3}, PixelType::uint8, 3};
  MEMBERS(FrameFormat, colour, extent, type, channels);
  CHECK(colour.stored_extent() == Extent{12, 3} && colour != FrameFormat{} && !to_text(colour).empty());
  CHECK(Counter().in_memory(0, 1).empty() && Drain().in_memory(0, 1).empty() && !Drain().has(0));

  const auto stored = std::make_shared<MemoryFrames>(Image::from(std::vector<float>{1, 2}, {1, 1}));
  const SharedSource counter = std::make_shared<Counter>();
  stored->write(1, counter->read(2));
  CHECK(stored->frames() == 2 && stored->format() == counter->format());
  record_image("stored", stored->in_memory(0, 2));
  const SharedSource mixed = select_frames(concatenate({counter, stored}), {3, 1});
  record_all("mixed", mixed->frames(), *mixed->read(0).data<float>(), *mixed->read(1).data<float>());

  const Scan scan{counter, {{stored}, {stored, 2.5}}, mixed};
  MEMBERS(Scan, scan, projections, flats, darks);
  for (const FlatSeries& series : scan.flats) MEMBERS(FlatSeries, series, frames, position);
}
