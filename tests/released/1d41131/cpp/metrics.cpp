#include <physics/metrics.hpp>

#include "record.hpp"

using namespace phaseline;

void use_metrics(Backend& backend) {
  std::vector<float> truth;
  std::vector<float> result = bump(48, 48);
  for (int i = 0; i < 48 * 48; ++i) {
    const double radius = std::hypot(i % 48 - 23.3, std::floor(i / 48.0) - 24.6);
    truth.push_back(static_cast<float>(std::clamp(12 - radius, 0.0, 2.0) * 5));
    result[i] += static_cast<float>(5 + 5 * std::tanh((11 - radius) / 2));
  }
  Yardstick yardstick(backend, Image::from(truth, {48, 48}));
  const Metrics found = yardstick.measure(upload(backend, Image::from(result, {48, 48})));
  record("metrics", {found.rmse_um, found.bias_um, found.ssim, found.edge_width_px, found.fringe, found.cnr},
         1e-3, 0.1);
  const Metrics listed{1, 2, 3, 4, 5, 6};
  MEMBERS(Metrics, listed, rmse_um, bias_um, ssim, edge_width_px, fringe, cnr);
  record_all("yardstick", Yardstick::profile_samples, Yardstick::profile_step, yardstick.is_level());
  const Offset steepest = yardstick.steepest();
  CHECK(std::abs(std::hypot(steepest.x - 23.3, steepest.y - 24.6) - 11) < 1.5);
}
