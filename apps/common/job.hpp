// What the file-to-file jobs share.
#pragma once

#include "apps/common/summary.hpp"
#include "core/workers.hpp"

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

  void warn(const std::vector<std::string>& messages) const;
};

std::string_view name_of(Precision precision);

/// These add a line and the matching JSON members.
void describe_device(Summary& summary, const std::string& device, const Backend& backend,
                     Precision precision);
void describe_regime(Summary& summary, double fresnel_number);
void describe_range(Summary& summary, const std::string& quantity, const std::string& unit,
                    kernels::Range range);
void describe_time(Summary& summary, int frames_made, int frames, double seconds, const Timings* timings);

}  // namespace phaseline::app
