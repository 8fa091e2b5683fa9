#pragma once

#include <vector>

namespace phaseline {

/// In pixels of the output.
struct Shift {
  double x = 0;
  double y = 0;
};

/// For each frame of a scan, how far each input lies from the most magnified.
using ShiftTable = std::vector<std::vector<Shift>>;

/// A line is fitted to the `window` frames around each, in a way that ignores outliers.
ShiftTable smooth_shifts(const ShiftTable& measured, int window);

}  // namespace phaseline
