#include "apps/commands/retrieve/retrieve_job.hpp"
#include "apps/jobs/live_job.hpp"
#include "physics/retrieval/method.hpp"
#include "physics/retrieval/retrieve.hpp"

namespace phaseline::app {
namespace {

class LiveFilter final : public Processor {
 public:
  LiveFilter(const FilterPlan& plan, const JobOptions& options)
      : plan_(&plan),
        options_(&options),
        device_(options.wake_device().get()),
        branches_(*device_.backend, plan.chains, nullptr) {}

  const std::vector<Picture>& run(const Picture& input) override {
    const std::vector<Picture>& results = branches_.run(input);
    const auto raw =
        static_cast<std::size_t>(std::ranges::find(plan_->outputs, Path("-")) - plan_->outputs.begin());
    if (raw == results.size()) return results;
    if (raw_format_.value_or(results[raw].format()) != results[raw].format())
      throw InputError("it gives ", to_text(results[raw].format()),
                       ", and the frames on standard output are ", to_text(*raw_format_));
    raw_format_ = results[raw].format();
    return results;
  }

  [[nodiscard]] io::Description describe(std::size_t output, const LiveFrame& frame) const override {
    return plan_->describe(output, frame.picture.format(), frame.description);
  }

  void summarise(Summary& summary) const override {
    describe_device(summary, device_.description, *device_.backend, options_->precision);
    if (raw_format_) summary.line("raw frames", to_text(*raw_format_));
    describe_saturation(summary, branches_.tally(), *options_);
  }

 private:
  const FilterPlan* plan_;
  const JobOptions* options_;
  Device device_;
  Branches branches_;
  std::optional<FrameFormat> raw_format_;
};

/// It prepares anew when the size of the frames changes.
class LiveRetrieval final : public Processor {
 public:
  LiveRetrieval(RetrievalData data, const JobOptions& options, bool writes_raw)
      : data_(std::move(data)),
        options_(&options),
        writes_raw_(writes_raw),
        device_(options.wake_device().get()) {
    data_.settings.retrieval.precision = options.precision;
  }

  const std::vector<Picture>& run(const Picture& input) override {
    if (input.channels != 1)
      throw InputError("it is ", to_text(input.format()), "; retrieval needs grey values");
    if (!retriever_ || input.pixels.extent() != plan_->filter.frame) prepare(input.pixels);
    retriever_->run_from_host({input.pixels}, 0, results_[0].pixels);
    return results_;
  }

  [[nodiscard]] io::Description describe(std::size_t /*output*/, const LiveFrame& /*frame*/) const override {
    return description_of(data_, plan_->filter.padding.grid);
  }

  void summarise(Summary& summary) const override {
    describe_device(summary, device_.description, *device_.backend, options_->precision);
    if (!retriever_) return;
    kernels::Tally tally = earlier_;
    tally.include(retriever_->tally());
    describe_retrieval(summary, data_, plan_->filter.padding.grid, tally);
    options_->warn(advice_on(tally));
  }

 private:
  void prepare(const Image& first) {
    if (retriever_ && writes_raw_)
      throw InputError("it is ", to_text(first.extent()), ", and the first frame was ",
                       to_text(plan_->filter.frame));
    const Retrieval& retrieval = data_.settings.retrieval;
    data_.scans[0].projections = std::make_shared<MemoryFrames>(first);
    auto plan = std::make_unique<RetrievalPlan>(*device_.backend, retrieval, data_.scans);
    const bool is_first = !retriever_;
    if (retriever_) earlier_.include(retriever_->tally());
    retriever_.reset();
    plan_ = std::move(plan);
    retriever_.emplace(*device_.backend, *plan_, 1);
    results_ = {{device_.backend->allocate_staging(plan_->window.extent, real_type(retrieval.precision), 1)}};
    if (!is_first) return;
    for (const Words& messages : {data_.warnings, inspect_levels(data_.scans[0]), advice_on(retrieval)})
      options_->warn(messages);
  }

  RetrievalData data_;
  const JobOptions* options_;
  bool writes_raw_;
  Device device_;
  std::unique_ptr<RetrievalPlan> plan_;
  kernels::Tally earlier_;
  std::optional<Retriever> retriever_;
  std::vector<Picture> results_;
};

}  // namespace

Summary run_live_filter(const FilterRequest& filter, const LiveRequest& request, const JobOptions& options) {
  if (!filter.format.empty() && filter.format != "tiff" && filter.format != "png")
    throw InputError("--format: live frames are written as tiff or png");
  FilterPlan plan(filter, options.precision);
  const bool writes_png = filter.format == "png";
  for (Chain& chain : plan.chains) {
    if (writes_png && !chain.output_type) chain.output_type = PixelType::uint8;
  }
  LiveFilter processor(plan, options);
  const std::string recipe =
      concat("filter, format 1\n", join(plan.recipes, "\n"), "\n", identity_of(plan.files), "\n",
             name_of(options.precision), " ", filter.dtype, "\n");
  return run_live({filter.inputs, plan.outputs, writes_png, recipe, &processor, plan.files}, request,
                  options);
}

Summary run_live_retrieve(RetrievalRequest retrieval, const Path& output, const LiveRequest& request,
                          const JobOptions& options) {
  for (const char* key : {"frames", "flats_after"}) {
    if (Node* flag = retrieval.flags.find(key)) Field(*flag).fail("cannot be used on live frames");
  }
  const Words inputs = retrieval.inputs;
  if (!request.watch.empty() || !request.raw.empty()) {
    // The settings are read before any frame comes, so that a mistake in them shows at once.
    retrieval.inputs.clear();
    retrieval.in_memory = {{std::make_shared<MemoryFrames>(Image({1, 1}, PixelType::float32))}};
  }

  RetrievalData data = gather(retrieval, options.overrides);
  if (data.scans.size() > 1 || data.scans[0].flats.size() > 1)
    throw InputError("live frames take one distance, and one series of flats");
  std::string recipe = concat("retrieve, format 1\n", name_of(options.precision), " ",
                              name_of(data.settings.retrieval.output_quantity()), "\n");
  for (const io::Parameters& list :
       {parameters_of(data.settings.retrieval, data.settings.retrieval.padded_size.value_or(Extent{})),
        data.sources}) {
    for (const auto& [key, value] : list) recipe += concat(key, " = ", value, "\n");
  }
  LiveRetrieval processor(data, options, output == "-");
  return run_live({inputs, {output}, false, recipe, &processor, data.files}, request, options);
}

}  // namespace phaseline::app
