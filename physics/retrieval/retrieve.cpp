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

  /// Empty if it has none.
  [[nodiscard]] Image staging(int count) const {
    return staging_.empty() ? Image() : staging_.slice(0, count);
  }
  /// Where the back end computes on these host frames.
  [[nodiscard]] Image resident(const Image& host, int count) const {
    return device_.empty() ? host : device_.slice(0, count);
  }

 private:
  Image staging_;
  Image device_;
};

/// Where results go: to a sink on the host, or else to a consumer on the back end.
struct Recipient {
  std::function<bool(int index)> is_wanted;
  FrameSink* sink = nullptr;
  ImageConsumer consume = {};

  [[nodiscard]] bool needs_staging() const { return sink != nullptr && sink->in_memory(0, 1).empty(); }
};

class RetrievalWorker final : public Worker {
 public:
  RetrievalWorker(Backend& queue, const RetrievalPlan& plan, const std::vector<SharedSource>& sources,
                  const Recipient& recipient, int batch, const RunOptions& options, RetrievalReport& report)
      : queue_(&queue),
        plan_(&plan),
        sources_(&sources),
        recipient_(&recipient),
        timings_(options.timings),
        report_(&report),
        retriever_(queue, plan, batch, options.observer),
        output_(queue, {plan.window.extent, real_type(plan.retrieval.precision)},
                plan.images_from(batch * plan.group),
                recipient.consume ? queue.memory() == Memory::host : recipient.needs_staging()) {
    for (const SharedSource& source : sources)
      inputs_.emplace_back(queue, source->format(), batch * plan.group, source->in_memory(0, 1).empty());
  }

  void process(int first_group, int groups) override {
    const int first = first_group * plan_->group;
    const int count = groups * plan_->group;
    const int first_image = plan_->images_from(first);
    const int images = plan_->images_from(count);
    std::vector<Image> raw;
    std::vector<Image> frames;
    for (std::size_t input = 0; input < inputs_.size(); ++input) {
      const Image host = read(input, first, count);
      raw.push_back(host);
      frames.push_back(inputs_[input].resident(host, count));
      copy("upload", host, frames.back());
    }
    FrameSink* sink = recipient_->sink;
    const Image direct = sink != nullptr ? sink->in_memory(first_image, images) : Image();
    const Image host = direct.empty() ? output_.staging(images) : direct;
    const Image result = output_.resident(host, images);
    timed(timings_, "compute", *queue_, [&] { retriever_.run(frames, first, result); });
    if (sink != nullptr) {
      copy("download", result, host);
    } else {
      for (int i = 0; i < images; ++i) recipient_->consume(*queue_, first_image + i, result.frame(i));
    }
    // From memory to memory a frame takes so little time that a look at each of many would show.
    const FrameSource& source = *sources_->front();
    const bool looks = recipient_->needs_staging() || source.in_memory(0, 1).empty() ||
                       source.frames() <= 32 || first % 16 == 0;
    for (const Image& input : raw) {
      for (int i = 0; looks && i < count; ++i) inspect(first + i, input.frame(i));  // While the GPU works.
    }
    queue_->wait();
    require(!looks || looks_finite(host), "the result of frame ", first,
            " is not finite: a setting or a pixel is beyond the range of the arithmetic; check their values "
            "and units");
    if (!recipient_->needs_staging()) return;
    timed(timings_, "write", [&] {
      for (int i = 0; i < images; ++i) sink->write(first_image + i, host.frame(i));
    });
  }

  kernels::Tally finish() override {
    report_->odd_frames.saturated.merge(odd_.saturated);
    report_->odd_frames.blank.merge(odd_.blank);
    std::ranges::move(retriever_.take_reports(), std::back_inserter(report_->frames));
    return retriever_.tally();
  }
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

  void inspect(int index, const Image& frame) {
    if (is_saturated(sample_of(frame, 2003))) odd_.saturated.insert(index);
    if (is_blank(frame)) odd_.blank.insert(index);
  }

  void copy(std::string_view stage, const Image& from, const Image& to) {
    if (from.data() != to.data()) timed(timings_, stage, *queue_, [&] { queue_->copy(from, to); });
  }

  Backend* queue_;
  const RetrievalPlan* plan_;
  const std::vector<SharedSource>* sources_;
  const Recipient* recipient_;
  Timings* timings_;
  RetrievalReport* report_;
  OddFrames odd_;
  Retriever retriever_;
  std::vector<Transit> inputs_;
  Transit output_;
};

