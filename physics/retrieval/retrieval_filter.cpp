#include "physics/retrieval/retrieval_filter.hpp"

#include "core/decimation.hpp"
#include "core/error.hpp"
#include "core/fourier/lengths.hpp"
#include "physics/optics/optics.hpp"

namespace phaseline {
namespace {

using kernels::pi;

/// The constants that the filter sees: the material's own, or their excess over the host's.
OpticalConstants contrast_constants(const Retrieval& retrieval) {
  const double beta = retrieval.beta.value_or(1);
  const OpticalConstants host =
      retrieval.method == Method::two_material ? retrieval.host->constants : OpticalConstants{};
  return {retrieval.delta_beta * beta - host.delta, beta - host.beta};
}

double lambda_z(const Retrieval& retrieval, const Geometry& geometry) {
  return (wavelength_of(retrieval.energy) * geometry.effective_distance()).value();
}

/// The a of Paganin's 1/(1 + a f²), in m².
double lorentzian_width(const Retrieval& retrieval) {
  const OpticalConstants constants = contrast_constants(retrieval);
  return pi * lambda_z(retrieval, retrieval.geometries.front()) * constants.delta / constants.beta;
}

/// How many pixels to each side the filter's kernel matters.
double reach(const Retrieval& retrieval, Length pixel) {
  constexpr double decay_lengths = 10;
  if (retrieval.method != Method::ctf)
    return decay_lengths * std::sqrt(lorentzian_width(retrieval)) / (2 * pi) / pixel.value();
  // Near f = 0 the gain s/(2s² + α) has poles at πλz f² = -β/δ ± i√(α/2); their distance from the real axis
  // is its decay.
  const double pole =
      std::sqrt(std::complex(-1 / retrieval.delta_beta, std::sqrt(retrieval.ctf.alpha_low / 2))).imag();
  double longest = 0;
  for (const Geometry& geometry : retrieval.geometries) {
    const double decay = std::sqrt(pi * lambda_z(retrieval, geometry)) / (2 * pi * pole);
    longest = std::max({longest, decay_lengths * decay / pixel.value(),
                        propagation_reach(pixel, retrieval.energy, geometry.effective_distance())});
  }
  return longest;
}

Lorentzian paganin_response(const Retrieval& retrieval, Extent grid) {
  const Lengths pixel = retrieval.sample_pixel_size();
  const double width = lorentzian_width(retrieval);
  const auto weigh = [&](std::vector<double>& terms, double p) {
    for (double& f2 : terms) {
      // The generalized filter takes the Laplacian of the pixel grid in place of the continuous one.
      if (retrieval.method == Method::generalized_paganin)
        f2 = std::pow(std::sin(pi * p * std::sqrt(f2)) / (pi * p), 2);
      f2 *= width;
    }
  };
  FrequencySum terms = squared_frequencies(grid, pixel);
  weigh(terms.along_x, pixel.x.value());
  weigh(terms.along_y, pixel.y.value());
  return {terms};
}

/// phase = Σ sᵢ (Iᵢ - 1)/(2 Σ sᵢ² + nα), the least-squares fit to all n distances; attenuation = -2 (β/δ)
/// phase.
GainTable ctf_response(Backend& backend, const Retrieval& retrieval, Extent grid) {
  const Lengths pixel = retrieval.sample_pixel_size();
  const double p = std::sqrt((pixel.x * pixel.y).value());
  const int inputs = static_cast<int>(retrieval.geometries.size());
  std::vector<ContrastTransfer> transfers;
  double mean_lambda_z = 0;
  for (int input = 0; input < inputs; ++input) {
    transfers.emplace_back(retrieval, input);
    mean_lambda_z += lambda_z(retrieval, retrieval.geometries[input]) / inputs;
  }
  const double cutoff = std::min(p / std::sqrt(2 * mean_lambda_z), 0.5) + 1.0 / grid.height;
  const auto step = [&](double rho) { return std::erfc((rho - cutoff) / 0.01); };
  const double step_at_zero = step(0);
  return tabulate_gain(backend, squared_frequencies(grid, pixel), inputs, retrieval.precision,
                       [&](double fx2, double fy2, int input) {
                         const double low = step(p * std::sqrt(fx2 + fy2)) / step_at_zero;
                         double denominator =
                             inputs * (retrieval.ctf.alpha_low * low + retrieval.ctf.alpha_high * (1 - low));
                         double own = 0;
                         for (int i = 0; i < inputs; ++i) {
                           const double s = transfers[i](fx2, fy2);
                           denominator += 2 * s * s;
                           if (i == input) own = s;
                         }
                         return -2 / retrieval.delta_beta * own / denominator;
                       });
}

}  // namespace

FrequencySum squared_frequencies(Extent grid, Lengths pixel) {
  const auto along = [](int length, Length step) {
    std::vector<double> terms(length / 2 + 1);
    for (int k = 0; k <= length / 2; ++k) terms[k] = std::pow(k / (length * step.value()), 2);
    return terms;
  };
  return {along(grid.width, pixel.x), along(grid.height, pixel.y)};
}

Extent padded_size(const Retrieval& retrieval, Extent frame) {
  if (retrieval.padded_size) return *retrieval.padded_size;
  if (retrieval.padding == Border::periodic) return frame;
  const auto padded = [&](int size, Length pixel) {
    // A kernel a few pixels wide is cut off at Nyquist's frequency, which gives it tails beyond its decay.
    constexpr double shortest = 32;
    // One far wider than the frame sees little but padding, so a longer margin would cost much and settle
    // nothing.
    const double longest = std::max(2.0 * size, 2048.0);
    return fast_length(
        size + 2 * static_cast<int>(std::ceil(std::clamp(reach(retrieval, pixel), shortest, longest))));
  };
  const Lengths pixel = retrieval.sample_pixel_size();
  return {padded(frame.width, pixel.x), padded(frame.height, pixel.y)};
}

std::variant<Lorentzian, GainTable> frequency_response(Backend& backend, const Retrieval& retrieval,
                                                       Extent grid) {
  if (retrieval.method == Method::ctf) return ctf_response(backend, retrieval, grid);
  return paganin_response(retrieval, grid);
}

ContrastTransfer::ContrastTransfer(const Retrieval& retrieval, int input)
    : chirp_(pi * lambda_z(retrieval, retrieval.geometries[input])), beta_delta_(1 / retrieval.delta_beta) {
  const auto exponent = [](Length fwhm) { return 2 * std::pow(pi * fwhm.value() / fwhm_per_sigma, 2); };
  blur_x_ = exponent(retrieval.blur(input).x);
  blur_y_ = exponent(retrieval.blur(input).y);
}

double ContrastTransfer::operator()(double fx2, double fy2) const {
  const double chi = chirp_ * (fx2 + fy2);
  return (std::sin(chi) + beta_delta_ * std::cos(chi)) * std::exp(-blur_x_ * fx2 - blur_y_ * fy2);
}

double output_scale(const Retrieval& retrieval) {
  const OpticalConstants constants = contrast_constants(retrieval);
  switch (retrieval.output_quantity()) {
    case Quantity::thickness:
      return 1 / (attenuation_coefficient(constants.beta, retrieval.energy) * units::um);
    case Quantity::phase: return -constants.delta / constants.beta / 2;
    default: return 1;
  }
}

}  // namespace phaseline
