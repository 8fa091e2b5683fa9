#include "physics/simulation/gratings/orders.hpp"

#include <numeric>

#include "core/decimation.hpp"
#include "physics/simulation/beam.hpp"

namespace phaseline {
namespace {

/// A term below this share of the mean is left out.
constexpr double faintest_term = 1e-4;
/// In cycles a pixel. Finer fringes than these are taken to average out.
constexpr double finest_fringes = 1.5;

/// The coefficient of order n of a pattern with a few edges is at most about this.
double bound_of(int n) { return n == 0 ? 1 : std::min(1.0, 2.0 / std::abs(n)); }

/// A few lines that stand for a spectrum, each for an equal share of its photons.
std::vector<Energy> quantiles_of(const Spectrum& spectrum) {
  constexpr int count = 12;
  const double total = total_photons(spectrum);
  std::vector<Energy> energies;
  double below = 0;
  int passed = 0;
  for (const Line& line : spectrum) {
    below += line.photons;
    const auto reached = static_cast<int>(std::lround(count * below / total));
    if (std::exchange(passed, reached) < reached) energies.push_back(line.energy);
  }
  return energies;
}

}  // namespace

Orders::Orders(const Experiment& experiment)
    : optics_(experiment),
      source_(experiment.source),
      spectrum_(detected_spectrum(experiment.source, experiment.detector)),
      detector_depth_(experiment.geometry().effective_distance().value()),
      pixel_{experiment.sample_pixel_size().x.value(), experiment.sample_pixel_size().y.value()},
      blur_(1 / (fwhm_per_sigma * experiment.geometry().magnification()) *
            PlaneVector{experiment.detector.psf().x.value(), experiment.detector.psf().y.value()}) {
  find_terms();
}

OrderTerm Orders::term_of(std::vector<Order> orders) const {
  OrderTerm term{std::move(orders)};
  for (std::size_t j = 0; j < gratings().size(); ++j) {
    const RegularGrating& grating = gratings()[j];
    const PlaneVector own = grating.frequency_of(term.orders[j]);
    term.frequency = term.frequency + own;
    if (grating.is_stepped) term.stepping = term.stepping + 1 / grating.magnification * own;
  }
  term.coherence = coherence_at(lever(term, -HUGE_VAL));
  return term;
}

PlaneVector Orders::lever(const OrderTerm& term, double depth) const {
  PlaneVector sum{};
  for (std::size_t j = 0; j < gratings().size(); ++j) {
    const RegularGrating& grating = gratings()[j];
    sum = sum + (detector_depth_ - std::max(grating.depth, depth)) * grating.frequency_of(term.orders[j]);
  }
  return sum;
}

/// The mean of exp(2πi ξ·Λ/R) over the source's points ξ: van Cittert and Zernike's theorem.
std::complex<double> Orders::coherence_at(PlaneVector lever) const {
  if (!source_.distance) return 1;
  const PlaneVector frequency = 1 / source_.distance->value() * lever;
  if (!source_.spot) {
    const double spread =
        std::hypot(frequency[0] * source_.size.x.value(), frequency[1] * source_.size.y.value()) /
        fwhm_per_sigma;
    return std::exp(-2 * std::pow(kernels::pi * spread, 2));
  }
  const auto& [brightness, pixel] = *source_.spot;
  const PlaneVector cycles{frequency[0] * pixel.x.value(), frequency[1] * pixel.y.value()};
  const auto wave = [](double turns, int size, int i) {
    return std::polar(1.0, 2 * kernels::pi * turns * (i + 0.5 - size / 2.0));
  };
  const std::complex<double> step = std::polar(1.0, 2 * kernels::pi * cycles[0]);
  std::complex<double> sum;
  double total = 0;
  for (int y = 0; y < brightness.height(); ++y) {
    std::complex<double> factor =
        wave(cycles[0], brightness.width(), 0) * wave(cycles[1], brightness.height(), y);
    for (const double value : std::span(brightness.row<double>(y), brightness.width())) {
      sum += value * factor;
      total += value;
      factor *= step;
    }
  }
  return sum / total * sinc(cycles[0]) * sinc(cycles[1]);
}

std::vector<std::complex<double>> Orders::amplitudes(std::span<const OrderTerm> terms, Energy energy) const {
  double windows = 1;
  for (const Window& window : optics_.windows) windows *= window.absorber.transmission(energy);
  std::vector<std::complex<double>> result;
  for (const OrderTerm& term : terms) result.push_back(windows * term.coherence);
  for (std::size_t j = 0; j < gratings().size(); ++j) {
    const RegularGrating& grating = gratings()[j];
    const RegularGrating::Transmissions through = grating.transmissions(energy);
    for (std::size_t i = 0; i < terms.size(); ++i) {
      const PlaneVector shear = -wavelength_of(energy).value() * lever(terms[i], grating.depth);
      result[i] *= grating.coefficient(through, terms[i].orders[j], shear);
    }
  }
  return result;
}

PlaneVector Orders::cycles_per_pixel(const OrderTerm& term) const {
  return {term.frequency[0] * pixel_[0], term.frequency[1] * pixel_[1]};
}

double Orders::detector_response(const OrderTerm& term) const {
  const auto [x, y] = cycles_per_pixel(term);
  return greatest_response(term.frequency) * sinc(x) * sinc(y);
}

/// Without the pixel's own, whose zeros do not hold where the sample varies within it.
double Orders::greatest_response(PlaneVector frequency) const {
  return std::exp(-2 *
                  std::pow(kernels::pi * std::hypot(frequency[0] * blur_[0], frequency[1] * blur_[1]), 2));
}

void Orders::add_candidates(std::vector<Order>& orders, PlaneVector frequency, double bound, int highest) {
  if (orders.size() == gratings().size()) {
    const bool is_passed = std::abs(frequency[0] * pixel_[0]) < finest_fringes &&
                           std::abs(frequency[1] * pixel_[1]) < finest_fringes;
    if (!is_passed || orders <= terms_[0].orders) return;  // The conjugate stands for it.
    OrderTerm term = term_of(orders);
    if (bound * std::abs(term.coherence) * greatest_response(frequency) > faintest_term)
      terms_.push_back(std::move(term));
    return;
  }
  const RegularGrating& grating = gratings()[orders.size()];
  const int crossed = grating.is_crossed() ? highest : 0;
  for (int n = -highest; n <= highest; ++n) {
    for (int m = -crossed; m <= crossed; ++m) {
      const double own = bound * bound_of(n) * bound_of(m);
      if (own <= faintest_term) continue;
      orders.push_back({n, m});
      add_candidates(orders, frequency + grating.frequency_of({n, m}), own, highest);
      orders.pop_back();
    }
  }
}

void Orders::find_terms() {
  // The orders are as high as so many combinations allow: 64 for three gratings of lines, 7 for three meshes.
  constexpr double combinations = 2e7;
  double axes = 0;
  for (const RegularGrating& grating : gratings()) axes += grating.is_crossed() ? 2 : 1;
  const auto highest =
      static_cast<int>(std::min((std::pow(combinations, 1 / std::max(axes, 1.0)) - 1) / 2, 64.0));
  terms_ = {term_of(std::vector<Order>(gratings().size()))};
  std::vector<Order> orders;
  add_candidates(orders, {}, 1, highest);

  std::vector<double> strengths(terms_.size());
  for (const Energy& energy : quantiles_of(spectrum_)) {
    const std::vector<std::complex<double>> own = amplitudes(terms_, energy);
    for (std::size_t i = 0; i < terms_.size(); ++i)
      strengths[i] += std::abs(own[i]) * greatest_response(terms_[i].frequency);
  }
  std::vector<std::size_t> ranks(terms_.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  std::stable_sort(ranks.begin() + 1, ranks.end(),
                   [&](std::size_t a, std::size_t b) { return strengths[a] > strengths[b]; });
  std::vector<OrderTerm> kept;
  for (const std::size_t i : ranks) {
    if (i == 0 || strengths[i] > faintest_term * strengths[0]) kept.push_back(std::move(terms_[i]));
  }
  terms_ = std::move(kept);
}

Probes Orders::probes() const {
  constexpr std::size_t strongest = 6;
  const std::span<const OrderTerm> probed = std::span(terms_).first(std::min(terms_.size(), strongest));
  double mean = 0;
  for (const Line& line : spectrum_)
    mean += line.photons > 0 ? line.photons * amplitudes(probed.first(1), line.energy)[0].real() : 0;
  const double scale = total_photons(spectrum_) / mean;
  return [this, probed, scale, typical = mean_energy(spectrum_)](Energy energy) {
    // A prism that moves the fringes by a quarter period at the mean energy.
    const std::complex<double> refracted =
        std::polar(1.0, kernels::pi / 2 * std::pow(in(typical, energy), 2));
    std::vector<double> values;
    for (const std::complex<double>& amplitude : amplitudes(probed, energy)) {
      for (const std::complex<double>& value : {amplitude, amplitude * refracted})
        values.insert(values.end(), {scale * value.real(), scale * value.imag()});
    }
    return values;
  };
}

}  // namespace phaseline
