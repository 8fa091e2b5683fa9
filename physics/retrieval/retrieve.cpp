#include "physics/retrieval/retrieve.hpp"

#include <atomic>

#include "core/error.hpp"

namespace phaseline {
namespace {

/// Frames between the host and a back end: through pinned memory to a GPU, and in place on the CPU.
class Transit {
 public:
  Transit(Backend& queue, FrameFormat format, int batch, bool needs_staging) {
    if (needs_staging) staging_ = queue.allocate_staging(format.extent, format.type, batch);
    if (queue.memory() == Memory::device) device_ = queue.allocate(format.extent, format.type, batch);
  }

  [[nodiscard]] Image staging(int count) const { return staging_.slice(0, count); }
  /// Where the back end computes on these host frames.
  [[nodiscard]] Image resident(const Image& host) const {
    return device_.empty() ? host : device_.slice(0, host.frames());
  }

 private:
  Image staging_;
  Image device_;
};

class RetrievalWorker final : public Worker {
 public:
  RetrievalWorker(Backend& queue, const RetrievalPlan& plan, const std::vector<SharedSource>& sources,
                  FrameSink& sink, int batch, Timings* timings)
      : queue_(&queue),
        plan_(&plan),
        sources_(&sources),
        sink_(&sink),
        timings_(timings),
        retriever_(queue, plan, batch),
        output_(queue, {plan.window.extent, real_type(plan.retrieval.precision)},
                plan.images_from(batch * plan.group), sink.in_memory(0, 1).empty()) {
    for (const SharedSource& source : sources)
      inputs_.emplace_back(queue, source->format(), batch * plan.group, source->in_memory(0, 1).empty());
  }

  void process(int first_group, int groups) override {
    const int first = first_group * plan_->group;
    const int count = groups * plan_->group;
    const int first_image = plan_->images_from(first);
    const int images = plan_->images_from(count);
    std::vector<Image> frames;
    for (std::size_t input = 0; input < inputs_.size(); ++input) {
      const Image host = read(input, first, count);
      frames.push_back(inputs_[input].resident(host));
      copy("upload", host, frames.back());
    }
    const Image direct = sink_->in_memory(first_image, images);
    const Image host = direct.empty() ? output_.staging(images) : direct;
    const Image result = output_.resident(host);
    timed(timings_, "compute", *queue_, [&] { retriever_.run(frames, first, result); });
    copy("download", result, host);
    queue_->wait();
    require(looks_finite(host), "the result of frame ", first,
            " is not finite: a setting or a pixel is beyond the range of the arithmetic; check their values "
            "and units");
    if (!direct.empty()) return;
    timed(timings_, "write", [&] {
      for (int i = 0; i < images; ++i) sink_->write(first_image + i, host.frame(i));
    });
  }

  kernels::Tally finish() override { return retriever_.tally(); }
  [[nodiscard]] bool is_fused() const { return retriever_.is_fused(); }

 private:
  [[nodiscard]] Image read(std::size_t input, int first, int count) const {
    const FrameSource& source = *(*sources_)[input];
    Image host = source.in_memory(first, count);
    if (!host.empty()) return host;
    host = inputs_[input].staging(count);
    timed(timings_, "read", [&] {
      for (int i = 0; i < count; ++i) source.read_into(first + i, host.frame(i));
    });
    return host;
  }

  void copy(std::string_view stage, const Image& from, const Image& to) {
    if (from.data() != to.data()) timed(timings_, stage, *queue_, [&] { queue_->copy(from, to); });
  }

