#include "apps/commands/retrieve/retrieve.hpp"

#include "apps/commands/command.hpp"
#include "apps/jobs/cuts.hpp"
#include "apps/jobs/sinks.hpp"
#include "apps/settings/types.hpp"
#include "core/io/preview.hpp"
#include "physics/retrieval/band.hpp"
#include "physics/retrieval/retrieve.hpp"
#include "physics/retrieval/shift_smoothing.hpp"

namespace phaseline::app {
namespace {

/// Deals the images to the method's outputs, books them as done, and draws the preview from the first. For a
/// sinogram in its place, each notes its middle row.
class StagedImages final : public FrameSink {
 public:
  /// With no `targets` there is only the preview.
  StagedImages(const Staging& staging, const std::vector<StackTarget>& targets, const Path& preview,
               io::Description shown, bool notes_rows)
      : staging_(&staging),
        preview_(staging.data() / preview),
        shown_(std::move(shown)),
        notes_rows_(notes_rows) {
    for (const StackTarget& target : targets) outputs_.push_back(open_sink(staging, target));
  }

  void write(int index, const Image& frame) override {
    const int count = static_cast<int>(outputs_.size());
    if (count > 0) outputs_[index % count]->write(index / count, frame);
    if (index == 0) io::write_png(preview_, io::draw_preview(frame, shown_), staging_->signature());
    if (notes_rows_)
      leave_note(*staging_, index, values_in(frame, {{0, frame.height() / 2}, {frame.width(), 1}}));
    staging_->mark_done(index);
  }

  [[nodiscard]] bool has(int index) const override { return staging_->is_done(index); }

 private:
  const Staging* staging_;
  std::vector<std::unique_ptr<FrameSink>> outputs_;
  Path preview_;
  io::Description shown_;
  bool notes_rows_;
};

/// True for the folder of one of all quantities, and for its frames.
bool is_quantity_entry(const Path& entry) {
  const std::string top = *entry.begin();
  return std::ranges::count(quantity_names(), top) > 0 &&
         (entry == top || (entry.parent_path() == top && is_frame_name(entry.filename(), top)));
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
    if (output_) form_ = form_of(*output_, format_);
    if (output_ && job.resume) request_.begun_with = record_of_unfinished(*output_);
    job.wake_device();
    job.timed("open inputs", [&] { data_ = gather(request_, job.overrides, job.precision, job.threads); });
    return output_ ? into_files(job) : into_memory(job);
  }

 private:
  /// Only the rows that a region needs are read. Shifts that are to be smoothed are found first.
  [[nodiscard]] RetrievalData prepared_data(Job& job) const {
    RetrievalData band{.settings = data_.settings, .scans = data_.scans};
    if (data_.scans[0].projections->in_memory(0, 1).empty())
      narrow_to_band(band.settings.retrieval, band.scans);
    settle_shifts(job.backend(), band.settings.retrieval, band.scans, job.run);
    return band;
  }

  Summary into_files(Job& job) {
    const Retrieval& retrieval = data_.settings.retrieval;
    const FrameSource& source = *data_.scans[0].projections;
    const std::vector<NamedOutput> outputs = data_.outputs();
    const int groups = source.frames() / data_.group();
    const int images = groups * static_cast<int>(outputs.size());
    require(outputs.size() <= 1 || form_ == StackForm::tiff_folder, "the method ", name_of(retrieval.method),
            " gives several images (", names_of(outputs), "), so the output must be a folder/");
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
      const StackTarget& target = targets[image % count];
      return (target.entry / target.file_of(image / count)).string();
    };
    Destination destination = destination_for(*output_, form_, data_.files, is_frame, name_of_frame);
    if (form_ == StackForm::tiff_folder) {
      destination.claims = [plain = destination.claims](const Path& entry) {
        return plain(entry) || is_quantity_entry(entry);
      };
    }
    const bool suits_nabu =
        form_ == StackForm::nxtomo && retrieval.output_quantity() == Quantity::transmission;
    if (suits_nabu) add_files(destination, io::reduced_frame_files(output_->filename()));
    for (const int rank : share_in_turn(groups, job.team.size))
      destination.owners.insert(destination.owners.end(), outputs.size(), rank);
    const Staging& staging = job.stage(destination, record, images);

