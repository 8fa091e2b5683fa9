#include "physics/retrieval/ctf_solver.hpp"

#include "core/fourier/fourier_kernels.hpp"
#include "core/operations.hpp"
#include "physics/retrieval/background.hpp"
#include "physics/retrieval/fit/model_check.hpp"
#include "physics/retrieval/retrieval_kernels.hpp"

namespace phaseline {
namespace {

/// The map within the constraints that fits the holograms best, by Douglas and Rachford's splitting (Lions
/// and Mercier, SIAM J. Numer. Anal. 16, 964, 1979).
class Constrainer {
 public:
  Constrainer(Backend& queue, FilterSpec spec, const GainTable& freedom)
      : queue_(&queue),
        scratch_(queue.allocate(spec.frame, real_type(spec.precision), 3)),
        unused_tally_(queue) {
    if (spec.padding.border != Border::periodic)
      spec.padding = {spec.padding.grid, spec.padding.origin, Border::constant, 1};
    spec.window = {{}, spec.frame};
    spec.response = freedom;
    spec.conversion = {kernels::Conversion::Kind::contrast, 1};
    spec.takes_contrast = true;
    filter_ = prepare(queue, spec);
  }

  void run(const Image& map, bool non_negative, const Image& support, const Observer& observer) {
    constexpr int iterations = 40;
    const Image state = scratch_.frame(0);
    const Image wanted = scratch_.frame(1);
    const Image granted = scratch_.frame(2);
    queue_->copy(map, state);
    for (int iteration = 0; iteration < iterations; ++iteration) {
      observer.heed_stop();
      queue_->launch<kernels::Reflect>(wanted, state, map, iteration > 0 ? granted : Image(), non_negative,
                                       support);
      filter_->run(wanted, {}, granted, unused_tally_);
    }
    queue_->copy(state, map);
    queue_->launch<kernels::Constrain>(map, non_negative, support);
  }

 private:
  Backend* queue_;
  Image scratch_;
  std::unique_ptr<FourierFilter> filter_;
  DeviceTally unused_tally_;
};

class CtfSolver final : public Solver {
 public:
  CtfSolver(Backend& queue, const Retrieval& retrieval, const FilterSpec& grid, const CtfFilters& filters,
            int batch)
      : queue_(&queue),
        retrieval_(retrieval),
        grid_(grid),
        inputs_(static_cast<int>(retrieval.geometries.size())),
        support_(filters.support),
        whole_(filters.whole.make_solver(queue, 1)),
        map_(queue.allocate(grid.frame, real_type(grid.precision), 1)) {
    if (filters.direct) direct_ = filters.direct->make_solver(queue, batch);
    if (!filters.freedom.gains.empty()) constrainer_.emplace(queue, grid, filters.freedom);
    if (!has_room_for_background(grid.frame)) return;
    leveller_.emplace(queue, grid.frame, grid.precision);
    if (retrieval.support.is_found) support_finder_.emplace(queue, grid.frame, grid.precision);
  }

  void run(const Corrected& in, const Image& out) override {
    const auto frame = [&](int index) {
      return Corrected{.frames = in.frames.slice(index * inputs_, inputs_),
                       .calibration = in.calibration,
                       .first = in.first + index,
                       .shifts = in.shifts};
    };
    if (!direct_) return run_in_turn(frame, out.frames(), out);
    direct_->run(in, out);
    for (int index = 0; index < out.frames(); ++index) {
      FrameReport found{.frame = in.first + index, .shifts = in.shifts};
      if (is_check_due()) {
        whole_->run(frame(index), map_);
        found.missed_share = check(frame(index), map_);
      }
      report_if_telling(std::move(found));
    }
  }

