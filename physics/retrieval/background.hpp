// The empty beam around an object, as a retrieval shows it.
//
// A hologram holds the slowest variations of the phase as contrasts of a fraction of a percent, and no flat
// is that good. So they come back as domes and slopes of several radians, and have to be taken from the
// knowledge that the beam beside the object has no phase.
#pragma once

#include "core/decimation.hpp"
#include "core/resampling.hpp"

namespace phaseline {

/// The frame is reduced to this many cells along each side.
inline constexpr int background_cells = 32;
/// Their means, row by row.
using BackgroundCells = std::vector<double>;

/// In the unit of the map that it was found in.
struct BackgroundFit {
  /// As a share of the depth.
  static constexpr double least_tolerance = 0.02;

  BackgroundCells surface;
  /// How far above the surface a cell still counts as empty.
  double tolerance = 0;
  /// How far the object rises above it.
  double depth = 0;
  /// The median of the empty cells.
  double level = 0;
  /// The RMS of what lies below the surface, where no matter can.
  double scatter = 0;

  /// False if nothing stands clear of the background, as when an object fills the frame.
  [[nodiscard]] bool is_distinct() const;
};

/// The smooth surface under the cells of a map in which matter is positive.
BackgroundFit fit_background(std::span<const double> cells);

class BackgroundLeveller {
 public:
  static constexpr int least_side = 2 * background_cells;

  BackgroundLeveller(Backend& backend, Extent frame, Precision precision, int most_maps = 1);

  /// Queues the reduction of maps to their cells.
  void measure(const Image& maps);
  [[nodiscard]] std::vector<BackgroundCells> await_cells(int maps) const;
  /// Both steps, and the fit.
  BackgroundFit fit(const Image& map);
  /// The queue must be waited for between two calls.
  void subtract(const std::vector<BackgroundFit>& backgrounds, const Image& maps);
  /// A sign constraint lifts a noisy background by about its noise. This lowers the map by as much.
  void restore_zero(const Image& map);

 private:
  Backend* backend_;
  Image cells_;
  Image cells_on_host_;
  Image surface_;
  Image surface_on_host_;
  Resampler to_frame_;
};

inline bool has_room_for_background(Extent frame) {
  return std::min(frame.width, frame.height) >= BackgroundLeveller::least_side;
}

/// Finds where a levelled map holds matter.
class SupportFinder {
 public:
  SupportFinder(Backend& backend, Extent frame, Precision precision);

  /// One within the support and zero outside. It lasts until the next call.
  const Image& run(const Image& map, const BackgroundFit& background);

 private:
  Backend* backend_;
  Decimator denoiser_;
  Decimator widener_;
  Image support_;
};

}  // namespace phaseline
