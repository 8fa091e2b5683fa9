// The contrast transfer function of a weak, homogeneous object, inverted by least squares over the distances.

#include "core/decimation.hpp"
#include "core/text.hpp"
#include "physics/optics/optics.hpp"
#include "physics/retrieval/ctf_solver.hpp"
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
  // What the slowest variations do round the period is levelled away.
  if (retrieval.level_background.value_or(false)) return fringe_margin(retrieval, pixel);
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

/// The curvature 2 Σ sᵢ² + nα of the regularised least squares over n distances.
class Curvature {
 public:
  Curvature(const Retrieval& retrieval, Extent grid)
      : options_(retrieval.ctf),
        transfers_(transfers_of(retrieval)),
        pixel_(std::sqrt((retrieval.sample_pixel_size().x * retrieval.sample_pixel_size().y).value())) {
    double mean_lambda_z = 0;
    for (const Geometry& geometry : retrieval.geometries)
      mean_lambda_z += lambda_z(retrieval, geometry) / inputs();
    cutoff_ = std::min(pixel_ / std::sqrt(2 * mean_lambda_z), 0.5) + 1.0 / grid.height;
  }

  [[nodiscard]] int inputs() const { return static_cast<int>(transfers_.size()); }
  [[nodiscard]] const ContrastTransfer& transfer(int input) const { return transfers_[input]; }

  double operator()(double fx2, double fy2) const {
    const double low = step(pixel_ * std::sqrt(fx2 + fy2)) / step(0);
    double sum = inputs() * (options_.alpha_low * low + options_.alpha_high * (1 - low));
    for (const ContrastTransfer& one : transfers_) sum += 2 * std::pow(one(fx2, fy2), 2);
    return sum;
  }

 private:
  [[nodiscard]] double step(double rho) const { return std::erfc((rho - cutoff_) / 0.01); }

  CtfOptions options_;
  std::vector<ContrastTransfer> transfers_;
  double pixel_;
  /// The regulariser changes at the first maximum of the transfer, in cycles per pixel.
  double cutoff_;
};

/// phase = Σ sᵢ (Iᵢ - 1)/(2 Σ sᵢ² + nα), as an attenuation.
GainTable ctf_response(Backend& backend, const Retrieval& retrieval, Extent grid) {
  const Curvature curvature(retrieval, grid);
  const double scale = -attenuation_per_radian(retrieval);
  return tabulate_gain(backend, squared_frequencies(grid, retrieval.sample_pixel_size()), curvature.inputs(),
                       retrieval.precision, [&](double fx2, double fy2, int input) {
                         return scale * curvature.transfer(input)(fx2, fy2) / curvature(fx2, fy2);
                       });
}

/// How far each frequency gives way to a constraint in one step.
GainTable ctf_freedom(Backend& backend, const Retrieval& retrieval, Extent grid) {
  const Curvature curvature(retrieval, grid);
  // Both are chosen. A sign constraint on noise would lift a background that has been levelled, unless the
  // slowest variations are held.
  const double pull = 0.05 * curvature.inputs();
  const double least = retrieval.level_background.value_or(false) ? 0.01 * curvature.inputs() : 0;
  return tabulate_gain(
      backend, squared_frequencies(grid, retrieval.sample_pixel_size()), 1, retrieval.precision,
      [&](double fx2, double fy2, int /*input*/) { return pull / (curvature(fx2, fy2) + least + pull); });
}

/// Holograms at two distances show a frequency with opposite signs wherever their contrast transfers do, so
/// a correlation has a clean peak only when it is weighted by both.
GainTable alignment_weights(Backend& backend, const Retrieval& retrieval, Extent frame) {
  const int inputs = static_cast<int>(retrieval.geometries.size());
  if (inputs == 1 || !retrieval.ctf.align || !retrieval.alignment.shifts.empty()) return {};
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

CorrectionNeeds ctf_needs(Backend& backend, const Retrieval& retrieval, const FilterSpec& grid) {
  return {.unit_mean = retrieval.ctf.divide_by_mean ? std::optional(grid.padding) : std::nullopt,
          .alignment = alignment_weights(backend, retrieval, grid.frame),
          .takes_inputs_apart = !retrieval.unsharp};
}

PreparedMethod prepare_ctf(Backend& backend, const Retrieval& retrieval, const FilterSpec& grid) {
  const GainTable response = ctf_response(backend, retrieval, grid.padding.grid);
  Retrieval unconverted = retrieval;
  unconverted.quantity = Quantity::attenuation;
  unconverted.hardening.clear();
  FilterSpec whole = grid;
  whole.window = {{}, grid.frame};
  CtfFilters filters{.whole = prepare_filter(unconverted, whole, response, Filtered::attenuation),
                     .support = upload_support(backend, retrieval)};
  if (retrieval.nonlinear.non_negative || retrieval.support.is_used()) {
    filters.freedom = ctf_freedom(backend, retrieval, grid.padding.grid);
  } else if (!retrieval.level_background.value_or(false)) {
    filters.direct = prepare_filter(retrieval, grid, response, Filtered::attenuation);
  }
  const auto make_solver = [retrieval, grid, filters](Backend& queue, int batch) {
    return make_ctf_solver(queue, retrieval, grid, filters, batch);
  };
  return {make_solver, ctf_needs(backend, retrieval, grid),
          !filters.direct || filters.direct->gives_attenuation};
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
      align_parameter(retrieval, Presence::stated),
      non_negative_parameter(retrieval, Presence::optional)};
}

}  // namespace

PreparedMethod prepare_ctf_filter(Backend& backend, const Retrieval& retrieval, const FilterSpec& grid) {
  PreparedMethod prepared = prepare_filter(
      retrieval, grid, ctf_response(backend, retrieval, grid.padding.grid), Filtered::attenuation);
  prepared.needs = ctf_needs(backend, retrieval, grid);
  return prepared;
}

double fringe_margin(const Retrieval& retrieval, Length pixel) {
  const Length longest =
      std::ranges::max(retrieval.geometries, {}, &Geometry::effective_distance).effective_distance();
  return propagation_reach(pixel, retrieval.energy, longest) / 2;
}

Image upload_support(Backend& backend, const Retrieval& retrieval) {
  const Image& mask = retrieval.support.mask;
  if (mask.empty()) return {};
  std::vector<double> values = to_doubles(mask.frame(0));
  for (double& value : values) value = value != 0 ? 1 : 0;
  return upload(backend, from_doubles(values, mask.extent(), retrieval.precision));
}

Parameter non_negative_parameter(Retrieval& retrieval, Presence presence) {
  return {
      "non_negative", &retrieval.nonlinear.non_negative, {}, "Keep the thickness at 0 or above", presence};
}

Parameter align_parameter(Retrieval& retrieval, Presence presence) {
  return {"align", &retrieval.ctf.align, {}, "Align the images of several distances", presence};
}

const RetrievalMethod& methods::ctf() {
  static const RetrievalMethod method{.name = "ctf",
                                      .reach = ctf_reach,
                                      .prepare = prepare_ctf,
                                      .advice = ctf_advice,
                                      .parameters = ctf_parameters,
                                      .is_holographic = true,
                                      .takes_unsharp_mask = true,
                                      .models_blur = true};
  return method;
}

}  // namespace phaseline
