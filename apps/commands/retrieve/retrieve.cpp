#include "apps/commands/retrieve/retrieve.hpp"

#include "apps/commands/command.hpp"
#include "apps/jobs/sinks.hpp"
#include "apps/settings/types.hpp"
#include "core/io/preview.hpp"
#include "physics/retrieval/band.hpp"
#include "physics/retrieval/retrieve.hpp"

namespace phaseline::app {
namespace {

/// Deals the images to the method's outputs, books them as done, and draws the preview from the first.
class StagedImages final : public FrameSink {
 public:
  /// With no `targets` there is only the preview.
  StagedImages(const Staging& staging, const std::vector<StackTarget>& targets, const Path& preview,
               io::Description shown)
      : staging_(&staging), preview_(staging.data() / preview), shown_(std::move(shown)) {
    for (const StackTarget& target : targets) outputs_.push_back(open_sink(staging, target));
  }

  void write(int index, const Image& frame) override {
    const int count = static_cast<int>(outputs_.size());
    if (count > 0) outputs_[index % count]->write(index / count, frame);
    if (index == 0) io::write_png(preview_, io::draw_preview(frame, shown_), staging_->signature());
    staging_->mark_done(index);
  }

  [[nodiscard]] bool has(int index) const override { return staging_->is_done(index); }

 private:
  const Staging* staging_;
  std::vector<std::unique_ptr<FrameSink>> outputs_;
  Path preview_;
  io::Description shown_;
};

void describe_scan(Summary& summary, const RetrievalData& data) {
  const Scan& scan = data.scans[0];
  int flats = 0;
  for (const FlatSeries& series : scan.flats) flats += series.frames->frames();
  const int darks = scan.darks ? scan.darks->frames() : 0;
  summary.line("input", counted(scan.projections->frames(), "frame"), " of ", scan.projections->format(),
               ", ", counted(flats, "flat"), ", ", counted(darks, "dark"));
  summary.line("layout", data.layout, data.findings.empty() ? "" : ", with ", join(data.findings, "; "));
  if (!data.angles_deg.empty())
    summary.line("angles", data.angles_deg.front(), " to ", data.angles_deg.back(), " deg");
  if (!data.changes.empty()) summary.line("flat field", join(data.changes, "; "));
  summary.add({{"layout", data.layout},
               {"recognised", data.findings},
               {"flats", flats},
               {"darks", darks},
               {"flat_field", data.changes}});
}

void describe_method(Summary& summary, const RetrievalData& data, Extent padded) {
  const Retrieval& retrieval = data.settings.retrieval;
  if (!definition_of(retrieval.method).retrieves_phase) {
    summary.line("method", name_of(retrieval.method), ": corrected and converted only");
    summary["method"] = name_of(retrieval.method);
    return;
  }
  Words distances;
  for (const Geometry& geometry : retrieval.geometries) distances.push_back(to_text(geometry.distance));
  const double magnification = retrieval.geometries[retrieval.reference_input()].magnification();
  const Lengths pixel = retrieval.sample_pixel_size();
  summary.line("beam", to_text(retrieval.energy), retrieval.hardening.empty() ? "" : " mean energy",
               ", distance ", join(distances, " and "), ", pixel ", to_text(pixel.x),
               pixel.x == pixel.y ? "" : " by " + to_text(pixel.y),
               magnification > 1 ? concat(" at the sample (magnification ", magnification, ")") : "");
  summary.line("method", name_of(retrieval.method), ", delta/beta ", retrieval.delta_beta,
               data.settings.material.empty() ? "" : " from " + data.settings.material,
               retrieval.padding == Border::periodic ? ", no padding" : ", padded to " + to_text(padded));
  if (!retrieval.beta && !retrieval.quantity)
    summary.line("note", "delta/beta alone fixes no thickness, so the output is attenuation");
  summary.add({{"method", name_of(retrieval.method)},
               {"delta_beta", retrieval.delta_beta},
               {"energy_kev", in(retrieval.energy, units::keV)},
               {"distance_m", retrieval.geometries[0].distance.value()},
               {"magnification", magnification},
               {"pixel_size_m", {pixel.x.value(), pixel.y.value()}},
               {"padded_size", {padded.width, padded.height}}});
  describe_regime(summary, retrieval.fresnel_number());
}

void describe_pixels(Summary& summary, const kernels::Tally& tally) {
  Words parts;
  const auto add = [&](const char* key, kernels::Tally::Count count, const char* words) {
    summary[key] = count;
    if (count > 0) parts.push_back(concat(count, " ", words));
  };
  add("repaired_pixels", tally.repaired, "repaired from their neighbours");
  add("zingers", tally.zingers, "replaced as zingers");
  add("negative_pixels", tally.negative, "negative and clamped to 0");
  add("clamped_pixels", tally.clamped, "clamped to a transmission of 1e-6 after the filter");
  if (!parts.empty()) summary.line("pixels", join(parts, ", "));
}

class Retrieve final : public Command {
 public:
  Options options() override {
    const Options own{output_option(output_, "OUTPUT",
                                    "x.tif, a folder/, x.nx, x.h5, x.png, or - for raw frames", required),
                      {"format", format_, text(), "For an HDF5 output: nxtomo (default) or dxchange"}};
    const Option preview("preview", live_.preview, path_as_given("FILE.png"),
                         "A picture to keep fresh; by default in the output folder");
    return request_.options(optional) + own + live_.options() + command_line_only(grouped("Live", {preview}));
  }