    const Extent extent = data_.window().extent;
    const bool shows_sinogram = outputs.size() == 1 && has_few_rows(extent, images);

    RetrievalReport report;
    const auto work = [&](const RunOptions& run) {
      const RetrievalData band = prepared_data(job);
      std::optional<RetrievalPlan> plan;
      job.timed("flats and plans", [&] { plan.emplace(job.backend(), band.settings.retrieval, band.scans); });
      job.warn(warnings.get());
      const bool is_hdf5 = form_ == StackForm::nxtomo || form_ == StackForm::dxchange;
      if (is_hdf5 && data_.angles_deg.empty() && images > 1)
        job.warn(
            "the input has no angles, so the output has none; --angles 180deg gives those of an even scan");
      StagedImages sink(staging, targets, destination.preview, first, shows_sinogram);
      report = retrieve(job.backend(), *plan, band.projections(), sink, run);
      job.warn(advice_on(report.odd_frames, source));
      job.warn(advice_on(report.frames));
    };
    job.complete(work, [&] {
      if (suits_nabu)
        io::write_neutral_reduced_frames(staging.data() / targets[0].entry, targets[0].layout.format);
      const auto rows = read_notes(staging, shows_sinogram ? images : 0);
      if (rows.empty()) return;
      io::write_png(
          staging.data() / destination.preview,
          draw_sinogram(stacked(rows, 0, extent.width), extent.height / 2, first.quantity, first.unit),
          staging.signature());
    });
    const kernels::Tally tally = job.total(report.tally);
    job.warn(advice_on(tally));
    job.warn(advice_on(data_.settings.retrieval, tally.range()));

    Summary summary;
    job.describe_device(summary);
    describe_scan(summary, data_);
    describe_retrieval(summary, data_, padded, tally);
    describe_findings(summary, data_, report);
    const std::string preview =
        (destination.is_folder ? *output_ : output_->parent_path()) / destination.preview;
    job.describe_output(summary, *output_, form_ ? ", with the preview " + preview : "");
    summary.add({{"preview", preview}, {"fused", report.fused}});
    job.describe_time(summary, report.frames_made, images);
    return summary;
  }

  /// An image has the number of the first frame of its group.
  [[nodiscard]] std::vector<StackTarget> targets_of(int groups, Extent padded) const {
    if (!form_) return {};
    const Retrieval& retrieval = data_.settings.retrieval;
    const int size = data_.group();
    const Extent extent = data_.window().extent;
    std::vector<StackTarget> targets;
    for (const NamedOutput& output : data_.outputs()) {
      io::Description description = description_of(data_, padded, output);
      description.acquisition.angles_deg = data_.angles_of_results();
      const Path folder = retrieval.quantity == Quantity::all ? output.name : "";
      targets.push_back({.form = *form_,
                         .entry = form_ == StackForm::tiff_folder ? folder : output_->filename(),
                         .layout = {{extent, real_type(retrieval.precision)}, groups},
                         .description = description,
                         .prefix = output.name,
                         .first_number = data_.first_frame,
                         .number_step = data_.frame_step * size});
    }
    return targets;
  }

  Summary into_memory(Job& job) const {
    const RetrievalData band = prepared_data(job);
    const RetrievalPlan plan(job.backend(), band.settings.retrieval, band.scans);
    job.warn(data_.all_warnings());
    const Image images(plan.window.extent, real_type(job.precision),
                       plan.images_from(data_.scans[0].projections->frames()));
    if (const std::size_t bytes = images.bytes(); bytes > available_host_bytes())
      throw MemoryError("the result needs ", format_bytes(bytes), " of memory; name an output");
    MemoryFrames sink(images);
    const RetrievalReport report = retrieve(job.backend(), plan, band.projections(), sink, job.run);
    job.warn(advice_on(report.tally));
    job.warn(advice_on(data_.settings.retrieval, report.tally.range()));
    job.warn(advice_on(report.frames));
    job.warn(advice_on(report.odd_frames, *data_.scans[0].projections));
    Summary summary{.images = {{"outputs", images}}};
    summary.details["outputs"] = describe_outputs(data_);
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

}  // namespace phaseline::app
