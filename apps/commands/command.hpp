// The table of commands, from which the command line and Python are made.
#pragma once

#include "apps/jobs/job.hpp"

namespace phaseline::app {

/// One use of a command: its own arguments, and what it does with them.
class Command {
 public:
  virtual ~Command() = default;
  virtual Options options() = 0;
  virtual Summary run(Job& job) = 0;
  /// True if frames go to standard output.
  [[nodiscard]] virtual bool writes_raw() const { return false; }
};

struct CommandKind {
  enum class Role {
    shared,  ///< ranks and shards can share its work
    alone,   ///< one process does it
    answer,  ///< one process does it, and its summary is its whole purpose
  };

  std::string name;
  std::string purpose;
  std::string example;
  std::unique_ptr<Command> (&make)();
  Role role = Role::shared;
  /// Those of the JobOptions that bear on it, if not all do.
  std::optional<Words> heeded = {};
  /// More for its help.
  std::string notes = {};
};

template <class Kind>
std::unique_ptr<Command> make() {
  return std::make_unique<Kind>();
}

/// Each is defined in a file of its own.
namespace commands {
CommandKind simulate();
CommandKind retrieve();
CommandKind reconstruct();
CommandKind check();
CommandKind validate();
CommandKind tune();
CommandKind filter();
CommandKind material();
CommandKind spectrum();
CommandKind info();
CommandKind init();

inline std::vector<CommandKind> all() {
  return {simulate(), retrieve(), reconstruct(), check(), validate(), tune(),
          filter(),   material(), spectrum(),    info(),  init()};
}
}  // namespace commands

/// A command with its arguments read: a map with keys of its own options, and of the JobOptions.
struct Invocation {
  Invocation(const CommandKind& kind, Node arguments, JobOptions defaults = {})
      : command(kind.make()), options(std::move(defaults)) {
    read_arguments(arguments, command->options() + options.options());
  }

  [[nodiscard]] Summary run() const {
    Job job(options);
    return command->run(job);
  }

  std::unique_ptr<Command> command;
  JobOptions options;
};

}  // namespace phaseline::app
