#include "physics/simulation/body_estimates.hpp"

#include "physics/bodies/parts.hpp"
#include "physics/simulation/beam.hpp"

namespace phaseline {
namespace {

template <class Visit>
void for_each_body(const Experiment& experiment, const Visit& visit) {
  for (const Body& body : experiment.sample) visit(body, true);
  for (const Body& body : experiment.optics) visit(body, false);
}

/// Half the field at the sample, in micrometres.
Eigen::Vector2d half_field(const Experiment& experiment) {
  const Lengths pixel = experiment.sample_pixel_size();
  return {in(pixel.x, units::um) * experiment.detector.extent.width / 2,
          in(pixel.y, units::um) * experiment.detector.extent.height / 2};
}

/// A box around a body's parts, with an endless side as long as the field.
Eigen::AlignedBox3d own_bounds(const std::vector<Part>& parts, const Experiment& experiment) {
  return placed_bounds(parts, Eigen::Isometry3d::Identity(), half_field(experiment).norm());
}

double thickness_um(const Body& body, const Experiment& experiment) {
  if (const auto* map = std::get_if<ThicknessMap>(&body.shape))
    return std::ranges::max(map->thickness_um.pixels<double>());
  const std::vector<Part> parts = parts_of(body.shape);
  double volume = 0;
  double longest = 0;
  for (const auto& [form, outline] : parts) {
    if (outline.thickness) return *outline.thickness;
    longest = std::max(longest, 2 * to_eigen(outline.half_size).maxCoeff());
    volume += 4 * to_eigen(outline.half_size).prod();
  }
  const Eigen::AlignedBox3d box = own_bounds(parts, experiment);
  if (box.isEmpty()) return 0;
  // Many parts lie behind each other: one, and twice their mean thickness.
  return std::min(box.sizes().maxCoeff(), longest + 2 * volume * box.sizes().maxCoeff() / box.volume());
}

/// At most about a thousand projections stand for a scan.
int projection_stride(const Experiment& experiment) { return experiment.scan.projections / 1024 + 1; }

/// Where a box in the beam falls in the sample's plane, along the rays.
Eigen::AlignedBox2d shadow_of(const Eigen::AlignedBox3d& box, std::optional<Length> cone_distance) {
  const Eigen::AlignedBox2d face(box.min().head<2>(), box.max().head<2>());
  if (!cone_distance) return face;
  const double source = in(*cone_distance, units::um);
  Eigen::AlignedBox2d shadow;
  for (const double z : {box.min().z(), box.max().z()}) {
    const double magnification = source / std::max(source + z, 1e-9 * source);
    shadow.extend(face.min() * magnification).extend(face.max() * magnification);
  }
  return shadow;
}

/// Of a solid's finest feature along the beam's x or y, once it is turned.
double width_along(int axis, const solids::Outline& outline, const Eigen::Matrix3d& turn) {
  const Eigen::Vector3d feature = to_eigen(outline.feature.value_or(2 * outline.half_size));
  double across = 0;
  for (int own = 0; own < 3; ++own)
    across += turn(axis, own) == 0 ? 0 : std::abs(turn(axis, own)) * feature[own];
  if (outline.is_periodic) {
    // How fast its own x changes where rays cross its plane.
    const auto rate_of = [&](int own) {
      return std::abs(turn(axis, own) - (turn(2, 2) != 0 ? turn(2, own) * turn(axis, 2) / turn(2, 2) : 0));
    };
    const double rate = std::max(rate_of(0), outline.is_crossed ? rate_of(1) : 0);
    return std::min(feature.x() / rate, rate == 0 ? across : kernels::infinity);
  }
  return outline.is_extruded ? feature.x() / std::hypot(turn(axis, 0), turn(axis, 2)) : across;
}

}  // namespace

std::vector<Length> greatest_thickness(const Experiment& experiment) {
  std::vector<Length> thickness(experiment.materials.size());
  for_each_body(experiment, [&](const Body& body, bool /*on_stage*/) {
    thickness[body.material] =
        std::max<Length>(thickness[body.material], thickness_um(body, experiment) * units::um);
  });
  return thickness;
}

std::vector<Length> greatest_step(const Experiment& experiment, Length step, bool with_walls) {
  std::vector<Length> steps(experiment.materials.size());
  for (const Body& body : experiment.sample) {
    const auto has_walls_only = [](const Part& part) { return part.outline.has_walls_only; };
    if (!with_walls && std::ranges::all_of(parts_of(body.shape), has_walls_only)) continue;
    // Any body but a pack is taken for a ball as thick as it is, which a wall along the beam exceeds.
    const auto* pack = std::get_if<Spheres>(&body.shape);
    const double radius = pack != nullptr && !pack->balls.empty()
                              ? in_um(std::ranges::max(pack->balls, {}, &Ball::radius).radius)
                              : thickness_um(body, experiment) / 2;
    const double depth = std::min(in(step, units::um), radius);
    steps[body.material] =
        std::max<Length>(steps[body.material], 2 * std::sqrt(depth * (2 * radius - depth)) * units::um);
  }
  return steps;
}

double rim_error(const Experiment& experiment, Energy energy, int supersampling) {
  // The error is in proportion to the change of the wave across the outermost sample, and to the square root
  // of the share of the pixels on a rim. On spheres of 10 to 100 pixels' radius at Fresnel numbers from 0.1
  // to 2, scripts/fits/rim_error.py fits exponents of 1.81 with blur and 1.65 without, and factors of 0.055
  // (0.024 to 0.12) and 0.16 (0.11 to 0.22). The values below were fitted down to 0.02.
  constexpr double blurred_factor = 0.08;
  constexpr double sharp_factor = 0.2;
  constexpr double exponent = 1.7;
  constexpr double blurred_from_px = 0.9;  // Just below the default of one pixel.
  const Lengths psf = experiment.detector.psf();
  const Lengths pixel = experiment.detector.pixel_size;
  const double factor =
      psf.x < blurred_from_px * pixel.x || psf.y < blurred_from_px * pixel.y ? sharp_factor : blurred_factor;
  const Lengths sample_pixel = experiment.sample_pixel_size();
  const double pixel_um = in(std::max(sample_pixel.x, sample_pixel.y), units::um);
  const Eigen::Vector2d field = 2 * half_field(experiment);
  double sum = 0;
  for_each_body(experiment, [&](const Body& body, bool /*on_stage*/) {
    const kernels::Interaction<double> own =
        interaction_of(experiment.materials[body.material].material.at(energy), energy);
    const double radians_per_um =
        experiment.detector.distance.value() > 0 ? 2 * kernels::pi * std::abs(own.turns) : 0;
    const double change_per_um = std::hypot(radians_per_um, own.log2_amplitude);
    for (const Part& part : parts_of(body.shape)) {
      const double radius = part.outline.rim.radius;
      const double rim = std::min(part.outline.rim.length, 2 * field.norm());
      sum += rim * std::pow(change_per_um * 2 * std::sqrt(2 * radius * pixel_um / supersampling), 2);
    }
  });
  return factor * std::sqrt(sum * pixel_um / field.prod()) / std::pow(supersampling, exponent);
}

int supersampling_for_detail(const Experiment& experiment) {
  // Chosen, not fitted. An edge then lies within 1/16 of a pixel, and a turn of the phase has one sample more
  // than Nyquist's two.
  constexpr double for_straight_edges = 8;
  constexpr double samples_per_turn = 3;
  constexpr double most = 64;
  const Lengths pixel = experiment.sample_pixel_size();
  const double pixel_um = in(std::max(pixel.x, pixel.y), units::um);
  double wanted = 1;
  for_each_body(experiment, [&](const Body& body, bool /*on_stage*/) {
    for (const auto& [form, outline] : parts_of(body.shape)) {
      // A straight edge is out by up to half a sample along its whole length. Gratings have their own rule.
      if (outline.has_straight_edges && !outline.is_periodic) wanted = std::max(wanted, for_straight_edges);
      wanted = std::max(wanted, pixel_um / outline.coarsest_step);
      if (std::holds_alternative<Membrane>(body.shape)) {
        const Length grain = detail_of(body, experiment, false).narrowest.x;
        wanted = std::max(wanted, solids::samples_per_feature * pixel_um / in(grain, units::um));
      }
      if (outline.slope == 0) continue;
      // A lens bends the rays at its rim by δ times its slope, and the grid has to carry that angle.
      const Energy energy = mean_energy(experiment.source.spectrum);
      const double turns_per_um =
          std::abs(interaction_of(experiment.materials[body.material].material.at(energy), energy).turns);
      wanted = std::max(wanted, samples_per_turn * pixel_um * turns_per_um * outline.slope);
    }
  });
  return static_cast<int>(std::min(std::ceil(wanted - 1e-9), most));
}

Detail detail_of(const Body& body, const Experiment& experiment, bool on_stage) {
  const std::vector<Part> parts = parts_of(body.shape);
  const bool is_periodic = parts.size() == 1 && parts[0].outline.is_periodic;
  Eigen::Array2d narrowest(kernels::infinity, kernels::infinity);
  // On the stage a sheet comes to lie along the beam, where no grid resolves it; so only the start counts.
  for (const int projection : body.moves() && !on_stage ? typical_projections(experiment) : std::vector{0}) {
    const Eigen::Isometry3d transform =
        transform_of(body, experiment.time_of(projection, 0.5),
                     on_stage ? experiment.stage(projection, 0.5) : std::vector<Pose>{});
    const Geometry from_sample{transform.translation().z() * units::um, experiment.source.cone_distance()};
    for (const Part& part : parts) {
      const Eigen::Array2d widths(width_along(0, part.outline, transform.linear()),
                                  width_along(1, part.outline, transform.linear()));
      // A sheet that is seen edge on has no width, and no shadow either.
      narrowest = narrowest.min(
          (widths > 0).select(widths / std::abs(from_sample.magnification()), kernels::infinity));
    }
  }
  return {{narrowest.x() * units::um, narrowest.y() * units::um}, is_periodic};
}

Lengths resolution_of(const Experiment& experiment, bool blurred) {
  Lengths finest = experiment.sample_pixel_size();
  for (const auto axis : {&Lengths::x, &Lengths::y}) {
    const double magnification = experiment.geometry().magnification();
    if (blurred) {
      finest.*axis = std::max<Length>({finest.*axis, experiment.detector.psf().*axis / magnification,
                                       source_blur(experiment).*axis / magnification});
    }
    for (const Body& optic : experiment.optics) {
      const Detail detail = detail_of(optic, experiment, false);
      // A moving body is judged by half of this, and a period then has at least sixteen moments.
      if (detail.is_periodic && (blurred || optic.moves()))
        finest.*axis = std::min<Length>(finest.*axis, detail.narrowest.*axis / (blurred ? 1.0 : 4.0));
    }
  }
  return finest;
}

std::vector<int> typical_projections(const Experiment& experiment) {
  const bool changes = experiment.scan.turns() || experiment.optics_move() ||
                       std::ranges::any_of(experiment.sample, &Body::moves);
  const int last = experiment.scan.projections - 1;
  const int steps = changes ? std::min(last, 16) : 0;
  std::vector<int> projections{0};
  for (int step = 1; step <= steps; ++step)
    projections.push_back(static_cast<int>(kernels::wide(step, last) / steps));
  return projections;
}

std::vector<DepthRange> sample_depths(const Experiment& experiment, int projection, double share) {
  const std::vector<Pose> stage = experiment.stage(projection, share);
  std::vector<DepthRange> ranges;
  for (const Body& body : experiment.sample) {
    const Eigen::Isometry3d transform = transform_of(body, experiment.time_of(projection, share), stage);
    const Eigen::AlignedBox3d box =
        placed_bounds(parts_of(body.shape), transform, half_field(experiment).norm());
    if (!box.isEmpty()) ranges.push_back({box.min().z() * units::um, box.max().z() * units::um});
  }
  return ranges;
}

Length origin_depth(const Body& optic) { return transform_of(optic, {}, {}).translation().z() * units::um; }

bool is_edge_on(const Body& optic) {
  const auto is_sheet = [](const Part& part) { return part.outline.half_size.z == 0; };
  return std::abs(transform_of(optic, {}, {}).linear()(2, 2)) < std::sin(kernels::pi / 180) &&
         std::ranges::any_of(parts_of(optic.shape), is_sheet);
}

Length greatest_motion(const Experiment& experiment) {
  constexpr int pieces = 8;  // Of the exposure, so that a path that returns to its start still counts.
  const int projections = experiment.scan.projections;
  double greatest = 0;
  for_each_body(experiment, [&](const Body& body, bool on_stage) {
    if (!body.moves() && !(on_stage && experiment.scan.continuous)) return;
    const Eigen::AlignedBox3d box = own_bounds(parts_of(body.shape), experiment);
    for (int projection = 0; projection < projections && !box.isEmpty();
         projection += projection_stride(experiment)) {
      const auto at = [&](double share) {
        return transform_of(body, experiment.time_of(projection, share),
                            on_stage ? experiment.stage(projection, share) : std::vector<Pose>{});
      };
      for (int piece = 0; piece < pieces; ++piece) {
        const Eigen::Isometry3d before = at(static_cast<double>(piece) / pieces);
        const Eigen::Isometry3d after = at((piece + 1.0) / pieces);
        for (int corner = 0; corner < 8; ++corner) {
          const Eigen::Vector3d point = box.corner(static_cast<Eigen::AlignedBox3d::CornerType>(corner));
          greatest = std::max(greatest, pieces * (after * point - before * point).head<2>().norm());
        }
      }
    }
  });
  return greatest * units::um;
}

bool stays_out_of_view(const Body& body, const Experiment& experiment) {
  constexpr double endless_um = 1e12;
  const Eigen::AlignedBox3d own =
      placed_bounds(parts_of(body.shape), Eigen::Isometry3d::Identity(), endless_um);
  if (own.isEmpty()) return false;
  const std::array whole{
      Part{solids::Box{}, {.half_size = plain(own.sizes() / 2), .centre = plain(own.center())}}};
  const Eigen::AlignedBox2d field(-half_field(experiment), half_field(experiment));
  // One box around all its places, since a fast body may cross the field between two of them.
  Eigen::AlignedBox2d swept;
  const auto reaches_field_by = [&](int projection) {
    for (const double share : {0.0, 0.25, 0.5, 0.75, 1.0}) {
      const Eigen::Isometry3d transform =
          transform_of(body, experiment.time_of(projection, share), experiment.stage(projection, share));
      swept.extend(shadow_of(placed_bounds(whole, transform, endless_um), experiment.source.cone_distance()));
    }
    return swept.intersects(field);
  };
  const int last = experiment.scan.projections - 1;
  for (int projection = 0; projection < last; projection += projection_stride(experiment)) {
    if (reaches_field_by(projection)) return false;
  }
  return !reaches_field_by(last);
}

}  // namespace phaseline