  void run_in_turn(const GroupSource& corrected, int groups, const Image& out) override {
    if (direct_) return Solver::run_in_turn(corrected, groups, out);
    std::optional<Unlevelled> waiting;
    for (int index = 0; index < groups; ++index) {
      const Corrected in = corrected(index);
      const Image map = is_cropped() ? map_ : out.frame(index);
      const bool is_checked = is_check_due();
      const bool may_wait = leveller_ && !constrainer_ && !is_cropped() && !is_checked;
      // The host fits a frame's background while the device filters the next.
      if (waiting) waiting->cells = leveller_->await_cells();
      whole_->run(in, map);
      if (may_wait) leveller_->measure(map);
      if (waiting) level(*std::exchange(waiting, std::nullopt));
      FrameReport found{.frame = in.first, .shifts = in.shifts};
      if (may_wait) {
        waiting = {map, std::move(found)};
        continue;
      }
      found.lacks_background = !level_and_constrain(map);
      if (is_cropped()) paste(*queue_, map, out.frame(index), {.from = grid_.window});
      if (is_checked) found.missed_share = check(in, map);
      report_if_telling(std::move(found));
    }
    if (!waiting) return;
    waiting->cells = leveller_->await_cells();
    level(*std::move(waiting));
  }

  [[nodiscard]] kernels::Tally tally() const override { return (direct_ ? direct_ : whole_)->tally(); }
  [[nodiscard]] bool is_fused() const override { return whole_->is_fused(); }

 private:
  struct Unlevelled {
    Image map;
    FrameReport found;
    std::vector<double> cells = {};
  };

  [[nodiscard]] bool is_cropped() const { return grid_.window.extent != grid_.frame; }

  bool is_check_due() {
    constexpr int frames_between_checks = 64;  // A scan's object stays much the same.
    return leveller_ && frames_seen_++ % frames_between_checks == 0;
  }

  void report_if_telling(FrameReport found) {
    if (found.missed_share || found.lacks_background || !found.shifts.empty()) report(std::move(found));
  }

  void level(Unlevelled frame) {
    const BackgroundFit background = fit_background(frame.cells);
    leveller_->subtract(background, frame.map);
    frame.found.lacks_background = !background.is_distinct();
    report_if_telling(std::move(frame.found));
  }

  /// False if it sought a background, and found none.
  bool level_and_constrain(const Image& map) {
    Image support = support_;
    bool has_background = true;
    if (leveller_ && (retrieval_.level_background.value_or(false) || support_finder_)) {
      const BackgroundFit background = leveller_->fit(map);
      leveller_->subtract(background, map);
      if (support_finder_) support = support_finder_->run(map, background);
      has_background = background.is_distinct();
    }
    if (constrainer_) constrainer_->run(map, retrieval_.nonlinear.non_negative, support, observer());
    return has_background;
  }

  double check(const Corrected& in, const Image& map) {
    if (!model_check_) {
      model_check_.emplace(*queue_, retrieval_, grid_.frame, observer());
      holograms_ = queue_->allocate(grid_.frame, map.type(), inputs_);
      unused_tally_.emplace(*queue_);
    }
    with_real(grid_.precision, [&]<class Real>(Real) {
      const auto frames = as_radiographs<Real>(in.frames, in.calibration, unused_tally_->get());
      queue_->launch(kernels::Correct<Real>{frames, {grid_.frame, {}}, 0, holograms_.data<Real>()},
                     grid_.frame, inputs_);
    });
    return model_check_->missed_share(holograms_, map);
  }

  Backend* queue_;
  Retrieval retrieval_;
  FilterSpec grid_;
  int inputs_;
  Image support_;
  std::unique_ptr<Solver> whole_;
  std::unique_ptr<Solver> direct_;
  Image map_;
  std::optional<BackgroundLeveller> leveller_;
  std::optional<SupportFinder> support_finder_;
  std::optional<Constrainer> constrainer_;
  std::optional<ModelCheck> model_check_;
  Image holograms_;
  std::optional<DeviceTally> unused_tally_;
  std::int64_t frames_seen_ = 0;
};

}  // namespace

std::unique_ptr<Solver> make_ctf_solver(Backend& queue, const Retrieval& retrieval, const FilterSpec& grid,
                                        const CtfFilters& filters, int batch) {
  return std::make_unique<CtfSolver>(queue, retrieval, grid, filters, batch);
}

}  // namespace phaseline
