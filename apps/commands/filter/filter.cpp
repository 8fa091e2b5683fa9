#include "apps/commands/filter/filter.hpp"

#include <set>

#include "apps/commands/command.hpp"
#include "apps/jobs/pictures.hpp"
#include "apps/jobs/sinks.hpp"
#include "apps/scans/folder_scan.hpp"
#include "apps/scans/inputs.hpp"
#include "apps/settings/types.hpp"
#include "core/io/png.hpp"
#include "core/io/tiff.hpp"

namespace phaseline::app {
namespace {

/// A folder of images stands for all of them, so that its flats and darks are filtered alike. A description
/// file, a folder with its images in subfolders, or one with a layout, stands for its projections.
Words files_to_filter(const FilterRequest& request, const Job& job) {
  Words names;
  for (const std::string& name : request.inputs) {
    const bool is_plain = request.form.layout.empty() && io::is_present(name) &&
                          std::filesystem::is_directory(name) &&
                          (!io::images_in(name).empty() || !experiment_of(name).empty());
    const auto scan = is_plain ? std::nullopt : recognise_scan(name, request.form.layout, {});
    if (!scan) {
      names.push_back(name);
      continue;
    }
    names.insert(names.end(), scan->projections.begin(), scan->projections.end());
    if (!scan->flats.empty() || !scan->darks.empty())
      job.warn("only the projections of ", name, " are filtered, not its flats and darks");
  }
  return names;
}

io::SeparateStacks open_inputs(const FilterRequest& request, const Job& job) {
  if (request.array) return {{io::recording_of("memory", request.array, "array")}, {"array"}, {}};
  return io::open_separately(files_to_filter(request, job), {.raw = read_raw_format(request.form.raw)});
}

/// The frames of all inputs, numbered through.
struct Frames {
  Frames(const FilterRequest& request, const Job& job) : input(open_inputs(request, job)) {
    job.warn(input.notes);
    for (const std::string& name : request.inputs) {
      if (!experiment_of(name).empty() && std::filesystem::exists(Path(name) / "flats"))
        job.warn("only the projections of ", name, " are filtered, not its flats and darks");
    }
    for (std::size_t file = 0; file < input.files.size(); ++file) {
      const io::Recording& recording = input.recordings[file];
      const SharedSource& source = sources.emplace_back(recording.images());
      formats.push_back(source->format());
      std::ranges::copy(recording.linked_files, std::back_inserter(linked_files));
      job.warn(recording.notes);
      if (recording.scan.projections && (!recording.scan.flats.empty() || recording.scan.darks))
        job.warn("only the projections of ", input.files[file],
                 " are filtered, not its flats and darks; FILE:/path/to/data takes any stack whole");
      const std::string stem = input.files[file].stem().string();
      for (int index = 0; index < source->frames(); ++index) {
        stems.push_back(source->frames() == 1 ? stem : frame_name(stem, index, source->frames() - 1));
        files.push_back(file);
        costs.push_back(static_cast<double>(source->format().stored_extent().area()));
      }
      std::ranges::copy(recording.acquisition.angles_deg, std::back_inserter(angles_deg));
    }
    if (angles_deg.size() != stems.size()) angles_deg.clear();
    const std::set<std::string> distinct(stems.begin(), stems.end());
    if (distinct.size() == stems.size() && !distinct.contains("preview")) return;
    for (int index = 0; index < count(); ++index) stems[index] = frame_name("frame", index, count() - 1);
  }

  [[nodiscard]] int count() const { return static_cast<int>(stems.size()); }
  [[nodiscard]] bool hold_one_quantity() const {
    return std::ranges::all_of(
        input.recordings, [&](const io::Recording& one) { return one.has_quantity_of(input.recordings[0]); });
  }

