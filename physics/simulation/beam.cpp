#include "physics/simulation/beam.hpp"

#include "core/decimation.hpp"
#include "core/error.hpp"
#include "core/kernels/noise.hpp"
#include "physics/simulation/body_estimates.hpp"
#include "physics/simulation/planes.hpp"

namespace phaseline {
namespace {

using kernels::pi;

/// Chosen: the probes' thicknesses as shares of the greatest, and their frequencies up to Nyquist's.
constexpr std::array thickness_shares{1.0 / 16, 0.25, 1.0};
constexpr int probe_frequencies = 12;
/// A rim that focuses, or several edges in a row, add their ripples. This is chosen, and is no bound: in
/// scripts/fits/ripple_gain.py PMMA needs at most 1.3, but an aluminium sphere up to 8.5.
constexpr double ripple_gain = 4;

double relative_flux(const Source& source, Energy energy, Length height) {
  const double on_axis = source.magnet->angular_flux(energy, {});
  const Angle elevation = std::atan(in(height, *source.distance)) * units::rad;
  return on_axis > 0 ? source.magnet->angular_flux(energy, elevation) / on_axis : 0;
}

/// A grating's fringes are far finer than a pixel, and an analyser shows how they change with the energy:
/// these are the first harmonics of the wave behind it, in each plane further on.
void add_grating_probes(const Experiment& experiment, Energy energy, std::vector<double>& values) {
  for (const Body& optic : experiment.optics) {
    const auto* grating = std::get_if<Grating>(&optic.shape);
    if (grating == nullptr || !grating->has_bars()) continue;
    const auto per_um = interaction_of(experiment.materials[optic.material].material.at(energy), energy);
    const double thickness = in(grating->thickness, units::um);
    const std::complex<double> step =
        std::polar(std::exp2(per_um.log2_amplitude * thickness), 2 * pi * per_um.turns * thickness) - 1.0;
    const Length z = Experiment::plane_of(optic);
    const Length period = grating->period / Geometry{z, experiment.source.cone_distance()}.magnification();
    std::vector<Length> onward{experiment.detector.distance};
    for (const Body& other : experiment.optics) onward.push_back(Experiment::plane_of(other));
    for (const Length& plane : onward) {
      const Length path = scaled_depth(experiment, plane) - scaled_depth(experiment, z);
      const double chi = pi * in(wavelength_of(energy), period) * in(path, period);
      for (int order = 1; order <= 3 && path.value() > 0; ++order) {
        // The harmonics of the bars and of an analyser each fall as 1/order.
        const double weight = 4 / std::pow(pi * order, 2);
        values.push_back(weight * (step * std::polar(1.0, -chi * order * order)).real());
        values.push_back(weight * std::norm(step) * std::cos(chi * order * order) / 2);
      }
    }
  }
}

/// What an image is made of, in cases that can be worked out at any energy: each material's transmission up
/// to its greatest thickness, and the contrast of a ripple on it at frequencies that the detector passes.
Probes probes_for(const Experiment& experiment, const Probes& more) {
  const std::vector<Length> thickness = greatest_thickness(experiment);
  const Geometry geometry = experiment.geometry();
  const Lengths sides = experiment.sample_pixel_size();
  const double pixel = std::min(sides.x, sides.y).value();
  const Length top = sides.y * (experiment.detector.extent.height / 2.0);
  const Lengths psf = experiment.detector.psf();
  const Lengths blur = source_blur(experiment);
  const double sigma =
      std::min(std::hypot(psf.x.value(), blur.x.value()), std::hypot(psf.y.value(), blur.y.value())) /
      geometry.magnification() / fwhm_per_sigma;
  Length path = geometry.effective_distance();
  for (const Body& optic : experiment.optics)
    path = std::max<Length>(path, geometry.effective_distance() - Experiment::plane_of(optic));
  const Energy typical = mean_energy(experiment.source.filtered_spectrum());
  return [=, &experiment](Energy energy) {
    std::vector<double> values = more ? more(energy) : std::vector<double>{1};
    for (std::size_t m = 0; m < thickness.size(); ++m) {
      if (thickness[m].value() == 0) continue;
      const Material& material = experiment.materials[m].material;
      const kernels::Interaction<double> per_um = interaction_of(material.at(energy), energy);
      const double full = in(thickness[m], units::um);
      for (const double share : thickness_shares)
        values.push_back(std::exp2(2 * per_um.log2_amplitude * full * share));
      // A ripple of at most a radian; its contrast is twice its phase times the sine of the propagator's.
      const double ripple = std::min(
          full, 1 / (2 * pi * std::abs(interaction_of(material.at(typical), typical).turns) + 1e-30));
      const double phase =
          std::sin(2 * pi * per_um.turns * ripple) * std::exp2(per_um.log2_amplitude * ripple);
      for (int step = 1; step <= probe_frequencies; ++step) {
        const double cycles = step / (2.0 * probe_frequencies);
        const double f = cycles / pixel;
        const double passed = std::exp(-2 * std::pow(pi * sigma * f, 2)) * sinc(cycles);
        // An edge has less of each frequency the higher that is, counted from the first fringe.
        const double chi = pi * (wavelength_of(energy) * path).value() * f * f;
        values.push_back(ripple_gain * passed * phase * std::sin(chi) /
                         std::sqrt(1 + (wavelength_of(typical) * path).value() * f * f));
      }
    }
    add_grating_probes(experiment, energy, values);
    if (experiment.source.magnet) values.push_back(relative_flux(experiment.source, energy, top));
    return values;
  };
}

}  // namespace

Spectrum detected_spectrum(const Source& source, const Detector& detector) {
  Spectrum lines = source.filtered_spectrum();
  for (Line& line : lines)
    line.photons *=
        line.photons > 0 ? detector.efficiency(line.energy) * detector.quanta_per_photon(line.energy) : 0;
  require(total_photons(lines) > 0, "no photon gets through the filters and is detected");
  return lines;
}

Lengths source_blur(const Experiment& experiment) {
  const Source& source = experiment.source;
  const double lever = source.distance ? in(experiment.detector.distance, *source.distance) : 0;
  return {source.fwhm().x * lever, source.fwhm().y * lever};
}

Beam::Beam(const Experiment& experiment, const Probes& more)
    : source_(experiment.source), seed_(experiment.numerics.seed) {
  const Detector& detector = experiment.detector;
  const Spectrum detected = detected_spectrum(source_, detector);
  if (experiment.counts()) {
    const double incident = total_photons(source_.filtered_spectrum());
    const Lengths pixel = experiment.sample_pixel_size();
    const double exposure = detector.exposure.value_or(Time{}).value();
    photons_ = detector.photons.value_or(incident * (pixel.x * pixel.y).value() * exposure);
    quanta_ = photons_ * total_photons(detected) / incident;
    detected_photons_ = 0;
    for (const Line& line : detected)
      detected_photons_ += photons_ / incident * line.photons / detector.quanta_per_photon(line.energy);
    require(quanta_ < 1e30, "the counts of ", photons_,
            " photons a pixel would not be finite; check the flux and the exposure");
  }
  ReducedSpectrum reduced = detected.size() > 2 ? reduce_spectrum(detected, probes_for(experiment, more),
                                                                  experiment.numerics.spectrum_tolerance)
                                                : reduce_spectrum(detected, {}, 0);
  lines_ = std::move(reduced.lines);
  reduction_error_ = reduced.error;
  const double total = total_photons(lines_);
  for (Line& line : lines_) line.photons /= total;
}

Beam::State Beam::state(int tick) const {
  const Drift& drift = source_.drift;
  kernels::PixelRandom random =
      kernels::NoiseKey{seed_, static_cast<std::uint32_t>(tick)}.at(kernels::Stream::drift, 0, 0);
  const std::array draws{random.normal(), random.normal(), random.normal()};
  const double frames = tick;
  return {{frames * drift.per_frame.x + draws[0] * drift.jitter.x,
           frames * drift.per_frame.y + draws[1] * drift.jitter.y},
          std::max(1 + draws[2] * drift.intensity_jitter, 0.0)};
}

std::vector<double> Beam::vertical_profiles(Length first, Length step, int count) const {
  // Bessel functions are slow and the profile is smooth, so cubics through a coarser grid fill in the rest.
  // Lagrange's cubic is out by at most (3/128) h⁴ f⁗, which for a step h of 1% of the fan is negligible.
  constexpr double share_of_fan = 0.01;
  const double smooth_over =
      share_of_fan * source_.magnet->opening_angle().value() * in(*source_.distance, step);
  const auto stride = static_cast<int>(std::clamp<double>(smooth_over, 1, count));
  std::vector<double> profiles;
  std::vector<double> coarse(count / stride + 4);
  for (const Line& line : lines_) {
    for (int i = 0; i < std::ssize(coarse); ++i)
      coarse[i] = relative_flux(source_, line.energy, first + static_cast<double>((i - 1) * stride) * step);
    for (int row = 0; row < count; ++row) {
      const double* p = &coarse[row / stride];
      const double t = static_cast<double>(row % stride) / stride;
      profiles.push_back(std::max(t * (t - 1) * (p[3] * (t + 1) - p[0] * (t - 2)) / 6 +
                                      (t + 1) * (t - 2) * (p[1] * (t - 1) - p[2] * t) / 2,
                                  0.0));
    }
  }
  return profiles;
}

}  // namespace phaseline
