// The command line, made from the table of commands.
#pragma once

#include "apps/commands/command.hpp"

namespace phaseline::cli {

/// The options that only the command line has.
struct Manner {
  std::string shard;
  bool timings = false;
  bool quiet = false;
  bool json = false;

  app::Options options();
};

struct Arguments {
  app::CommandKind command;
  /// By the keys of their rows.
  app::Node flags;
};

/// Empty if it has printed help or the version. Throws InputError on bad usage.
std::optional<Arguments> parse_arguments(int count, const char* const* words);

}  // namespace phaseline::cli
