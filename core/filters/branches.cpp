#include "core/filters/branches.hpp"

namespace phaseline {
namespace {

struct FrameOf {
  const FrameSource* source;
  int index;
};

class FilterWorker final : public Worker {
 public:
  FilterWorker(Backend& queue, const std::vector<Chain>& chains, const std::vector<FrameOf>& frames,
               FilterSink& sink, Timings* timings)
      : branches_(queue, chains, timings), frames_(&frames), sink_(&sink), timings_(timings) {}

  void process(int first, int count) override {
    for (int number = first; number < first + count; ++number) {
      const FrameOf frame = (*frames_)[number];
      const Picture input = branches_.staging_for(frame.source->format());
      timed(timings_, "read", [&] { frame.source->read_into(frame.index, input.pixels); });
      const std::vector<Picture>& results = branches_.run(input);
      timed(timings_, "write", [&] { sink_->store(number, input, results); });
    }
  }

  kernels::Tally finish() override { return branches_.tally(); }

 private:
  Branches branches_;
  const std::vector<FrameOf>* frames_;
  FilterSink* sink_;
  Timings* timings_;
};

}  // namespace

Picture Branches::staging_for(const FrameFormat& format) {
  if (!staging_.pixels.empty() && staging_.format() == format) return staging_;
  earlier_ = tally();
  staging_ = {};
  prepared_.clear();
  resident_results_.clear();
  results_.clear();
  const bool on_gpu = queue_->memory() == Memory::device;
  for (const Chain& chain : *chains_) {
    const FrameFormat output = prepared_.emplace_back(*queue_, chain, format).output_format();
    results_.push_back({queue_->allocate_staging(output.stored_extent(), output.type, 1), output.channels});
    resident_results_.push_back(on_gpu ? queue_->allocate(output.stored_extent(), output.type, 1)
                                       : results_.back().pixels);
  }
  if (on_gpu) resident_input_ = queue_->allocate(format.stored_extent(), format.type, 1);
  return staging_ = {queue_->allocate_staging(format.stored_extent(), format.type, 1), format.channels};
}

const std::vector<Picture>& Branches::run(const Picture& input) {
  staging_for(input.format());
  const auto copy = [&](std::string_view stage, const Image& from, const Image& to) {
    if (from.data() != to.data()) timed(timings_, stage, *queue_, [&] { queue_->copy(from, to); });
  };
  const Image& resident = resident_input_.empty() ? input.pixels : resident_input_;
  copy("upload", input.pixels, resident);
  for (std::size_t i = 0; i < prepared_.size(); ++i) {
    prepared_[i].run(resident, resident_results_[i], timings_);
    copy("download", resident_results_[i], results_[i].pixels);
  }
  queue_->wait();
  return results_;
}

kernels::Tally Branches::tally() const {
  kernels::Tally total = earlier_;
  for (const FilterChain& chain : prepared_) total.include(chain.tally());
  return total;
}

kernels::Tally filter(Backend& backend, const std::vector<Chain>& chains,
                      const std::vector<SharedSource>& sources, FilterSink& sink, const RunOptions& options) {
  std::vector<FrameOf> frames;
  std::size_t frame_bytes = 0;
  for (const SharedSource& source : sources) {
    for (int index = 0; index < source->frames(); ++index) frames.push_back({source.get(), index});
    frame_bytes =
        std::max(frame_bytes, Image::bytes_for(source->format().stored_extent(), PixelType::float64, 1));
  }
  std::size_t steps = 0;
  for (const Chain& chain : chains) steps += chain.steps.size();
  const auto make_worker = [&](Backend& queue, int /*batch*/) {
    return std::make_unique<FilterWorker>(queue, chains, frames, sink, options.timings);
  };
  const Workload workload{.frames = static_cast<int>(frames.size()),
                          .is_pending = [&](int frame) { return !sink.has(frame); },
                          .device_bytes = frame_bytes * (1 + chains.size() + 3 * steps),
                          .staging_bytes = frame_bytes * (1 + chains.size()),
                          .make_worker = make_worker};
  return run_workers(backend, workload, options);
}

}  // namespace phaseline