  io::SeparateStacks input;
  std::vector<Path> linked_files;
  /// For each file.
  std::vector<SharedSource> sources;
  std::vector<FrameFormat> formats;
  std::vector<double> angles_deg;
  /// For each frame: its name in a folder, its file, and its number of values.
  Words stems;
  std::vector<std::size_t> files;
  std::vector<double> costs;
};

/// Where the results of one branch go.
struct Output {
  Path name;
  /// Empty for one PNG, which holds either the values or a picture of them.
  std::optional<StackForm> form;
  bool holds_values = true;
  std::string extension = ".tif";
  std::string preview = {};
  const Staging* staging = nullptr;
  std::unique_ptr<FrameSink> stack = {};
};

/// Also gives the chain the integer type that a PNG needs.
Output plan_output(const Path& name, const std::string& format, const Frames& frames, Chain& chain) {
  const bool names_frames = format == "png" || format == "tiff";
  Output output{name, form_of(name, names_frames ? "" : format)};
  if (format == "png" && output.form && output.form != StackForm::tiff_folder)
    throw InputError("--format png needs a folder as the output");
  require(output.form || frames.count() <= 1, "a PNG holds one frame, not ", frames.count(),
          "; write .tif, or a folder with --format png");
  const FrameFormat first = frames.formats[0];
  if (format == "png" || !output.form) {
    output.extension = ".png";
    output.holds_values = output.form || chain.output_type || first.type == PixelType::uint8 ||
                          frames.input.recordings[0].layout == "PNG";
    const bool is_deep = std::ranges::count(frames.formats, PixelType::uint16, &FrameFormat::type) > 0;
    if (output.holds_values) {
      const PixelType type = chain.output_type.value_or(is_deep ? PixelType::uint16 : PixelType::uint8);
      require(type == PixelType::uint8 || type == PixelType::uint16, "a PNG holds uint8 or uint16, not ",
              phaseline::name_of(type));
      chain.output_type = type;
    }
  }
  for (std::size_t file = 0; file < frames.sources.size(); ++file) {
    const std::string shown = frames.input.files[file].string();
    const FrameFormat input = frames.formats[file];
    if (file > 0 && input == first) continue;
    FrameFormat result;
    try {
      result = chain.output_format(input);
    } catch (const InputError& error) {
      throw InputError(error.what(), " (for ", shown, ")");
    }
    if (output.form != StackForm::tiff_folder && result != chain.output_format(first))
      throw InputError(shown, " gives ", result,
                       ", unlike the files before it; write a folder to keep frames of several sizes");
    if ((output.form == StackForm::nxtomo || output.form == StackForm::dxchange) &&
        (result.channels > 1 || result.type == PixelType::float16))
      throw InputError("an HDF5 output cannot hold ", result, "; write .tif");
  }
  return output;
}

void warn_of_strangers(const Path& folder, const std::function<bool(const std::string&)>& is_frame,
                       const Job& job) {
  std::error_code absent;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(folder, absent)) {
    const std::string name = entry.path().filename().string();
    if (io::is_image_name(name) && !is_frame(name))
      return job.warn(folder.string(), " also holds other images, such as ", name, ", which stay");
  }
}

/// Alpha is filtered as any channel is, so these can leave nothing to see.
bool clears_alpha(const Chain& chain, const FrameFormat& input) {
  const auto may_clear = [](const Step& step) {
    return std::holds_alternative<steps::Convolve>(step) || std::holds_alternative<steps::Butterworth>(step);
  };
  return std::ranges::any_of(chain.steps, may_clear) && input.channels % 2 == 0 &&
         chain.output_format(input).channels > 1;
}

class FilterOutputs final : public FilterSink {
 public:
  FilterOutputs(const FilterRequest& request, const Frames& frames, FilterPlan& plan, Job& job)
      : frames_(&frames), plan_(&plan) {
    for (std::size_t i = 0; i < plan.chains.size(); ++i)
      outputs_.push_back(plan_output(plan.outputs[i], request.format, frames, plan.chains[i]));
    if (!request.live.preview.empty()) outputs_.push_back({request.live.preview});
    std::vector<Path> inputs = frames.input.files;
    inputs.insert(inputs.end(), plan.files.begin(), plan.files.end());
    io::Parameters record{
        {"inputs", identity_of(inputs)},
        {"output", concat(name_of(job.precision), " precision ", request.dtype_name, " ", request.format)}};
    for (const std::string& name : request.inputs) record.emplace_back("dataset", dataset_of(name));
    for (const std::string& recipe : plan.recipes) record.emplace_back("steps", recipe);
    if (!request.form.raw.empty()) record.emplace_back("raw", request.form.raw);
    record_links(record, frames.linked_files);
    std::ranges::copy(frames.linked_files, std::back_inserter(inputs));
    // A stack's series counts as a whole, so that a shorter one leaves nothing of the last behind.
    const auto stems = std::make_shared<std::set<std::string>>(frames.stems.begin(), frames.stems.end());
    for (const Path& file : frames.input.files) stems->insert(file.stem().string());
    for (Output& output : outputs_) {
      const auto is_frame = [stems, extension = output.extension](const std::string& entry) {
        const std::string stem = Path(entry).stem().string();
        const std::string series = stem.substr(0, stem.rfind('_'));
        return entry.ends_with(extension) &&
               (stems->contains(stem) || (stems->contains(series) && is_frame_name(stem + ".tif", series)));
      };
      const auto name_of_frame = [&frames, extension = output.extension](int index) {
        return frames.stems[index] + extension;
      };
      Destination destination = destination_for(output.name, output.form, inputs, is_frame, name_of_frame);
      if (destination.is_folder) warn_of_strangers(output.name, is_frame, job);
      destination.owners = share_by_cost(frames.costs, job.team.size);
      output.preview = destination.preview;
      output.staging = &job.stage(destination, record, frames.count());
    }
  }

