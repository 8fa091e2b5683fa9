#include "physics/tomography/slice_writer.hpp"

#include "core/error.hpp"
#include "core/runtime/workers.hpp"
#include "physics/tomography/slice_kernels.hpp"

namespace phaseline {

SliceWriter::SliceWriter(Backend& queue, SliceOutput output, int batch, Timings* timings)
    : queue_(&queue),
      output_(output),
      timings_(timings),
      tally_(queue),
      finished_(queue.allocate({output.size, output.size}, output.storage.type, batch)),
      pool_(std::min(queue.threads(), batch)),
      couriers_(pool_.size()) {}

void SliceWriter::write(kernels::Planes<const float> slices, int first, int count) {
  const Image direct = output_.sink->in_memory(first, count);
  const bool is_in_place = !direct.empty() && queue_->memory() == Memory::host;
  const Image out = is_in_place ? direct : finished_.slice(0, count);
  timed(timings_, "slices", *queue_, [&] { finish(slices, out); });
  require(std::isfinite(tally().range().high), "a slice from number ", first,
          " on is not finite: a setting or a pixel is beyond the range of the arithmetic; check their values "
          "and units");
  if (direct.empty()) {
    pool_.for_each(count, [&](int i, int thread) { deliver(out.frame(i), first + i, couriers_[thread]); });
  } else if (!is_in_place) {
    timed(timings_, "download", *queue_, [&] { queue_->copy(out, direct); });
    queue_->wait();
  }
}

void SliceWriter::finish(kernels::Planes<const float> slices, const Image& out) {
  const kernels::Range range = output_.storage.range;
  const auto launch = [&]<class Pixel>(Pixel) {
    const float levels =
        std::is_integral_v<Pixel> ? std::numeric_limits<Pixel>::max() / (range.high - range.low) : 1;
    queue_->launch(
        kernels::FinishSlices<Pixel>{slices, out, static_cast<float>(output_.radius),
                                     static_cast<float>(output_.scale), range.low, levels, tally_.get()},
        out.extent(), out.frames());
  };
  if (out.type() == PixelType::uint8) return launch(std::uint8_t{});
  if (out.type() == PixelType::uint16) return launch(std::uint16_t{});
  launch(float{});
}

void SliceWriter::deliver(const Image& slice, int index, Courier& courier) {
  if (output_.sink->has(index)) return;
  Image host = slice;
  if (slice.memory() == Memory::device) {
    if (courier.staging.empty()) {
      courier.queue = queue_->fork(1);
      courier.staging = courier.queue->allocate_staging(slice.extent(), slice.type(), 1);
    }
    host = courier.staging;
    timed(timings_, "download", [&] {
      courier.queue->copy(slice, host);
      courier.queue->wait();
    });
  }
  timed(timings_, "write", [&] { output_.sink->write(index, host); });
}

}  // namespace phaseline
