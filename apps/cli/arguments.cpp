#include "apps/cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include "apps/commands/validate/validate_job.hpp"
#include "core/io/formats.hpp"

namespace phaseline::cli {
namespace {

using app::Node;
using app::SettingHelp;

CLI::App& add_command(CLI::App& program, Arguments& arguments, const std::string& name,
                      const std::string& purpose, const std::string& example) {
  CLI::App& command = *program.add_subcommand(name, purpose);
  command.footer("Example:\n  phaseline " + name + " " + example);
  command.callback([&arguments, name] { arguments.command = name; });
  return command;
}

/// An option whose value is read, and refused, as one in a file would be.
CLI::Option* add_value(CLI::App& command, const std::string& flag, const char* placeholder, const char* help,
                       const std::function<void(const app::Field&)>& read) {
  const auto store = [flag, read](const std::string& text) {
    Node node{.kind = Node::Kind::scalar, .text = text, .origin = flag};
    read(app::Field(node));
  };
  return command.add_option_function<std::string>(flag, store, help)->type_name(placeholder);
}

/// Every command takes these, so that a script can pass them to all; `shown` is false where they do nothing.
void add_common(CLI::App& command, Arguments& arguments, bool shown) {
  app::JobOptions& options = arguments.options;
  const std::string group = shown ? "Running" : "";
  command.add_option("--device", options.device, "auto (default), cpu, cuda or cuda:N")
      ->type_name("NAME")
      ->group(group);
  add_value(command, "--precision", "NAME", "single (default) or double", [&options](const app::Field& name) {
    options.precision = static_cast<Precision>(name.choice({"single", "double"}));
  })->group(group);
  add_value(command, "--threads", "N", "By default one for each core", [&options](const app::Field& count) {
    options.threads = count.integer(1, 4096);
  })->group(group);
  add_value(command, "--batch", "N", "Frames that a worker takes at a time; changes no value",
            [&options](const app::Field& count) { options.run.batch = count.integer(1, 4096); })
      ->group(group);
  command.add_option("--shard", arguments.shard, "Do share I of N, from 0, as one task of a job array")
      ->type_name("I/N")
      ->group(group);
  command.add_option("--set", options.overrides, "Change a key of the experiment: detector.distance=10cm")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false)
      ->group(group);
  command.add_flag("--overwrite", options.overwrite, "Replace an existing output")->group(group);
  command.add_flag("--resume", options.resume, "Finish a run that was interrupted")->group(group);
  command.add_flag("--timings", arguments.timings, "Report the time of each stage, summed over the workers")
      ->group(group);
  command.add_flag("--quiet", arguments.quiet, "No progress and no summary")->group(group);
  command.add_flag("--json", arguments.json, "Print the summary as one JSON object")->group("Running");
}

CLI::Option& add_setting(CLI::App& command, Node& flags, const SettingHelp& setting) {
  using enum SettingHelp::Form;
  const std::string flag = app::flag_for(setting);
  const auto scalar = [flag, key = setting.key](const std::string& text) {
    return Node{.kind = Node::Kind::scalar, .key = key, .text = text, .origin = flag};
  };
  const auto store_one = [&flags, scalar](const std::string& text) { flags.put(scalar(text)); };
  const auto store_all = [&flags, scalar](const app::Words& texts) {
    Node list = scalar("");
    list.kind = Node::Kind::list;
    for (const std::string& text : texts) list.children.push_back(scalar(text));
    flags.put(list);
  };
  CLI::Option* option = nullptr;
  if (setting.form == value) {
    option = command.add_option_function<std::string>(flag, store_one, setting.help);
  } else if (setting.form == repeatable) {
    option = command.add_option_function<app::Words>(flag, store_all, setting.help)->allow_extra_args(false);
  } else {
    option = command.add_flag_callback(
        flag, [store_one, on = setting.form == on_switch] { store_one(on ? "true" : "false"); },
        setting.help);
  }
  return *option->type_name(setting.placeholder)->group(setting.group);
}

void add_experiment(CLI::App& command, Arguments& arguments) {
  command.add_option("EXPERIMENT", arguments.subject, "The experiment, in YAML")->required()->type_name("");
}

CLI::Option* add_inputs(CLI::App& command, Arguments& arguments) {
  return command
      .add_option("INPUT", arguments.retrieval.inputs,
                  io::format_names() + " files, file.h5:/path, a quoted pattern, a folder, or a simulation")
      ->type_name("");
}

void add_retrieval_settings(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--config", arguments.retrieval.config.path,
                  "An experiment file, for what the flags leave out")
      ->type_name("FILE");
  for (const SettingHelp& setting : app::retrieval_settings())
    add_setting(command, arguments.retrieval.flags, setting);
}

