// The one way in which a command runs: on a device, alone or in a team, into outputs that can be resumed.
#pragma once

#include <future>

#include "apps/jobs/device.hpp"
#include "apps/jobs/staging.hpp"
#include "apps/jobs/summary.hpp"
#include "apps/settings/options.hpp"
#include "core/runtime/workers.hpp"

namespace phaseline::app {

struct JobOptions {
  std::string device = "auto";
  Precision precision = Precision::float32;
  /// Zero for all cores.
  int threads = 0;
  /// Assigned to the experiment file.
  std::vector<Node> overrides;
  bool overwrite = false;
  bool resume = false;
  RunOptions run;
  Team team;
  /// True if "-" stands for standard input or output.
  bool has_streams = false;
  /// True if the caller shows a command's report itself, and so needs it among the details.
  bool shows_report = false;

  /// Every command takes these.
  Options options();
};

class Job : public JobOptions {
 public:
  explicit Job(JobOptions given);

  [[nodiscard]] Observer& observer() const { return *run.observer; }
  void warn(const Words& messages) const;
  /// One message, joined from its parts.
  void warn(std::string_view first, const auto&... rest) const { observer().warn(concat(first, rest...)); }
  /// Throws Interrupted if the observer asks for that.
  void heed_stop() const;

  template <class Work>
  void timed(std::string_view stage, const Work& work) const {
    phaseline::timed(run.timings, stage, work);
  }

  /// A GPU takes a while to wake, which it can do while the inputs are opened.
  void wake_device();
  Backend& backend();

  /// Begins an output, or takes it up. `record` has all that bears on it, by which --resume knows its own.
  Staging& stage(Destination destination, const io::Parameters& record, int units);
  /// Has the team do the `work` that the staged outputs lack, and one of it `finish` and name them.
  void complete(
      const std::function<void(const RunOptions&)>& work, const std::function<void()>& finish = [] {});
  /// False for a shard that has left the naming to another.
  [[nodiscard]] bool is_complete() const { return is_complete_; }
  /// The sum over the ranks that can be reached.
  [[nodiscard]] kernels::Tally total(const kernels::Tally& own) const;

  /// These add a line and the matching facts.
  void describe_device(Summary& summary) const;
  void describe_output(Summary& summary, const Path& output, const std::string& remark) const;
  /// Every rank must call it. `made` counts this rank's own units of work, which are `noun`s.
  void describe_time(Summary& summary, int made, int all, const std::string& noun = "frame") const;

 private:
  Stopwatch watch_;
  std::future<Device> waking_;
  Device device_;
  std::list<Staging> outputs_;
  bool is_complete_ = true;
};

std::string_view name_of(Precision precision);

void describe_regime(Summary& summary, double fresnel_number);
void describe_range(Summary& summary, const std::string& quantity, const std::string& unit,
                    kernels::Range range);

}  // namespace phaseline::app
