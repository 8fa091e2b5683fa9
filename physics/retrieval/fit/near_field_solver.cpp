#include "core/fourier/lengths.hpp"
#include "core/kernels/image_kernels.hpp"
#include "core/operations.hpp"
#include "core/statistics.hpp"
#include "physics/optics/optics.hpp"
#include "physics/retrieval/filter_solver.hpp"
#include "physics/retrieval/fit/hologram_fit.hpp"
#include "physics/retrieval/fit/solvers.hpp"
#include "physics/retrieval/retrieval_kernels.hpp"

namespace phaseline {
namespace {

class NearFieldSolver final : public Solver {
 public:
  /// The grid is twice as fine as the pixels, since the fringes of an edge are about a pixel wide.
  static constexpr int refinement = 2;
  static constexpr int samples_per_pixel = refinement * refinement;

  /// The frame with its margin, in pixels.
  static Extent padded_extent(const Retrieval& retrieval, Extent frame) {
    if (retrieval.padding == Border::periodic) return frame;
    const auto padded = [&](int size, Length pixel) {
      // Only the inner half of the margin is fitted, so that nothing reaches it round the period.
      const double reach = propagation_reach(pixel / double{refinement}, retrieval.energy,
                                             retrieval.geometries[0].effective_distance());
      const auto margin =
          static_cast<int>(std::clamp<double>(std::ceil(2 * reach / refinement), 32, std::max(size, 256)));
      return fast_length(size + 2 * margin);
    };
    const Lengths pixel = retrieval.sample_pixel_size();
    return {padded(frame.width, pixel.x), padded(frame.height, pixel.y)};
  }

  NearFieldSolver(Backend& queue, const Retrieval& retrieval, const FilterSpec& spec,
                  std::unique_ptr<Solver> paganin)
      : backend_(&queue),
        options_(retrieval.nonlinear),
        spec_(spec),
        setup_(padded_setup(retrieval, spec.frame)),
        origin_(centred(spec.frame, setup_.frame)),
        least_anchor_(1e-5 * std::pow(std::clamp(0.25 / retrieval.fresnel_number(), 1.0, 100.0), 2)),
        paganin_(std::move(paganin)),
        fit_(queue, setup_, fine_grid(), observer()),
        start_(queue.allocate(fit_.grid().extent, real_type(spec.precision), 1)),
        phase_(queue.allocate(start_.extent(), start_.type(), 1)),
        padded_(queue.allocate(setup_.frame, start_.type(), 1)),
        attenuation_(queue.allocate(spec.frame, start_.type(), 1)),
        minimiser_(queue, phase_, Lbfgs::longest_history),
        to_frame_(queue, {.input = phase_.extent(),
                          .output = spec.frame,
                          .x = {refinement, refinement * origin_.x},
                          .y = {refinement, refinement * origin_.y},
                          .precision = spec.precision}) {}

  void run(const Corrected& in, const Image& out) override {
    paganin_->run(in, attenuation_);
    report({.frame = in.first, .fit = refine(in.frames)});
    const Offset corner = spec_.window.origin;
    reframe_into(*backend_, attenuation_, out.frame(0), {-corner.x, -corner.y});
    if (out.frames() > 1) fit_.write_residuals(out.frame(1), {origin_.x + corner.x, origin_.y + corner.y});
  }

  [[nodiscard]] kernels::Tally tally() const override {
    kernels::Tally total = paganin_->tally();
    total.unrefined = unrefined_;
    return total;
  }
  [[nodiscard]] bool is_fused() const override { return paganin_->is_fused() && fit_.is_fused(); }

 private:
  /// In variances σ² of the noise. With 10σ² φ² = σ², a correction φ of 0.3 rad costs as much as a misfit of
  /// the noise's size.
  static constexpr double anchor_per_variance = 10;
  /// Chosen. In scripts/fits/nonlinear.py the error is level within 1% from 0 to 8, and 8% higher at 32.
  static constexpr double variation_per_variance = 2;
  /// Chosen: the step between samples below which total variation is rounded off, and the weight of a
  /// negative phase over the anchor's.
  static constexpr double softness_rad = 0.01;
  static constexpr double negativity_per_anchor = 10;

  /// Chosen limits on the misfit that is left: in standard deviations of the noise, as a share of the empty
  /// beam, and as shares of the first misfit. No fit that they keep in that script is worse than Paganin's
  /// result.
  static constexpr double noise_allowance = 2;
  static constexpr double negligible_misfit = 1e-5;
  static constexpr double converged_share = 0.03;
  static constexpr double stuck_share = 0.3;

  /// As for Paganin's result, the beam has its mean energy, and a table undoes its hardening afterwards.
  static HologramSetup padded_setup(Retrieval retrieval, Extent frame) {
    retrieval.hardening.clear();
    return {retrieval, padded_extent(retrieval, frame)};
  }

  [[nodiscard]] FitGrid fine_grid() const {
    const Extent padded = setup_.frame;
    const Offset skipped{origin_.x / 2, origin_.y / 2};
    return {.step = 1.0 / refinement,
            .extent = {refinement * padded.width, refinement * padded.height},
            .origin = {},
            .fitted = {{skipped, {padded.width - 2 * skipped.x, padded.height - 2 * skipped.y}}}};
  }

