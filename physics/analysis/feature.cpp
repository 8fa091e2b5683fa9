#include "physics/analysis/feature.hpp"

#include "core/decimation.hpp"
#include "core/error.hpp"
#include "core/statistics.hpp"

namespace phaseline {
namespace {

/// The series of blurs, as full widths at half maximum.
constexpr double least_blur_px = 0.5;
constexpr double blur_step = 1.3;

/// The pixels that lie at least half as deep in the mask as any, which are safest from blur and fringes.
PixelMask core_of(const PixelMask& mask) {
  const PixelMap depth = distance_to(!mask);
  return mask && depth >= depth.maxCoeff() / 2;
}

Eigen::VectorXd standardised(const Eigen::ArrayXd& values) {
  return (values - values.mean()).matrix().normalized();
}

}  // namespace

FeatureMeter::FeatureMeter(const PixelMap& feature, const PixelMap& against, bool may_overlap) {
  require(feature.maxCoeff() > 0,
          "the feature does not show in the image; check its position, and that it is not far smaller than a "
          "pixel");
  const PixelMask inside = feature > (may_overlap ? 0.01 : 0.5) * feature.maxCoeff();
  const PixelMask outside = against > (may_overlap ? 0 : 0.5) * against.maxCoeff() && !inside;
  require(outside.any(), "the body that the feature is compared with does not show beside it in the image");
  Eigen::Index column = 0;
  Eigen::Index row = 0;
  const PixelMap depth = distance_to(!inside);
  radius_px_ = depth.maxCoeff() - 0.5;
  // Of equally deep pixels, as along a rod, the one nearest to the middle.
  const Extent frame = extent_of(feature);
  PixelMask middle = PixelMask::Zero(frame.width, frame.height);
  middle(frame.width / 2, frame.height / 2) = true;
  (depth - 1e-4 * distance_to(middle)).maxCoeff(&column, &row);
  centre_ = {static_cast<int>(column), static_cast<int>(row)};

  // The eye compares a feature with what is next to it. At least this much gives the noise well.
  constexpr double least_reach_px = 16;
  const PixelMap distance = distance_to(inside);
  const double reach =
      outside.select(distance, HUGE_VAL).minCoeff() + std::max(2 * radius_px_, least_reach_px);
  const PixelMask near = outside && distance <= reach;
  region_ = bounds_of(inside || near);
  core_ = part_of(core_of(inside), region_);
  around_ = part_of(core_of(near), region_);
  both_ = part_of<PixelMask>(inside || near, region_);

  // Nearer to another edge, the blur of that one would pass for the feature's.
  const PixelMask others = !inside && !outside && distance > 2;
  const PixelMask probed = inside || (near && distance <= distance_to(others));
  const PixelMask clear = may_overlap || probed.count() == inside.count() ? both_ : part_of(probed, region_);
  constexpr Eigen::Index most_probes = 50'000;
  const Eigen::Index stride = clear.count() / most_probes | 1;
  for (Eigen::Index pixel = 0; pixel < clear.size(); pixel += stride) {
    if (clear(pixel)) probes_.push_back(pixel);
  }
  const PixelMap truth = part_of(feature, region_);
  for (double blur = least_blur_px; blur < 2 * reach; blur *= blur_step)
    blurred_.push_back(standardised(blurred(truth, blur / fwhm_per_sigma).reshaped()(probes_)));
}

double FeatureMeter::contrast(const PixelMap& image) const {
  return mean_within(image, core_) - mean_within(image, around_);
}

double FeatureMeter::edge_width_px(const PixelMap& image) const {
  const Eigen::VectorXd seen = standardised(image.reshaped()(probes_));
  std::vector<double> likeness(blurred_.size());
  std::ranges::transform(blurred_, likeness.begin(),
                         [&](const Eigen::VectorXd& one) { return std::abs(one.dot(seen)); });
  const auto best = std::ranges::max_element(likeness);
  auto place = static_cast<double>(best - likeness.begin());
  if (best != likeness.begin() && best + 1 != likeness.end())
    place += parabola_top(best[-1], best[0], best[1]);
  // The truth is itself a mean over each pixel.
  return std::hypot(1, least_blur_px * std::pow(blur_step, place));
}

}  // namespace phaseline
