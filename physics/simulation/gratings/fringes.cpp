#include "physics/simulation/gratings/fringes.hpp"

#include "physics/simulation/beam.hpp"
#include "physics/simulation/planes.hpp"

namespace phaseline {
namespace {

constexpr int curve_harmonics = 24;

/// δ falls as 1/E², so that is what is averaged. The weights may have either sign.
Energy refracting_energy(const Spectrum& weights, Energy otherwise) {
  double sum = 0;
  for (const Line& line : weights) sum += line.photons * std::pow(in(otherwise, line.energy), 2);
  const double mean = sum / total_photons(weights);
  return mean > 0 ? Energy(otherwise / std::sqrt(mean)) : otherwise;
}

/// Over the spectrum, as the detector sees them.
std::vector<std::complex<double>> summed_amplitudes(const Orders& orders, std::span<const OrderTerm> terms,
                                                    const Spectrum& spectrum) {
  std::vector<std::complex<double>> sums(terms.size());
  for (const Line& line : spectrum) {
    const std::vector<std::complex<double>> own = orders.amplitudes(terms, line.energy);
    for (std::size_t i = 0; i < terms.size(); ++i)
      sums[i] += line.photons * own[i] * orders.detector_response(terms[i]);
  }
  return sums;
}

std::vector<Order> scaled_orders(std::vector<Order> orders, int factor) {
  for (Order& order : orders) order = {factor * order[0], factor * order[1]};
  return orders;
}

OrderTerm multiple_of(const Orders& orders, const OrderTerm& term, int factor) {
  return orders.term_of(scaled_orders(term.orders, factor));
}

/// How far a term's phase moves through the steps, or along the axis where it changes faster. Zero for one
/// that cannot be measured.
double advance_of(const OrderTerm& term, const Orders& orders, const ScanPlan& scan) {
  if (scan.steps() > 1) {
    const double along = -dot_of(term.stepping, scan.stepping->direction);
    return std::abs(along) > 0.5 * length_of(term.stepping) ? along : 0;
  }
  const auto [x, y] = orders.cycles_per_pixel(term);
  if (std::max(std::abs(x), std::abs(y)) >= 0.5) return 0;
  return std::abs(x) >= std::abs(y) ? x : y;
}

std::span<const OrderTerm> strongest_terms(const Orders& orders) {
  constexpr std::size_t candidates = 32;
  return std::span(orders.terms()).first(std::min(orders.terms().size(), candidates));
}

/// The strongest, turned so that its phase advances.
std::optional<OrderTerm> principal_term(const Orders& orders, const ScanPlan& scan,
                                        const Spectrum& spectrum) {
  const std::span<const OrderTerm> terms = strongest_terms(orders);
  const std::vector<std::complex<double>> sums = summed_amplitudes(orders, terms, spectrum);
  std::optional<OrderTerm> best;
  double greatest = 1e-4 * sums[0].real();
  for (std::size_t i = 1; i < terms.size(); ++i) {
    const double advance = advance_of(terms[i], orders, scan);
    // Gratings that match exactly give fringes of no frequency, which only stepping would show.
    const bool is_level = scan.steps() == 1 && length_of(terms[i].frequency) == 0;
    if ((advance == 0 && !is_level) || std::abs(sums[i]) <= greatest) continue;
    greatest = std::abs(sums[i]);
    best = multiple_of(orders, terms[i], advance < 0 ? -1 : 1);
  }
  return best;
}

/// Each line's share in the least-squares shift of the curve, which is its slope times the whole curve's.
Spectrum weights_in_curve(const Orders& orders, std::span<const OrderTerm> multiples,
                          const Spectrum& spectrum, const std::vector<double>& positions) {
  std::vector<std::vector<double>> slopes(spectrum.size(), std::vector<double>(positions.size()));
  std::vector<double> whole_slope(positions.size());
  std::vector<double> whole(positions.size());
  for (std::size_t line = 0; line < spectrum.size(); ++line) {
    const std::vector<std::complex<double>> own = orders.amplitudes(multiples, spectrum[line].energy);
    for (std::size_t step = 0; step < positions.size(); ++step) {
      for (int m = 0; m < std::ssize(multiples); ++m) {
        const std::complex<double> wave =
            spectrum[line].photons * own[m] * orders.detector_response(multiples[m]) *
            std::polar(m == 0 ? 1.0 : 2.0, 2 * kernels::pi * m * positions[step]);
        slopes[line][step] -= m * wave.imag();
        whole[step] += wave.real();
      }
      whole_slope[step] += slopes[line][step];
    }
  }
  Spectrum weights = spectrum;
  for (std::size_t line = 0; line < spectrum.size(); ++line) {
    weights[line].photons = 0;
    for (std::size_t step = 0; step < positions.size(); ++step)
      weights[line].photons += slopes[line][step] * whole_slope[step] / std::abs(whole[step]);
  }
  return weights;
}

/// Where each step lies on a term's curve, in its periods.
std::vector<double> positions_on(const OrderTerm& term, const ScanPlan& scan) {
  std::vector<double> positions;
  for (int step = 0; scan.stepping && step < scan.steps(); ++step) {
    const Lengths position = scan.stepping->positions[step];
    positions.push_back(-dot_of(term.stepping, {position.x.value(), position.y.value()}));
  }
  return positions;
}

/// Whether the steps take two terms through the same places.
bool move_alike(const std::vector<double>& first, const std::vector<double>& second) {
  for (std::size_t step = 1; step < first.size(); ++step) {
    if (std::abs(std::remainder(first[step] - first[0] - second[step] + second[0], 1)) > 0.01) return false;
  }
  return true;
}

bool is_harmonic(const OrderTerm& term, const OrderTerm& principal) {
  for (int m = -curve_harmonics; m <= curve_harmonics; ++m) {
    if (scaled_orders(principal.orders, m) == term.orders) return true;
  }
  return false;
}

/// Finds the other waves of a stepping curve: that along a second axis, and those that are mistaken for it.
void sense_other_waves(const Orders& orders, const OrderTerm& principal, const ScanPlan& scan,
                       const Spectrum& spectrum, Fringes& fringes) {
  const double own = std::abs(summed_amplitudes(orders, {&principal, 1}, spectrum)[0]);
  const PlaneVector lever = orders.lever(principal, 0);
  const std::span<const OrderTerm> terms = strongest_terms(orders);
  const std::vector<std::complex<double>> sums = summed_amplitudes(orders, terms, spectrum);
  for (std::size_t i = 1; i < terms.size(); ++i) {
    const double share = std::abs(sums[i]) / own;
    if (is_harmonic(terms[i], principal)) continue;
    for (const int sign : {1, -1}) {
      const OrderTerm term = multiple_of(orders, terms[i], sign);
      const std::vector<double> positions = positions_on(term, scan);
      // Its lever, in units of the curve's. Those that differ only across it come in pairs, which cancel.
      const double along = dot_of(orders.lever(term, 0), lever) / dot_of(lever, lever);
      const double across = dot_of(orders.lever(term, 0), {-lever[1], lever[0]}) / dot_of(lever, lever);
      if (!(std::abs(along - 1) < 0.2) && move_alike(positions, fringes.positions)) {
        fringes.stray = std::max(fringes.stray, share);
      } else if (share > 0.3 && fringes.cross_positions.empty() && std::hypot(along, across - 1) < 0.2) {
        fringes.cross_positions = positions;
      }
    }
  }
}

void sense_fringes(const Experiment& experiment, const Spectrum& spectrum, Sensing& sensing) {
  const Orders orders(experiment);
  const std::optional<OrderTerm> principal = principal_term(orders, experiment.scan, spectrum);
  if (!principal) return;
  std::vector<OrderTerm> multiples;
  for (int m = 0; m <= curve_harmonics; ++m) multiples.push_back(multiple_of(orders, *principal, m));
  const std::vector<std::complex<double>> sums = summed_amplitudes(orders, multiples, spectrum);
  const double mean = sums[0].real();
  const PlaneVector lever = orders.lever(*principal, 0);
  Fringes fringes{.visibility = 2 * std::abs(sums[1]) / mean,
                  .transmission = mean / total_photons(spectrum),
                  .sensitivity = -2 * kernels::pi * lever,
                  .frequency = orders.cycles_per_pixel(*principal),
                  .curve = {1}};
  for (int m = 1; m <= curve_harmonics; ++m)
    fringes.curve.push_back(2 * (sums[m] * std::polar(1.0, -m * std::arg(sums[1]))).real() / mean);
  fringes.positions = positions_on(*principal, experiment.scan);
  if (experiment.scan.steps() > 1) sense_other_waves(orders, *principal, experiment.scan, spectrum, fringes);

  Spectrum weights = spectrum;
  for (Line& line : weights)
    line.photons *=
        (orders.amplitudes({&*principal, 1}, line.energy)[0] * orders.detector_response(*principal) / sums[1])
            .real();
  sensing.energy = refracting_energy(weights, sensing.energy);
  sensing.hardened_below = hardening_limit(spectrum, weights);
  sensing.correlation_length = wavelength_of(sensing.energy) * length_of(lever);
  const Energy of_curve =
      refracting_energy(weights_in_curve(orders, multiples, spectrum, fringes.positions), sensing.energy);
  fringes.curve_gain = std::pow(in(sensing.energy, of_curve), 2);
  sensing.fringes = std::move(fringes);
}

}  // namespace

double hardening_limit(const Spectrum& detected, const Spectrum& weights) {
  if (weights.size() < 2) return 0;
  const Material water = Material::named("water");
  const Energy mean = mean_energy(detected);
  std::vector<InverseLength> mu(weights.size());
  std::ranges::transform(weights, mu.begin(), [&](const Line& line) {
    return attenuation_coefficient(water.at(line.energy).beta, line.energy);
  });
  const auto behind = [&](Spectrum lines, Length thickness) {
    for (std::size_t i = 0; i < lines.size(); ++i) lines[i].photons *= std::exp(-(mu[i] * thickness).value());
    return lines;
  };
  const Energy empty = refracting_energy(weights, mean);
  for (Length thickness = units::um; thickness < units::m; thickness = 1.2 * thickness) {
    if (std::pow(in(empty, refracting_energy(behind(weights, thickness), mean)), 2) < 0.9)
      return total_photons(behind(detected, thickness)) / total_photons(detected);
  }
  return 0;
}

const Body* membrane_of(const Experiment& experiment) {
  const auto found = std::ranges::find_if(
      experiment.optics, [](const Body& body) { return std::holds_alternative<Membrane>(body.shape); });
  return found != experiment.optics.end() ? &*found : nullptr;
}

Sensing sensing_of(const Experiment& experiment) {
  Spectrum spectrum = detected_spectrum(experiment.source, experiment.detector);
  std::erase_if(spectrum, [](const Line& line) { return !(line.photons > 0); });
  Sensing sensing{.energy = mean_energy(spectrum)};
  const SortedOptics optics(experiment);
  Length period = 2.0 * experiment.sample_pixel_size().x;
  Length z = optics.gratings.size() == 1 ? optics.gratings[0].z : Length{};
  if (const Body* body = membrane_of(experiment)) {
    const auto& membrane = std::get<Membrane>(body->shape);
    const Material& grains = experiment.materials[body->material].material;
    z = Experiment::plane_of(*body);
    period = 2.0 * membrane.grain_size / Geometry{z, experiment.source.cone_distance()}.magnification();
    // To first order, the contrast of speckle is the grains' focusing and their absorption over that period.
    const Length path = experiment.geometry().effective_distance() - scaled_depth(experiment, z);
    Spectrum weights = spectrum;
    for (Line& line : weights) {
      const OpticalConstants constants = grains.at(line.energy);
      line.photons *= Absorber{grains, membrane.mean_thickness()}.transmission(line.energy) *
                      (std::pow(2 * kernels::pi / period.value(), 2) * path.value() * constants.delta +
                       attenuation_coefficient(constants.beta, line.energy).value());
    }
    sensing.energy = refracting_energy(weights, sensing.energy);
    sensing.hardened_below = hardening_limit(spectrum, weights);
  }
  sensing.mask_distance = std::max(z, Length{});
  const Length lever =
      experiment.geometry().effective_distance() - scaled_depth(experiment, sensing.mask_distance);
  sensing.correlation_length = wavelength_of(sensing.energy) * in(lever, period);
  if (!optics.gratings.empty()) sense_fringes(experiment, spectrum, sensing);
  return sensing;
}

}  // namespace phaseline
