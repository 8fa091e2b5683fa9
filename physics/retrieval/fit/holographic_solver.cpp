#include "core/kernels/image_kernels.hpp"
#include "core/operations.hpp"
#include "core/statistics.hpp"
#include "physics/retrieval/filter_solver.hpp"
#include "physics/retrieval/fit/deviations.hpp"
#include "physics/retrieval/fit/fit_level.hpp"
#include "physics/retrieval/fit/noise_meter.hpp"
#include "physics/retrieval/fit/solvers.hpp"
#include "physics/retrieval/retrieval_kernels.hpp"

namespace phaseline {
namespace {

/// A linear method, which gives the attenuation of the whole frame.
struct LinearStart {
  PreparedMethod method;
  bool takes_all_distances;
};

class HolographicSolver final : public Solver {
 public:
  HolographicSolver(Backend& queue, const Retrieval& retrieval, const FilterSpec& spec,
                    const std::vector<LinearStart>& starts, Image support)
      : backend_(&queue),
        retrieval_(retrieval),
        window_(spec.window),
        setup_(retrieval, spec.frame),
        given_support_(std::move(support)),
        noise_meter_(queue, spec.frame, setup_.count(), spec.precision),
        maps_(queue.allocate(spec.frame, real_type(spec.precision), setup_.maps())) {
    for (const LinearStart& start : starts)
      starts_.push_back({start.method.make_solver(queue, 1), start.takes_all_distances});
    for (int step = coarsest_step(setup_, is_periodic()); step >= 1; step /= 2)
      levels_.push_back(make_level(step));
    if (!has_room_for_background(spec.frame)) return;
    leveller_.emplace(queue, spec.frame, spec.precision);
    if (retrieval.support.is_found) support_finder_.emplace(queue, spec.frame, spec.precision);
  }

  void run(const Corrected& in, const Image& out) override {
    FrameReport found = fit_frame(in, out, false);
    // Far from a deep object, a fit can slip by 2π in places, and never gets back. Strong total variation
    // keeps it in one piece, but takes longer.
    if (found.fit->is_torn && !retrieval_.nonlinear.tv_weight) {
      const int spent = found.fit->iterations;
      found = fit_frame(in, out, true);
      found.fit->iterations += spent;
    }
    report(std::move(found));
  }

  [[nodiscard]] kernels::Tally tally() const override { return {}; }
  [[nodiscard]] bool is_fused() const override { return levels_.back()->fit().is_fused(); }

 private:
  static constexpr double finer_step = 0.5;
  /// From one sample to the next. Towards π, a rise cannot be told from a fall.
  static constexpr double torn_rad = 2.5;
  /// Chosen: the caution of a second try starts at so many contrasts, and keeps this share from round to
  /// round.
  static constexpr double first_caution = 12;
  static constexpr double caution_kept = 0.55;
  /// Between two rounds of this many steps, the weights and the deviations are set anew.
  static constexpr int round_length = 15;

  struct Start {
    std::unique_ptr<Solver> solver;
    bool takes_all_distances;
  };

  /// Of the frame that is being fitted.
  struct Progress {
    Progress(Image frames, const std::vector<Shift>& shifts)
        : holograms(std::move(frames)), deviations(holograms.frames(), shifts) {}

    Image holograms;
    double contrast = 0;
    FitConditions conditions;
    Deviations deviations;
    int iterations = 0;
    bool has_converged = false;

    [[nodiscard]] bool has_empty_beam() const { return conditions.background || !conditions.support.empty(); }
  };

  [[nodiscard]] bool is_periodic() const { return retrieval_.padding == Border::periodic; }
  [[nodiscard]] bool levels_background() const {
    return leveller_ && retrieval_.level_background.value_or(true);
  }
  [[nodiscard]] bool fits_shifts() const {
    return setup_.count() > 1 && retrieval_.ctf.align && retrieval_.alignment.shifts.empty();
  }

