#include "physics/retrieval/ctf_solver.hpp"

#include "core/fourier/fourier_kernels.hpp"
#include "core/operations.hpp"
#include "core/runtime/threads.hpp"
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

constexpr int frames_levelled_at_once = 8;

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
    leveller_.emplace(queue, grid.frame, grid.precision, frames_levelled_at_once);
    if (retrieval.support.is_found) support_finder_.emplace(queue, grid.frame, grid.precision);
  }

  void run(const Corrected& in, const Image& out) override {
    const auto frame = [&](int index) {
      if (out.frames() == 1) return in;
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
    if (leveller_ && !constrainer_ && !is_cropped()) return run_overlapped(corrected, out);
    for (int index = 0; index < groups; ++index) {
      const Corrected in = corrected(index);
      const Image map = is_cropped() ? map_ : out.frame(index);
      whole_->run(in, map);
      FrameReport found{
          .frame = in.first, .shifts = in.shifts, .lacks_background = !level_and_constrain(map)};
      if (is_cropped()) paste(*queue_, map, out.frame(index), {.from = grid_.window});
      if (is_check_due()) found.missed_share = check(in, map);
      report_if_telling(std::move(found));
    }
  }

  [[nodiscard]] kernels::Tally tally() const override { return (direct_ ? direct_ : whole_)->tally(); }
  [[nodiscard]] bool is_fused() const override { return whole_->is_fused(); }

 private:
  /// The host fits the backgrounds of some frames while the device filters the next.
  void run_overlapped(const GroupSource& corrected, const Image& out) {
    std::vector<FrameReport> waiting;
    for (int first = 0; first < out.frames() || !waiting.empty();) {
      const int count = std::min(frames_levelled_at_once, out.frames() - first);
      const int before = static_cast<int>(waiting.size());
      const auto cells = leveller_->await_cells(before);
      std::vector<FrameReport> next(count);
      for (int index = 0; index < count; ++index)
        next[index] = filter(corrected(first + index), out.frame(first + index));
      if (count > 0) leveller_->measure(out.slice(first, count));
      if (before > 0) level(out.slice(first - before, before), cells, std::move(waiting));
      waiting = std::move(next);
      first += count;
    }
  }

  FrameReport filter(const Corrected& in, const Image& map) {
    whole_->run(in, map);
    FrameReport found{.frame = in.first, .shifts = in.shifts};
    if (is_check_due()) {
      queue_->copy(map, map_);
      level_and_constrain(map_);
      found.missed_share = check(in, map_);
    }
    return found;
  }

  void level(const Image& maps, const std::vector<BackgroundCells>& cells, std::vector<FrameReport> reports) {
    std::vector<BackgroundFit> backgrounds(cells.size());
    if (!pool_) pool_.emplace(std::min(queue_->threads(), frames_levelled_at_once));
    pool_->for_each(maps.frames(),
                    [&](int index, int /*thread*/) { backgrounds[index] = fit_background(cells[index]); });
    leveller_->subtract(backgrounds, maps);
    for (int index = 0; index < maps.frames(); ++index) {
      reports[index].lacks_background = !backgrounds[index].is_distinct();
      report_if_telling(std::move(reports[index]));
    }
  }

  [[nodiscard]] bool is_cropped() const { return grid_.window.extent != grid_.frame; }

  bool is_check_due() {
    constexpr int frames_between_checks = 64;  // A scan's object stays much the same.
    return leveller_ && frames_seen_++ % frames_between_checks == 0;
  }

  void report_if_telling(FrameReport found) {
    if (found.missed_share || found.lacks_background || !found.shifts.empty()) report(std::move(found));
  }

  /// False if it sought a background, and found none.
  bool level_and_constrain(const Image& map) {
    Image support = support_;
    bool has_background = true;
    const bool levels = leveller_ && (retrieval_.level_background.value_or(false) || support_finder_);
    if (levels) {
      const BackgroundFit background = leveller_->fit(map);
      leveller_->subtract({background}, map);
      if (support_finder_) support = support_finder_->run(map, background);
      has_background = background.is_distinct();
    }
    if (!constrainer_) return has_background;
    constrainer_->run(map, retrieval_.nonlinear.non_negative, support, observer());
    if (levels && has_background && support.empty()) {
      leveller_->restore_zero(map);
      queue_->launch<kernels::Constrain>(map, true, support);
    }
    return has_background;
  }

  double check(const Corrected& in, const Image& map) {
    if (!model_check_) {
      model_check_.emplace(*queue_, retrieval_, grid_.frame, observer());
      holograms_ = queue_->allocate(grid_.frame, map.type(), inputs_);
      unused_tally_.emplace(*queue_);
    }
    int input = 0;
    for (const RawFrames& stack : in.stacks()) {
      with_real(grid_.precision, [&]<class Real>(Real) {
        const auto raw = as_radiographs<Real>(stack.frames, stack.calibration, unused_tally_->get());
        queue_->launch(
            kernels::Correct<Real>{raw, {grid_.frame, {}}, 0, holograms_.frame(input).data<Real>()},
            grid_.frame, stack.frames.frames());
      });
      input += stack.frames.frames();
    }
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
  std::optional<ThreadPool> pool_;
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
