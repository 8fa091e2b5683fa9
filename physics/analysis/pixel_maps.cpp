#include "physics/analysis/pixel_maps.hpp"

#include "core/cpu/cpu_backend.hpp"
#include "core/fourier/fourier_filter.hpp"
#include "core/fourier/lengths.hpp"
#include "physics/retrieval/filter_solver.hpp"

namespace phaseline {
namespace {

/// `gain` is of the squared wave number, in radians a pixel.
PixelMap filtered_map(const PixelMap& map, double reach_px, const std::function<double(double)>& gain) {
  const std::unique_ptr<Backend> host = make_cpu_backend(1);
  const Extent extent = extent_of(map);
  const auto padded = [&](int size) {
    return fast_length(size + 2 * std::min(size, static_cast<int>(reach_px) + 8));
  };
  const Extent grid{padded(extent.width), padded(extent.height)};
  const Length radian = units::m / (2 * kernels::pi);
  const FilterSpec spec{
      .frame = extent,
      .padding = {grid, centred(extent, grid), Border::symmetric},
      .window = {{}, extent},
      .response = tabulate_gain(*host, squared_frequencies(grid, {radian, radian}), 1, Precision::float32,
                                [&](double x, double y, int /*input*/) { return gain(x + y); }),
      .conversion = {kernels::Conversion::Kind::contrast},
      .takes_contrast = true};
  const Image result(extent, PixelType::float32);
  prepare(*host, spec)->run(to_image(map), {}, result, DeviceTally(*host));
  return to_map(result);
}

}  // namespace

PixelMap to_map(const Image& frame) {
  return Eigen::Map<const PixelMap>(to_doubles(frame).data(), frame.width(), frame.height());
}

Image to_image(const PixelMap& map) {
  Image image(extent_of(map), PixelType::float32);
  Eigen::Map<Eigen::ArrayXXf>(image.data<float>(), map.rows(), map.cols()) = map.cast<float>();
  return image;
}

double quantile_of(const PixelMap& map, double share) {
  std::vector<double> values(map.data(), map.data() + map.size());
  const auto at = values.begin() + std::lround(share * static_cast<double>(map.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

PixelMap blurred(const PixelMap& map, double sigma_px) {
  return filtered_map(map, 4 * sigma_px,
                      [&](double squared) { return std::exp(-squared * sigma_px * sigma_px / 2); });
}

PixelMap low_passed(const PixelMap& map, double decay_px) {
  return filtered_map(map, decay_lengths * decay_px,
                      [&](double squared) { return 1 / (1 + squared * decay_px * decay_px); });
}

PixelMap slope_along_x(const PixelMap& map) {
  PixelMap slope = PixelMap::Zero(map.rows(), map.cols());
  if (const Eigen::Index inner = map.rows() - 2; inner > 0)
    slope.middleRows(1, inner) = (map.bottomRows(inner) - map.topRows(inner)) / 2;
  return slope;
}

PixelMap slope_along_y(const PixelMap& map) { return slope_along_x(map.transpose()).transpose(); }

PixelMap distance_to(const PixelMask& mask) {
  const auto [width, height] = extent_of(mask);
  PixelMap distance = mask.select(0, PixelMap::Constant(width, height, HUGE_VAL));
  // A sweep from one corner, and the same from the opposite one: Rosenfeld and Pfaltz, J. ACM 13, 471 (1966).
  for (int sweep = 0; sweep < 2; ++sweep) {
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) {
        double& own = distance(x, y);
        if (x > 0) own = std::min(own, distance(x - 1, y) + 1);
        if (y == 0) continue;
        const double diagonal =
            std::min(distance(std::max(x - 1, 0), y - 1), distance(std::min(x + 1, width - 1), y - 1));
        own = std::min({own, distance(x, y - 1) + 1, diagonal + std::numbers::sqrt2});
      }
    }
    distance = distance.reverse().eval();
  }
  return distance;
}

void for_each_neighbour(Extent extent, Eigen::Index pixel,
                        const std::function<void(Eigen::Index, bool)>& visit) {
  const Eigen::Index x = pixel % extent.width;
  if (x > 0) visit(pixel - 1, false);
  if (x + 1 < extent.width) visit(pixel + 1, false);
  if (pixel >= extent.width) visit(pixel - extent.width, true);
  if (pixel + extent.width < extent.area()) visit(pixel + extent.width, true);
}

std::vector<std::vector<Eigen::Index>> connected_parts(const PixelMask& mask) {
  PixelMask left = mask;
  std::vector<std::vector<Eigen::Index>> parts;
  for (Eigen::Index seed = 0; seed < mask.size(); ++seed) {
    if (!std::exchange(left(seed), false)) continue;
    std::vector<Eigen::Index>& part = parts.emplace_back(1, seed);
    for (std::size_t next = 0; next < part.size(); ++next) {
      for_each_neighbour(extent_of(mask), part[next], [&](Eigen::Index neighbour, bool /*is_vertical*/) {
        if (std::exchange(left(neighbour), false)) part.push_back(neighbour);
      });
    }
  }
  return parts;
}

Region bounds_of(const PixelMask& mask) {
  const auto span_of = [](const Eigen::Array<bool, Eigen::Dynamic, 1>& marks) {
    int first = 0;
    auto end = static_cast<int>(marks.size());
    while (!marks(first)) ++first;
    while (!marks(end - 1)) --end;
    return std::pair(first, end - first);
  };
  const auto [left, width] = span_of(mask.rowwise().any());
  const auto [top, height] = span_of(mask.colwise().any().transpose());
  return {{left, top}, {width, height}};
}

}  // namespace phaseline