void add_live(CLI::App& command, app::LiveRequest& live) {
  const auto seconds = [](const app::Field& time) { return time.not_negative<Time>().value(); };
  command.add_option("--watch", live.watch, "Take frames from this folder as they are written, until Ctrl-C")
      ->type_name("DIR")
      ->group("Live");
  command.add_option("--raw", live.raw, "The frames on standard input, for the INPUT -: 2048x2048:uint16")
      ->type_name("WxH[xC]:TYPE")
      ->group("Live");
  add_value(command, "--settle", "TIME", "How long a watched file must be unchanged (100ms)",
            [&live, seconds](const app::Field& time) { live.settle_seconds = seconds(time); })
      ->group("Live");
  add_value(command, "--idle-timeout", "TIME", "Stop when no frame has come for this long: 30s",
            [&live, seconds](const app::Field& time) { live.idle_seconds = seconds(time); })
      ->group("Live");
  add_value(command, "--stop-after", "N", "Stop after this many frames", [&live](const app::Field& count) {
    live.stop_after = count.integer(1, 1 << 30);
  })->group("Live");
}

void add_simulate(CLI::App& program, Arguments& arguments) {
  CLI::App& simulate =
      add_command(program, arguments, "simulate", "Detector images and ground truth from an experiment file",
                  "configs/sphere.yaml -o sphere/ --set detector.distance=10cm");
  add_experiment(simulate, arguments);
  simulate.add_option("-o,--output", arguments.output, "The folder to write")->required()->type_name("DIR");
  simulate.add_option("--format", arguments.format, "tiff (default), or nxtomo for one scan.nx")
      ->type_name("NAME");
  simulate.add_option("--save", arguments.save, "Also write fine, wavefield or slices")
      ->type_name("NAME,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  simulate.add_flag("--converge", arguments.converge,
                    "Repeat the first frame on a grid twice as fine, and report the change");
  add_common(simulate, arguments, true);
}

void add_retrieve(CLI::App& program, Arguments& arguments) {
  CLI::App& retrieve = add_command(program, arguments, "retrieve", "Thickness or phase from radiographs",
                                   "scan/ --flats flats/ --darks darks/ -o thickness/ \\\n"
                                   "      --energy 20keV --distance 50cm --pixel-size 1.6um --material PMMA");
  add_inputs(retrieve, arguments);
  retrieve
      .add_option("-o,--output", arguments.output, "x.tif, a folder/, x.nx, x.h5, x.png, or - for raw frames")
      ->required()
      ->type_name("OUTPUT");
  retrieve.add_option("--format", arguments.format, "For an HDF5 output: nxtomo (default) or dxchange")
      ->type_name("NAME");
  add_retrieval_settings(retrieve, arguments);
  add_live(retrieve, arguments.live);
  retrieve
      .add_option("--preview", arguments.live.preview,
                  "A picture to keep fresh; by default in the output folder")
      ->type_name("FILE.png")
      ->group("Live");
  add_common(retrieve, arguments, true);
}

