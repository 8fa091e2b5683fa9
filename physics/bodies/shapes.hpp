// The shapes as a user describes them. `name` and parameters() are their words in an experiment file.
#pragma once

#include "core/image.hpp"
#include "core/parameter.hpp"
#include "physics/bodies/mesh.hpp"
#include "physics/bodies/patterns.hpp"

namespace phaseline {

struct Sphere {
  static constexpr std::string_view name = "sphere";
  Length radius;

  std::vector<Parameter> parameters() {
    return {{"radius", &radius, positive, "The radius", Presence::required}};
  }
};

struct Ellipsoid {
  static constexpr std::string_view name = "ellipsoid";
  Point radii;

  std::vector<Parameter> parameters() {
    return {{"radii", &radii, positive, "The half axes", Presence::required}};
  }
};

struct Cylinder {
  static constexpr std::string_view name = "cylinder";
  Length radius;
  std::optional<Length> length = {};

  std::vector<Parameter> parameters() {
    return {{"radius", &radius, positive, "The radius", Presence::required},
            {"length", &length, positive, "Along y; endless without it"}};
  }
};

struct Box {
  static constexpr std::string_view name = "box";
  Point size;

  std::vector<Parameter> parameters() {
    return {{"size", &size, positive, "The lengths of the sides", Presence::required}};
  }
};

struct Ball {
  Point centre;
  Length radius;
};

/// Many spheres of one material, as pack_spheres() makes them.
struct Spheres {
  static constexpr std::string_view name = "sphere_pack";
  std::vector<Ball> balls;
};

/// Inside where Σ (4r² - s²)²/(9r⁴) ≥ 1, over the balls at a distance s below 2r. Alone, each is a sphere.
struct Metaballs {
  static constexpr std::string_view name = "metaballs";
  std::vector<Ball> balls;
};

/// The voxels of a volume that have one label. The volume is centred on its origin, with its frames along z.
struct Voxels {
  static constexpr std::string_view name = "voxels";
  /// uint16 on the host.
  Image labels;
  Point voxel_size;
  int label = 1;
  /// In place of the labels: how much of the material each voxel holds, where 1 is its own density. float32.
  Image fractions = {};

  [[nodiscard]] bool is_graded() const { return !fractions.empty(); }
  [[nodiscard]] const Image& values() const { return is_graded() ? fractions : labels; }
};

// The rest are thin: a ray takes their thickness where it crosses their plane z = 0.

/// Centred on its origin, interpolated between the centres of its pixels, and zero outside them.
struct ThicknessMap {
  static constexpr std::string_view name = "thickness_map";
  /// One float64 frame on the host.
  Image thickness_um;
  Lengths pixel_size;
};

/// Bars along y, with one centred on the origin.
struct Grating {
  static constexpr std::string_view name = "grating";
  Length period;
  Length thickness;
  double duty_cycle = 0.5;
  std::optional<Lengths> size = {};
  GratingPattern pattern = GratingPattern::lines;
  /// True takes the gaps in place of the bars, as what fills them does.
  bool is_inverse = false;
  /// For which its thickness was chosen.
  std::optional<Energy> design_energy = {};

  /// False for a plate, such as a substrate.
  [[nodiscard]] bool has_bars() const { return duty_cycle > 0 && duty_cycle < 1; }

  std::vector<Parameter> parameters() {
    return {{"period", &period, positive, "From one bar to the next", Presence::required},
            {"thickness", &thickness, positive, "Of a bar, along the beam"},
            {"duty_cycle", &duty_cycle, {0, 1}, "The share of a period that a bar takes", Presence::stated},
            {"size", &size, positive, "The width and height; endless without it"}};
  }
};

struct SiemensStar {
  static constexpr std::string_view name = "siemens_star";
  Length radius;
  Length thickness;
  int spokes = 36;

  std::vector<Parameter> parameters() {
    return {{"radius", &radius, positive, "The length of a spoke", Presence::required},
            {"thickness", &thickness, positive, "Of a spoke, along the beam", Presence::required},
            {"spokes", &spokes, {1, 10000}, "The number of spokes", Presence::stated}};
  }
};

/// `count` biconcave paraboloids, which focus at radius/(2 · count · δ). It is level beyond the aperture.
struct Lens {
  static constexpr std::string_view name = "lens";
  Length radius;
  Length aperture;
  int count = 1;
  Length web = {};

  std::vector<Parameter> parameters() {
    return {{"radius", &radius, positive, "Of curvature, at the apex", Presence::required},
            {"aperture", &aperture, positive, "The diameter", Presence::required},
            {"count", &count, {1, 10000}, "The number of lenses in the stack", Presence::stated},
            {"web", &web, not_negative, "What is left between the two apexes of each", Presence::stated}};
  }
};

/// An endless plate with a rectangular or elliptical hole.
struct Aperture {
  static constexpr std::string_view name = "aperture";
  Lengths opening;
  Length thickness;
  bool round = false;
};

/// Endless layers of round grains at random places, like sandpaper, which turn the beam into speckle.
struct Membrane {
  static constexpr std::string_view name = "membrane";
  Length grain_size;
  int layers = 3;
  int seed = 1;

  [[nodiscard]] Length mean_thickness() const {
    return grain_size * (layers * kernels::Grains::mean_thickness / kernels::Grains::mean_diameter);
  }

  std::vector<Parameter> parameters() {
    return {{"grain_size", &grain_size, positive, "The mean diameter", Presence::required},
            {"layers", &layers, {1, 100}, "Each covers about half of the area", Presence::stated},
            {"seed", &seed, {0, 1e9}, "Of their places and sizes", Presence::stated}};
  }
};

using Shape = std::variant<Sphere, Ellipsoid, Cylinder, Box, Spheres, Metaballs, Voxels, Mesh, ThicknessMap,
                           Grating, SiemensStar, Lens, Aperture, Membrane>;

}  // namespace phaseline
