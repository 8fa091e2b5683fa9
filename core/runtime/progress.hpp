// How library code, which never prints, tells its caller what is going on.
#pragma once

#include <algorithm>
#include <chrono>
#include <mutex>
#include <string>
#include <vector>

#include "core/error.hpp"

namespace phaseline {

/// The default ignores everything. Calls may come from several threads at once.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void warn(const std::string& /*message*/) {}
  virtual void progress(int /*frames_done*/, int /*frames*/) {}
  /// For work that has no known end, a line in place of progress.
  virtual void status(const std::string& /*line*/) {}
  /// Polled between batches; true ends the work with Interrupted.
  [[nodiscard]] virtual bool should_stop() const { return false; }

  void heed_stop() const {
    if (should_stop()) throw Interrupted("interrupted");
  }
};

/// Shows the progress of one step as that from `from` to `to` of a whole; by default, not at all.
class PartOfProgress final : public Observer {
 public:
  /// `whole` may be null.
  explicit PartOfProgress(Observer* whole, double from = 0, double to = 0, int all = 0)
      : whole_(whole), from_(from), to_(to), all_(all) {}

  void progress(int done, int steps) override {
    if (whole_ != nullptr && all_ > 0)
      whole_->progress(static_cast<int>(from_ + (to_ - from_) * done / steps), all_);
  }
  [[nodiscard]] bool should_stop() const override { return whole_ != nullptr && whole_->should_stop(); }

 private:
  Observer* whole_;
  double from_;
  double to_;
  int all_;
};

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// Seconds spent in each stage, summed over threads, in the order that the stages first ran.
class Timings {
 public:
  struct Stage {
    std::string name;
    double seconds = 0;
  };

  void add(std::string_view stage, double seconds) {
    const std::scoped_lock lock(mutex_);
    const auto known = std::ranges::find(stages_, stage, &Stage::name);
    (known != stages_.end() ? *known : stages_.emplace_back(Stage{std::string(stage)})).seconds += seconds;
  }
  [[nodiscard]] std::vector<Stage> stages() const {
    const std::scoped_lock lock(mutex_);
    return stages_;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<Stage> stages_;
};

/// Runs `work`, and books its time unless `timings` is null.
template <class Work>
void timed(Timings* timings, std::string_view stage, const Work& work) {
  const Stopwatch watch;
  work();
  if (timings != nullptr) timings->add(stage, watch.seconds());
}

}  // namespace phaseline