  Backend* queue_;
  const RetrievalPlan* plan_;
  const std::vector<SharedSource>* sources_;
  FrameSink* sink_;
  Timings* timings_;
  Retriever retriever_;
  std::vector<Transit> inputs_;
  Transit output_;
};

/// The usable values among some ten thousand pixels spread over a frame, sorted.
std::vector<double> sorted_sample(const Image& frame) {
  std::vector<double> values;
  const std::size_t stride = frame.size() / 10007 | 1U;
  kernels::with_pixels(frame.data(), frame.type(), [&](const auto* pixels) {
    for (std::size_t i = 0; i < frame.size(); i += stride) {
      const auto value = kernels::to_counts<double>(pixels[i]);
      if (std::isfinite(value)) values.push_back(value);
    }
  });
  std::ranges::sort(values);
  return values;
}

double quantile(const std::vector<double>& sorted, double fraction) {
  return sorted[static_cast<std::size_t>(fraction * static_cast<double>(sorted.size() - 1))];
}

}  // namespace

RetrievalReport retrieve(Backend& backend, const RetrievalPlan& plan,
                         const std::vector<SharedSource>& projections, FrameSink& sink,
                         const RunOptions& options) {
  require(std::ssize(projections) == plan.inputs(), "expected frames from ",
          counted(plan.inputs(), "distance"));
  const int outputs = static_cast<int>(plan.outputs.size());
  const int groups = plan.images_from(projections.front()->frames()) / outputs;
  const auto is_pending = [&](int group) {
    for (int image = group * outputs; image < (group + 1) * outputs; ++image) {
      if (!sink.has(image)) return true;
    }
    return false;
  };
  // Small frames go in batches to fill a GPU; large ones gain more from overlapping between workers.
  const std::int64_t pixels_wanted = backend.memory() == Memory::device ? 1 << 22 : 1;
  const Extent grid = plan.filter.padding.grid;
  const auto chosen = static_cast<int>(std::clamp<std::int64_t>(pixels_wanted / grid.area(), 1, 64));
  const int batch = std::clamp(options.batch > 0 ? options.batch : chosen, 1, std::max(groups, 1));
  const PixelType real = real_type(plan.retrieval.precision);
  const std::size_t frame_bytes =
      Image::bytes_for(plan.filter.frame, real, batch * (plan.inputs() * plan.group + outputs));

  RetrievalReport report;
  for (int group = 0; group < groups; ++group) report.frames_made += is_pending(group) ? outputs : 0;
  std::atomic<bool> fused = false;
  const auto make_worker = [&](Backend& queue, int size) {
    auto worker = std::make_unique<RetrievalWorker>(queue, plan, projections, sink, size, options.timings);
    fused = worker->is_fused();
    return worker;
  };
  const bool has_files = projections.front()->in_memory(0, 1).empty() || sink.in_memory(0, 1).empty();
  // The padded frame, its spectrum, and a work area for each of cuFFT's two plans.
  const std::size_t filter_bytes = Image::bytes_for(grid, real, 3 + batch * plan.inputs());
  const Workload work{
      .frames = groups,
      .is_pending = is_pending,
      .batch = batch,
      .device_bytes = 2 * frame_bytes + filter_bytes + plan.method->bytes(plan.retrieval, plan.filter.frame),
      .staging_bytes = frame_bytes,
      .most_gpu_workers = has_files && !plan.method->is_iterative ? 16 : 3,
      .make_worker = make_worker};
  report.tally = run_workers(backend, work, options);
  report.fused = fused;
  return report;
}

Image retrieve(Backend& backend, const Retrieval& retrieval, const Image& radiographs) {
  const RetrievalPlan plan(backend, retrieval, radiographs.extent());
  Image result(plan.window.extent, real_type(retrieval.precision), plan.images_from(radiographs.frames()));
  MemoryFrames sink(result);
  retrieve(backend, plan, {std::make_shared<MemoryFrames>(radiographs)}, sink);
  return result;
}

std::vector<std::string> advice_on(const kernels::Tally& tally) {
  if (tally.unrefined == 0) return {};
  return {concat(
      "the nonlinear fit ran away on ", counted(static_cast<std::int64_t>(tally.unrefined), "frame"),
      ", so Paganin's result was kept there; this happens when edges bend the rays by many pixels, when the "
      "distance, the blur or delta/beta is wrong, or when the tv weight is far above its default")};
}

std::vector<std::string> inspect_levels(const Scan& scan) {
  const std::vector<double> values = sorted_sample(scan.projections->read(0));
  if (values.empty()) return {"the first frame has no usable pixel, so it is taken for an empty beam"};
  const double median = quantile(values, 0.5);
  const std::string stated = concat("the first frame's median is ", format_number(median, 4));
  if (!scan.flats.empty()) {
    const std::vector<double> flat = sorted_sample(scan.flats.front().frames->read(0));
    if (flat.empty() || quantile(values, 0.99) > 10 || quantile(flat, 0.5) < 100 * std::abs(median))
      return {};
    return {concat(stated, " and the flats' is ", format_number(quantile(flat, 0.5), 4),
                   ": the frames look corrected already, and need no flats")};
  }
  if (median > 3) {
    return {stated +
            ", but with no flats the empty beam must be 1: these look like raw counts, which need flats"};
  }
  // Past -ln the empty beam is zero, with noise on both sides of it, and nothing need come near 1.
  const bool reaches_zero = quantile(values, 0.1) <= 0.01;
  const bool reaches_beam = std::abs(quantile(values, 0.9) - 1) < 0.15;
  if (median < 0.02 || (reaches_zero && !reaches_beam)) {
    return {stated +
            " and a tenth of it is near or below 0: these look like data already past -ln, but retrieval "
            "needs the transmission, with the empty beam at 1"};
  }
  return {};
}

}  // namespace phaseline
