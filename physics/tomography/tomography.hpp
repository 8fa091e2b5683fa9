// The description of a reconstruction. docs/tomography.md gives the formulas.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/kernels/pixel_type.hpp"
#include "core/kernels/tally.hpp"
#include "core/units.hpp"
#include "physics/materials/material.hpp"

namespace phaseline {

enum class RampFilter { ramp, shepp_logan, cosine, hann };

enum class SliceQuantity {
  mu,            ///< in 1/cm
  mu_per_pixel,  ///< for a scan whose pixel size is unknown
  delta,
  fraction,    ///< the share of the retrieval's material
  scattering,  ///< -ln of the visibility for each cm
};

/// Rows of the detector in even steps, or the slices at their heights.
struct Rows {
  int first = 0;
  int count = 0;
  int step = 1;

  [[nodiscard]] int at(int index) const { return first + index * step; }
  [[nodiscard]] int last() const { return at(count - 1); }
  [[nodiscard]] Rows part(int from, int size) const { return {at(from), size, step}; }
  friend bool operator==(const Rows&, const Rows&) = default;
};

/// A material within the retrieval's own, against which it has a lower δ/β: bone in soft tissue.
struct DenseMaterial {
  OpticalConstants constants;
  /// A voxel is dense once its μ lies this share of the way from the soft material's to its own.
  double threshold = 0.25;
};

/// Columns and rows count from the centre of the first pixel of the retrieval's region, as it is stored.
struct Tomography {
  /// One for each projection, or for each series of steps, in any order.
  std::vector<double> angles_deg;
  /// The column on which the axis falls, in the middle row. By default it is found.
  std::optional<double> axis_px = {};
  /// What to take if the data cannot tell; by default the middle.
  std::optional<double> expected_axis_px = {};
  /// Of the axis within the detector's plane, positive if its column grows with the row. It is undone.
  Angle axis_tilt = {};
  /// For laminography: of the axis about x, towards the beam.
  Angle tilt = {};
  /// The column and row at which a cone's ray is square to the detector. By default the frame's middle.
  std::optional<std::array<double, 2>> beam_centre_px = {};
  /// True if the frames are mirrored against the view along the beam.
  bool flipped_left_right = false;
  bool flipped_up_down = false;

  /// Which slices, counted with any flip undone. By default one for each row.
  std::optional<Rows> rows = {};
  /// Their side. By default the field of view.
  std::optional<int> size = {};
  RampFilter filter = RampFilter::ramp;
  bool remove_stripes = false;
  SliceQuantity quantity = SliceQuantity::mu;
  /// True back-projects a parallel beam too, as a reference for the Fourier method.
  bool direct = false;
  /// For a slab and its projections. By default a share of what is free.
  std::optional<std::size_t> memory_bytes = {};
  /// With it, only the soft part of the volume gets the retrieval's full filter.
  std::optional<DenseMaterial> dense = {};
};

/// How slices are stored: as float32, or as uint8 or uint16 with `range` spread over all their levels.
struct SliceStorage {
  PixelType type = PixelType::float32;
  kernels::Range range = {};
};

/// What the projections say of the axis.
struct AxisEstimate {
  /// Why they cannot tell; empty if they can.
  std::string doubt;
  /// In the middle row, with its standard error.
  double column = 0;
  double uncertainty_px = 0;
  /// Columns for each row, if enough rows show the axis.
  std::optional<double> slope = {};
  double slope_uncertainty = 0;
  /// In the band where opposite views agree best: 0 for mirror images, and 1 for unrelated ones.
  double mismatch = 1;
  /// True if that is far more than noise explains.
  bool views_disagree = false;
  /// True if a cone's views agree far better with the sign of the angles changed.
  bool turns_other_way = false;

  [[nodiscard]] bool is_found() const { return doubt.empty(); }
  [[nodiscard]] bool is_trusted() const { return objection().empty(); }
  /// Empty if it is trusted.
  [[nodiscard]] std::string objection() const {
    if (turns_other_way) return "opposite views agree far better if the sample turns the other way";
    return views_disagree ? "opposite views are no mirror images" : doubt;
  }
  [[nodiscard]] bool is_tilted() const { return slope && std::abs(*slope) > 4 * slope_uncertainty; }
};

}  // namespace phaseline
