#include "core/operations.hpp"

#include "core/error.hpp"
#include "core/kernels/image_kernels.hpp"

namespace phaseline {
namespace {

/// The bytes of `value` as a pixel of the given type, followed by zeros.
kernels::Word128 encode(double value, PixelType type) {
  if (is_complex(type)) type = real_type(precision_for(type));
  kernels::Word128 bytes{};
  kernels::with_pixels(nullptr, type, [&]<class Pixel>(const Pixel* /*tag*/) {
    Pixel pixel{};
    if constexpr (std::is_same_v<Pixel, Half>) {
      pixel = kernels::to_half(value);
    } else {
      using Limits = std::numeric_limits<Pixel>;
      const bool fits = value == std::floor(value) && value >= static_cast<double>(Limits::lowest()) &&
                        value < std::ldexp(1.0, Limits::digits);
      require(fits || !Limits::is_integer, "a pixel of type ", name_of(type), " cannot hold ", value);
      pixel = static_cast<Pixel>(value);
    }
    std::memcpy(bytes.data(), &pixel, sizeof pixel);
  });
  return bytes;
}

/// Lets the operation finish before its temporaries go.
Image finished(Backend& backend, Image result) {
  backend.wait();
  return result;
}

Image reframe(Backend& backend, const Image& image, Extent extent, Offset origin, Border border,
              double value) {
  const Image in = upload(backend, image);
  const Image out = backend.allocate(extent, in.type(), in.frames());
  reframe_into(backend, in, out, origin, border, value);
  return finished(backend, out);
}

Image converted(Backend& backend, const Image& image, PixelType type) {
  if (is_complex(image.type())) throw InputError("expected a real image, not ", name_of(image.type()));
  const Image in = upload(backend, image);
  const Image out = backend.allocate(in.extent(), type, in.frames());
  backend.launch<kernels::Convert>(out, in.data(), in.type(), is_complex(type));
  return finished(backend, out);
}

Image reduce(Backend& backend, const Image& image, DecimationAxis x, DecimationAxis y, Reduction reduction,
             Border border) {
  const Region block{{x.offset, y.offset}, {x.factor, y.factor}};
  require(block.lies_within(image.extent()), "an image of ", image.extent(), " holds no block of ", block);
  const Extent binned{(image.width() - x.offset) / x.factor, (image.height() - y.offset) / y.factor};
  const Precision precision = precision_for(image.type());
  const Image in = convert(backend, image, precision);
  const Image out = backend.allocate(binned, in.type(), in.frames());
  Decimator decimator(backend, {in.extent(), binned, x, y, reduction, border, precision});
  decimator.run(in, out);
  return finished(backend, out);
}

Image transform(Backend& backend, const Image& image, void (Fft::*direction)(const Image&, const Image&)) {
  const Precision precision = precision_for(image.type());
  const Image in =
      is_complex(image.type()) ? upload(backend, image) : converted(backend, image, complex_type(precision));
  const Image out = backend.allocate(in.extent(), in.type(), in.frames());
  const auto plan = backend.plan_fft(in.extent(), precision, Fft::Domain::complex);
  for (int frame = 0; frame < in.frames(); ++frame) (*plan.*direction)(in.frame(frame), out.frame(frame));
  return finished(backend, out);
}

}  // namespace

void reframe_into(Backend& backend, const Image& in, const Image& out, Offset origin, Border border,
                  double value) {
  const kernels::Word128 bytes = encode(value, in.type());

  const auto move_as = [&]<class Word>(Word constant) {
    std::memcpy(&constant, bytes.data(), sizeof constant);
    backend.launch(kernels::Reframe<Word>{out, in, origin, border, constant}, out.extent(), in.frames());
  };
  switch (size_of(in.type())) {
    case 1: move_as(std::uint8_t{}); break;
    case 2: move_as(std::uint16_t{}); break;
    case 4: move_as(std::uint32_t{}); break;
    case 8: move_as(std::uint64_t{}); break;
    default: move_as(kernels::Word128{});
  }
}

void paste(Backend& backend, const Image& in, const Image& out, const PasteOptions& options) {
  const Region from = options.from.value_or(Region{{}, in.extent()});
  // A complex image is a real one of twice the width.
  const int parts = is_complex(in.type()) ? 2 : 1;
  const Extent read{parts * from.extent.width, from.extent.height};
  with_real(precision_for(in.type()), [&]<class Real>(Real) {
    backend.launch(kernels::Paste<Real>{.in = {in.data<Real>(), {parts * in.width(), in.height()}},
                                        .from = {parts * from.origin.x, from.origin.y},
                                        .out = {out.data<Real>(), {parts * out.width(), out.height()}},
                                        .origin = {parts * options.to.x, options.to.y},
                                        .weight = static_cast<Real>(options.weight),
                                        .add = options.add,
                                        .transpose = options.transpose},
                   options.transpose ? read.transposed() : read, in.frames());
  });
}

Image pad(Backend& backend, const Image& image, Extent padded, const PadOptions& options) {
  const Region placed{options.origin.value_or(centred(image.extent(), padded)), image.extent()};
  require(placed.lies_within(padded), "an image of ", placed, " does not fit in ", padded);
  return reframe(backend, image, padded, placed.origin, options.border, options.value);
}

Image crop(Backend& backend, const Image& image, Region region) {
  require(region.lies_within(image.extent()), "a region of ", region, " does not lie within the image of ",
          image.extent());
  return reframe(backend, image, region.extent, {-region.origin.x, -region.origin.y}, Border::edge, 0);
}

Image convert(Backend& backend, const Image& image, Precision precision) {
  const PixelType type = real_type(precision);
  return image.type() == type ? upload(backend, image) : converted(backend, image, type);
}

Image bin(Backend& backend, const Image& image, Extent factor, Reduction reduction, Offset offset) {
  return reduce(backend, image, {factor.width, offset.x, 0}, {factor.height, offset.y, 0}, reduction,
                Border::edge);
}

Image decimate(Backend& backend, const Image& image, Extent factor, const DecimateOptions& options) {
  return reduce(backend, image, {factor.width, 0, options.sigma_x.value_or(factor.width / fwhm_per_sigma)},
                {factor.height, 0, options.sigma_y.value_or(factor.height / fwhm_per_sigma)},
                options.reduction, options.border);
}

Image fft(Backend& backend, const Image& image) { return transform(backend, image, &Fft::forward); }

Image inverse_fft(Backend& backend, const Image& spectrum) {
  const Image out = transform(backend, spectrum, &Fft::inverse);
  const Precision precision = precision_for(out.type());
  const auto inverse_of = [&](int length) {
    return upload_factors(backend, std::vector<std::complex<double>>(length, 1.0 / length), precision);
  };
  const Image along_x = inverse_of(out.width());
  const Image along_y = inverse_of(out.height());
  backend.launch<kernels::MultiplySeparable>(out, along_x, along_y);
  return finished(backend, out);
}

Image intensity(Backend& backend, const Image& wave) {
  require(is_complex(wave.type()), "intensity needs a complex image, not ", name_of(wave.type()));
  const Image in = upload(backend, wave);
  const Image out = backend.allocate(in.extent(), real_type(precision_for(in.type())), in.frames());
  backend.launch<kernels::Intensity>(out, in);
  return finished(backend, out);
}

}  // namespace phaseline
