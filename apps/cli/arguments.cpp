#include "apps/cli/arguments.hpp"

#include <CLI/CLI.hpp>

#include "apps/settings/types.hpp"

namespace phaseline::cli {
namespace {

using app::Form;
using app::Node;
using app::Option;

/// The row's own help, the words that it takes, and its default if that says something.
std::string help_of(const Option& row) {
  std::string help = row.help;
  if (row.form.kind == Form::Kind::word) help += ": " + alternatives(row.form.words);
  const std::string usual = app::key_of(row).usual;
  if (row.form.kind != Form::Kind::boolean && !usual.empty()) help += concat(" (default ", usual, ")");
  return help;
}

/// Gathers the flags as they are parsed, each with its place among the others.
class Flags {
 public:
  void add(CLI::App& command, const Option& row, const std::string& group) {
    const bool is_switch = row.form.kind == Form::Kind::boolean;
    const bool turns_off = app::turns_off(row);
    const std::string flag = app::flag_of(row);
    const bool is_positional = !flag.starts_with('-');
    const bool repeats = app::alternatives_of(row.form)[0].kind == Form::Kind::list;
    const auto store = [this, key = row.name, flag, repeats](const std::string& text) {
      const Node value =
          Node::scalar(text, {app::Origin::Kind::flag, split(flag, ',').back(), ++count_}, key);
      if (!repeats) return void(values_.put(value));
      if (values_.find(key) == nullptr)
        values_.put({.kind = Node::Kind::list, .key = key, .origin = value.origin});
      values_.find(key)->children.push_back(value);
    };
    CLI::Option* option = nullptr;
    if (is_switch && row.may_be_off) {
      const auto set = [store](std::int64_t count) { store(count > 0 ? "true" : "false"); };
      option = command.add_flag_function(concat(flag, ",!--no-", flag.substr(2)), set);
    } else if (is_switch) {
      option = command.add_flag_callback(flag, [store, turns_off] { store(turns_off ? "false" : "true"); });
    } else if (repeats && is_positional) {
      option = command.add_option_function<app::Words>(
          flag, [store](const app::Words& all) { std::ranges::for_each(all, store); });
    } else {
      option = command.add_option_function<std::string>(flag, store)->trigger_on_parse(repeats);
    }
    option->description((turns_off ? "Turn off: " : "") + help_of(row))
        ->type_name(is_positional ? "" : row.form.placeholder);
    option->required(row.presence == Presence::required)->group(group);
  }

  [[nodiscard]] const Node& values() const { return values_; }

 private:
  Node values_;
  int count_ = 0;
};

void add_command(CLI::App& program, const app::CommandKind& kind, Flags& flags) {
  CLI::App& command = *program.add_subcommand(kind.name, kind.purpose);
  command.footer(concat(kind.notes, "Example:\n  phaseline ", kind.name, " ", kind.example));
  const std::unique_ptr<app::Command> defaults = kind.make();
  app::Options rows = defaults->options();
  std::stable_partition(rows.begin(), rows.end(), [](const Option& row) { return row.group.empty(); });
  for (const Option& row : rows) flags.add(command, row, row.group.empty() ? "Options" : row.group);

  // Every command takes these, so that a script can pass them to all; its help shows those that it heeds.
  app::JobOptions job;
  Manner manner;
  for (const Option& row : job.options() + manner.options()) {
    const bool is_shown =
        !kind.heeded || std::ranges::count(*kind.heeded, row.name) > 0 || row.name == "json";
    flags.add(command, row, is_shown ? "Running" : "");
  }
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

app::Options Manner::options() {
  return {{"shard", shard, app::text("I/N"), "Do share I of N, from 0, as one task of a job array"},
          {"timings", timings, app::boolean(), "Report the time of each stage, summed over the workers"},
          {"quiet", quiet, app::boolean(), "No progress and no summary"},
          {"json", json, app::boolean(), "Print the summary as one JSON object"}};
}

std::optional<Arguments> parse_arguments(int count, const char* const* words) {
  const std::vector<app::CommandKind> kinds = app::commands::all();
  Flags flags;
  CLI::App program("X-ray phase-contrast simulation and reconstruction", "phaseline");
  program.get_formatter()->column_width(36);
#if CLI11_VERSION_MAJOR * 100 + CLI11_VERSION_MINOR >= 206
  program.get_formatter()->enable_footer_formatting(false);  // The footers have their own columns.
#endif
  program.set_version_flag("--version", "phaseline " PHASELINE_VERSION);
  program.require_subcommand(1);
  for (const app::CommandKind& kind : kinds) add_command(program, kind, flags);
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
    require(!chosen.empty(), "name a command; see phaseline --help");
    throw InputError(error.what(), "; see phaseline ", chosen[0]->get_name(), " --help");
  }
  const std::string& chosen = program.get_subcommands()[0]->get_name();
  return Arguments{*std::ranges::find(kinds, chosen, &app::CommandKind::name), flags.values()};
}

}  // namespace phaseline::cli
