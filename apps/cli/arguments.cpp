#include "apps/cli/arguments.hpp"

#include <CLI/CLI.hpp>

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

/// Every command takes these, so that a script can pass them to all; `shown` is false where they do nothing.
void add_common(CLI::App& command, Arguments& arguments, bool shown) {
  app::JobOptions& options = arguments.options;
  const std::string group = shown ? "Running" : "";
  command.add_option("--device", options.device, "auto (default), cpu, cuda or cuda:N")
      ->type_name("NAME")
      ->group(group);
  command
      .add_option_function<std::string>(
          "--precision",
          [&options](const std::string& name) {
            if (name != "single" && name != "double")
              throw InputError("--precision: ", quote(name), " is not one of single, double");
            options.precision = name == "single" ? Precision::float32 : Precision::float64;
          },
          "single (default) or double")
      ->type_name("NAME")
      ->group(group);
  const auto add_count = [&](const std::string& flag, int& count, const std::string& help) {
    command
        .add_option_function<std::string>(
            flag,
            [&count, flag](const std::string& text) {
              Node node{.kind = Node::Kind::scalar, .text = text, .origin = flag};
              count = app::Field(node).integer(1, 4096);
            },
            help)
        ->type_name("N")
        ->group(group);
  };
  add_count("--threads", options.threads, "By default one for each core");
  add_count("--batch", options.run.batch, "Frames that a worker takes at a time; changes no value");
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

void add_commands(CLI::App& program, Arguments& arguments) {
  CLI::App& simulate =
      add_command(program, arguments, "simulate", "Detector images and ground truth from an experiment file",
                  "configs/sphere.yaml -o sphere/ --set detector.distance=10cm");
  simulate.add_option("EXPERIMENT", arguments.subject, "The experiment, in YAML")->required()->type_name("");
  simulate.add_option("-o,--output", arguments.output, "The folder to write")->required()->type_name("DIR");
  simulate.add_option("--format", arguments.format, "tiff (default), or nxtomo for one scan.nx")
      ->type_name("NAME");
  simulate.add_option("--save", arguments.save, "Also write fine, wavefield or slices")
      ->type_name("NAME,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_common(simulate, arguments, true);

  CLI::App& retrieve = add_command(program, arguments, "retrieve", "Thickness or phase from radiographs",
                                   "scan/ --flats flats/ --darks darks/ -o thickness/ \\\n"
                                   "      --energy 20keV --distance 50cm --pixel-size 1.6um --material PMMA");
  retrieve
      .add_option("INPUT", arguments.retrieval.inputs,
                  "TIFF, EDF or HDF5 files, file.h5:/path, a quoted pattern, a folder, or a simulation")
      ->required()
      ->type_name("");
  retrieve.add_option("-o,--output", arguments.output, "x.tif, a folder/, x.nx, x.h5 or x.png")
      ->required()
      ->type_name("OUTPUT");
  retrieve.add_option("--format", arguments.format, "For an HDF5 output: nxtomo (default) or dxchange")
      ->type_name("NAME");
  retrieve
      .add_option_function<std::string>(
          "--config", [&arguments](const std::string& path) { arguments.retrieval.config = path; },
          "An experiment file, for what the flags leave out")
      ->type_name("FILE");
  for (const SettingHelp& setting : app::retrieval_settings())
    add_setting(retrieve, arguments.retrieval.flags, setting);
  add_common(retrieve, arguments, true);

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
  add_commands(program, arguments);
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
  return arguments;
}

}  // namespace phaseline::cli
