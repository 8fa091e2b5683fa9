#include "apps/commands/filter/filter_job.hpp"

#include <set>

#include "apps/jobs/pictures.hpp"
#include "apps/jobs/sinks.hpp"
#include "apps/scans/inputs.hpp"
#include "core/io/png.hpp"
#include "core/io/tiff.hpp"

namespace phaseline::app {
namespace {

void forget_quantity(io::Description& description) {
  description.quantity = "filtered";
  description.unit.clear();
}

/// The frames of all inputs, numbered through.
struct Frames {
  Frames(const Words& names, const JobOptions& options) : input(io::open_separately(names)) {
    options.warn(input.notes);
    for (const std::string& name : names) {
      if (!experiment_of(name).empty() && std::filesystem::exists(Path(name) / "flats"))
        options.warn({concat("only the projections of ", name, " are filtered, not its flats and darks")});
    }
    for (std::size_t file = 0; file < input.files.size(); ++file) {
      const io::Recording& recording = input.recordings[file];
      const SharedSource& source = sources.emplace_back(recording.images());
      if (recording.scan.projections && (!recording.scan.flats.empty() || recording.scan.darks))
        options.warn(
            {concat("only the projections of ", input.files[file].string(),
                    " are filtered, not its flats and darks; FILE:/path/to/data takes any stack whole")});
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
  std::vector<SharedSource> sources;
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
  std::unique_ptr<Staging> staging = {};
  std::unique_ptr<FrameSink> stack = {};
};

/// Also gives the chain the integer type that a PNG needs.
Output plan_output(const Path& name, const std::string& format, const Frames& frames, Chain& chain) {
  const bool names_frames = format == "png" || format == "tiff";
  Output output{name, form_of(name, names_frames ? "" : format)};
  if (format == "png" && output.form && output.form != StackForm::tiff_folder)
    throw InputError("--format png needs a folder as the output");
  if (!output.form && frames.count() > 1)
    throw InputError("a PNG holds one frame, not ", frames.count(),
                     "; write .tif, or a folder with --format png");
  const FrameFormat first = frames.sources[0]->format();
  if (format == "png" || !output.form) {
    output.extension = ".png";
    output.holds_values = output.form || chain.output_type || first.type == PixelType::uint8 ||
                          frames.input.recordings[0].layout == "PNG";
    const bool is_deep = std::ranges::any_of(frames.sources, [](const SharedSource& source) {
      return source->format().type == PixelType::uint16;
    });
    if (output.holds_values && !chain.output_type)
      chain.output_type = is_deep ? PixelType::uint16 : PixelType::uint8;
    if (output.holds_values && chain.output_type != PixelType::uint8 &&
        chain.output_type != PixelType::uint16)
      throw InputError("a PNG holds uint8 or uint16, not ", phaseline::name_of(*chain.output_type));
  }
  for (std::size_t file = 0; file < frames.sources.size(); ++file) {
    const std::string shown = frames.input.files[file].string();
    const FrameFormat input = frames.sources[file]->format();
    if (file > 0 && input == first) continue;
    FrameFormat result;
    try {
      result = chain.output_format(input);
    } catch (const InputError& error) {
      throw InputError(error.what(), " (for ", shown, ")");
    }
    if (output.form != StackForm::tiff_folder && result != chain.output_format(first))
      throw InputError(shown, " gives ", to_text(result),
                       ", unlike the files before it; write a folder to keep frames of several sizes");
    if ((output.form == StackForm::nxtomo || output.form == StackForm::dxchange) &&
        (result.channels > 1 || result.type == PixelType::float16))
      throw InputError("an HDF5 output cannot hold ", to_text(result), "; write .tif");
  }
  return output;
}

void warn_of_strangers(const Path& folder, const std::function<bool(const std::string&)>& is_frame,
                       const JobOptions& options) {
  std::error_code absent;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(folder, absent)) {
    const std::string name = entry.path().filename().string();
    if (io::is_image_name(name) && !is_frame(name))
      return options.warn(
          {concat(folder.string(), " also holds other images, such as ", name, ", which stay")});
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
  FilterOutputs(const FilterRequest& request, const Frames& frames, FilterPlan& plan,
                const JobOptions& options)
      : frames_(&frames), plan_(&plan) {
    for (std::size_t i = 0; i < plan.chains.size(); ++i)
      outputs_.push_back(plan_output(plan.outputs[i], request.format, frames, plan.chains[i]));
    if (!request.preview.empty()) outputs_.push_back({request.preview});
    std::vector<Path> inputs = frames.input.files;
    inputs.insert(inputs.end(), plan.files.begin(), plan.files.end());
    io::Parameters job{
        {"inputs", identity_of(inputs)},
        {"output", concat(name_of(options.precision), " precision ", request.dtype, " ", request.format)}};
    for (const std::string& name : request.inputs)
      job.emplace_back("dataset", name.substr(std::min(name.rfind(':'), name.size())));
    for (const std::string& recipe : plan.recipes) job.emplace_back("steps", recipe);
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
      Destination destination =
          options.applied_to(destination_for(output.name, output.form, inputs, is_frame));
      if (destination.is_folder) warn_of_strangers(output.name, is_frame, options);
      destination.owners = share_by_cost(frames.costs, options.team.size);
      output.preview = destination.preview;
      output.staging = std::make_unique<Staging>(destination, job, frames.count());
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
      output.stack = open_sink(
          *output.staging, {*output.form,
                            output.name.filename(),
                            {plan_->chains[i].output_format(frames_->sources[0]->format()), frames_->count()},
                            description});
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
    return plan_->describe(branch, frames_->sources[file]->format(),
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

}  // namespace

FilterPlan::FilterPlan(const FilterRequest& request, Precision precision) {
  if (request.branches.empty()) throw InputError("name an output with -o");
  if (!request.preview.empty() && lowercase(request.preview.extension().string()) != ".png")
    throw InputError("--preview: the picture must end in .png");
  std::set<Path> taken{
      request.preview.empty() ? Path() : std::filesystem::absolute(request.preview / "").lexically_normal()};
  const auto add = [&](const Path& output, const Chain& chain, const std::string& recipe) {
    if (output.empty() || !taken.insert(std::filesystem::absolute(output / "").lexically_normal()).second)
      throw InputError("each output needs a name of its own, and ", quote(output.string()), " is not");
    chains.push_back(chain);
    outputs.push_back(output);
    recipes.push_back(recipe);
    names.push_back((output / "").parent_path().stem().string());
  };
  for (const FilterRequest::Branch& branch : request.branches) {
    const ReadChain read = read_chain(branch.steps, request.dtype, precision);
    add(branch.output, read.chain, join(branch.steps, " "));
    for (const auto& [output, chain] : read.radius_maps)
      add(output, chain, "the radius map of " + join(branch.steps, " "));
    files.insert(files.end(), read.files.begin(), read.files.end());
  }
}

io::Description FilterPlan::describe(std::size_t branch, const FrameFormat& input,
                                     io::Description description) const {
  Planes planes{input.extent, input.channels};
  for (const Step& step : chains[branch].steps) {
    if (!std::holds_alternative<steps::VariableBlur>(step))
      planes = after_step(step, planes);  // Its check reads the whole map.
  }
  if (auto& pixel = description.acquisition.pixel_size)
    pixel = {pixel->x * planes.pixel_x, pixel->y * planes.pixel_y};
  description.parameters = {{"steps", recipes[branch]}};
  if (!planes.keeps_quantity || description.quantity.empty()) forget_quantity(description);
  return description;
}

void describe_saturation(Summary& summary, const kernels::Tally& tally, const JobOptions& options) {
  summary.number("saturated_pixels", static_cast<double>(tally.saturated));
  if (tally.saturated > 0)
    options.warn(
        {concat(tally.saturated,
                " values lie beyond the output's type and were clipped; a last step stretch fits them in")});
}

Summary run_filter(const FilterRequest& request, const JobOptions& options) {
  const Stopwatch watch;
  FilterPlan plan(request, options.precision);
  std::future<Device> waking = options.wake_device();
  const Frames frames(request.inputs, options);
  const Device device = waking.get();
  FilterOutputs sink(request, frames, plan, options);
  if (std::ranges::any_of(
          plan.chains, [&](const Chain& chain) { return clears_alpha(chain, frames.sources[0]->format()); }))
    options.warn(
        {"the alpha channel is filtered too, which an edge filter makes transparent; a first step gray drops "
         "it"});
  std::vector<Staging*> stagings;
  for (const Output& output : sink.outputs()) stagings.push_back(output.staging.get());
  int made = 0;
  for (int index = 0; index < frames.count(); ++index) made += sink.has(index) ? 0 : 1;
  kernels::Tally tally;
  const auto work = [&] {
    sink.open_stacks();
    tally =
        filter(*device.backend, plan.chains, frames.sources, sink, TeamRun(options, *stagings[0]).options());
  };
  const bool is_named = Staging::complete_all(stagings, work, [] {});

  Summary summary;
  describe_device(summary, device.description, *device.backend, options.precision);
  const FrameFormat first = frames.sources[0]->format();
  const bool alike = std::ranges::all_of(
      frames.sources, [&](const SharedSource& source) { return source->format() == first; });
  summary.line("input",
               concat(counted(frames.count(), "frame"), alike ? " of " : ", the first of ", to_text(first)));
  Words outputs;
  for (const Output& output : sink.outputs()) {
    const std::size_t i = outputs.size();
    std::string remark = ", all side by side";
    if (i < plan.chains.size())
      remark = output.holds_values ? ", " + to_text(plan.chains[i].output_format(first))
                                   : ", a picture; with --dtype it holds the values";
    outputs.push_back(output.name.string());
    i == 0 ? describe_output(summary, output.name, remark, is_named)
           : summary.line("output", outputs.back() + remark);
  }
  summary.texts("outputs", outputs);
  describe_saturation(summary, team_total(options.team, tally), options);
  describe_time(summary, made, frames.count(), watch.seconds(), options);
  return summary;
}

}  // namespace phaseline::app
