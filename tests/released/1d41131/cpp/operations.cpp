#include <core/operations.hpp>

#include "record.hpp"

using namespace phaseline;

void use_operations(Backend& backend) {
  const auto show = [&](const char* name, const Image& result) {
    record_image(name, download(backend, result));
  };
  const Image image = Image::from(bump(12, 8), {12, 8});
  DEFAULTS(PadOptions, origin, border, value);
  DEFAULTS(DecimateOptions, sigma_x, sigma_y, reduction, border);
  show("pad", pad(backend, image, {15, 11}));
  for (const Border border :
       {Border::edge, Border::reflect, Border::symmetric, Border::periodic, Border::constant})
    show("pad with a border", pad(backend, image, {17, 12}, {Offset{3, 2}, border, 0.25}));
  show("crop", crop(backend, image, {{2, 1}, {5, 4}}));
  const Image out = backend.allocate({9, 9}, PixelType::float32, 1);
  const Image in = upload(backend, image);
  reframe_into(backend, in, out, {-1, 2});
  show("reframe", out);
  reframe_into(backend, in, out, {2, -1}, Border::constant, 2);
  show("reframe on a constant", out);
  CHECK(convert(backend, image, Precision::float64).type() == PixelType::float64);
  show("bin", bin(backend, image, {3, 2}));
  show("bin and sum", bin(backend, image, {2, 2}, Reduction::sum, {1, 0}));
  show("decimate", decimate(backend, image, {2, 2}));
  show("decimate and sum", decimate(backend, image, {3, 2}, {1.5, 0.8, Reduction::sum, Border::reflect}));
  show("power", intensity(backend, fft(backend, image)));
  show("inverse", intensity(backend, inverse_fft(backend, fft(backend, image))));
}
