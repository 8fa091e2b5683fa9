#include <iostream>

#include <thread>

#include "apps/cli/arguments.hpp"
#include "apps/cli/console.hpp"
#include "apps/commands/check_job.hpp"
#include "apps/commands/lookups.hpp"
#include "apps/commands/retrieve/retrieve_job.hpp"
#include "apps/commands/simulate/simulate_job.hpp"
#include "apps/commands/starter.hpp"
#include "apps/commands/tune/tune_job.hpp"
#include "apps/commands/validate/validate_job.hpp"

namespace phaseline::cli {
namespace {

/// The commands that ranks and shards can share.
app::Summary run_job(Arguments& arguments, const app::JobOptions& options, std::string& failure) {
  if (arguments.command == "simulate")
    return app::run_simulate(
        {{arguments.subject}, arguments.output, arguments.format, arguments.save, arguments.converge},
        options);
  if (arguments.command == "validate") {
    app::ValidationResult result = app::run_validate(
        {{arguments.subject}, arguments.output, arguments.sweeps, arguments.seeds, arguments.max_rmse_um},
        options);
    failure = result.failure;
    return result.summary;
  }
  if (arguments.command == "retrieve") {
    return arguments.is_live()
               ? app::run_live_retrieve(arguments.retrieval, arguments.output, arguments.live, options)
               : app::run_retrieve(arguments.retrieval, arguments.output, arguments.format, options);
  }
  const app::FilterRequest request{arguments.retrieval.inputs, arguments.branches, arguments.dtype,
                                   arguments.format, arguments.live.preview};
  return arguments.is_live() ? app::run_live_filter(request, arguments.live, options)
                             : app::run_filter(request, options);
}

/// Those that one process answers.
app::Summary answer(Arguments& arguments, const app::JobOptions& options) {
  if (arguments.command == "check") return app::run_check({arguments.subject}, options);
  if (arguments.command == "tune")
    return app::run_tune({arguments.retrieval, arguments.output, arguments.estimate, arguments.series},
                         options);
  if (arguments.command == "init")
    return app::write_starter(arguments.subject.empty() ? "experiment.yaml" : arguments.subject, options);
  if (arguments.command == "material")
    return app::describe_material(arguments.subject, arguments.retrieval.flags);
  return arguments.subject.empty() ? app::describe_installation()
                                   : app::describe_input(arguments.subject, arguments.reference, options);
}

/// Returns the exit status. `team` is kept outside, so that a failure can end the other ranks.
int run(Arguments& arguments, app::Team& team) {
  team = arguments.shard.empty() ? app::Team::from_launcher() : app::Team::shard(arguments.shard);
  Console console({arguments.quiet, arguments.json, team.follows(), arguments.writes_raw()});
  Timings timings;
  app::JobOptions options = arguments.options;
  options.run.observer = &console;
  options.run.timings = arguments.timings ? &timings : nullptr;
  std::string failure;
  if (arguments.is_job()) {
    options.team = team;
    console.print(run_job(arguments, options, failure), arguments.timings);
  } else if (team.rank == 0) {
    console.print(answer(arguments, options), arguments.command != "init" && arguments.command != "tune");
  }
  if (team.messenger) team.messenger->finish();
  if (!failure.empty()) std::cerr << "error: " << failure << '\n';
  return failure.empty() ? 0 : 1;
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
