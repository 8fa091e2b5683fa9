#include "apps/commands/retrieve/retrieve.hpp"
#include "apps/jobs/live_outputs.hpp"
#include "physics/retrieval/retrieve.hpp"

namespace phaseline::app {
namespace {

/// It prepares anew when the size of the frames changes.
class LiveRetrieval final : public Processor {
 public:
  LiveRetrieval(RetrievalData data, Job& job, bool writes_raw)
      : data_(std::move(data)), job_(&job), writes_raw_(writes_raw) {
    job.backend();  // Awake before the first frame comes.
  }

  const std::vector<Picture>& run(const LiveFrame& frame) override {
    const Picture& input = frame.picture;
    if (input.channels != 1) throw InputError("it is ", input.format(), "; retrieval needs grey values");
    if (!retriever_ || input.pixels.extent() != plan_->filter.frame) prepare(input.pixels);
    if (is_blank(input.pixels))
      job_->warn(frame.stem, ": every pixel is zero or NaN, as in a frame that was dropped or never written");
    retriever_->run_from_host({input.pixels}, frame.index, results_[0].pixels);
    for (const std::string& advice : advice_on(retriever_->take_reports()))
      job_->warn(frame.stem, ": ", advice);
    return results_;
  }

  [[nodiscard]] io::Description describe(std::size_t /*output*/, const LiveFrame& /*frame*/) const override {
    return description_of(data_, plan_->filter.padding.grid, plan_->outputs[0]);
  }

  void summarise(Summary& summary) const override {
    job_->describe_device(summary);
    if (!retriever_) return;
    kernels::Tally tally = earlier_;
    tally.include(retriever_->tally());
    describe_retrieval(summary, data_, plan_->filter.padding.grid, tally);
    job_->warn(advice_on(tally));
  }

 private:
  void prepare(const Image& first) {
    if (retriever_ && writes_raw_)
      throw InputError("it is ", first.extent(), ", and the first frame was ", plan_->filter.frame);
    const Retrieval& retrieval = data_.settings.retrieval;
    data_.scans[0].projections = std::make_shared<MemoryFrames>(first);
    auto plan = std::make_unique<RetrievalPlan>(job_->backend(), retrieval, data_.scans);
    const bool is_first = !retriever_;
    if (retriever_) earlier_.include(retriever_->tally());
    retriever_.reset();
    plan_ = std::move(plan);
    retriever_.emplace(job_->backend(), *plan_, 1);
    results_ = {{job_->backend().allocate_staging(plan_->window.extent, real_type(retrieval.precision), 1)}};
    if (!is_first) return;
    job_->warn(data_.all_warnings());
    if (is_saturated(sample_of(first, 10007)))
      job_->warn("pixels of the first frame are saturated, so the transmission is too low there");
  }

  RetrievalData data_;
  Job* job_;
  bool writes_raw_;
  std::unique_ptr<RetrievalPlan> plan_;
  kernels::Tally earlier_;
  std::optional<Retriever> retriever_;
  std::vector<Picture> results_;
};

}  // namespace

Summary retrieve_live(RetrievalRequest retrieval, const Path& output, const LiveRequest& live, Job& job) {
  for (const char* key : {"frames", "flats_after"}) {
    if (Node* flag = retrieval.arguments.find(key)) Field(*flag).fail("cannot be used on live frames");
  }
  const Words inputs = retrieval.inputs;
  const bool reads_files = live.watch.empty() && inputs != Words{"-"};
  if (!reads_files) {
    // The settings are read before any frame comes, so that a mistake in them shows at once.
    retrieval.inputs.clear();
    retrieval.only_gives_size = true;
    retrieval.in_memory = {{std::make_shared<MemoryFrames>(Image({1, 1}, PixelType::float32))}};
  }

  if (job.resume) retrieval.begun_with = recipe_of_watch(output);
  RetrievalData data = gather(retrieval, job.overrides, job.precision, job.threads);
  if (data.scans.size() > 1 || (!reads_files && data.scans[0].flats.size() > 1))
    throw InputError("live frames take one distance, and one series of flats");
  require_one_for_one(data.settings.retrieval, "live work");
  std::string recipe =
      concat("retrieve, format 1\n", name_of(job.precision), " ", data.outputs()[0].name, "\n");
  for (const auto& [key, value] : data.record(data.settings.retrieval.padded_size.value_or(Extent{})))
    recipe += concat(key, " = ", value, "\n");
  LiveRetrieval processor(data, job, output == "-");
  return run_live({.inputs = inputs,
                   .outputs = {output},
                   .recipe = recipe,
                   .processor = &processor,
                   .files = data.files,
                   .references = data.references,
                   .layout = retrieval.form.layout},
                  live, job);
}

}  // namespace phaseline::app