RetrievalReport run_retrieval(Backend& backend, const RetrievalPlan& plan,
                              const std::vector<SharedSource>& projections, const Recipient& recipient,
                              const RunOptions& options) {
  require(std::ssize(projections) == plan.inputs(), "expected frames from ",
          counted(plan.inputs(), "distance"));
  const int outputs = static_cast<int>(plan.outputs.size());
  const int groups = plan.images_from(projections.front()->frames()) / outputs;
  const auto is_pending = [&](int group) {
    for (int image = group * outputs; image < (group + 1) * outputs; ++image) {
      if (recipient.is_wanted(image)) return true;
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
    auto worker =
        std::make_unique<RetrievalWorker>(queue, plan, projections, recipient, size, options, report);
    fused = worker->is_fused();
    return worker;
  };
  const bool has_files = projections.front()->in_memory(0, 1).empty() || recipient.needs_staging();
  // The padded frame, its spectrum, and a work area for each of cuFFT's two plans.
  const std::size_t filter_bytes = Image::bytes_for(grid, real, 3 + batch * plan.inputs());
  // A fit waits for its queue at every step, so its batch of small frames goes to as many workers.
  const bool fits = plan.method->is_iterative;
  const int fitting_workers = std::clamp(batch, 3, 16);
  const Workload work{
      .frames = groups,
      .is_pending = is_pending,
      .batch = fits ? 1 : batch,
      .device_bytes = 2 * frame_bytes + filter_bytes + plan.method->bytes(plan.retrieval, plan.filter.frame),
      .staging_bytes = frame_bytes,
      .most_gpu_workers = fits ? fitting_workers : (has_files ? 16 : 3),
      .make_worker = make_worker};
  report.tally = run_workers(backend, work, options);
  report.fused = fused;
  std::ranges::sort(report.frames, {}, &FrameReport::frame);
  for (const FlatField& flat_field : plan.flat_fields) {
    if (const FlatComponents* components = flat_field.components())
      report.flat_components = std::max(report.flat_components, components->count());
  }
  return report;
}

}  // namespace

RetrievalReport retrieve(Backend& backend, const RetrievalPlan& plan,
                         const std::vector<SharedSource>& projections, FrameSink& sink,
                         const RunOptions& options) {
  const auto is_wanted = [&sink](int image) { return !sink.has(image); };
  return run_retrieval(backend, plan, projections, {is_wanted, &sink}, options);
}

RetrievalReport retrieve(Backend& backend, const RetrievalPlan& plan,
                         const std::vector<SharedSource>& projections,
                         const std::function<bool(int index)>& is_wanted, const ImageConsumer& consume,
                         const RunOptions& options) {
  return run_retrieval(backend, plan, projections, {is_wanted, nullptr, consume}, options);
}

Image retrieve(Backend& backend, const Retrieval& retrieval, const Image& radiographs) {
  const RetrievalPlan plan(backend, retrieval, radiographs.extent());
  Image result(plan.window.extent, real_type(retrieval.precision), plan.images_from(radiographs.frames()));
  MemoryFrames sink(result);
  retrieve(backend, plan, {std::make_shared<MemoryFrames>(radiographs)}, sink);
  return result;
}

std::vector<std::string> advice_on(const Retrieval& retrieval, kernels::Range results) {
  if (!definition_of(retrieval.method).takes_host || retrieval.output_quantity() != Quantity::thickness)
    return {};
  const double total = std::ranges::max(to_doubles(retrieval.host->total_thickness_um));
  // Noise and fringes reach beyond both ends, but not twice as far, and not only below.
  const bool is_too_thick = results.high > 2 * total;
  const bool is_negative = -results.low > std::max(0.05 * total, 2.0 * results.high);
  if (!is_too_thick && !is_negative) return {};
  return {concat("the thickness runs from ", format_number(results.low, 3), " to ",
                 format_number(results.high, 3), " um, which cannot lie within a total of ",
                 format_number(total, 4), " um; check that total and its unit")};
}

std::vector<std::string> advice_on(const kernels::Tally& tally) {
  if (tally.unrefined == 0) return {};
  return {concat(
      "the nonlinear fit ran away on ", counted(static_cast<std::int64_t>(tally.unrefined), "frame"),
      ", so Paganin's result was kept there; this happens when edges bend the rays by many pixels, when the "
      "distance, the blur or delta/beta is wrong, or when the tv weight is far above its default")};
}

std::vector<std::string> advice_on(const OddFrames& odd, const FrameSource& projections) {
  std::vector<std::string> advice;
  const auto add = [&](const std::set<int>& frames, std::string_view what) {
    if (frames.empty()) return;
    advice.push_back(concat(name_of_frame(projections, *frames.begin(), "frame"),
                            frames.size() > 1 ? concat(", and ", frames.size() - 1, " more") : "", what));
  };
  add(odd.saturated, ": pixels are saturated, so the transmission is too low there");
  if (std::ssize(odd.blank) < projections.frames())
    add(odd.blank, ": every pixel is zero or NaN, as in a frame that was dropped or never written");
  return advice;
}

}  // namespace phaseline