void add_validation(CLI::App& program, Arguments& arguments) {
  CLI::App& check =
      add_command(program, arguments, "check", "Regime, sampling, dose and memory, without running",
                  "configs/sphere.yaml --set detector.distance=30cm");
  add_experiment(check, arguments);
  add_common(check, arguments, false);
  check.get_option("--set")->group("Running");

  CLI::App& validate =
      add_command(program, arguments, "validate", "Retrieval against ground truth, over a sweep",
                  "configs/sphere.yaml -o sweep/ --sweep retrieval.delta_beta=500:5000:25:log");
  add_experiment(validate, arguments);
  validate.add_option("-o,--output", arguments.output, "The folder to write")->required()->type_name("DIR");
  validate
      .add_option("--sweep", arguments.sweeps,
                  "Vary a key over a,b,c or FROM:TO:STEPS[:log], besides validation.sweep")
      ->type_name("KEY=VALUES")
      ->allow_extra_args(false);
  add_value(validate, "--seeds", "N", "Repeats of a noisy experiment (3)",
            [&arguments](const app::Field& count) { arguments.seeds = count.integer(1, 100); });
  add_value(validate, "--max-rmse", "LENGTH", "Exit with 1 if the best RMS error is above this: 0.5um",
            [&arguments](const app::Field& limit) { arguments.max_rmse_um = app::read_error_limit(limit); });
  add_common(validate, arguments, true);

  CLI::App& tune = add_command(program, arguments, "tune", "Delta/beta or the distance from a measured image",
                               "image.tif -o tuning/ --energy 20keV --distance 10cm --pixel-size 1.6um");
  add_inputs(tune, arguments)->required();
  tune.add_option("-o,--output", arguments.output, "The folder for the report; without it, only the estimate")
      ->type_name("DIR");
  tune.add_option("--estimate", arguments.estimate, "delta-beta (default), or distance for a hologram")
      ->type_name("NAME");
  tune.add_option("--series", arguments.series, "The delta/beta to show: a,b,c or FROM:TO:STEPS[:log]")
      ->type_name("VALUES");
  add_retrieval_settings(tune, arguments);
  add_common(tune, arguments, true);
}

void add_filter(CLI::App& program, Arguments& arguments) {
  CLI::App& filter = add_command(program, arguments, "filter", "Image operations, in the order given",
                                 "scan/ -o small/ --step median:size=3 --step bin:factor=2");
  filter.footer("Steps and their keys:\n" + app::steps_help() + "\n" + filter.get_footer());
  add_inputs(filter, arguments);
  auto& branches = arguments.branches;
  filter
      .add_option("-o,--output", arguments.output, "x.tif, a folder/, x.nx, x.h5, x.png, or - for raw frames")
      ->type_name("OUTPUT");
  add_value(filter, "--step", "NAME[:KEY=VALUE,...]", "The next step: gaussian:sigma=1.5,size=9",
            [&branches](const app::Field& step) { branches.back().steps.push_back(step.text()); })
      ->trigger_on_parse();
  add_value(filter, "--branch", "OUTPUT", "The steps after it start from the input again, and go there",
            [&branches](const app::Field& output) { branches.push_back({output.text()}); })
      ->trigger_on_parse();
  filter.add_option("--dtype", arguments.dtype, "Round and saturate to this type: uint8, uint16, int32, ...")
      ->type_name("TYPE");
  filter
      .add_option("--format", arguments.format,
                  "For a folder, tiff (default) or png; for HDF5, nxtomo or dxchange")
      ->type_name("NAME");
  filter.add_option("--preview", arguments.live.preview, "A picture of the input beside every result")
      ->type_name("FILE.png");
  add_live(filter, arguments.live);
  add_common(filter, arguments, true);
}

