// Which point of a study is the best, and what to say of it.
#pragma once

#include "apps/commands/validate/study.hpp"

namespace phaseline::app {

struct Verdict {
  int best = 0;
  /// Its lines lead the report too.
  Summary summary;
  Words warnings;
};

/// The number that the objective judges a point by.
double merit_of(const Validation& validation, const Outcome& outcome);
/// The best point has the least. One that is passed over costs more than any other.
double cost_of(const Validation& validation, const Outcome& outcome);
int best_of(const Validation& validation, const std::vector<Outcome>& outcomes);

/// `contact` is the best point with the detector against the sample.
Verdict judge(const Study& study, const std::vector<Outcome>& outcomes,
              const std::optional<Outcome>& contact);

/// The points that no other beats in both contrast to noise and resolution, from the sharpest on.
std::vector<int> best_trades(const Validation& validation, const std::vector<Outcome>& outcomes);
double cnr_of(const Validation& validation, const Outcome& outcome);

/// What is likely to make a result differ from the truth however many photons there are, and what removes
/// that.
struct BiasCause {
  std::string cause;
  std::string remedy;
  /// True if it hardly depends on the settings, so that it hides what they change.
  bool hides_differences = false;
};

BiasCause cause_of_bias(const Study& study, int point, const Outcome& outcome);

Report make_report(const std::string& name, const Validation& validation,
                   const std::vector<Outcome>& outcomes, const Verdict& verdict);

}  // namespace phaseline::app
