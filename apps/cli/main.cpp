#include <iostream>

#include "apps/cli/arguments.hpp"
#include "apps/cli/console.hpp"
#include "apps/common/lookups.hpp"
#include "apps/common/retrieve_job.hpp"
#include "apps/common/simulate_job.hpp"

namespace phaseline::cli {
namespace {

app::Summary look_up_material(Arguments& arguments) {
  const app::Field flags(arguments.retrieval.flags);
  const app::Field density = flags["density"];
  return app::describe_material(arguments.subject,
                                density ? std::optional(density.positive<Density>()) : std::nullopt,
                                flags["energy"].positive<Energy>());
}

void run(Arguments& arguments) {
  Console console(arguments.quiet, arguments.json);
  Timings timings;
  app::JobOptions options = arguments.options;
  options.run.observer = &console;
  options.run.timings = arguments.timings ? &timings : nullptr;
  if (arguments.command == "simulate") {
    console.print(
        app::run_simulate({arguments.subject, arguments.output, arguments.format, arguments.save}, options),
        arguments.timings);
  } else if (arguments.command == "retrieve") {
    console.print(app::run_retrieve(arguments.retrieval, arguments.output, arguments.format, options),
                  arguments.timings);
  } else if (arguments.command == "material") {
    console.print(look_up_material(arguments), true);
  } else {
    console.print(arguments.subject.empty()
                      ? app::describe_installation()
                      : app::describe_input(arguments.subject, arguments.reference, options),
                  true);
  }
}

int fail(const char* message, int status) {
  std::cerr << "error: " << message << '\n';
  return status;
}

}  // namespace
}  // namespace phaseline::cli

int main(int count, char** words) {
  using phaseline::cli::fail;
  try {
    if (auto arguments = phaseline::cli::parse_arguments(count, words)) phaseline::cli::run(*arguments);
    return 0;
  } catch (const phaseline::InputError& error) {
    return fail(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return fail("out of memory", 1);
  } catch (const std::exception& error) {
    return fail(error.what(), 1);
  }
}
