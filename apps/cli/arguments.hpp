// The command line, parsed. Only arguments.cpp sees CLI11, which is slow to compile.
#pragma once

#include "apps/jobs/live_job.hpp"

namespace phaseline::cli {

struct Arguments {
  std::string command;
  app::JobOptions options;
  std::string shard;
  bool json = false;
  bool quiet = false;
  bool timings = false;

  /// The experiment file, the material or the file to describe.
  std::string subject;
  std::string output;
  std::string reference;
  std::string format;
  app::Words save;
  bool converge = false;
  /// It also holds the inputs of `filter`, and the energy and density of `material`.
  app::RetrievalRequest retrieval;

  app::Words sweeps;
  std::optional<int> seeds;
  std::optional<double> max_rmse_um;
  std::string estimate;
  std::string series;

  std::vector<app::FilterRequest::Branch> branches{1};
  std::string dtype;
  app::LiveRequest live;

  [[nodiscard]] bool is_job() const {
    return command == "simulate" || command == "retrieve" || command == "validate" || command == "filter";
  }
  [[nodiscard]] bool writes_raw() const {
    return (command == "retrieve" && output == "-") ||
           std::ranges::count(branches, app::Path("-"), &app::FilterRequest::Branch::output) > 0;
  }
  [[nodiscard]] bool is_live() const {
    return !live.watch.empty() || !live.raw.empty() || retrieval.inputs == app::Words{"-"} || writes_raw();
  }
};

/// Empty if it has printed help or the version. Throws InputError on bad usage.
std::optional<Arguments> parse_arguments(int count, const char* const* words);

}  // namespace phaseline::cli