  [[nodiscard]] std::unique_ptr<FitLevel> make_level(double step) const {
    return std::make_unique<FitLevel>(*backend_, setup_, holographic_grid(setup_, step, is_periodic()),
                                      retrieval_.nonlinear, observer());
  }

  FrameReport fit_frame(const Corrected& in, const Image& out, bool is_cautious) {
    Progress progress(in.unregistered.empty() ? in.frames : in.unregistered, in.shifts);
    progress.contrast = contrast_of(*backend_, progress.holograms);
    progress.conditions.noise = noise_meter_.measure(progress.holograms);
    progress.conditions.caution = is_cautious ? first_caution * progress.contrast : 0;
    progress.conditions.support = given_support_;
    choose_start(in, progress);
    FitLevel* level = levels_.front().get();
    converge(*level, progress);
    for (std::size_t index = 1; index < levels_.size(); ++index)
      level = descend(*level, *levels_[index], progress);
    if (support_finder_) {
      level->to_frame(maps_);
      const Image phase = maps_.frame(0);
      const BackgroundFit background = leveller_->fit(phase);
      if (background.is_distinct()) {
        leveller_->subtract({background}, phase);
        progress.conditions.support = support_finder_->run(phase, background);
        level->set_support(progress.conditions.support);
        converge(*level, progress);
      }
    }
    if (needs_finer_grid(*level, progress)) {
      if (!finer_) finer_ = make_level(finer_step);
      level = descend(*level, *finer_, progress);
    }
    write(*level, progress.conditions, out);
    return {.frame = in.first,
            .shifts = in.shifts.empty() ? in.shifts : progress.deviations.shifts(),
            .fit = FitReport{.iterations = progress.iterations,
                             .has_converged = progress.has_converged,
                             .refinement = static_cast<int>(1 / level->step()),
                             .misfit = level->fit().misfit(),
                             .noise = progress.conditions.noise,
                             .contrast = progress.contrast,
                             .is_torn = level->steep_share(torn_rad) > 1e-4},
            .lacks_background = levels_background() && !progress.has_empty_beam()};
  }

  static void load(FitLevel& level, const Progress& progress) {
    level.fit().set_holograms(progress.holograms, progress.deviations.all());
    level.set_support(progress.conditions.support);
  }

  /// Puts a linear result on the coarsest grid, and returns its misfit.
  double start_from(const Start& start, const Corrected& in, FitConditions& conditions) {
    const Image phase = maps_.frame(0);
    start.solver->run({start.takes_all_distances ? in.frames : in.frames.frame(retrieval_.reference_input())},
                      phase);
    backend_->launch<kernels::Combine>(phase, 1 / attenuation_per_radian(retrieval_), phase, 0.0, phase);
    conditions.background.reset();
    if (levels_background()) {
      if (const BackgroundFit background = leveller_->fit(phase); background.is_distinct()) {
        leveller_->subtract({background}, phase);
        conditions.background = background;
      }
    }
    if (conditions.background || !given_support_.empty())
      backend_->launch<kernels::Constrain>(phase, retrieval_.nonlinear.non_negative, given_support_);
    if (setup_.free_absorption)
      backend_->launch<kernels::Combine>(maps_.frame(1), setup_.kappa, phase, 0.0, phase);
    FitLevel& level = *levels_.front();
    level.start(maps_);
    return level.fit().compare(level.maps());
  }

  void choose_start(const Corrected& in, Progress& progress) {
    load(*levels_.front(), progress);
    std::vector<double> misfits(starts_.size());
    std::ranges::transform(starts_, misfits.begin(),
                           [&](const Start& start) { return start_from(start, in, progress.conditions); });
    const auto best = std::ranges::min_element(misfits);
    if (best + 1 != misfits.end()) start_from(starts_[best - misfits.begin()], in, progress.conditions);
    if (!levels_background()) return;
    // The start's own faults leave a smooth residual too, so the flat is blamed only for what stands out.
    FitLevel& level = *levels_.front();
    progress.deviations.fit_illumination(level.fit(), HUGE_VAL, progress.has_empty_beam());
    level.fit().set_deviations(progress.deviations.all());
    progress.deviations.fit_illumination(level.fit(), 0.3 * level.fit().compare(level.maps()),
                                         progress.has_empty_beam());
  }

