// What a sweep has shown, from its table.
#pragma once

#include "apps/commands/validate/study.hpp"

namespace phaseline::app {

struct Verdict {
  int best = 0;
  /// Its lines lead the report too.
  Summary summary;
  Words warnings;
};

Verdict judge(const Sweep& sweep, const std::vector<Outcome>& outcomes);

/// A row for each point: the swept values, then the numbers of an Outcome.
Json to_rows(const Sweep& sweep, const std::vector<Outcome>& outcomes);
std::string to_csv(const Sweep& sweep, const std::vector<Outcome>& outcomes);
/// So that a summary is the same whether it comes from these or from the table.
void round_as_tabulated(std::vector<Outcome>& outcomes);
/// The numbers again, with no warnings or scenes.
std::vector<Outcome> read_outcomes(const Path& csv, const Sweep& sweep);

}  // namespace phaseline::app
