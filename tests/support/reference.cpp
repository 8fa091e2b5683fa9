#include "tests/support/reference.hpp"

namespace phaseline::test::reference {
namespace {

/// Transforms the rows, and returns them as columns.
Wave transform_and_turn(const Wave& values, Extent extent, int sign) {
  Wave roots(extent.width);
  for (int k = 0; k < extent.width; ++k) roots[k] = std::polar(1.0, sign * 2 * pi * k / extent.width);
  Wave result(values.size());
  for (int y = 0; y < extent.height; ++y) {
    for (int k = 0; k < extent.width; ++k) {
      std::complex<double> sum;
      for (int x = 0, turn = 0; x < extent.width;
           ++x, turn += turn + k < extent.width ? k : k - extent.width) {
        sum += values[extent.index(x, y)] * roots[turn];
      }
      result[Extent{extent.height, extent.width}.index(y, k)] = sum;
    }
  }
  return result;
}

int walk(int position, int size, Border border) {
  while (position < 0 || position >= size) {
    const bool before = position < 0;
    if (border == Border::constant) return -1;
    if (border == Border::edge || size == 1) return before ? 0 : size - 1;
    if (border == Border::periodic) position += before ? size : -size;
    if (border == Border::reflect) position = before ? -position : 2 * (size - 1) - position;
    if (border == Border::symmetric) position = before ? -position - 1 : 2 * size - 1 - position;
  }
  return position;
}

}  // namespace

Wave dft(const Wave& values, Extent extent, int sign) {
  return transform_and_turn(transform_and_turn(values, extent, sign), {extent.height, extent.width}, sign);
}

Wave multiply_spectrum(const Wave& values, Extent extent, const Gain& gain) {
  const auto frequency = [](int k, int n) { return static_cast<double>(2 * k > n ? k - n : k) / n; };
  Wave spectrum = dft(values, extent, -1);
  for (int y = 0; y < extent.height; ++y) {
    for (int x = 0; x < extent.width; ++x) {
      spectrum[extent.index(x, y)] *=
          gain(frequency(x, extent.width), frequency(y, extent.height)) / static_cast<double>(extent.area());
    }
  }
  return dft(spectrum, extent, 1);
}

Values pad(const Values& image, Extent extent, Extent padded, Offset origin, Border border, double constant) {
  return tabulate(padded, [&](int x, int y) {
    const Offset from{walk(x - origin.x, extent.width, border), walk(y - origin.y, extent.height, border)};
    return from.x < 0 || from.y < 0 ? constant : image[extent.index(from.x, from.y)];
  });
}

Values crop(const Values& image, Extent extent, Region region) {
  return tabulate(region.extent, [&](int x, int y) {
    return image[extent.index(x + region.origin.x, y + region.origin.y)];
  });
}

Values filter(const Values& image, Extent extent, Extent padded, Border border, const Gain& gain,
              double constant) {
  const Offset origin{(padded.width - extent.width) / 2, (padded.height - extent.height) / 2};
  const Values whole = pad(image, extent, padded, origin, border, constant);
  const Wave result = multiply_spectrum({whole.begin(), whole.end()}, padded, gain);
  return tabulate(extent,
                  [&](int x, int y) { return result[padded.index(x + origin.x, y + origin.y)].real(); });
}

Values blur(const Values& image, Extent extent, double sigma_x, double sigma_y, int reach, Border border) {
  return tabulate(extent, [&](int x, int y) {
    double sum = 0;
    double weights = 0;
    for (int j = -reach; j <= reach; ++j) {
      for (int i = -reach; i <= reach; ++i) {
        const double weight = std::exp(-(std::pow(i / sigma_x, 2) + std::pow(j / sigma_y, 2)) / 2);
        sum += weight *
               image[extent.index(walk(x + i, extent.width, border), walk(y + j, extent.height, border))];
        weights += weight;
      }
    }
    return sum / weights;
  });
}

Values block_mean(const Values& image, Extent extent, Extent block) {
  return tabulate({extent.width / block.width, extent.height / block.height}, [&](int x, int y) {
    return mean_of(crop(image, extent, {{x * block.width, y * block.height}, block}));
  });
}

Values interleaved(const Wave& wave) {
  Values values;
  for (const std::complex<double>& z : wave) values.insert(values.end(), {z.real(), z.imag()});
  return values;
}

Values intensity(const Wave& wave) {
  Values values(wave.size());
  std::ranges::transform(wave, values.begin(), [](std::complex<double> z) { return std::norm(z); });
  return values;
}

}  // namespace phaseline::test::reference
