// What the file-to-file jobs share.
#pragma once

#include <future>
#include "apps/jobs/device.hpp"
#include "apps/jobs/staging.hpp"
#include "apps/jobs/summary.hpp"
#include "core/runtime/workers.hpp"

namespace phaseline::app {

struct JobOptions {
  std::string device = "auto";
  Precision precision = Precision::float32;
  /// Zero for all cores.
  int threads = 0;
  /// Each "key=value", applied to the experiment file.
  std::vector<std::string> overrides;
  bool overwrite = false;
  bool resume = false;
  RunOptions run;
  Team team;

  void warn(const std::vector<std::string>& messages) const;
  /// A GPU takes a while to wake, which it can do while the inputs are opened.
  [[nodiscard]] std::future<Device> wake_device() const;
  /// A destination with these options.
  [[nodiscard]] Destination applied_to(Destination destination) const;
};

/// The job's RunOptions, with the progress of all that work on an output in place of this process's own.
class TeamRun final : public Observer {
 public:
  TeamRun(const JobOptions& job, const Staging& staging);

  [[nodiscard]] const RunOptions& options() const { return options_; }
  void progress(int done, int all) override;
  [[nodiscard]] bool should_stop() const override { return shown_->should_stop(); }

 private:
  const Staging* staging_;
  Observer* shown_;
  RunOptions options_;
  std::mutex mutex_;
  std::optional<Stopwatch> since_read_;
};

/// The sum over the ranks that can be reached.
kernels::Tally team_total(const Team& team, const kernels::Tally& own);

std::string_view name_of(Precision precision);

/// These add a line and the matching JSON members.
void describe_device(Summary& summary, const std::string& device, const Backend& backend,
                     Precision precision);
void describe_regime(Summary& summary, double fresnel_number);
void describe_range(Summary& summary, const std::string& quantity, const std::string& unit,
                    kernels::Range range);
/// `is_named` is what Staging::complete returned.
void describe_output(Summary& summary, const io::Path& output, const std::string& remark, bool is_named);
/// Every rank must call it. `made` counts this rank's own units of work, which are `noun`s.
void describe_time(Summary& summary, int made, int all, double seconds, const JobOptions& options,
                   const std::string& noun = "frame");

}  // namespace phaseline::app
