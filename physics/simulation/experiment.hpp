// The description of a simulated experiment at one detector distance. docs/simulation.md gives the models.
#pragma once

#include "physics/bodies/body.hpp"
#include "physics/detectors/detector.hpp"
#include "physics/optics/geometry.hpp"
#include "physics/optics/optics.hpp"

namespace phaseline {

struct NamedMaterial {
  std::string name;
  Material material;
};

/// An optic that moves across the beam from frame to frame, through the same series for flats and
/// projections.
struct Stepping {
  /// Among the names of the bodies that move.
  std::string optic;
  std::vector<Lengths> positions;
  /// Of the next two, as a unit vector across the beam.
  std::array<double, 2> direction{1, 0};
  /// The standard deviation of its place, independent from frame to frame; and what each frame adds to that.
  Length error = {};
  Length drift = {};

  [[nodiscard]] bool moves(const Body& body) const { return std::ranges::count(body.names, optic) > 0; }
};

struct ScanPlan {
  /// These two count frames, so with stepping they are whole numbers of series.
  int projections = 1;
  int flats = 0;
  int darks = 0;
  /// The sample turns about y, from `start`, by range/projections a frame.
  Angle start = {};
  Angle range = {};
  /// For laminography: that axis is then tilted about x, towards the beam.
  Angle tilt = {};
  /// Where the axis lies across the beam.
  Length axis_x = {};
  /// From the start of one projection to the next. By default the exposure.
  std::optional<Time> interval = {};
  /// True keeps turning during each exposure.
  bool continuous = false;
  /// Standard deviations of the stage's place across the beam, independent from one projection to the next.
  Lengths wobble = {};
  std::optional<Stepping> stepping = {};

  /// The frames of a series, which show one view of the sample.
  [[nodiscard]] int steps() const { return stepping ? static_cast<int>(stepping->positions.size()) : 1; }
  [[nodiscard]] int views() const { return projections / steps(); }
  [[nodiscard]] Angle angle(double projection) const {
    if (stepping && !continuous) projection = std::floor(projection / steps()) * steps();
    return start + range * (projection / projections);
  }
  [[nodiscard]] bool turns() const { return range.value() != 0; }
  [[nodiscard]] bool wobbles() const { return wobble.x.value() != 0 || wobble.y.value() != 0; }
};

/// How the gratings among the optics are simulated.
enum class GratingModel {
  wave,    ///< on a grid that resolves their bars
  orders,  ///< as a sum of diffraction orders at each point of the sample
};

struct Numerics {
  /// Samples for each detector pixel along each axis. By default chosen for an error of about 5e-4.
  std::optional<int> supersampling = {};
  /// False makes the field periodic.
  bool padded = true;
  /// Detector pixels of margin on each side, in place of what the propagation needs.
  std::optional<int> margin = {};
  /// Detector pixels along the side of a tile. By default the fastest that fit in memory.
  std::optional<int> tile = {};
  /// Above 1 the sample is cut into slabs, and the wave propagates from each to the next.
  int slices = 1;
  Propagator propagator = Propagator::fresnel;
  /// Moments in each exposure. By default enough that nothing moves more than half a pixel between them.
  std::optional<int> time_steps = {};
  /// The error, as a share of the empty beam, within which the spectrum is reduced. Zero keeps every line.
  double spectrum_tolerance = 1e-3;
  std::uint64_t seed = 1;
  Precision precision = Precision::float32;
  /// Along y, where that differs.
  std::optional<int> supersampling_y = {};
  std::optional<int> tile_y = {};
  /// Points across the source along each axis that needs several; an even number gets one more. By default as
  /// many as the optics need. With this, the wave is carried through every optic, however near the detector.
  std::optional<int> source_points = {};
  /// By default as choose_grating_model() finds.
  std::optional<GratingModel> gratings = {};
};

inline constexpr int most_supersampling = 8192;

struct Experiment {
  Source source;
  std::vector<NamedMaterial> materials;
  /// On the stage, out of the beam for the flats, and together in the plane z = 0 unless they are sliced.
  std::vector<Body> sample;
  /// Fixed in the beam, each in the plane of its own position.
  std::vector<Body> optics = {};
  Detector detector;
  ScanPlan scan = {};
  Numerics numerics = {};

  [[nodiscard]] Geometry geometry() const { return {detector.distance, source.cone_distance()}; }
  [[nodiscard]] Lengths sample_pixel_size() const {
    return {detector.pixel_size.x / geometry().magnification(),
            detector.pixel_size.y / geometry().magnification()};
  }
  /// True if the images are counts, and not relative to the empty beam.
  [[nodiscard]] bool counts() const { return detector.photons || (source.absolute && detector.exposure); }
  /// True if its images need flats.
  [[nodiscard]] bool needs_flats() const {
    return counts() || !source.is_uniform() || !optics.empty() || detector.gain_variation > 0 ||
           detector.dead_pixels > 0;
  }

  [[nodiscard]] bool optics_move() const { return std::ranges::any_of(optics, &Body::moves); }

  /// The moment that is `share` of the way through a projection's exposure.
  [[nodiscard]] Time time_of(int projection, double share) const;
  /// The angle then.
  [[nodiscard]] Angle angle_of(int projection, double share) const;
  /// How far the wobble has moved the stage in a projection.
  [[nodiscard]] Lengths wobble_of(int projection) const;
  /// Where the stepped optic really is in a projection or a flat.
  [[nodiscard]] Lengths step_of(int frame, bool is_flat) const;
  [[nodiscard]] bool sample_scatters() const;
  /// The poses of the stage then, from the inside out.
  [[nodiscard]] std::vector<Pose> stage(int projection, double share) const;
  /// Where an optical element acts along the beam.
  [[nodiscard]] static Length plane_of(const Body& optic);
};

/// Throws InputError, naming the value, for an experiment that cannot be simulated.
void validate(const Experiment& experiment);

}  // namespace phaseline