  [[nodiscard]] const std::vector<Output>& outputs() const { return outputs_; }

  void open_stacks() {
    for (std::size_t i = 0; i < plan_->chains.size(); ++i) {
      Output& output = outputs_[i];
      if (!output.form || output.form == StackForm::tiff_folder || output.staging->is_complete()) continue;
      io::Description description = describe(i, 0);
      description.acquisition.angles_deg = frames_->angles_deg;
      if (!frames_->hold_one_quantity()) forget_quantity(description);
      const io::StackLayout layout{plan_->chains[i].output_format(frames_->formats[0]), frames_->count()};
      output.stack = open_sink(*output.staging, {*output.form, output.name.filename(), layout, description});
    }
  }

  [[nodiscard]] bool has(int index) const override {
    return std::ranges::all_of(outputs_,
                               [&](const Output& output) { return output.staging->is_done(index); });
  }

  void store(int index, const Picture& input, const std::vector<Picture>& results) override {
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const Output& output = outputs_[i];
      const Staging& staging = *output.staging;
      if (staging.is_done(index)) continue;
      if (i < results.size()) {
        store_result(output, index, results[i], describe(i, index));
      } else if (index == 0) {
        io::write_png(staging.data() / output.preview, comparison_of(input, results, plan_->names),
                      staging.signature());
      }
      staging.mark_done(index);
    }
  }

 private:
  [[nodiscard]] io::Description describe(std::size_t branch, int index) const {
    const std::size_t file = frames_->files[index];
    return plan_->describe(branch, frames_->formats[file],
                           io::description_of(frames_->input.recordings[file]));
  }

  void store_result(const Output& output, int index, const Picture& result,
                    const io::Description& description) const {
    const Staging& staging = *output.staging;
    const Path path =
        staging.data() / (output.form ? frames_->stems[index] + output.extension : output.preview);
    if (output.stack) {
      output.stack->write(index, result.pixels);
    } else if (output.extension == ".tif") {
      io::write_tiff(path, result.pixels, description, result.channels);
    } else if (output.holds_values) {
      io::write_png(path, result.pixels, staging.signature(), result.channels);
    }
    if (index == 0 && (output.form || !output.holds_values))
      io::write_png(staging.data() / output.preview, preview_of(result, description), staging.signature());
  }

  const Frames* frames_;
  const FilterPlan* plan_;
  /// One for each chain, and then any for the comparison.
  std::vector<Output> outputs_;
};

