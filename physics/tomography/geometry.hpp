// Where the rays of a scan run, and how much each counts.
#pragma once

#include "core/kernels/extent.hpp"
#include "physics/tomography/tomography.hpp"

namespace phaseline {

/// From 0 to below the period.
double wrapped(double angle, double period);

/// Up to `most` frames from all over a scan, in their order around the circle. Angles are in radians.
std::vector<int> spread_by_angle(const std::vector<double>& angles, std::size_t most);

/// How a list of angles covers a circle of some period. All are in radians.
struct Coverage {
  /// The two frames beside a missing wedge share up to `bridged` of it.
  Coverage(const std::vector<double>& angles, double period, double bridged = 0);

  /// For each angle, the part of the circle that is nearest to it. Repeats share theirs.
  std::vector<double> shares;
  /// The distinct angles.
  int directions = 0;
  /// The widest gap between neighbours, but for a missing wedge.
  double step = 0;
  /// Where the covered arc begins, and its length.
  double start = 0;
  double range = 0;
  bool is_whole = true;
};

/// For frames with their flips undone. Lengths are in the width of a pixel at the axis.
struct ScanGeometry {
  Extent detector;
  /// In radians.
  std::vector<double> angles;
  double axis = 0;
  /// One over the distance from the source to the axis; zero for a parallel beam.
  double divergence = 0;
  double beam_column = 0;
  double beam_row = 0;
  /// The height of a pixel.
  double row_pitch = 1;
  /// For laminography, in radians.
  double tilt = 0;

  /// True if each slice is seen by its own row alone.
  [[nodiscard]] bool is_parallel() const { return divergence == 0 && tilt == 0; }
  [[nodiscard]] bool is_half_acquisition() const;
  /// The default side of a slice.
  [[nodiscard]] int field_of_view() const;
  /// From the axis to the farther edge of the detector, in columns.
  [[nodiscard]] double reach() const;
  /// Of the circle that the farthest rays touch.
  [[nodiscard]] double radius() const;
  /// Between the ray to a column and the beam's central one.
  [[nodiscard]] double fan_angle(double column) const;
  /// The rows on which these slices fall at any angle.
  [[nodiscard]] Rows rows_behind(Rows slices, int size) const;
};

/// For each angle and column, the measure in radians that its ray has in the back-projection.
std::vector<float> ray_weights(const ScanGeometry& geometry);

/// What to tell the user if the angles do not suffice.
std::vector<std::string> advice_on(const ScanGeometry& geometry);

}  // namespace phaseline
