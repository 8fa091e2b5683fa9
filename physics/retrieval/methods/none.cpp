// No retrieval: the frames are corrected and converted.
#include "physics/retrieval/method.hpp"
#include "physics/retrieval/retrieval_kernels.hpp"

namespace phaseline {
namespace {

class WindowSolver final : public Solver {
 public:
  WindowSolver(Backend& queue, Offset origin, bool to_attenuation)
      : queue_(&queue), origin_(origin), to_attenuation_(to_attenuation), tally_(queue) {}

  void run(const Corrected& in, const Image& out) override {
    queue_->launch<kernels::TakeWindow>(out, in.frames, origin_, to_attenuation_, tally_.get());
  }
  [[nodiscard]] kernels::Tally tally() const override { return tally_.read(); }

 private:
  Backend* queue_;
  Offset origin_;
  bool to_attenuation_;
  DeviceTally tally_;
};

double no_reach(const Retrieval& /*retrieval*/, Length /*pixel*/) { return 0; }
PreparedMethod prepare_window(Backend& /*backend*/, const Retrieval& retrieval, const FilterSpec& grid) {
  const bool to_attenuation =
      retrieval.output_quantity() != Quantity::transmission || !retrieval.hardening.empty();
  const auto make_solver = [origin = grid.window.origin, to_attenuation](Backend& queue, int /*batch*/) {
    return std::make_unique<WindowSolver>(queue, origin, to_attenuation);
  };
  return {.make_solver = make_solver, .needs = {.whole_frames = true}, .gives_attenuation = to_attenuation};
}

}  // namespace

const RetrievalMethod& methods::none() {
  static const RetrievalMethod method{.name = "none",
                                      .reach = no_reach,
                                      .prepare = prepare_window,
                                      .advice = no_advice,
                                      .retrieves_phase = false,
                                      .is_local = true};
  return method;
}

}  // namespace phaseline
