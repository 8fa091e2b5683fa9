#include "apps/commands/filter/filter.hpp"
#include "apps/scans/inputs.hpp"

namespace phaseline::app {
namespace {

class LiveFilter final : public Processor {
 public:
  LiveFilter(const FilterPlan& plan, Job& job)
      : plan_(&plan), job_(&job), branches_(job.backend(), plan.chains, nullptr) {}

  const std::vector<Picture>& run(const LiveFrame& frame) override {
    const std::vector<Picture>& results = branches_.run(frame.picture);
    const auto raw = std::ranges::find(plan_->outputs, Path("-"));
    if (raw == plan_->outputs.end()) return results;
    const FrameFormat format = results[raw - plan_->outputs.begin()].format();
    if (!raw_format_) raw_format_ = format;
    require(format == raw_format_, "it gives ", format, ", and the frames on standard output are ",
            *raw_format_);
    return results;
  }

  [[nodiscard]] io::Description describe(std::size_t output, const LiveFrame& frame) const override {
    return plan_->describe(output, frame.picture.format(), frame.description);
  }

  void summarise(Summary& summary) const override {
    job_->describe_device(summary);
    if (raw_format_) summary.line("raw frames", *raw_format_);
    describe_saturation(summary, branches_.tally(), *job_);
  }

 private:
  const FilterPlan* plan_;
  Job* job_;
  Branches branches_;
  std::optional<FrameFormat> raw_format_;
};

}  // namespace

Summary filter_live(const FilterRequest& filter, Job& job) {
  if (!filter.format.empty() && filter.format != "tiff" && filter.format != "png")
    throw InputError("--format: live frames are written as tiff or png");
  FilterPlan plan(filter, job.precision);
  const bool writes_png = filter.format == "png";
  for (Chain& chain : plan.chains) {
    if (writes_png && !chain.output_type) chain.output_type = PixelType::uint8;
  }
  LiveFilter processor(plan, job);
  const std::string recipe =
      concat("filter, format 1\n", join(plan.recipes, "\n"), "\n", identity_of(plan.files), "\n",
             name_of(job.precision), " ", filter.dtype_name, "\n");
  return run_live({.inputs = filter.inputs,
                   .outputs = plan.outputs,
                   .writes_png = writes_png,
                   .recipe = recipe,
                   .processor = &processor,
                   .files = plan.files,
                   .layout = filter.form.layout.empty() ? "plain" : filter.form.layout},
                  filter.live, job);
}

}  // namespace phaseline::app
