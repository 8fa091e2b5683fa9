#include "core/runtime/progress.hpp"

#include <algorithm>

namespace phaseline {

void Timings::add(std::string_view stage, double seconds) {
  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find(stages_, stage, &Stage::name);
  if (known == stages_.end()) {
    stages_.push_back({std::string(stage), seconds});
  } else {
    known->seconds += seconds;
  }
}

std::vector<Timings::Stage> Timings::stages() const {
  const std::scoped_lock lock(mutex_);
  return stages_;
}

}  // namespace phaseline
