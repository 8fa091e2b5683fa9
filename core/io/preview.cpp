#include "core/io/preview.hpp"

#include <functional>

#include "core/io/font.hpp"
#include "core/kernels/pixels.hpp"
#include "core/text.hpp"

namespace phaseline::io {
namespace {

constexpr int dot = 2;
constexpr int letter_dots = 6;
constexpr int letter_width = letter_dots * dot;
constexpr int letter_height = 7 * dot;
constexpr int margin = 14;
constexpr int bar_width = 16;

class Canvas {
 public:
  explicit Canvas(Extent extent) : image_(extent, PixelType::uint8) { fill({{}, extent}, 255); }

  [[nodiscard]] const Image& image() const { return image_; }

  void set(int x, int y, double grey) {
    if (!image_.extent().contains(x, y)) return;
    image_.row<std::uint8_t>(y)[x] = static_cast<std::uint8_t>(std::lround(std::clamp(grey, 0.0, 255.0)));
  }

  void fill(Region box, double grey) {
    for (int y = 0; y < box.extent.height; ++y) {
      for (int x = 0; x < box.extent.width; ++x) set(box.origin.x + x, box.origin.y + y, grey);
    }
  }

  void outline(Region box) {
    fill({{box.origin.x - 1, box.origin.y - 1}, {box.extent.width + 2, box.extent.height + 2}}, 0);
  }

  void write(Offset at, const std::string& text) {
    for (const char letter : replace_all(replace_all(lowercase(text), " um", " Um"), "(um", "(Um")) {
      const auto* glyph = std::ranges::find(font, letter, &Glyph::letter);
      for (int i = 0; glyph != font.end() && i < std::ssize(glyph->rows); ++i) {
        if (glyph->rows[i] == '#')
          fill({{at.x + i % letter_dots * dot, at.y + i / letter_dots * dot}, {dot, dot}}, 0);
      }
      at.x += letter_width;
    }
  }

 private:
  Image image_;
};

/// The mean of the frame's pixels under each of the picture's, or the one pixel that it lies in.
std::vector<double> resized(const Image& frame, Extent shown) {
  std::vector<double> values(shown.area());
  const auto span_of = [](int i, int from, int to) {
    const auto first = static_cast<int>(kernels::wide(i, from) / to);
    return std::pair(first, std::max(first + 1, static_cast<int>(kernels::wide(i + 1, from) / to)));
  };
  kernels::with_pixels(frame.data(), frame.type(), [&](const auto* pixels) {
    for (int y = 0; y < shown.height; ++y) {
      const auto [top, bottom] = span_of(y, frame.height(), shown.height);
      for (int x = 0; x < shown.width; ++x) {
        const auto [left, right] = span_of(x, frame.width(), shown.width);
        double sum = 0;
        for (int j = top; j < bottom; ++j) {
          for (int i = left; i < right; ++i)
            sum += kernels::to_real<double>(pixels[frame.extent().index(i, j)]);
        }
        values[shown.index(x, y)] = std::isfinite(sum) ? sum / ((bottom - top) * (right - left)) : 0;
      }
    }
  });
  return values;
}

/// The greatest of 1, 2 or 5 times a power of ten that is at most `limit`.
double round_down(double limit) {
  const double power = std::pow(10, std::floor(std::log10(limit)));
  return limit >= 5 * power ? 5 * power : (limit >= 2 * power ? 2 * power : power);
}

void draw_grey_scale(Canvas& canvas, Region bar, double low, double high) {
  canvas.outline(bar);
  const int steps = bar.extent.height - 1;
  for (int y = 0; y <= steps; ++y)
    canvas.fill({{bar.origin.x, bar.origin.y + y}, {bar.extent.width, 1}}, 255.0 * (steps - y) / steps);
  const double tick = round_down((high - low) / (steps > 300 ? 4 : 2));
  for (double count = std::ceil(low / tick); count * tick <= high; ++count) {
    const int y = bar.origin.y + static_cast<int>(std::lround(steps * (high - count * tick) / (high - low)));
    canvas.fill({{bar.origin.x + bar.extent.width, y}, {5, 1}}, 0);
    canvas.write({bar.origin.x + bar.extent.width + 9, y - letter_height / 2},
                 format_number(count * tick + 0.0, 6));
  }
}

}  // namespace

std::array<double, 2> grey_limits(std::vector<double> values) {
  // So near the end of the order, a partial sort is little more than one pass.
  const auto ranked = [&](std::ptrdiff_t rank, auto order) {
    std::partial_sort(values.begin(), values.begin() + rank + 1, values.end(), order);
    return values[rank];
  };
  for (const std::ptrdiff_t skipped : {std::ssize(values) / 2000, std::ptrdiff_t{0}}) {
    const double high = ranked(skipped, std::greater());
    const double low = ranked(skipped, std::less());
    if (high - low > 1e-5 * std::abs(high)) return {low, high};
  }
  const double spread = std::max(std::abs(values[0]) / 10, 0.1);
  return {values[0] - spread, values[0] + spread};
}

Image draw_preview(const Image& frame, const Description& description) {
  const auto pixel = description.acquisition.pixel_size;
  const double tall = frame.height() * (pixel ? pixel->y.value() / pixel->x.value() : 1);
  const double longest = std::max<double>(frame.width(), tall);
  const double zoom = longest > 1024 ? 1024 / longest : std::max(std::floor(640 / longest), 1.0);
  const auto scaled = [zoom](double size) { return std::max(1, static_cast<int>(std::lround(size * zoom))); };
  const Region picture{{margin, 2 * margin + letter_height}, {scaled(frame.width()), scaled(tall)}};
  const Region bar{{2 * margin + std::max(picture.extent.width, 160), picture.origin.y},
                   {bar_width, std::max(picture.extent.height, 160)}};
  const int footer = bar.origin.y + bar.extent.height + margin;
  Canvas canvas({bar.origin.x + bar_width + 9 * letter_width, footer + letter_height + margin});

  canvas.write({margin, margin},
               description.quantity + (description.unit.empty() ? "" : " (" + description.unit + ")"));
  const std::vector<double> values = resized(frame, picture.extent);
  const auto [low, high] = grey_limits(values);
  canvas.outline(picture);
  for (int y = 0; y < picture.extent.height; ++y) {
    for (int x = 0; x < picture.extent.width; ++x) {
      canvas.set(picture.origin.x + x, picture.origin.y + y,
                 255 * (values[picture.extent.index(x, y)] - low) / (high - low));
    }
  }
  draw_grey_scale(canvas, bar, low, high);
  if (pixel) {
    const double metres_per_dot = pixel->x.value() / zoom;
    const double length = round_down(metres_per_dot * std::max(picture.extent.width, 160) / 4);
    const auto dots = static_cast<int>(std::lround(length / metres_per_dot));
    canvas.fill({{margin, footer + 4}, {dots, 6}}, 0);
    canvas.write({margin + dots + 10, footer}, to_text(length * units::m));
  }
  return canvas.image();
}

Image side_by_side(const std::vector<Image>& pictures) {
  Extent whole;
  for (const Image& picture : pictures)
    whole = {whole.width + picture.width(), std::max(whole.height, picture.height())};
  const Canvas canvas(whole);
  int left = 0;
  for (const Image& picture : pictures) {
    for (int y = 0; y < picture.height(); ++y)
      std::copy_n(picture.row<std::uint8_t>(y), picture.width(), canvas.image().row<std::uint8_t>(y) + left);
    left += picture.width();
  }
  return canvas.image();
}

}  // namespace phaseline::io
