#include <core/filters/chain.hpp>

#include "record.hpp"

using namespace phaseline;

void use_chain(Backend& backend) {
  const Image image = Image::from(bump(16, 12), {16, 12});
  const auto show = [&](const char* name, const Step& step) {
    CHECK(step_names()[step.index()] == name);
    record_image(name, download(backend, filter(backend, image, {step})));
  };
  show("gaussian", steps::Gaussian{});
  show("gaussian", steps::Gaussian{2, 0.5, Extent{5, 3}, Border::reflect});
  show("variable-blur", steps::VariableBlur{image});
  show("variable-blur",
       steps::VariableBlur{Image::from(std::vector(192, 2.2), {16, 12}), true, Border::periodic});
  show("box", steps::Box{2});
  show("convolve", steps::Convolve{steps::named_kernel("sobel-y"), false, Border::constant, 0.5});
  for (const char* name :
       {"binomial", "diagonal-edge", "laplacian4", "laplacian8", "sharpen", "sobel-x", "sobel-y"}) {
    CHECK(std::ranges::count(steps::kernel_names(), name) == 1);
    record(name, to_doubles(steps::named_kernel(name)));
  }
  show("flip", steps::Flip{true, false});
  show("max-pool", steps::MaxPool{{3, 2}, {2, 1}});
  show("median", steps::Median{{5, 3}, Border::constant, 1});
  show("unsharp", steps::Unsharp{{1.5, 1}, 0.7});
  show("butterworth", steps::Butterworth{0.2, 3, true, Border::symmetric});
  show("rescale", steps::Rescale{Extent{9, 7}});
  show("rescale", steps::Rescale{{}, 1.5});
  show("stretch", steps::Stretch{0.6, 0.9, 10});
  show("pad", steps::Pad{Extent{20, 15}, 0, {Offset{1, 2}, Border::constant, 2}});
  show("pad", steps::Pad{{}, 2});
  show("crop", steps::Crop{{{3, 2}, {7, 6}}});
  show("bin", steps::Bin{{4, 2}, Reduction::sum});
  show("decimate", steps::Decimate{{2, 3}, {1, 2}});
  show("adaptive", steps::Adaptive{12, 4, false});

  DEFAULTS(steps::Gaussian, sigma_x, sigma_y, size, border);
  DEFAULTS(steps::VariableBlur, widths, disk, border);
  DEFAULTS(steps::Box, radius);
  DEFAULTS(steps::Convolve, kernel, flip, border, value);
  DEFAULTS(steps::Channel, index);
  DEFAULTS(steps::Flip, along_x, along_y);
  DEFAULTS(steps::MaxPool, size, stride);
  DEFAULTS(steps::Median, size, border, value);
  DEFAULTS(steps::Unsharp, blur, amount);
  DEFAULTS(steps::Butterworth, cutoff, order, high_pass, border);
  DEFAULTS(steps::Rescale, size, factor);
  DEFAULTS(steps::Stretch, low, high, top);
  DEFAULTS(steps::Pad, size, margin, options);
  DEFAULTS(steps::Crop, region);
  DEFAULTS(steps::Bin, factor, reduction);
  DEFAULTS(steps::Decimate, factor, options);
  DEFAULTS(steps::Adaptive, threshold, max_radius, radius_map);
  for (const Border border : {steps::Convolve{}.border, steps::Median{}.border, steps::Butterworth{}.border})
    CHECK(border == Border::edge);
  CHECK(steps::Bin{}.reduction == Reduction::mean && Chain{}.precision == Precision::float32);
  DEFAULTS(Planes, extent, channels, pixel_x, pixel_y, keeps_quantity);
  DEFAULTS(Chain, steps, output_type, precision);

  const FrameFormat colour{{4, 12}, PixelType::float32, 4};
  const Chain chain{
      {steps::Gray{}, steps::Bin{}, steps::Stretch{.top = 300}}, PixelType::uint8, Precision::float64};
  MEMBERS(Planes, chain.planes_after(colour), extent, channels, pixel_x, pixel_y, keeps_quantity);
  CHECK(after_step(steps::Channel{2}, {{4, 12}, 4}).channels == 1 &&
        std::get<steps::Bin>(chain.steps[1]).factor.width == 2);
  FilterChain prepared(backend, chain, colour);
  CHECK(prepared.input_format() == colour && prepared.output_format() == chain.output_format(colour));
  const Image in = upload(backend, image);
  const Image out = backend.allocate(prepared.output_format().extent, PixelType::uint8, 1);
  prepared.run(in, out);
  record_all("saturated", prepared.tally().saturated);
  Timings timings;
  prepared.run(in, out, &timings);
  record_image("chain", download(backend, out));
  const Timings::Stage stage = timings.stages().at(0);
  CHECK(!stage.name.empty() && stage.seconds >= 0);
}
