// The command line, parsed. Only arguments.cpp sees CLI11, which is slow to compile.
#pragma once

#include "apps/common/job.hpp"
#include "apps/common/retrieval_data.hpp"

namespace phaseline::cli {

struct Arguments {
  std::string command;
  app::JobOptions options;
  bool json = false;
  bool quiet = false;
  bool timings = false;

  /// The experiment file, the material or the file to describe.
  std::string subject;
  std::string output;
  std::string reference;
  std::string format;
  app::Words save;
  /// Its flags also hold the energy and density of `material`.
  app::RetrievalRequest retrieval;
};

/// Empty if it has printed help or the version. Throws InputError on bad usage.
std::optional<Arguments> parse_arguments(int count, const char* const* words);

}  // namespace phaseline::cli
