#include "core/operations.hpp"

#include <cstring>

#include "tests/support/reference.hpp"

namespace phaseline::test {
namespace {

Image random_bytes(Extent extent, PixelType type, int frames) {
  Image image(extent, type, frames);
  std::ranges::transform(random_values(image.bytes(), 0, 256, 1), image.data<std::uint8_t>(),
                         [](double v) { return static_cast<std::uint8_t>(v); });
  return image;
}

bool same_bytes(const Image& a, const Image& b) {
  return a.extent() == b.extent() && a.type() == b.type() && a.frames() == b.frames() &&
         std::memcmp(a.data(), b.data(), a.bytes()) == 0;
}

}  // namespace

TEST_CASE("every pixel type survives a copy, and padding then cropping, bit for bit",
          "[operations][sanitize]") {
  for (int index = 0; index < pixel_type_count; ++index) {
    const auto type = static_cast<PixelType>(index);
    CAPTURE(name_of(type));
    const Image image = random_bytes({37, 13}, type, 2);
    const Image resident = backend().allocate(image.extent(), type, 2);
    const Image back = backend().allocate_staging(image.extent(), type, 2);
    backend().copy(image, resident);
    backend().copy(resident, back);
    backend().wait();
    CHECK(same_bytes(back, image));
    const Image padded =
        pad(backend(), resident, {50, 20}, {.origin = Offset{4, 2}, .border = Border::constant, .value = 3});
    CHECK(same_bytes(download(backend(), crop(backend(), padded, {{4, 2}, image.extent()})), image));
    CHECK(values_of(crop(backend(), padded.frame(1), {{}, {1, 1}})) ==
          (is_complex(type) ? Values{3, 0} : Values{3}));
  }
}

TEST_CASE("half precision converts exactly", "[operations]") {
  const Image halves =
      Image::from(std::vector<Half>{{0x3c00}, {0xc000}, {0x7bff}, {0x0001}, {0x3555}, {0x7c00}}, {6, 1});
  CHECK(values_of(convert(backend(), halves, Precision::float32)) ==
        Values{1, -2, 65504, 0x1p-24, 0.333251953125, HUGE_VAL});
  const Image padded = pad(backend(), halves, {7, 1}, {.border = Border::constant, .value = 1.0 / 3});
  CHECK(download(backend(), padded).pixels<Half>().back().bits == 0x3555);
}

TEST_CASE("padding follows each border rule, also beyond the image's own size", "[operations]") {
  const auto border =
      GENERATE(Border::edge, Border::reflect, Border::symmetric, Border::periodic, Border::constant);
  const auto extent = GENERATE(Extent{5, 4}, Extent{1, 2});
  const Image image = random_image(extent, 0, 1, 2);
  CHECK(values_of(pad(backend(), image, {32, 27}, {.border = border, .value = 0.5})) ==
        reference::pad(to_doubles(image), extent, {32, 27},
                       {(32 - extent.width) / 2, (27 - extent.height) / 2}, border, 0.5));
}

TEST_CASE("binning sums or averages whole blocks from an offset, and never overflows",
          "[operations][sanitize]") {
  const Image image = random_image({23, 17}, 0, 1, 3, Precision::float64);
  const Values expected = reference::block_mean(
      reference::crop(to_doubles(image), {23, 17}, {{2, 1}, {21, 16}}), {21, 16}, {4, 3});
  CHECK(max_difference(values_of(bin(backend(), image, {4, 3}, Reduction::mean, {2, 1})), expected) < 1e-15);
  CHECK(values_of(bin(backend(), Image::from(std::vector<std::uint16_t>(16, 65535), {4, 4}), {4, 4},
                      Reduction::sum)) == Values{16 * 65535.0});
  CHECK(values_of(bin(backend(), Image::from(std::vector<std::uint32_t>(4, 4000000001), {2, 2}), {2, 2},
                      Reduction::sum)) == Values{16000000004.0});
}

TEST_CASE("decimation is a Gaussian of one output pixel and a block mean", "[operations]") {
  constexpr Extent extent{45, 28};
  const Image image = random_image(extent, 0, 1, 4, Precision::float64);
  const double sigma_x = 3 / 2.354820045;
  const double sigma_y = 2 / 2.354820045;
  const Values repeated = reference::blur(to_doubles(image), extent, sigma_x, sigma_y, 12, Border::edge);
  CHECK(max_difference(values_of(decimate(backend(), image, {3, 2})),
                       reference::block_mean(repeated, extent, {3, 2})) < 1e-8);
  const Values periodic =
      reference::filter(to_doubles(image), extent, extent, Border::periodic, [&](double fx, double fy) {
        return std::exp(-2 * pi * pi * (std::pow(sigma_x * fx, 2) + std::pow(sigma_y * fy, 2)));
      });
  CHECK(max_difference(values_of(decimate(backend(), image, {3, 2}, {.border = Border::periodic})),
                       reference::block_mean(periodic, extent, {3, 2})) < 1e-9);
}

TEST_CASE("a flat image stays flat when decimated at any size", "[operations][pitfall]") {
  const auto extent = GENERATE(Extent{100, 72}, Extent{301, 171}, Extent{4, 4});
  const auto border = GENERATE(Border::edge, Border::periodic);
  const Values result =
      values_of(decimate(backend(), random_image(extent, 1, 1, 0), {4, 2}, {.border = border}));
  CHECK(max_difference(result, Values(Extent{extent.width / 4, extent.height / 2}.area(), 1)) < 1e-6);
}

TEST_CASE("the FFT is the DFT at any size, and its inverse undoes it", "[operations]") {
  const auto extent = GENERATE(Extent{1, 1}, Extent{1, 64}, Extent{37, 1}, Extent{53, 18}, Extent{64, 35});
  const auto precision = GENERATE(Precision::float32, Precision::float64);
  const double tolerance = precision == Precision::float32 ? 1e-6 : 1e-14;
  const Image image = random_image(extent, -1, 1, 5, precision, 2);
  const Values second = to_doubles(image.frame(1));
  const reference::Wave wave(second.begin(), second.end());
  const Image spectrum = fft(backend(), image);
  CAPTURE(extent.width, extent.height);
  CHECK(relative_l2(values_of(spectrum.frame(1)), reference::interleaved(reference::dft(wave, extent, -1))) <
        tolerance);
  CHECK(relative_l2(values_of(inverse_fft(backend(), spectrum).frame(1)), reference::interleaved(wave)) <
        tolerance);
  CHECK(relative_l2(values_of(intensity(backend(), spectrum).frame(1)),
                    reference::intensity(reference::dft(wave, extent, -1))) < 2 * tolerance);
}

TEST_CASE("operations refuse what cannot be done, and say why", "[operations]") {
  const Image image = Image::from(std::vector<std::uint8_t>(12), {4, 3});
  CHECK_REFUSED(crop(backend(), image, {{2, 0}, {3, 3}}), "does not lie within");
  CHECK_REFUSED(pad(backend(), image, {3, 3}), "does not fit");
  CHECK_REFUSED(pad(backend(), image, {5, 5}, {.value = 256}), "uint8 cannot hold 256");
  CHECK_REFUSED(bin(backend(), image, {5, 1}), "holds no block");
  CHECK_REFUSED(bin(backend(), image, {0, 1}), "holds no block");
  CHECK_REFUSED(intensity(backend(), image), "complex");
}

}  // namespace phaseline::test