void add_lookups(CLI::App& program, Arguments& arguments) {
  CLI::App& material =
      add_command(program, arguments, "material", "Delta, beta and mu of a material", "PMMA --energy 15keV");
  material.add_option("NAME", arguments.subject, "A common name, element, NIST compound or formula")
      ->required()
      ->type_name("");
  add_setting(material, arguments.retrieval.flags, {"Options", "energy", "ENERGY", "Photon energy: 15keV"})
      .required();
  add_setting(material, arguments.retrieval.flags,
              {"Options", "density", "DENSITY", "Needed for a formula: 1.19g/cm3"});
  add_common(material, arguments, false);

  CLI::App& info =
      add_command(program, arguments, "info", "What a file holds; with no file, the version and the devices",
                  "scan.nx --json");
  info.add_option("FILE", arguments.subject, "Anything that retrieve takes as an input")->type_name("");
  info.add_option("--compare", arguments.reference, "Also its error against this, such as a ground truth")
      ->type_name("FILE")
      ->needs("FILE");
  add_common(info, arguments, false);

  CLI::App& init =
      add_command(program, arguments, "init", "A commented experiment file to start from", "beads.yaml");
  init.add_option("FILE", arguments.subject, "By default experiment.yaml")->type_name("");
  add_common(init, arguments, false);
  init.get_option("--overwrite")->group("Running");
}

/// What CLI11 cannot say of one option alone.
void check_together(Arguments& arguments) {
  auto& branches = arguments.branches;
  const app::LiveRequest& live = arguments.live;
  if (arguments.command == "filter") {
    branches[0].output = arguments.output;
    if (arguments.output.empty() && (branches.size() == 1 || !branches[0].steps.empty()))
      throw InputError("--output is required; see phaseline filter --help");
    if (arguments.output.empty()) branches.erase(branches.begin());
  } else if (arguments.command != "retrieve") {
    return;
  }
  if (arguments.retrieval.inputs.empty() && live.watch.empty())
    throw InputError("INPUT is required, or --watch DIR; see phaseline ", arguments.command, " --help");
  if (!arguments.is_live() &&
      (live.idle_seconds || live.stop_after || (arguments.command == "retrieve" && !live.preview.empty())))
    throw InputError(
        "--idle-timeout, --stop-after and retrieve's --preview have no effect without --watch or raw frames");
  if (arguments.is_live() && arguments.command == "retrieve" && !arguments.format.empty())
    throw InputError("--format has no effect on live frames");
}

/// Names the first word that nothing claimed, and what it may have been meant to be.
InputError unexpected(CLI::App& program) {
  const std::vector<CLI::App*> chosen = program.get_subcommands();
  CLI::App& command = chosen.empty() ? program : *chosen[0];
  const std::string word = program.remaining(true).front();
  app::Words known;
  if (word.starts_with('-')) {
    for (const CLI::Option* option : command.get_options()) known.push_back(option->get_name());
    return InputError("unknown option ", quote(word), "; did you mean ",
                      nearest_word(word.substr(0, word.find('=')), known), "?");
  }
  if (!chosen.empty())
    return InputError("unexpected ", quote(word), "; a value with a space in it needs quotes");
  for (const CLI::App* other : program.get_subcommands({})) known.push_back(other->get_name());
  return InputError("unknown command ", quote(word), "; did you mean ", nearest_word(word, known), "?");
}

}  // namespace

std::optional<Arguments> parse_arguments(int count, const char* const* words) {
  Arguments arguments;
  CLI::App program("X-ray phase-contrast simulation and reconstruction", "phaseline");
  program.get_formatter()->column_width(36);
  program.set_version_flag("--version", "phaseline " PHASELINE_VERSION);
  program.require_subcommand(1);
  for (const auto add : {add_simulate, add_retrieve, add_validation, add_filter, add_lookups})
    add(program, arguments);
  program.footer(
      "Example:\n  phaseline simulate configs/sphere.yaml -o sphere/\n  phaseline retrieve sphere/ -o "
      "thickness.tif");
  try {
    program.parse(count, words);
  } catch (const CLI::Success& request) {
    program.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    if (!program.remaining(true).empty()) throw unexpected(program);
    const std::vector<CLI::App*> chosen = program.get_subcommands();
    if (chosen.empty()) throw InputError("name a command; see phaseline --help");
    throw InputError(error.what(), "; see phaseline ", chosen[0]->get_name(), " --help");
  }
  check_together(arguments);
  return arguments;
}

}  // namespace phaseline::cli
