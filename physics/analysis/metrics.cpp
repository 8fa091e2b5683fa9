#include "physics/analysis/metrics.hpp"

#include "core/statistics.hpp"
#include "physics/analysis/metric_kernels.hpp"

namespace phaseline {
namespace {

constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

/// The full width at half maximum of a profile's slope, in samples.
double slope_width(const std::vector<double>& profile) {
  // Over a whole pixel, since between pixels the profile is a straight line.
  constexpr auto span = static_cast<std::size_t>(1 / GroundTruth::profile_step);
  std::vector<double> slope(profile.size() - span);
  for (std::size_t i = 0; i < slope.size(); ++i) slope[i] = profile[i + span] - profile[i];
  const auto peak = std::ranges::max_element(slope) - slope.begin();
  const double half = slope[peak] / 2;
  if (!(half > 0)) return undefined;
  double width = 0;
  for (const int side : {-1, 1}) {
    auto i = peak;
    while (i + side >= 0 && i + side < std::ssize(slope) && slope[i + side] > half) i += side;
    if (i + side < 0 || i + side >= std::ssize(slope)) return undefined;
    width += static_cast<double>(std::abs(i - peak)) + (slope[i] - half) / (slope[i] - slope[i + side]);
  }
  return width;
}

/// The most that a profile falls back on its way up.
double deepest_dip(const std::vector<double>& profile) {
  double peak = profile[0];
  double dip = 0;
  for (const double value : profile) {
    peak = std::max(peak, value);
    dip = std::max(dip, peak - value);
  }
  return dip;
}

}  // namespace

double mean_squared_difference(Backend& backend, const Image& one, const Image& other) {
  const kernels::Sums sums = backend.sum<kernels::Differences>(one.extent(), one, other, 0.0, 0.0);
  return sums[kernels::Differences<float>::all_squared] / static_cast<double>(one.size());
}

GroundTruth::GroundTruth(Backend& backend, const Image& truth_um)
    : backend_(&backend), truth_(upload(backend, truth_um)) {
  const std::vector<double> truth = to_doubles(download(backend, truth_));
  const auto [least, greatest] = std::ranges::minmax(truth);
  range_ = greatest - least;
  background_ = least + 0.01 * range_;
  object_ = least + 0.5 * range_;
  struct {
    double sum = 0;
    double count = 0;
  } outside, inside;
  for (const double value : truth) {
    if (value > background_ && value < object_) continue;
    auto& side = value > background_ ? inside : outside;
    side.sum += value;
    ++side.count;
  }
  contrast_ = inside.sum / inside.count - outside.sum / outside.count;
  find_edges(truth);
  if (!edge_points_.empty()) true_profile_ = edge_profile(truth_);
  constexpr int window = kernels::similarity_window;
  if (truth_.width() >= window && truth_.height() >= window && range_ > 0)
    moments_ = backend.allocate({truth_.width(), truth_.height() - window + 1}, PixelType::float64, 4);
}

void GroundTruth::find_edges(const std::vector<double>& truth) {
  const Extent extent = truth_.extent();
  const auto gradient = [&](int x, int y) {
    const double* at = &truth[extent.index(x, y)];
    return std::array{at[1] - at[-1], at[extent.width] - at[-extent.width]};
  };
  std::vector<double> slopes(truth.size());
  for (int y = 1; y < extent.height - 1; ++y) {
    for (int x = 1; x < extent.width - 1; ++x) {
      const auto [gx, gy] = gradient(x, y);
      slopes[extent.index(x, y)] = std::sqrt(gx * gx + gy * gy);
    }
  }
  const auto top = std::ranges::max_element(slopes) - slopes.begin();
  steepest_ = {static_cast<int>(top % extent.width), static_cast<int>(top / extent.width)};
  std::vector<kernels::EdgePoint> points;
  for (int y = 1; y < extent.height - 1; ++y) {
    for (int x = 1; x < extent.width - 1; ++x) {
      const double slope = slopes[extent.index(x, y)];
      if (!(slope > slopes[top] / 2)) continue;
      const auto [gx, gy] = gradient(x, y);
      const double nx = gx / slope;
      const double ny = gy / slope;
      const double before = kernels::bilinear(slopes.data(), extent, x - nx, y - ny);
      const double after = kernels::bilinear(slopes.data(), extent, x + nx, y + ny);
      if (slope <= before || slope < after) continue;
      const double shift = parabola_top(before, slope, after);
      points.push_back({static_cast<float>(x + shift * nx), static_cast<float>(y + shift * ny),
                        static_cast<float>(nx), static_cast<float>(ny)});
    }
  }
  constexpr std::size_t most_points = 1024;
  std::vector<kernels::EdgePoint> chosen(std::min(points.size(), most_points));
  for (std::size_t i = 0; i < chosen.size(); ++i) chosen[i] = points[i * points.size() / chosen.size()];
  edge_points_ = upload_table(*backend_, chosen);
  edge_sums_ = backend_->allocate({profile_samples, 64}, PixelType::float64, 1);
}

std::vector<double> GroundTruth::edge_profile(const Image& image) {
  const int points = edge_points_.width();
  with_real(precision_for(image.type()), [&]<class Real>(Real) {
    backend_->launch(kernels::CrossEdges<Real>{edge_sums_, image, edge_points_.data<kernels::EdgePoint>(),
                                               points, profile_step},
                     edge_sums_.extent());
  });
  const std::vector<double> sums = to_doubles(download(*backend_, edge_sums_));
  std::vector<double> profile(profile_samples);
  for (std::size_t i = 0; i < sums.size(); ++i) profile[i % profile_samples] += sums[i] / points;
  return profile;
}

double GroundTruth::similarity(const Image& image) {
  if (moments_.empty()) return undefined;
  const Extent windows{moments_.width() - kernels::similarity_window + 1, moments_.height()};
  return with_real(precision_for(image.type()), [&]<class Real>(Real) {
    backend_->launch(kernels::ColumnMoments<Real>{moments_, image, truth_}, moments_.extent());
    const kernels::Similarity<Real> kernel{moments_, static_cast<Real>(range_)};
    return backend_->sum(kernel, windows)[0] / static_cast<double>(windows.area());
  });
}

Metrics GroundTruth::measure(const Image& thickness_um) {
  thickness_um.require(backend_->memory(), truth_.extent(), truth_.type());
  using Term = kernels::Differences<float>;
  const kernels::Sums sums =
      backend_->sum<kernels::Differences>(truth_.extent(), thickness_um, truth_, background_, object_);
  const auto pixels = static_cast<double>(truth_.size());
  const double offset = sums[Term::low_sum] / sums[Term::low_count];
  const double noise =
      std::sqrt(std::max(sums[Term::low_squared] / sums[Term::low_count] - offset * offset, 0.0));
  Metrics metrics{.rmse_um = std::sqrt(sums[Term::all_squared] / pixels),
                  .bias_um = sums[Term::all] / pixels,
                  .ssim = similarity(thickness_um),
                  .edge_width_px = undefined,
                  .fringe = undefined,
                  .cnr = (contrast_ + sums[Term::high_sum] / sums[Term::high_count] - offset) / noise};
  if (true_profile_.empty()) return metrics;
  const std::vector<double> profile = edge_profile(thickness_um);
  const auto [least, greatest] = std::ranges::minmax(true_profile_);
  metrics.edge_width_px = profile_step * slope_width(profile);
  metrics.fringe = std::max(deepest_dip(profile) - deepest_dip(true_profile_), 0.0) / (greatest - least);
  return metrics;
}

}  // namespace phaseline