Summary filter_files(const FilterRequest& request, Job& job) {
  FilterPlan plan(request, job.precision);
  job.wake_device();
  const Frames frames(request, job);
  FilterOutputs sink(request, frames, plan, job);
  const FrameFormat first = frames.formats[0];
  if (std::ranges::any_of(plan.chains, [&](const Chain& chain) { return clears_alpha(chain, first); }))
    job.warn("the alpha channel is filtered too, which an edge filter makes transparent; ",
             "a first step gray drops it");
  int made = 0;
  for (int index = 0; index < frames.count(); ++index) made += sink.has(index) ? 0 : 1;
  kernels::Tally tally;
  job.complete([&](const RunOptions& run) {
    sink.open_stacks();
    tally = filter(job.backend(), plan.chains, frames.sources, sink, run);
  });

  Summary summary;
  job.describe_device(summary);
  const bool alike = std::ranges::count(frames.formats, first) == std::ssize(frames.formats);
  summary.line("input", counted(frames.count(), "frame"), alike ? " of " : ", the first of ", first);
  Words outputs;
  for (const Output& output : sink.outputs()) {
    const std::size_t i = outputs.size();
    std::string remark = ", all side by side";
    if (i < plan.chains.size())
      remark = output.holds_values ? ", " + to_text(plan.chains[i].output_format(first))
                                   : ", a picture; with --dtype it holds the values";
    outputs.push_back(output.name.string());
    i == 0 ? job.describe_output(summary, output.name, remark)
           : summary.line("output", outputs.back() + remark);
  }
  summary["outputs"] = outputs;
  describe_saturation(summary, job.total(tally), job);
  job.describe_time(summary, made, frames.count());
  return summary;
}

class Filter final : public Command {
 public:
  Options options() override {
    using Nodes = std::vector<Node>;
    const auto in_order = [](const Field& list) {
      return Nodes(list.node().children.begin(), list.node().children.end());
    };
    const Type<Nodes> step_list{one_or_many(text("NAME[:KEY=VALUE,...]").form), in_order};
    const Type<Nodes> branch_list{one_or_many(path_form("OUTPUT")), in_order};
    const auto read_type = [this](const Field& name) {
      request_.dtype_name = name.text();
      if (!name.text().empty()) request_.dtype = real_pixel_type().read(name);
    };
    Option inputs = inputs_option(request_.inputs, optional);
    inputs.read = [this, names = inputs.read](const Field& field) {
      request_.array = field.node().array;
      if (!field.is_array()) names(field);
    };
    const Options own{
        inputs,
        output_option(output_, "OUTPUT", "x.tif, a folder/, x.nx, x.h5, x.png, or - for raw frames",
                      optional),
        Option("steps", steps_, step_list, "The next step: gaussian:sigma=1.5,size=9").spelt("--step"),
        Option("branches", branches_, branch_list,
               "The steps after it start from the input again, and go there")
            .spelt("--branch"),
        Option("dtype", text("TYPE").form, read_type,
               "Round and saturate to this type: uint8, uint16, int32, ...")
            .spelt("--dtype"),
        {"format", request_.format, text(),
         "For a folder, tiff (default) or png; for HDF5, nxtomo or dxchange"}};
    const Option preview("preview", request_.live.preview, path_as_given("FILE.png"),
                         "A picture of the input beside every result");
    return own + request_.form.options() + command_line_only({preview}) + request_.live.options();
  }

  [[nodiscard]] bool writes_raw() const override {
    return output_ == "-" || std::ranges::count(branches_, "-", &Node::text) > 0;
  }

  Summary run(Job& job) override {
    std::vector<FilterRequest::Branch>& branches = request_.branches;
    branches = {{output_.value_or("")}};
    for (const Node& branch : branches_) branches.push_back({branch.text});
    for (const Node& step : steps_) {
      const auto is_earlier = [&](const Node& one) { return one.origin.position < step.origin.position; };
      branches[std::ranges::count_if(branches_, is_earlier)].steps.push_back(step);
    }
    if (branches[0].output.empty()) {
      require(!branches_.empty() && branches[0].steps.empty(),
              "--output is required; see phaseline filter --help");
      branches.erase(branches.begin());
    }
    request_.live.raw = request_.form.raw;
    const bool is_live =
        job.has_streams && request_.live.is_asked_for("filter", request_.inputs, writes_raw(), false);
    return is_live ? filter_live(request_, job) : filter_files(request_, job);
  }

 private:
  FilterRequest request_;
  std::optional<Path> output_;
  std::vector<Node> steps_;
  std::vector<Node> branches_;
};

}  // namespace

CommandKind commands::filter() {
  return {.name = "filter",
          .purpose = "Image operations, in the order given",
          .example = "scan/ -o small/ --step median:size=3 --step bin:factor=2",
          .make = make<Filter>,
          .notes = "Steps and their keys:\n" + steps_help() + "\n"};
}

}  // namespace phaseline::app