  FitLevel* descend(const FitLevel& coarser, FitLevel& level, Progress& progress) {
    level.start(coarser);
    load(level, progress);
    converge(level, progress);
    return &level;
  }

  /// Runs rounds until the phase and the shifts settle, the steps run out, or the grid proves too coarse.
  void converge(FitLevel& level, Progress& progress) {
    FitConditions& conditions = progress.conditions;
    HologramFit& fit = level.fit();
    const bool is_coarse = level.step() > 1;
    // A coarse grid leaves half of the steps to the finer ones.
    const int end = retrieval_.nonlinear.iterations -
                    (is_coarse ? (retrieval_.nonlinear.iterations - progress.iterations + 1) / 2 : 0);
    // Chosen: a tenth of what noise does to the phase, and a two-hundredth of what the object does.
    const double settled_rad =
        (is_coarse ? 2 : 1) * (conditions.noise / std::sqrt(setup_.count()) / 10 + progress.contrast / 200);
    const double settled_px = 0.02 * level.step();
    progress.has_converged = false;
    if (progress.iterations == end && !is_coarse) fit.compare(level.maps());
    for (double before = HUGE_VAL; progress.iterations < end; before = fit.misfit()) {
      if (progress.deviations.have_changed()) fit.set_deviations(progress.deviations.all());
      const FitLevel::Round round =
          level.improve(conditions, std::min(round_length, end - progress.iterations));
      ++conditions.rounds;
      if (!is_coarse) {
        conditions.noise = std::min(conditions.noise, most_noise(fit.misfit()));
        conditions.caution *= caution_kept;
      }
      progress.iterations += std::max(round.iterations, 1);
      if (levels_background()) progress.deviations.fit_illumination(fit, 0, progress.has_empty_beam());
      const double moved =
          fits_shifts() ? progress.deviations.fit_shifts(fit, retrieval_.reference_input()) : 0;
      // A round that was cut short says nothing of convergence.
      const bool was_whole = round.iterations == round_length || progress.iterations < end;
      progress.has_converged =
          was_whole && !round.was_wary && round.change <= settled_rad && moved <= settled_px;
      const bool has_stalled = conditions.caution < 3 * conditions.noise && fit.misfit() > 0.85 * before;
      if (progress.has_converged || (level.step() == 1 && has_stalled && needs_finer_grid(level, progress)))
        return;
    }
  }

  /// Where fringes fill the frame, they pass for noise. But a map can take up only one hologram's worth of
  /// it.
  [[nodiscard]] double most_noise(double misfit) const {
    const int spare = setup_.count() - setup_.maps();
    return spare > 0 ? misfit * std::sqrt(static_cast<double>(setup_.count()) / spare) : HUGE_VAL;
  }

  /// A steep phase sends light finer than the pixels, which shows as a misfit that noise does not explain.
  [[nodiscard]] bool needs_finer_grid(FitLevel& level, const Progress& progress) const {
    constexpr double steep_rad = 1;
    const auto fits_in_memory = [&] {
      const Extent grid = holographic_grid(setup_, finer_step, is_periodic()).extent;
      return Image::bytes_for(grid, maps_.type(), FitLevel::images(setup_)) < backend_->available_bytes();
    };
    return progress.iterations < retrieval_.nonlinear.iterations &&
           level.fit().misfit() > 1.2 * progress.conditions.noise && level.steep_share(steep_rad) > 1e-4 &&
           (finer_ || fits_in_memory());
  }

