#include "apps/commands/retrieve/retrieve_job.hpp"

#include "apps/jobs/device.hpp"
#include "apps/jobs/sinks.hpp"
#include "core/io/preview.hpp"
#include "physics/retrieval/retrieve.hpp"

namespace phaseline::app {
namespace {

/// Stores frames, books them as done, and draws the preview from the first.
class JobSink final : public FrameSink {
 public:
  JobSink(const Staging& staging, std::unique_ptr<FrameSink> frames, Path preview,
          io::Description description)
      : staging_(&staging),
        frames_(std::move(frames)),
        preview_(std::move(preview)),
        description_(std::move(description)) {}

  void write(int index, const Image& frame) override {
    if (frames_) frames_->write(index, frame);
    if (index == 0) io::write_png(preview_, io::draw_preview(frame, description_), staging_->signature());
    staging_->mark_done(index);
  }

  [[nodiscard]] bool has(int index) const override { return staging_->is_done(index); }

 private:
  const Staging* staging_;
  std::unique_ptr<FrameSink> frames_;
  Path preview_;
  io::Description description_;
};

std::vector<SharedSource> projections_of(const RetrievalData& data) {
  std::vector<SharedSource> projections(data.scans.size());
  std::ranges::transform(data.scans, projections.begin(), &Scan::projections);
  return projections;
}

void describe_scan(Summary& summary, const Scan& scan) {
  int flats = 0;
  for (const FlatSeries& series : scan.flats) flats += series.frames->frames();
  summary.line("input", concat(counted(scan.projections->frames(), "frame"), " of ",
                               to_text(scan.projections->format()), ", ", counted(flats, "flat"), ", ",
                               counted(scan.darks ? scan.darks->frames() : 0, "dark")));
}

void describe_method(Summary& summary, const RetrievalData& data, Extent padded) {
  const Retrieval& retrieval = data.settings.retrieval;
  Words distances;
  for (const Geometry& geometry : retrieval.geometries) distances.push_back(to_text(geometry.distance));
  const double magnification = retrieval.geometries[retrieval.reference_input()].magnification();
  const Lengths pixel = retrieval.sample_pixel_size();
  summary.line("beam",
               concat(to_text(retrieval.energy), retrieval.hardening.empty() ? "" : " mean energy",
                      ", distance ", join(distances, " and "), ", pixel ", to_text(pixel.x),
                      pixel.x == pixel.y ? "" : " by " + to_text(pixel.y),
                      magnification > 1 ? concat(" at the sample (magnification ", magnification, ")") : ""));
  summary.line("method", concat(name_of(retrieval.method), ", delta/beta ", retrieval.delta_beta,
                                data.settings.material.empty() ? "" : " from " + data.settings.material,
                                retrieval.padding == Border::periodic ? ", no padding"
                                                                      : ", padded to " + to_text(padded)));
  if (!retrieval.beta && !retrieval.quantity)
    summary.line("note", "delta/beta alone fixes no thickness, so the output is attenuation");
  summary.text("method", name_of(retrieval.method));
  summary.number("delta_beta", retrieval.delta_beta);
  summary.number("energy_kev", in(retrieval.energy, units::keV));
  summary.number("distance_m", retrieval.geometries[0].distance.value());
  summary.number("magnification", magnification);
  summary.numbers("pixel_size_m", {pixel.x.value(), pixel.y.value()});
  summary.numbers("padded_size", {static_cast<double>(padded.width), static_cast<double>(padded.height)});
  describe_regime(summary, retrieval.fresnel_number());
}

void describe_pixels(Summary& summary, const kernels::Tally& tally) {
  Words parts;
  const auto add = [&](const char* key, kernels::Tally::Count count, const char* words) {
    summary.number(key, static_cast<double>(count));
    if (count > 0) parts.push_back(concat(count, " ", words));
  };
  add("repaired_pixels", tally.repaired, "repaired from their neighbours");
  add("zingers", tally.zingers, "replaced as zingers");
  add("negative_pixels", tally.negative, "negative and clamped to 0");
  add("clamped_pixels", tally.clamped, "clamped to a transmission of 1e-6 after the filter");
  if (!parts.empty()) summary.line("pixels", join(parts, ", "));
}

}  // namespace

io::Description description_of(const RetrievalData& data, Extent padded) {
  const Retrieval& retrieval = data.settings.retrieval;
  const Quantity quantity = retrieval.output_quantity();
  // The pixel is the sample's, so the geometry that goes with it is the equivalent parallel one.
  io::Description description{
      name_of(quantity),
      unit_of(quantity),
      {retrieval.energy, retrieval.geometries[retrieval.reference_input()].effective_distance(), std::nullopt,
       retrieval.sample_pixel_size(), data.angles_deg},
      parameters_of(retrieval, padded)};
  if (!data.settings.material.empty())
    description.parameters.emplace_back("material", data.settings.material);
  return description;
}

void describe_retrieval(Summary& summary, const RetrievalData& data, Extent padded,
                        const kernels::Tally& tally) {
  const Quantity quantity = data.settings.retrieval.output_quantity();
  describe_method(summary, data, padded);
  describe_pixels(summary, tally);
  describe_range(summary, name_of(quantity), unit_of(quantity), tally.range());
  if (data.settings.retrieval.method == Method::nonlinear)
    summary.number("unrefined_frames", static_cast<double>(tally.unrefined));
}

Summary run_retrieve(const RetrievalRequest& request, const Path& output, const std::string& format,
                     const JobOptions& options) {
  const Stopwatch watch;
  Timings* timings = options.run.timings;
  if (options.resume && !request.in_memory.empty())
    throw InputError("resume cannot tell whether an array has changed; it needs files");
  const std::optional<StackForm> form = form_of(output, format);
  std::future<Device> waking = options.wake_device();
  RetrievalData data;
  timed(timings, "open inputs", [&] { data = gather(request, options.overrides); });
  Retrieval& retrieval = data.settings.retrieval;
  retrieval.precision = options.precision;
  const FrameSource& first = *data.scans[0].projections;
  const int frames = first.frames();
  if (!form && frames > 1)
    throw InputError("a picture holds one frame, not ", frames, "; choose one with --frames, or write .tif");
  validate(retrieval, first.format().extent);
  const Words levels = inspect_levels(data.scans[0]);

  const Extent padded = padded_size(retrieval, first.format().extent);
  const io::Description description = description_of(data, padded);
  io::Parameters job = description.parameters;
  job.insert(job.end(), data.sources.begin(), data.sources.end());
  job.emplace_back("output", concat(description.quantity, " in ", name_of(options.precision),
                                    " precision as form ", form ? static_cast<int>(*form) : -1));
  Device device;
  timed(timings, "start device", [&] { device = waking.get(); });
  const Destination destination =
      options.applied_to(destination_for(output, form, data.files, [](const std::string& entry) {
        return std::ranges::any_of(quantity_names(),
                                   [&](const std::string& name) { return is_frame_name(entry, name); });
      }));
  Staging staging(destination, job, frames);

  RetrievalReport report;
  const bool is_named = staging.complete([&] {
    std::optional<RetrievalPlan> plan;
    timed(timings, "flats and plans", [&] { plan.emplace(*device.backend, retrieval, data.scans); });
    for (const Words& messages : {data.warnings, levels, advice_on(retrieval)}) options.warn(messages);
    if ((form == StackForm::nxtomo || form == StackForm::dxchange) && data.angles_deg.empty() && frames > 1) {
      options.warn(
          {"the input has no angles, so the output has none; --angles 180deg gives those of an even scan"});
    }
    const StackTarget target{form.value_or(StackForm::tiff),
                             destination.is_folder ? "" : output.filename(),
                             {{plan->window.extent, real_type(options.precision)}, frames},
                             description,
                             description.quantity,
                             data.first_frame,
                             data.frame_step};
    JobSink sink(staging, form ? open_sink(staging, target) : nullptr, staging.data() / destination.preview,
                 description);
    report =
        retrieve(*device.backend, *plan, projections_of(data), sink, TeamRun(options, staging).options());
  });
  const kernels::Tally tally = team_total(options.team, report.tally);
  options.warn(advice_on(tally));

  Summary summary;
  describe_device(summary, device.description, *device.backend, options.precision);
  describe_scan(summary, data.scans[0]);
  describe_retrieval(summary, data, padded, tally);
  const Path preview = (destination.is_folder ? output : output.parent_path()) / destination.preview;
  describe_output(summary, output, form ? ", with the preview " + preview.string() : "", is_named);
  summary.text("preview", preview.string());
  summary.flag("fused", report.fused);
  describe_time(summary, report.frames_made, frames, watch.seconds(), options);
  return summary;
}

Image retrieve_in_memory(const RetrievalRequest& request, const JobOptions& options) {
  std::future<Device> waking = options.wake_device();
  RetrievalData data = gather(request, options.overrides);
  Retrieval& retrieval = data.settings.retrieval;
  retrieval.precision = options.precision;
  const Device device = waking.get();
  const RetrievalPlan plan(*device.backend, retrieval, data.scans);
  for (const Words& messages : {data.warnings, inspect_levels(data.scans[0]), advice_on(retrieval)})
    options.warn(messages);
  Image result(plan.window.extent, real_type(options.precision), data.scans[0].projections->frames());
  if (result.bytes() > available_host_bytes())
    throw MemoryError("the result needs ", format_bytes(static_cast<double>(result.bytes())),
                      " of memory; name an output");
  MemoryFrames sink(result);
  options.warn(advice_on(retrieve(*device.backend, plan, projections_of(data), sink, options.run).tally));
  return result;
}

}  // namespace phaseline::app