  /// It leaves out the blur: undoing that would fill the fit with detail that no pixel can confirm.
  [[nodiscard]] kernels::Envelope envelope() const {
    const kernels::Chirp chirp = setup_.mean_chirp();
    return {.strength = 4.0 / samples_per_pixel,
            .floor = setup_.kappa,
            .chirp = {samples_per_pixel * chirp.x, samples_per_pixel * chirp.y},
            .damping = std::max(1e-3, 10 * least_anchor_) / samples_per_pixel};
  }

  void set_frame(const Image& transmission, double noise) {
    const kernels::Padding& padding = spec_.padding;
    if (options_.non_negative) backend_->launch<kernels::Constrain>(attenuation_, true, Image());
    reframe_into(*backend_, attenuation_, padded_, origin_, padding.border,
                 -std::log(std::max<double>(padding.constant, kernels::smallest_transmission)));
    backend_->launch<kernels::Zoom>(start_, padded_, 0.5 / setup_.kappa);
    backend_->copy(start_, phase_);
    reframe_into(*backend_, transmission, padded_, origin_, padding.border, padding.constant);
    fit_.set_holograms(padded_, {{}});
    const double anchor = least_anchor_ + anchor_per_variance * noise * noise;
    const kernels::Penalties<double> weights{
        .anchor = anchor / samples_per_pixel,
        .variation = options_.tv_weight.value_or(variation_per_variance * noise * noise),
        .softness = softness_rad,
        .negativity = options_.non_negative ? negativity_per_anchor * anchor : 0};
    fit_.set_prior(0, {weights, start_}, envelope());
  }

  bool has_run_away(double first_misfit, double noise) {
    const auto explains_all_but = [&](double share) {
      return fit_.misfit() <= std::max({noise_allowance * noise, share * first_misfit, negligible_misfit});
    };
    if (explains_all_but(converged_share)) return false;
    if (!explains_all_but(stuck_share)) return true;
    // A fit that is stuck tears the phase, in steps that its grid cannot tell from a turn the other way.
    constexpr double torn_rad = 2;
    return backend_->sum<kernels::Jumps>({phase_.width() - 1, phase_.height() - 1}, phase_, torn_rad)[0] > 0;
  }

  /// Improves attenuation_, unless the fit runs away.
  FitReport refine(const Image& transmission) {
    const double noise = noise_level(*backend_, transmission);
    set_frame(transmission, noise);
    const double before = fit_.compare(phase_);
    const int iterations = minimiser_.run(fit_, phase_, options_.iterations);
    if (has_run_away(before, noise)) {
      ++unrefined_;
      fit_.compare(start_);
    } else {
      if (options_.non_negative) backend_->launch<kernels::Constrain>(phase_, true, Image());
      to_frame_.run(phase_, attenuation_);
      backend_->launch<kernels::Combine>(attenuation_, 2 * setup_.kappa, attenuation_, 0.0, attenuation_);
    }
    return {.iterations = iterations,
            .has_converged = iterations < options_.iterations,
            .refinement = refinement,
            .misfit = fit_.misfit(),
            .noise = noise};
  }

  Backend* backend_;
  NonlinearOptions options_;
  FilterSpec spec_;
  HologramSetup setup_;
  Offset origin_;
  /// The weight, for each pixel, that ties a fit without noise to its start. It grows as the square of the
  /// contrast transfer does, so that the same coarse detail stays Paganin's at any distance.
  double least_anchor_;
  std::unique_ptr<Solver> paganin_;
  HologramFit fit_;
  Image start_;
  Image phase_;
  Image padded_;
  Image attenuation_;
  Lbfgs minimiser_;
  Decimator to_frame_;
  kernels::Tally::Count unrefined_ = 0;
};

}  // namespace

PreparedMethod prepare_near_field_fit(Backend& backend, const Retrieval& retrieval, const FilterSpec& grid) {
  Retrieval linear = retrieval;
  linear.quantity = Quantity::attenuation;
  FilterSpec whole = grid;
  whole.window = {{}, grid.frame};
  const PreparedMethod start = prepare_paganin(backend, linear, whole);
  const auto make_solver = [retrieval, grid, start](Backend& queue, int /*batch*/) {
    return std::make_unique<NearFieldSolver>(queue, retrieval, grid, start.make_solver(queue, 1));
  };
  return {.make_solver = make_solver, .needs = {.whole_frames = true}, .gives_attenuation = true};
}

std::size_t near_field_fit_bytes(const Retrieval& retrieval, Extent frame) {
  // The start, the phase, the wave, its intensity, and the scratch of the detector and the preconditioner.
  constexpr int fit_images = 9;
  return Image::bytes_for(
      NearFieldSolver::padded_extent(retrieval, frame), real_type(retrieval.precision),
      NearFieldSolver::samples_per_pixel * (fit_images + Lbfgs::images(Lbfgs::longest_history)));
}

}  // namespace phaseline
