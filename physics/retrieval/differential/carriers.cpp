#include "physics/retrieval/differential/carriers.hpp"

#include <complex>

#include "core/cpu/cpu_backend.hpp"
#include "core/error.hpp"
#include "core/operations.hpp"
#include "core/statistics.hpp"
#include "physics/correction/levels.hpp"

namespace phaseline {
namespace {

using Carrier = std::array<double, 2>;

/// The power spectrum of the middle of a frame, under Hann's window.
class PowerSpectrum {
 public:
  explicit PowerSpectrum(const Image& frame)
      : extent_{std::min(frame.width(), 512), std::min(frame.height(), 512)} {
    const std::unique_ptr<Backend> host = make_cpu_backend();
    std::vector<double> values = to_doubles(crop(*host, frame, {centred(extent_, frame.extent()), extent_}));
    std::vector<double> finite = sample_of(frame, 10007);
    const double level = median(finite);
    const auto hann = [](int i, int size) { return std::pow(std::sin(kernels::pi * (i + 0.5) / size), 2); };
    for (int y = 0; y < extent_.height; ++y) {
      for (int x = 0; x < extent_.width; ++x) {
        double& value = values[extent_.index(x, y)];
        // Gaps and hot pixels must not drown the grid.
        value = std::abs(value - level) <= 20 * level
                    ? (value - level) * hann(x, extent_.width) * hann(y, extent_.height)
                    : 0;
      }
    }
    power_ = to_doubles(intensity(*host, fft(*host, Image::from(values, extent_))));
  }

  /// Calls visit(bin, frequency, power) for all but the lowest frequencies, which are the beam's own shape.
  void for_each(const std::function<void(Offset, Carrier, double)>& visit) const {
    for (int y = -(extent_.height - 1) / 2; y <= extent_.height / 2; ++y) {
      for (int x = -(extent_.width - 1) / 2; x <= extent_.width / 2; ++x) {
        const Carrier frequency{1.0 * x / extent_.width, 1.0 * y / extent_.height};
        if (std::max(std::abs(x), std::abs(y)) > 3 && std::hypot(frequency[0], frequency[1]) > 1.0 / 64)
          visit({x, y}, frequency, at(x, y));
      }
    }
  }

  /// The strongest of the frequencies that `admits`, between the bins.
  [[nodiscard]] std::pair<Carrier, double> peak(const std::function<bool(Carrier)>& admits) const {
    Offset best;
    double greatest = 0;
    for_each([&](Offset bin, Carrier frequency, double power) {
      if (power <= greatest || !admits(frequency)) return;
      greatest = power;
      best = bin;
    });
    const auto offset = [&](int dx, int dy) {
      const double top = parabola_top(std::log(at(best.x - dx, best.y - dy)), std::log(greatest),
                                      std::log(at(best.x + dx, best.y + dy)));
      return std::abs(top) < 1 ? top : 0;
    };
    const Carrier found{(best.x + offset(1, 0)) / extent_.width, (best.y + offset(0, 1)) / extent_.height};
    const double sign = std::copysign(1, std::abs(found[0]) >= std::abs(found[1]) ? found[0] : found[1]);
    return {{sign * found[0], sign * found[1]}, greatest};
  }

  /// Of the power, around a frequency and its opposite.
  [[nodiscard]] double share_near(Carrier carrier) const {
    const double radius = 0.1 * std::hypot(carrier[0], carrier[1]);
    double near = 0;
    double all = 0;
    for_each([&](Offset /*bin*/, Carrier frequency, double power) {
      all += power;
      if (std::abs(frequency[0] - carrier[0]) < radius + 1.5 / extent_.width &&
          std::abs(frequency[1] - carrier[1]) < radius + 1.5 / extent_.height)
        near += 2 * power;
    });
    return near / all;
  }

 private:
  [[nodiscard]] double at(int x, int y) const {
    return power_[extent_.index(kernels::modulo(x, extent_.width), kernels::modulo(y, extent_.height))];
  }

  Extent extent_;
  std::vector<double> power_;
};

}  // namespace

std::vector<Carrier> find_carriers(const Image& frame) {
  const PowerSpectrum spectrum(frame);
  const auto [first, power] = spectrum.peak([](Carrier /*frequency*/) { return true; });
  // Speckle or noise has a hundredth of its power there.
  require(
      power > 0 && spectrum.share_near(first) > 0.1,
      "the flats show no grid with a period of 2 to 64 pixels; for a random pattern, use the method speckle");
  require(std::max(std::abs(first[0]), std::abs(first[1])) < 0.4,
          "the grid's period is under 2.5 pixels, which a single exposure does not resolve");
  // At 90°, or at the 60° of a honeycomb, but not at the 45° of a square grid's diagonal.
  const auto is_across = [&along = first](Carrier other) {
    return std::abs(other[0] * along[0] + other[1] * along[1]) <
           0.6 * std::hypot(other[0], other[1]) * std::hypot(along[0], along[1]);
  };
  const auto [second, its_power] = spectrum.peak(is_across);
  if (its_power < 0.02 * power) return {first};
  return std::abs(first[0] * second[1]) >= std::abs(first[1] * second[0]) ? std::vector{first, second}
                                                                          : std::vector{second, first};
}

}  // namespace phaseline