  [[nodiscard]] bool writes_raw() const override { return output_ == "-"; }

  Summary run(Job& job) override {
    live_.raw = request_.form.raw;
    if (job.has_streams &&
        live_.is_asked_for("retrieve", request_.inputs, writes_raw(), !live_.preview.empty())) {
      require(format_.empty(), "--format has no effect on live frames");
      return retrieve_live(request_, *output_, live_, job);
    }
    if (output_ && job.resume && !request_.in_memory.empty())
      throw InputError("resume cannot tell whether an array has changed; it needs files");
    if (output_) form_ = form_of(*output_, format_);
    job.wake_device();
    job.timed("open inputs", [&] { data_ = gather(request_, job.overrides, job.precision, job.threads); });
    return output_ ? into_files(job) : into_memory(job);
  }

 private:
  /// Of files, only the rows that a region needs are read.
  [[nodiscard]] RetrievalData narrowed() const {
    RetrievalData band{.settings = data_.settings, .scans = data_.scans};
    if (request_.in_memory.empty()) narrow_to_band(band.settings.retrieval, band.scans);
    return band;
  }

  Summary into_files(Job& job) {
    const Retrieval& retrieval = data_.settings.retrieval;
    const FrameSource& source = *data_.scans[0].projections;
    const std::vector<NamedOutput> outputs = data_.outputs();
    const int groups = source.frames() / definition_of(retrieval.method).group(retrieval);
    const int images = groups * static_cast<int>(outputs.size());
    require(outputs.size() <= 1 || form_ == StackForm::tiff_folder, "the method ", name_of(retrieval.method),
            " gives several images, so the output must be a folder/");
    require(form_ || images <= 1, "a picture holds one frame, not ", images,
            "; choose one with --frames, or write .tif");
    validate(retrieval, source.format().extent);
    // It reads a frame, which need not hold up the rest.
    std::future<Words> warnings = std::async(std::launch::async, &RetrievalData::all_warnings, &data_);

    const Extent padded = padded_size(retrieval, source.format().extent);
    const io::Description first = description_of(data_, padded, outputs[0]);
    io::Parameters record = first.parameters;
    record.insert(record.end(), data_.sources.begin(), data_.sources.end());
    record.emplace_back("output", concat(first.quantity, " in ", name_of(job.precision),
                                         " precision as form ", form_ ? static_cast<int>(*form_) : -1));
    const auto is_frame = [outputs](const std::string& entry) {
      const auto has_prefix = [&](const std::string& name) { return is_frame_name(entry, name); };
      return std::ranges::any_of(quantity_names(), has_prefix) ||
             std::ranges::any_of(outputs, has_prefix, &NamedOutput::name);
    };
    const std::vector<StackTarget> targets = targets_of(groups, padded);
    const auto name_of_frame = [targets](int image) {
      const int count = static_cast<int>(targets.size());
      return targets[image % count].file_of(image / count);
    };
    Destination destination = destination_for(*output_, form_, data_.files, is_frame, name_of_frame);
    const bool suits_nabu =
        form_ == StackForm::nxtomo && retrieval.output_quantity() == Quantity::transmission;
    if (suits_nabu) add_files(destination, io::reduced_frame_files(output_->filename()));
    for (const int rank : share_in_turn(groups, job.team.size))
      destination.owners.insert(destination.owners.end(), outputs.size(), rank);
    const Staging& staging = job.stage(destination, record, images);

    RetrievalReport report;
    const auto work = [&](const RunOptions& run) {
      const RetrievalData band = narrowed();
      std::optional<RetrievalPlan> plan;
      job.timed("flats and plans", [&] { plan.emplace(job.backend(), band.settings.retrieval, band.scans); });
      job.warn(warnings.get());
      const bool is_hdf5 = form_ == StackForm::nxtomo || form_ == StackForm::dxchange;
      if (is_hdf5 && data_.angles_deg.empty() && images > 1)
        job.warn(
            "the input has no angles, so the output has none; --angles 180deg gives those of an even scan");
      StagedImages sink(staging, targets, destination.preview, first);
      report = retrieve(job.backend(), *plan, band.projections(), sink, run);
      job.warn(advice_on(report.odd_frames, source));
    };
    job.complete(work, [&] {
      if (suits_nabu)
        io::write_neutral_reduced_frames(staging.data() / targets[0].entry, targets[0].layout.format);
    });
    const kernels::Tally tally = job.total(report.tally);
    job.warn(advice_on(tally));

    Summary summary;
    job.describe_device(summary);
    describe_scan(summary, data_);
    describe_retrieval(summary, data_, padded, tally);
    const std::string preview =
        (destination.is_folder ? *output_ : output_->parent_path()) / destination.preview;
    job.describe_output(summary, *output_, form_ ? ", with the preview " + preview : "");
    summary.add({{"preview", preview}, {"fused", report.fused}});
    job.describe_time(summary, report.frames_made, images);
    return summary;
  }

