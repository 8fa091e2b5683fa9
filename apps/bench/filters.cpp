#include "apps/bench/bench.hpp"
#include "apps/settings/steps.hpp"
#include "core/operations.hpp"

namespace phaseline::bench {
namespace {

const std::string gaussian = "gaussian:sigma=1.5,size=9";
const std::string adaptive = "adaptive:threshold=10,max-radius=32";

Image random_frame(int side, bool counts) {
  Image frame({side, side}, PixelType::float32);
  fill_random<float>(frame, 0, 1, 1);
  if (!counts) return frame;
  constexpr double mean = 0.2;
  for (float& pixel : frame.pixels<float>()) {
    int count = 0;
    for (double term = std::exp(-mean), below = term; pixel > below && count < 20; below += term)
      term *= mean / ++count;
    pixel = static_cast<float>(count);
  }
  return frame;
}

/// Frames on the back end, filtered one after the other.
class Run {
 public:
  Run(Backend& backend, const std::string& step, const Image& frame, Precision precision = Precision::float32)
      : backend_(&backend),
        chain_(backend, app::read_chain({app::Node::scalar(step, {})}, {}, precision).chain,
               {frame.extent(), frame.type()}),
        in_(upload(backend, frame)),
        out_(backend.allocate(chain_.output_format().extent, chain_.output_format().type, 1)) {}

  double seconds(int frames, int repeats) {
    const auto all = [&] {
      for (int i = 0; i < frames; ++i) chain_.run(in_, out_);
    };
    return median_seconds(*backend_, repeats, all) / frames;
  }

  [[nodiscard]] const Image& resident_input() const { return in_; }
  [[nodiscard]] const Image& resident_output() const { return out_; }
  Image result() {
    chain_.run(in_, out_);
    return download(*backend_, out_);
  }

 private:
  Backend* backend_;
  FilterChain chain_;
  Image in_;
  Image out_;
};

void time_checked(const Setup& setup, const std::string& name, const std::string& step, const Image& frame) {
  Run run(*setup.backend, step, frame);
  const double seconds = setup.on_gpu() ? run.seconds(8, 9) : run.seconds(1, 5);
  const std::string check =
      checked(run.result(), Run(*setup.backend, step, frame, Precision::float64).result(), false);
  report(name, seconds, check.substr(check.find("error")));
}

}  // namespace

void time_f1(const Setup& setup) {
  time_checked(setup, "F1 Gaussian", gaussian, random_frame(8192, false));
  time_checked(setup, "F1 adaptive", adaptive, random_frame(8192, true));
}

void time_filter_stages(const Setup& setup) {
  Backend& backend = *setup.backend;
  for (int side = 32; side <= 8192; side *= 2) {
    const Image frame = backend.allocate_staging({side, side}, PixelType::float32, 1);
    std::ranges::copy(random_frame(side, true).pixels<float>(), frame.data<float>());
    Run blur(backend, gaussian, frame);
    const auto name = [side](const char* stage) { return concat("stage ", stage, " ", side); };
    report(name("upload"), median_seconds(backend, 9, [&] { backend.copy(frame, blur.resident_input()); }));
    report(name("Gaussian"), blur.seconds(1, 9));
    report(name("adaptive"), Run(backend, adaptive, frame).seconds(1, 9));
    report(name("download"),
           median_seconds(backend, 9, [&] { backend.copy(blur.resident_output(), frame); }));
  }
}

}  // namespace phaseline::bench
