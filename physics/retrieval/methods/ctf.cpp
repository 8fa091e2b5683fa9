// The contrast transfer function of a weak, homogeneous object, inverted by least squares over the distances.

#include "core/decimation.hpp"
#include "core/text.hpp"
#include "physics/optics/optics.hpp"
#include "physics/retrieval/filter_solver.hpp"

namespace phaseline {
namespace {

using kernels::pi;

/// s(f) = (sin χ + (β/δ) cos χ) · blur for one input: its contrast is 2s times the phase.
struct ContrastTransfer {
  double chirp;
  double beta_delta;
  double blur_x;
  double blur_y;

  double operator()(double fx2, double fy2) const {
    const double chi = chirp * (fx2 + fy2);
    return (std::sin(chi) + beta_delta * std::cos(chi)) * std::exp(-blur_x * fx2 - blur_y * fy2);
  }
};

std::vector<ContrastTransfer> transfers_of(const Retrieval& retrieval) {
  const auto exponent = [](Length fwhm) { return 2 * std::pow(pi * fwhm.value() / fwhm_per_sigma, 2); };
  std::vector<ContrastTransfer> transfers(retrieval.geometries.size());
  for (int input = 0; input < std::ssize(transfers); ++input) {
    transfers[input] = {pi * lambda_z(retrieval, retrieval.geometries[input]), 1 / retrieval.delta_beta,
                        exponent(retrieval.blur(input).x), exponent(retrieval.blur(input).y)};
  }
  return transfers;
}

double ctf_reach(const Retrieval& retrieval, Length pixel) {
  // Near f = 0 the gain s/(2s² + α) has poles at πλz f² = -β/δ ± i√(α/2); Im f there sets its decay.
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

/// phase = Σ sᵢ (Iᵢ - 1)/(2 Σ sᵢ² + nα), by least squares over n distances; attenuation = -2 (β/δ) phase.
GainTable ctf_response(Backend& backend, const Retrieval& retrieval, Extent grid) {
  const Lengths pixel = retrieval.sample_pixel_size();
  const double p = std::sqrt((pixel.x * pixel.y).value());
  const int inputs = static_cast<int>(retrieval.geometries.size());
  const std::vector<ContrastTransfer> transfers = transfers_of(retrieval);
  double mean_lambda_z = 0;
  for (const Geometry& geometry : retrieval.geometries)
    mean_lambda_z += lambda_z(retrieval, geometry) / inputs;
  // The regulariser changes at the first maximum of the transfer, in cycles per pixel.
  const double cutoff = std::min(p / std::sqrt(2 * mean_lambda_z), 0.5) + 1.0 / grid.height;
  const auto step = [&](double rho) { return std::erfc((rho - cutoff) / 0.01); };
  const double step_at_zero = step(0);
  const auto gain = [&](double fx2, double fy2, int input) {
    const double low = step(p * std::sqrt(fx2 + fy2)) / step_at_zero;
    double denominator = inputs * (retrieval.ctf.alpha_low * low + retrieval.ctf.alpha_high * (1 - low));
    double own = 0;
    for (int i = 0; i < inputs; ++i) {
      const double s = transfers[i](fx2, fy2);
      denominator += 2 * s * s;
      if (i == input) own = s;
    }
    return -2 / retrieval.delta_beta * own / denominator;
  };
  return tabulate_gain(backend, squared_frequencies(grid, pixel), inputs, retrieval.precision, gain);
}

/// Holograms at two distances show a frequency with opposite signs wherever their contrast transfers do, so
/// a correlation has a clean peak only when it is weighted by both.
GainTable alignment_weights(Backend& backend, const Retrieval& retrieval, Extent frame) {
  const int inputs = static_cast<int>(retrieval.geometries.size());
  if (inputs == 1 || !retrieval.ctf.align) return {};
  const std::vector<ContrastTransfer> transfers = transfers_of(retrieval);
  const ContrastTransfer& reference = transfers[retrieval.reference_input()];
  const Lengths pixel = retrieval.sample_pixel_size();
  // A blur of 1.5 pixels leaves a peak that a quadratic fits.
  const auto smoothing = [](Length side) { return 2 * std::pow(pi * 1.5 * side.value(), 2); };
  return tabulate_gain(backend, squared_frequencies(frame, pixel), inputs, retrieval.precision,
                       [&](double fx2, double fy2, int input) {
                         return transfers[input](fx2, fy2) * reference(fx2, fy2) *
                                std::exp(-smoothing(pixel.x) * fx2 - smoothing(pixel.y) * fy2);
                       });
}

PreparedMethod prepare_ctf(Backend& backend, const Retrieval& retrieval, const FilterSpec& grid) {
  PreparedMethod prepared = prepare_filter(
      retrieval, grid, ctf_response(backend, retrieval, grid.padding.grid), Filtered::attenuation);
  if (retrieval.ctf.divide_by_mean) prepared.needs.unit_mean = grid.padding;
  prepared.needs.alignment = alignment_weights(backend, retrieval, grid.frame);
  return prepared;
}

RetrievalMethod::Advice ctf_advice(const Retrieval& retrieval) {
  if (!(retrieval.fresnel_number() > 1)) return {};
  return {concat("the pixel Fresnel number is ", format_number(retrieval.fresnel_number(), 3),
                 ", above 1: there is a single fringe at most, and ctf assumes a weak object; the method "
                 "paganin fits this regime")};
}

std::vector<Parameter> ctf_parameters(Retrieval& retrieval) {
  CtfOptions& ctf = retrieval.ctf;
  return {
      {"ctf_alpha_low", &ctf.alpha_low, positive, "The regulariser at low frequencies", Presence::stated},
      {"ctf_alpha_high", &ctf.alpha_high, positive, "The regulariser at high frequencies", Presence::stated},
      {"divide_by_mean", &ctf.divide_by_mean, {}, "Divide each padded frame by its mean", Presence::stated},
      {"align", &ctf.align, {}, "Align the images of several distances", Presence::stated}};
}

}  // namespace

const RetrievalMethod& methods::ctf() {
  static const RetrievalMethod method{.name = "ctf",
                                      .reach = ctf_reach,
                                      .prepare = prepare_ctf,
                                      .advice = ctf_advice,
                                      .parameters = ctf_parameters,
                                      .takes_several_distances = true,
                                      .takes_unsharp_mask = true,
                                      .models_blur = true};
  return method;
}

}  // namespace phaseline