  /// An image has the number and the angle of the first frame of its group.
  [[nodiscard]] std::vector<StackTarget> targets_of(int groups, Extent padded) const {
    if (!form_) return {};
    const Retrieval& retrieval = data_.settings.retrieval;
    const int size = definition_of(retrieval.method).group(retrieval);
    const Extent extent =
        retrieval.region ? retrieval.region->extent : data_.scans[0].projections->format().extent;
    std::vector<StackTarget> targets;
    for (const NamedOutput& output : data_.outputs()) {
      io::Description description = description_of(data_, padded, output);
      std::vector<double>& angles = description.acquisition.angles_deg;
      angles.resize(angles.size() / size);
      for (std::size_t group = 0; group < angles.size(); ++group)
        angles[group] = data_.angles_deg[group * size];
      targets.push_back({.form = *form_,
                         .entry = form_ == StackForm::tiff_folder ? "" : output_->filename(),
                         .layout = {{extent, real_type(retrieval.precision)}, groups},
                         .description = description,
                         .prefix = output.name,
                         .first_number = data_.first_frame,
                         .number_step = data_.frame_step * size});
    }
    return targets;
  }

  Summary into_memory(Job& job) const {
    const RetrievalData band = narrowed();
    const RetrievalPlan plan(job.backend(), band.settings.retrieval, band.scans);
    job.warn(data_.all_warnings());
    const Image images(plan.window.extent, real_type(job.precision),
                       plan.images_from(data_.scans[0].projections->frames()));
    if (const std::size_t bytes = images.bytes(); bytes > available_host_bytes())
      throw MemoryError("the result needs ", format_bytes(bytes), " of memory; name an output");
    MemoryFrames sink(images);
    const RetrievalReport report = retrieve(job.backend(), plan, band.projections(), sink, job.run);
    job.warn(advice_on(report.tally));
    job.warn(advice_on(report.odd_frames, *data_.scans[0].projections));
    Summary summary{.images = {{"outputs", images}}};
    for (const NamedOutput& output : plan.outputs) summary.details["outputs"].push_back(output.name);
    summary.details["group"] = plan.group;
    return summary;
  }

  RetrievalRequest request_;
  std::optional<Path> output_;
  std::string format_;
  LiveRequest live_;

  /// Empty for a PNG.
  std::optional<StackForm> form_;
  RetrievalData data_;
};

}  // namespace

CommandKind commands::retrieve() {
  return {.name = "retrieve",
          .purpose = "Thickness or phase from radiographs",
          .example =
              "scan/ --flats flats/ --darks darks/ -o thickness/ \\\n"
              "      --energy 20keV --distance 50cm --pixel-size 1.6um --material PMMA",
          .make = make<Retrieve>};
}

io::Description description_of(const RetrievalData& data, Extent padded, const NamedOutput& output) {
  const Retrieval& retrieval = data.settings.retrieval;
  // The pixel is the sample's, so the geometry that goes with it is the equivalent parallel one.
  io::Description description{
      output.name,
      output.unit,
      {retrieval.energy, retrieval.geometries[retrieval.reference_input()].effective_distance(), std::nullopt,
       retrieval.sample_pixel_size(), data.angles_deg},
      data.settings.record(padded)};
  io::Acquisition& acquisition = description.acquisition;
  if (!data.settings.knows(Fact::energy)) acquisition.energy.reset();
  if (!data.settings.knows(Fact::distance)) acquisition.distance.reset();
  if (!data.settings.knows(Fact::pixel_size)) acquisition.pixel_size.reset();
  acquisition.orientation = data.orientation;
  if (auto& offset = acquisition.orientation.axis_offset_px; offset && retrieval.region) {
    const Region kept = *retrieval.region;
    *offset -= kept.origin.x + (kept.extent.width - data.scans[0].projections->format().extent.width) / 2.0;
  }
  if (!data.settings.material.empty())
    description.parameters.emplace_back("material", data.settings.material);
  return description;
}

void describe_retrieval(Summary& summary, const RetrievalData& data, Extent padded,
                        const kernels::Tally& tally) {
  describe_method(summary, data, padded);
  describe_pixels(summary, tally);
  if (const auto outputs = data.outputs(); outputs.size() == 1)
    describe_range(summary, outputs[0].name, outputs[0].unit, tally.range());
  if (definition_of(data.settings.retrieval.method).is_iterative)
    summary["unrefined_frames"] = tally.unrefined;
}

}  // namespace phaseline::app
