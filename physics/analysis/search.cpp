#include "physics/analysis/search.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace phaseline {
namespace {

using Place = std::vector<double>;

class PatternSearch {
 public:
  PatternSearch(int dimensions, const Cost& cost)
      : cost_(&cost), best_(dimensions, 0.5), steps_(dimensions, 0.5), least_(cost_at(best_)) {}

  Place run() && {
    while (!is_spent() && std::ranges::max(steps_) > 0) {
      const Place start = best_;
      for (std::size_t axis = 0; axis < best_.size(); ++axis) {
        if (steps_[axis] > 0) explore(axis);
      }
      // A move along several axes follows a valley, which may go on.
      Place onward = best_;
      int moved = 0;
      for (std::size_t axis = 0; axis < best_.size(); ++axis) {
        onward[axis] = std::clamp(2 * best_[axis] - start[axis], 0.0, 1.0);
        moved += best_[axis] != start[axis] ? 1 : 0;
      }
      if (moved > 1) improves(onward);
      // Such a move may have shifted the best of an axis that had settled.
      if (moved > 0 && best_.size() > 1) reopen_axes(start);
    }
    return best_;
  }

 private:
  [[nodiscard]] bool is_spent() const {
    return std::ssize(known_) >= most_search_steps(static_cast<int>(best_.size()));
  }

  double cost_at(const Place& place) {
    if (const auto found = known_.find(place); found != known_.end()) return found->second;
    return is_spent() ? HUGE_VAL : known_[place] = (*cost_)(place);
  }

  bool improves(const Place& place) {
    if (!(cost_at(place) < least_)) return false;
    least_ = cost_at(place);
    best_ = place;
    return true;
  }

  /// A step to either side. If neither is better, the next are half as long.
  void explore(std::size_t axis) {
    // Between neighbours that are this little worse, a parabola has less than 1% left to gain.
    constexpr double flat_share = 0.06;
    constexpr double longest_last_step = 1.0 / 8;
    constexpr double shortest_step = 1.0 / 64;
    double& step = steps_[axis];
    double worst = least_;
    for (const double side : {1, -1}) {
      Place next = best_;
      next[axis] = std::clamp(next[axis] + side * step, 0.0, 1.0);
      if (improves(next)) return;
      worst = std::max(worst, cost_at(next));
    }
    const bool is_on_bound = best_[axis] == 0 || best_[axis] == 1;
    const bool is_flat = worst - least_ < flat_share * std::abs(least_);
    const bool has_settled = is_on_bound ? step < longest_last_step : is_flat && step <= longest_last_step;
    step = has_settled || step <= shortest_step ? 0 : step / 2;
  }

  void reopen_axes(const Place& start) {
    double longest = 0;
    for (std::size_t axis = 0; axis < best_.size(); ++axis)
      longest = std::max(longest, std::abs(best_[axis] - start[axis]));
    for (std::size_t axis = 0; axis < best_.size(); ++axis) {
      if (steps_[axis] == 0) steps_[axis] = longest;
    }
  }

  const Cost* cost_;
  std::map<Place, double> known_;
  Place best_;
  /// Zero for an axis that has settled.
  std::vector<double> steps_;
  double least_;
};

}  // namespace

std::vector<double> find_minimum(int dimensions, const Cost& cost) {
  return PatternSearch(dimensions, cost).run();
}

}  // namespace phaseline
