// Paganin's result, refined against the full Fresnel model, and kept as it was if that goes astray.
#include "core/operations.hpp"
#include "core/statistics.hpp"
#include "physics/retrieval/filter_solver.hpp"
#include "physics/retrieval/fresnel_fit.hpp"
#include "physics/retrieval/lbfgs.hpp"

namespace phaseline {
namespace {

constexpr int samples_per_pixel = 4;

/// In variances σ² of the noise. With 10σ² φ² = σ², a correction φ of 0.3 rad costs as much as a misfit of
/// the noise's size.
constexpr double anchor_per_variance = 10;
/// Chosen. In scripts/fits/nonlinear.py the error is level within 1% from 0 to 8, and 8% higher at 32.
constexpr double variation_per_variance = 2;
/// Chosen: the step between samples below which total variation is rounded off, and the weight of a negative
/// phase over the anchor's.
constexpr double softness_rad = 0.01;
constexpr double negativity_per_anchor = 10;

/// Chosen limits on the misfit that is left: in standard deviations of the noise, as a share of the empty
/// beam, and as shares of the first misfit. No fit that they keep in that script is worse than Paganin's
/// result.
constexpr double noise_allowance = 2;
constexpr double negligible_misfit = 1e-5;
constexpr double converged_share = 0.03;
constexpr double stuck_share = 0.3;

class NonlinearSolver final : public Solver {
 public:
  NonlinearSolver(Backend& queue, const Retrieval& retrieval, const FilterSpec& grid,
                  std::unique_ptr<Solver> paganin)
      : backend_(&queue),
        options_(retrieval.nonlinear),
        window_(grid.window),
        least_anchor_(FresnelFit::least_anchor(retrieval)),
        paganin_(std::move(paganin)),
        fit_(queue, retrieval, grid.frame),
        minimiser_(queue, fit_.start().extent(), retrieval.precision),
        attenuation_(queue.allocate(grid.frame, fit_.start().type(), 1)),
        phase_(queue.allocate(fit_.start().extent(), fit_.start().type(), 1)) {}

  void run(const Corrected& in, const Image& out) override {
    paganin_->run(in, attenuation_);
    if (!refine(in.frames, attenuation_)) ++unrefined_;
    reframe_into(*backend_, attenuation_, out, {-window_.origin.x, -window_.origin.y});
  }

  [[nodiscard]] kernels::Tally tally() const override {
    kernels::Tally total = paganin_->tally();
    total.unrefined = unrefined_;
    return total;
  }
  [[nodiscard]] bool is_fused() const override { return paganin_->is_fused(); }

 private:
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

  /// False if it has left Paganin's attenuation as it was.
  bool refine(const Image& transmission, const Image& attenuation) {
    const double noise = noise_level(*backend_, transmission);
    if (options_.non_negative) backend_->launch<kernels::RaiseToZero>(attenuation);
    const double anchor = least_anchor_ + anchor_per_variance * noise * noise;
    fit_.set_frame(transmission, attenuation,
                   {.anchor = anchor / samples_per_pixel,
                    .variation = options_.tv_weight.value_or(variation_per_variance * noise * noise),
                    .softness = softness_rad,
                    .negativity = options_.non_negative ? negativity_per_anchor * anchor : 0});
    backend_->copy(fit_.start(), phase_);
    minimiser_.run(fit_, phase_, 0);
    const double before = fit_.misfit();
    minimiser_.run(fit_, phase_, options_.iterations);
    if (has_run_away(before, noise)) return false;
    if (options_.non_negative) backend_->launch<kernels::RaiseToZero>(phase_);
    fit_.to_attenuation(phase_, attenuation);
    return true;
  }

  Backend* backend_;
  NonlinearOptions options_;
  Region window_;
  double least_anchor_;
  std::unique_ptr<Solver> paganin_;
  FresnelFit fit_;
  Lbfgs<FresnelFit> minimiser_;
  Image attenuation_;
  Image phase_;
  kernels::Tally::Count unrefined_ = 0;
};

PreparedMethod prepare_nonlinear(Backend& backend, const Retrieval& retrieval, const FilterSpec& grid) {
  Retrieval linear = retrieval;
  linear.quantity = Quantity::attenuation;
  FilterSpec whole = grid;
  whole.window = {{}, grid.frame};
  const PreparedMethod start = prepare_paganin(backend, linear, whole);
  const auto make_solver = [retrieval, grid, start](Backend& queue, int /*batch*/) {
    return std::make_unique<NonlinearSolver>(queue, retrieval, grid, start.make_solver(queue, 1));
  };
  return {.make_solver = make_solver, .needs = {.whole_frames = true}, .gives_attenuation = true};
}

std::size_t nonlinear_bytes(const Retrieval& retrieval, Extent frame) {
  return Image::bytes_for(FresnelFit::padded_extent(retrieval, frame), real_type(retrieval.precision),
                          samples_per_pixel * (FresnelFit::images + Lbfgs<FresnelFit>::images + 3));
}

std::vector<Parameter> nonlinear_parameters(Retrieval& retrieval) {
  NonlinearOptions& options = retrieval.nonlinear;
  const char* tv_help = "How strongly to smooth noise; auto is twice its variance";
  return {{"iterations", &options.iterations, {1, 100000}, "The most steps of the fit", Presence::stated},
          {"tv_weight", &options.tv_weight, {0, 1e6}, tv_help, Presence::stated},
          {"non_negative", &options.non_negative, {}, "Keep the thickness at 0 or above", Presence::stated}};
}

}  // namespace

const RetrievalMethod& methods::nonlinear() {
  static const RetrievalMethod method{.name = "nonlinear",
                                      .reach = paganin_reach,
                                      .prepare = prepare_nonlinear,
                                      .advice = near_field_advice,
                                      .parameters = nonlinear_parameters,
                                      .bytes = nonlinear_bytes,
                                      .models_blur = true,
                                      .expects_blur = true,
                                      .is_iterative = true};
  return method;
}

}  // namespace phaseline
