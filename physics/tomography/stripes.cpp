#include "physics/tomography/stripes.hpp"

#include "core/kernels/pixels.hpp"
#include "core/runtime/threads.hpp"
#include "physics/tomography/stripe_kernels.hpp"
#include "physics/tomography/stripe_profile.hpp"

namespace phaseline {
namespace {

/// Sets a gain of 1, or NaN where a pixel is far quieter or far livelier than most around it.
void mark_faulty(std::span<const float> roughness, std::optional<double> axis, std::span<float> gains) {
  constexpr int reach = 7;
  constexpr float contrast = 2.5F;
  // Without noise, as in a simulation, there is still rounding, and an edge that lingers in a column.
  constexpr float rounding = 1e-5F;
  constexpr float harmless = 1e-3F;
  const int width = static_cast<int>(roughness.size());
  const auto most_around = [&](int x, const auto& holds) {
    const int first = std::max(x - reach, 0);
    const int end = std::min(x + reach + 1, width);
    return 2 * std::count_if(roughness.begin() + first, roughness.begin() + end, holds) > end - first;
  };
  const auto is_livelier = [&](int x, float factor) {
    if (x < 0 || x >= width) return false;
    return most_around(x, [limit = roughness[x] / factor - harmless](float other) { return other < limit; });
  };
  for (int x = 0; x < width; ++x) {
    const bool is_dead =
        most_around(x, [limit = contrast * roughness[x] + rounding](float other) { return other > limit; });
    bool flickers = is_livelier(x, contrast);
    if (flickers && axis && std::abs(x - *axis) > 1) {
      // The wall of a cylinder that trembles on the axis does so on both sides.
      const auto mirrored = static_cast<int>(std::floor(2 * *axis - x));
      flickers =
          !is_livelier(mirrored, std::sqrt(contrast)) && !is_livelier(mirrored + 1, std::sqrt(contrast));
    }
    gains[x] = is_dead || flickers ? kernels::not_a_number<float>() : 1;
  }
}

}  // namespace

Image stripe_gains(Backend& backend, const RowStack& sinograms, const AxisOfRow& axis_of) {
  const Extent extent{sinograms.extent().width, sinograms.planes()};
  const kernels::Sinograms planes{sinograms.from(), sinograms.extent().height};
  const auto measure = [&]<class Statistic>(Statistic, const kernels::Sinograms& part) {
    const Image statistic = backend.allocate(extent, PixelType::float32, 1);
    backend.launch(kernels::MeasurePixels<Statistic>{part, statistic}, extent);
    return download(backend, statistic);
  };
  const auto row_of = [&](const Image& image, int y) { return std::span(image.row<float>(y), extent.width); };
  ThreadPool pool(backend.threads());
  Image gains(extent, PixelType::float32);

  const Image roughness = measure(kernels::Roughness{}, planes);
  pool.for_each(extent.height, [&](int y, int /*thread*/) {
    mark_faulty(row_of(roughness, y), axis_of(y), row_of(gains, y));
  });
  const Image faulty = upload(backend, gains);
  backend.launch(kernels::BridgeColumns{planes, faulty}, extent);

  const Image steps = measure(kernels::LastingStep{}, planes);
  std::array<Image, 3> thirds;
  for (int i = 0; i < 3; ++i)
    thirds[i] = measure(kernels::MeanLevel{}, {sinograms.from(i * (planes.angles / 3)), planes.angles / 3});
  pool.for_each(extent.height, [&](int y, int /*thread*/) {
    const Profile offsets = stripes_in({row_of(steps, y).first(extent.width - 1),
                                        {row_of(thirds[0], y), row_of(thirds[1], y), row_of(thirds[2], y)},
                                        axis_of(y)});
    for (int x = 0; x < extent.width; ++x) gains.row<float>(y)[x] *= std::exp(offsets[x]);
  });
  return gains;
}

}  // namespace phaseline
