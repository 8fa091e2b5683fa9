#include <iostream>
#include <thread>

#include "apps/cli/console.hpp"

namespace phaseline::cli {
namespace {

/// Returns the exit status. `team` is kept outside, so that a failure can end the other ranks.
int run(Arguments& arguments, app::Team& team) {
  using enum app::CommandKind::Role;
  const auto role = arguments.command.role;
  Manner manner;
  app::read_arguments(arguments.flags, manner.options());
  app::Invocation invocation(arguments.command, arguments.flags, {.has_streams = true});
  team = manner.shard.empty() ? app::Team::from_launcher() : app::Team::shard(manner.shard);
  Console console(manner, team.follows(), invocation.command->writes_raw());
  Timings timings;
  invocation.options.run.observer = &console;
  if (manner.timings) invocation.options.run.timings = &timings;
  if (role == shared) invocation.options.team = team;
  app::Summary summary;
  if (role == shared || team.rank == 0) {
    summary = invocation.run();
    console.print(summary, role == answer || (role == shared && manner.timings));
  }
  if (team.messenger) team.messenger->finish();
  if (!summary.failure.empty()) std::cerr << "error: " << summary.failure << '\n';
  return summary.failure.empty() ? 0 : 1;
}

int fail(const app::Team& team, const char* message, int status) {
  // Bad input fails on all ranks alike, and rank 0 ends the job before the others repeat it.
  if (team.follows()) std::this_thread::sleep_for(std::chrono::seconds(3));
  std::cerr << concat("error: ", team.follows() ? concat("rank ", team.rank, ": ") : "", message, "\n");
  if (team.messenger) team.messenger->abort(status);
  return status;
}

}  // namespace
}  // namespace phaseline::cli

int main(int count, char** words) {
  using phaseline::cli::fail;
  phaseline::app::Team team;
  try {
    auto arguments = phaseline::cli::parse_arguments(count, words);
    return arguments ? phaseline::cli::run(*arguments, team) : 0;
  } catch (const phaseline::InputError& error) {
    return fail(team, error.what(), 2);
  } catch (const std::bad_alloc&) {
    return fail(team, "out of memory", 1);
  } catch (const std::exception& error) {
    return fail(team, error.what(), 1);
  }
}
