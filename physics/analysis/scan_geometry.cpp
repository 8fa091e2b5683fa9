#include "physics/analysis/scan_geometry.hpp"

#include "physics/simulation/sample_rays.hpp"
#include "physics/tomography/reconstruct.hpp"

namespace phaseline {

std::vector<double> angles_of(const Experiment& experiment) {
  std::vector<double> angles(experiment.scan.turns() ? experiment.scan.projections : 0);
  for (int i = 0; i < std::ssize(angles); ++i) angles[i] = in(experiment.angle_of(i, 0.5), units::deg);
  return angles;
}

ScanGeometry geometry_of(const Experiment& experiment) {
  const Detector& detector = experiment.detector;
  ScanGeometry geometry =
      geometry_of({.geometries = {experiment.geometry()}, .pixel_size = detector.pixel_size},
                  {.angles_deg = mean_of_groups(angles_of(experiment), experiment.scan.steps()),
                   .tilt = experiment.scan.tilt},
                  detector.extent);
  geometry.axis = geometry.beam_column + in(experiment.scan.axis_x, experiment.sample_pixel_size().x);
  return geometry;
}

std::vector<std::string> advice_on_scan(const Experiment& experiment) {
  if (!experiment.scan.turns() || experiment.scan.views() < 2) return {};
  const ScanGeometry geometry = geometry_of(experiment);
  std::vector<std::string> advice = advice_on(geometry);
  // A half acquisition crosses the side near the axis by design, and laminography is for plates.
  const auto [left, right] = sides_crossed(experiment);
  const bool far_side = 2 * geometry.axis > geometry.detector.width ? left : right;
  if (geometry.tilt == 0 && (geometry.is_half_acquisition() ? far_side : left || right))
    advice.emplace_back(
        "the sample is wider than the field of view, so the values in its slices will have an offset");
  return advice;
}

}  // namespace phaseline
