#include "physics/simulation/gratings/gratings.hpp"

#include "core/decimation.hpp"
#include "core/error.hpp"
#include "physics/bodies/parts.hpp"
#include "physics/simulation/planes.hpp"

namespace phaseline {
namespace {

/// The Fourier coefficient of a bar of that width at the origin, with a period of 1.
double bar_coefficient(double width, int n) { return width > 0 ? width * sinc(n * width) : 0; }

/// The coefficients of where x + shear/2 and x - shear/2 each lie in a gap (0) or in a bar (1).
using Overlaps = std::array<std::array<std::complex<double>, 2>, 2>;

Overlaps overlaps_of(double duty_cycle, int n, double shear) {
  const double whole = std::floor(shear);
  const double rest = shear - whole;
  // A bar overlaps its own copy about the origin, and its neighbour's half a period on.
  const double both = std::cos(kernels::pi * n * whole) *
                      (bar_coefficient(duty_cycle - rest, n) +
                       std::cos(kernels::pi * n) * bar_coefficient(duty_cycle - 1 + rest, n));
  const std::complex<double> ahead =
      bar_coefficient(duty_cycle, n) * std::polar(1.0, kernels::pi * n * shear);
  const double neither = (n == 0 ? 1 : 0) - 2 * ahead.real() + both;
  return {{{neither, std::conj(ahead) - both}, {ahead - both, both}}};
}

/// A source grating may lie on the source itself, where the equivalent plane wave has no place for it.
Length clear_of_source(const Experiment& experiment, Length z) {
  const auto source = experiment.source.cone_distance();
  if (!source) return z;
  require(z > -*source * (1 + 1e-9), "an optical element at z = ", to_text(z), " lies behind the source");
  return std::max<Length>(z, units::um - *source);
}

/// Whether a rectangle about the body's origin stands still, faces the beam and holds the field of view.
bool fills_field(const Body& body, std::optional<Lengths> size, const Experiment& experiment) {
  const Eigen::Isometry3d transform = transform_of(body, {}, {});
  if (body.moves() || body.inside || std::abs(transform.linear()(2, 2)) < 1 - 1e-9) return false;
  if (!size) return true;
  const double magnification =
      Geometry{Experiment::plane_of(body), experiment.source.cone_distance()}.magnification();
  const Lengths pixel = experiment.sample_pixel_size();
  const Eigen::Vector2d corner(in_um(pixel.x) * experiment.detector.extent.width * magnification / 2,
                               in_um(pixel.y) * experiment.detector.extent.height * magnification / 2);
  const Eigen::Matrix2d to_own = transform.linear().topLeftCorner<2, 2>().transpose();
  const Eigen::Vector2d reach =
      to_own.cwiseAbs() * corner + (to_own * transform.translation().head<2>()).cwiseAbs();
  return reach.x() <= in_um(size->x) / 2 && reach.y() <= in_um(size->y) / 2;
}

RegularGrating regular_grating(const Body& body, const Experiment& experiment) {
  const Length z = clear_of_source(experiment, Experiment::plane_of(body));
  RegularGrating grating{.name = body.names.empty() ? "the grating at " + to_text(z, 3) : body.names.back(),
                         .shape = std::get<Grating>(body.shape),
                         .bars = experiment.materials[body.material].material,
                         .z = z,
                         .depth = scaled_depth(experiment, z).value(),
                         .magnification = Geometry{z, experiment.source.cone_distance()}.magnification(),
                         .is_stepped = experiment.scan.stepping && experiment.scan.stepping->moves(body)};
  const Eigen::Isometry3d transform = transform_of(body, {}, {});
  for (const int own : {0, 1}) {
    const Eigen::Vector2d per_metre = transform.linear().col(own).head<2>() / grating.shape.period.value();
    grating.frequencies[own] = {per_metre.x() * grating.magnification, per_metre.y() * grating.magnification};
    grating.origin[own] = per_metre.dot(transform.translation().head<2>()) * units::um.value();
  }
  return grating;
}

/// Whether that body takes the gaps of the one before it.
bool fills_gaps_of(const Body& body, const Body& before) {
  const auto* own = std::get_if<Grating>(&body.shape);
  const auto* bars = std::get_if<Grating>(&before.shape);
  const auto form_of = [](const Grating& one) {
    return std::tie(one.period, one.thickness, one.duty_cycle, one.pattern);
  };
  return own != nullptr && bars != nullptr && own->is_inverse && !bars->is_inverse && bars->has_bars() &&
         form_of(*own) == form_of(*bars) &&
         transform_of(body, {}, {}).isApprox(transform_of(before, {}, {}), 0);
}

}  // namespace

PlaneVector RegularGrating::frequency_of(Order order) const {
  return {order[0] * frequencies[0][0] + order[1] * frequencies[1][0],
          order[0] * frequencies[0][1] + order[1] * frequencies[1][1]};
}

RegularGrating::Transmissions RegularGrating::transmissions(Energy energy) const {
  const auto through = [&](const Material& material) {
    const kernels::Interaction<double> per_um = interaction_of(material.at(energy), energy);
    const double thickness = in_um(shape.thickness);
    return std::polar(std::exp2(per_um.log2_amplitude * thickness),
                      2 * kernels::pi * per_um.turns * thickness);
  };
  return {through(bars), fill ? through(*fill) : 1};
}

double RegularGrating::phase_shift(Energy energy) const {
  const double contrast = bars.at(energy).delta - (fill ? fill->at(energy).delta : 0);
  return 2 * kernels::pi * std::abs(contrast) * in(shape.thickness, wavelength_of(energy));
}

std::complex<double> RegularGrating::coefficient(const Transmissions& through, Order order,
                                                 PlaneVector shear) const {
  const Overlaps along_x = overlaps_of(shape.duty_cycle, order[0], dot_of(frequencies[0], shear));
  const Overlaps along_y = overlaps_of(shape.duty_cycle, order[1], dot_of(frequencies[1], shear));
  const auto wave = [&](int in_x, int in_y) {
    return through[kernels::is_covered(shape.pattern, in_x != 0, in_y != 0) != shape.is_inverse ? 0 : 1];
  };
  std::complex<double> sum;
  for (int ahead = 0; ahead < 4; ++ahead) {
    for (int behind = 0; behind < 4; ++behind)
      sum += wave(ahead % 2, ahead / 2) * std::conj(wave(behind % 2, behind / 2)) *
             along_x[ahead % 2][behind % 2] * along_y[ahead / 2][behind / 2];
  }
  return sum * std::polar(1.0, -2 * kernels::pi * (order[0] * origin[0] + order[1] * origin[1]));
}

SortedOptics::SortedOptics(const Experiment& experiment) {
  const std::vector<Body>& optics = experiment.optics;
  const bool has_hosts =
      std::ranges::any_of(optics, [](const Body& body) { return body.inside.has_value(); });
  for (std::size_t i = 0; i < optics.size(); ++i) {
    const Body& body = optics[i];
    const Material& material = experiment.materials[body.material].material;
    const auto* grating = has_hosts ? nullptr : std::get_if<Grating>(&body.shape);
    const auto* box = has_hosts ? nullptr : std::get_if<Box>(&body.shape);
    if (box != nullptr && fills_field(body, Lengths{box->size.x, box->size.y}, experiment)) {
      windows.push_back({{material, box->size.z}, Experiment::plane_of(body)});
    } else if (grating == nullptr || !fills_field(body, grating->size, experiment)) {
      others.push_back(body);
    } else if (!grating->has_bars()) {
      const bool is_solid = (grating->duty_cycle == 1 || grating->pattern == GratingPattern::checkerboard) !=
                            grating->is_inverse;
      if (is_solid) windows.push_back({{material, grating->thickness}, Experiment::plane_of(body)});
    } else if (!gratings.empty() && fills_gaps_of(body, optics[i - 1])) {
      gratings.back().fill = material;
    } else {
      gratings.push_back(regular_grating(body, experiment));
    }
  }
  std::ranges::stable_sort(gratings, {}, &RegularGrating::z);
}

PlaneVector across_bars(const Body& grating) {
  const Eigen::Vector2d across = transform_of(grating, {}, {}).linear().col(0).head<2>().normalized();
  return {across.x(), across.y()};
}

Spectrum spectrum_at_sample(const Experiment& experiment) {
  SortedOptics optics(experiment);
  for (const Body& body : optics.others) {
    if (const auto* membrane = std::get_if<Membrane>(&body.shape))
      optics.windows.push_back({{experiment.materials[body.material].material, membrane->mean_thickness()},
                                Experiment::plane_of(body)});
  }
  Spectrum lines = experiment.source.filtered_spectrum();
  for (Line& line : lines) {
    if (line.photons == 0) continue;
    for (const RegularGrating& grating : optics.gratings) {
      if (grating.z.value() < 0)
        line.photons *= grating.coefficient(grating.transmissions(line.energy), {}, {}).real();
    }
    for (const auto& [absorber, z] : optics.windows)
      line.photons *= z.value() < 0 ? absorber.transmission(line.energy) : 1;
  }
  return lines;
}

}  // namespace phaseline