  void write(FitLevel& level, const FitConditions& conditions, const Image& out) {
    level.to_frame(maps_);
    if (conditions.background && conditions.support.empty()) leveller_->restore_zero(maps_.frame(0));
    backend_->launch<kernels::Constrain>(maps_, retrieval_.nonlinear.non_negative, conditions.support);
    const Quantity quantity = retrieval_.output_quantity();
    const bool is_absorption =
        setup_.free_absorption && (quantity == Quantity::attenuation || quantity == Quantity::transmission);
    paste(*backend_, maps_.frame(is_absorption ? 1 : 0), out.frame(0),
          {.from = window_, .weight = is_absorption ? 2 : attenuation_per_radian(retrieval_)});
    if (out.frames() > 1) level.fit().write_residuals(out.slice(1, setup_.count()), window_.origin);
  }

  Backend* backend_;
  Retrieval retrieval_;
  Region window_;
  HologramSetup setup_;
  Image given_support_;
  NoiseMeter noise_meter_;
  std::vector<Start> starts_;
  std::optional<BackgroundLeveller> leveller_;
  std::optional<SupportFinder> support_finder_;
  /// From the coarsest to that of the pixels. The finer one is made when a frame first needs it.
  std::vector<std::unique_ptr<FitLevel>> levels_;
  std::unique_ptr<FitLevel> finer_;
  Image maps_;
};

LinearStart linear_start(Backend& backend, const Retrieval& retrieval, Method method, Extent frame) {
  Retrieval linear{.method = method,
                   .energy = retrieval.energy,
                   .geometries = retrieval.geometries,
                   .pixel_size = retrieval.pixel_size,
                   .delta_beta = retrieval.delta_beta,
                   .quantity = Quantity::attenuation,
                   .padding = retrieval.padding,
                   .padding_value = retrieval.padding_value,
                   .padded_size = retrieval.padded_size,
                   .ctf = {.align = retrieval.ctf.align},
                   .psf_fwhm = retrieval.psf_fwhm,
                   .source_size = retrieval.source_size,
                   .precision = retrieval.precision,
                   .level_background = true};
  const bool is_ctf = method == Method::ctf;
  if (!is_ctf) linear.geometries = {retrieval.geometries[retrieval.reference_input()]};
  if (is_ctf && linear.padding == Border::edge) {
    linear.padding = Border::constant;
    linear.padding_value = 1;
  }
  const FilterSpec spec = padded_grid(linear, frame);
  return {is_ctf ? prepare_ctf_filter(backend, linear, spec) : prepare_paganin(backend, linear, spec),
          is_ctf};
}

}  // namespace

PreparedMethod prepare_holographic_fit(Backend& backend, const Retrieval& retrieval, const FilterSpec& grid) {
  std::vector<LinearStart> starts{linear_start(backend, retrieval, Method::ctf, grid.frame)};
  // Towards the near field, Paganin's method is the better one for a thick object.
  constexpr double least_fresnel_number = 0.008;
  if (!retrieval.is_pure_phase() && retrieval.fresnel_number() > least_fresnel_number)
    starts.push_back(linear_start(backend, retrieval, Method::paganin, grid.frame));
  const Image support = upload_support(backend, retrieval);
  const auto make_solver = [retrieval, grid, starts, support](Backend& queue, int /*batch*/) {
    return std::make_unique<HolographicSolver>(queue, retrieval, grid, starts, support);
  };
  return {.make_solver = make_solver,
          .needs = {.whole_frames = true, .alignment = starts[0].method.needs.alignment},
          .gives_attenuation = true,
          .models_spectrum = true};
}

std::size_t holographic_fit_bytes(const Retrieval& retrieval, Extent frame) {
  const HologramSetup setup(retrieval, frame);
  const Extent grid = holographic_grid(setup, 1, retrieval.padding == Border::periodic).extent;
  // The coarser grids add a third, and a finer one would add four times as much.
  return Image::bytes_for(grid, real_type(retrieval.precision), FitLevel::images(setup)) * 16 / 3;
}

}  // namespace phaseline
