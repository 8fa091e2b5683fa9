#include "physics/analysis/ring_correlation.hpp"

#include "core/cpu/cpu_backend.hpp"
#include "core/kernels/padding.hpp"
#include "core/operations.hpp"

namespace phaseline {
namespace {

Eigen::VectorXd hann_window(Eigen::Index size) {
  const double half_step = kernels::pi / 2 / static_cast<double>(size);
  return Eigen::ArrayXd::LinSpaced(size, half_step, kernels::pi - half_step).sin().square();
}

/// The window keeps the border, which both images share, out of the spectrum.
Image windowed_spectrum(Backend& host, const PixelMap& map) {
  const PixelMap window = hann_window(map.rows()) * hann_window(map.cols()).transpose();
  return fft(host, to_image(window * (map - (window * map).sum() / window.sum())));
}

}  // namespace

double ring_correlation_px(const std::vector<PixelMap>& images) {
  const auto [width, height] = extent_of(images[0]);
  // Narrower rings have too few points, and fall into the zeros of a round body's spectrum.
  const int rings = std::min(std::min(width, height) / 4, 32);
  if (rings < 4) return std::numeric_limits<double>::quiet_NaN();
  const std::unique_ptr<Backend> host = make_cpu_backend(1);
  Eigen::ArrayXXcd total = Eigen::ArrayXXcd::Zero(width, height);
  PixelMap power = PixelMap::Zero(width, height);
  for (const PixelMap& image : images) {
    const Image stored = windowed_spectrum(*host, image);
    const Eigen::ArrayXXcd spectrum =
        Eigen::Map<const Eigen::ArrayXXcf>(stored.data<std::complex<float>>(), width, height)
            .cast<std::complex<double>>();
    total += spectrum;
    power += spectrum.abs2();
  }
  const auto count = static_cast<double>(images.size());
  const PixelMap shared = (total.abs2() - power) / (count - 1);
  Eigen::ArrayX3d sums = Eigen::ArrayX3d::Zero(rings, 3);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const Eigen::Vector2d frequency(kernels::folded(x, width) / static_cast<double>(width),
                                      kernels::folded(y, height) / static_cast<double>(height));
      const auto ring = static_cast<int>(2 * rings * frequency.norm());
      if (ring < rings) sums.row(ring) += Eigen::Array3d(shared(x, y), power(x, y), 1);
    }
  }
  // Where chance alone would reach 1/7, it takes three of its deviations. The window leaves one point in 3.8
  // free.
  const Eigen::ArrayXd chance = (3.8 / (sums.col(2) * count * (count - 1) / 2)).sqrt();
  const Eigen::ArrayXd excess = sums.col(0) / sums.col(1) - (3 * chance).max(1.0 / 7);
  // From the outside in, since the fringes of a weak absorber show long before its coarse shape does.
  if (excess(rings - 1) >= 0) return 1;
  for (int ring = rings - 2; ring >= 0; --ring) {
    if (excess(ring) >= 0) return rings / (ring + 0.5 + excess(ring) / (excess(ring) - excess(ring + 1)));
  }
  return std::min(width, height);
}

}  // namespace phaseline
