#include "apps/commands/reconstruct/reconstruct.hpp"

#include <map>

#include "apps/commands/command.hpp"
#include "apps/jobs/cuts.hpp"
#include "apps/settings/types.hpp"
#include "core/io/png.hpp"

namespace phaseline::app {
namespace {

bool is_slice_name(const std::string& entry) {
  return std::ranges::any_of(
      std::array{SliceQuantity::mu, SliceQuantity::delta, SliceQuantity::fraction, SliceQuantity::scattering},
      [&](SliceQuantity quantity) { return is_frame_name(entry, slice_name_of(quantity)); });
}

class Reconstruct final : public Command {
 public:
  Options options() override {
    Options retrieval = request_.options(required);
    std::erase_if(retrieval, [](const Option& row) { return row.name == "quantity"; });
    const Options own{
        output_option(output_, "OUTPUT",
                      "x.tif, a folder/, x.nx, x.h5, x.png for the preview alone, or - for raw slices",
                      required),
        {"format", format_, text(), "For an HDF5 output: nxtomo (default) or dxchange"}};
    return tomography_arguments(arguments_) + retrieval + own;
  }

  [[nodiscard]] bool writes_raw() const override { return output_ == "-"; }

  Summary run(Job& job) override {
    const bool is_stream = job.has_streams && writes_raw();
    if (is_stream) {
      require(format_.empty() && !job.resume && job.team.size == 1,
              "raw slices come from one process, and take neither --format nor --resume");
      require_piped_output();
    } else if (output_) {
      form_ = form_of(*output_, format_);
    }
    job.wake_device();
    PreparedScan scan(request_, arguments_, job);
    if (is_stream) return into_stream(scan, job);
    return output_ ? into_files(scan, job) : into_memory(scan, job);
  }

 private:
  Summary into_files(PreparedScan& scan, Job& job) const {
    const int slices = scan.slices();
    const io::Description description = scan.description();
    const StackTarget target{.form = form_.value_or(StackForm::tiff_folder),
                             .entry = form_ == StackForm::tiff_folder ? "" : output_->filename(),
                             .layout = {scan.format(), slices},
                             .description = description,
                             .prefix = description.quantity,
                             .first_number = scan.is_series() ? 0 : scan.rows().first,
                             .number_step = scan.rows().step};
    Destination destination = destination_for(*output_, form_, scan.data().files, is_slice_name,
                                              [target](int slice) { return target.file_of(slice); });
    const Path folder = destination.is_folder ? *output_ : output_->parent_path();
    const Path page = destination.is_folder ? "report.html" : output_->filename().string() + ".html";
    if (scan.is_series()) add_files(destination, std::array{page});
    destination.owners = share_in_blocks(slices, job.team.size, 2);
    io::Parameters record = description.parameters;
    std::ranges::copy(scan.data().sources, std::back_inserter(record));
    record.emplace_back("output", concat("slices of ", description.quantity, " in ", name_of(job.precision),
                                         " precision as form ", form_ ? static_cast<int>(*form_) : -1));
    const Staging& staging = job.stage(destination, record, slices);

    ReconstructionReport report;
    const auto work = [&](const RunOptions& run) {
      const std::unique_ptr<FrameSink> stack = form_ ? open_sink(staging, target) : nullptr;
      const auto store = [&](int index, const Image& slice) {
        if (stack) stack->write(index, slice);
        leave_note(staging, index, note_on(scan, index, slice));
        staging.mark_done(index);
      };
      CallingSink sink(store, [&](int index) { return staging.is_done(index); });
      report = scan.run(sink, run);
    };
    job.complete(work, [&] {
      const auto notes = read_notes(staging, slices);
      if (notes.empty()) return;
      io::write_png(staging.data() / destination.preview, draw_volume(scan, notes), staging.signature());
      if (scan.is_series())
        io::write_file(staging.data() / page, series_report(scan, notes, staging.signature()));
    });

    Summary summary;
    scan.describe(summary, report, job);
    summary["preview"] = (folder / destination.preview).string();
    std::string remark = form_ ? concat(", with the preview ", folder / destination.preview) : "";
    if (scan.is_series()) {
      summary["report"] = (folder / page).string();
      remark = concat(", with the report ", folder / page);
    }
    job.describe_output(summary, *output_, remark);
    job.describe_time(summary, report.slices_made, slices, "slice");
    return summary;
  }

  static Summary into_stream(PreparedScan& scan, Job& job) {
    // Workers finish out of turn, so the early ones wait here.
    std::mutex mutex;
    std::map<int, Image> waiting;
    int next = 0;
    CallingSink sink([&](int index, const Image& slice) {
      const Image copy = MemoryFrames(slice).read(0);
      const std::scoped_lock lock(mutex);
      waiting[index] = copy;
      for (; waiting.contains(next); waiting.erase(next++)) {
        if (!write_raw(waiting[next]))
          throw OutputError("cannot write to standard output: its reader has gone");
      }
    });
    const ReconstructionReport report = scan.run(sink, job.run);
    Summary summary;
    scan.describe(summary, report, job);
    job.describe_time(summary, report.slices_made, scan.slices(), "slice");
    return summary;
  }

  Summary into_memory(PreparedScan& scan, Job& job) {
    const FrameFormat format = scan.format();
    const std::size_t bytes = Image::bytes_for(format.extent, format.type, scan.slices());
    if (bytes > available_host_bytes())
      throw MemoryError("the slices need ", format_bytes(static_cast<double>(bytes)),
                        " of memory; name an output");
    if (const auto [low, high] = scan.settings().storage.range;
        format.type != PixelType::float32 && !Field(arguments_)["range"])
      job.warn("the levels span ", low, " to ", high, ", which an array cannot record; give the range");
    const Image slices(format.extent, format.type, scan.slices());
    // A GPU fills memory that is not pinned far sooner through the writer's threads than directly.
    CallingSink sink([&](int index, const Image& slice) { MemoryFrames(slices).write(index, slice); });
    Summary summary{.images = {{"slices", slices}}};
    io::Description description = scan.description();
    if (format.type != PixelType::float32) description.unit = "levels";
    summary.details["slices"] = to_json(description);
    scan.describe(summary, scan.run(sink, job.run), job);
    return summary;
  }

  RetrievalRequest request_;
  Node arguments_;
  std::optional<Path> output_;
  std::string format_;

  /// Empty for a PNG.
  std::optional<StackForm> form_;
};

}  // namespace

CommandKind commands::reconstruct() {
  return {.name = "reconstruct",
          .purpose = "Tomographic slices from a raw scan",
          .example = "scan.nx -o slices/ --material PMMA --remove-stripes",
          .make = make<Reconstruct>};
}

}  // namespace phaseline::app
