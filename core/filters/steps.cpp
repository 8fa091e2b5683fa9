#include "core/filters/steps.hpp"

#include <map>

#include "core/error.hpp"

namespace phaseline {
namespace {

constexpr int largest_side = 1 << 18;

void require_range(double value, double low, double high, std::string_view what) {
  require(value >= low && value <= high, what, " must be from ", low, " to ", high, ", not ", value);
}

void require_sides(Extent size, int most, std::string_view what) {
  for (const int side : {size.width, size.height}) require_range(side, 1, most, what);
}

void require_odd(Extent size, int most) {
  require_sides(size, most, "the size");
  if (size.width % 2 == 0 || size.height % 2 == 0)
    throw InputError("the size must be odd, so that the window has a centre, not ", size);
}

/// Checks a step, and changes the planes as it would.
struct Reshaper {
  Planes& planes;

  void keep_whole_windows(Extent size, Extent stride) const {
    require_sides(size, largest_side, "the size");
    require_sides(stride, largest_side, "the stride");
    require(Region{{}, size}.lies_within(planes.extent), "an image of ", planes.extent, " holds no block of ",
            size);
    planes.extent = {(planes.extent.width - size.width) / stride.width + 1,
                     (planes.extent.height - size.height) / stride.height + 1};
    planes.pixel_x *= stride.width;
    planes.pixel_y *= stride.height;
  }

  void operator()(const steps::Gaussian& step) const {
    for (const double sigma : {step.sigma_x, step.sigma_y}) require_range(sigma, 0, 1e5, "sigma");
    if (step.size) require_odd(*step.size, 1000001);
  }
  void operator()(const steps::VariableBlur& step) const {
    require(step.widths.extent() == planes.extent && step.widths.frames() == 1, "the map is ",
            step.widths.extent(), ", but the image is ", planes.extent);
    for (const double width : to_doubles(step.widths)) require_range(width, 0, 256, "each width in the map");
  }
  void operator()(const steps::Box& step) const { require_range(step.radius, 0, largest_side, "the radius"); }
  void operator()(const steps::Convolve& step) const {
    require_sides(step.kernel.extent(), 1025, "a side of the kernel");
    double gain = 0;
    for (const double weight : to_doubles(step.kernel)) {
      require_range(weight, -1e30, 1e30, "each weight");
      gain += weight;
    }
    planes.keeps_quantity &= std::abs(gain - 1) < 1e-4;
  }
  void operator()(steps::Gray /*step*/) const { planes.channels = 1; }
  void operator()(const steps::Channel& step) const {
    require(step.index >= 0 && step.index < planes.channels, "there is no channel ", step.index,
            " in an image with ", counted(planes.channels, "channel"), "; they count from 0");
    planes.channels = 1;
  }
  void operator()(steps::Flip /*step*/) const {}
  void operator()(const steps::MaxPool& step) const { keep_whole_windows(step.size, step.stride); }
  void operator()(const steps::Median& step) const { require_odd(step.size, 255); }
  void operator()(const steps::Unsharp& step) const {
    (*this)(step.blur);
    require_range(step.amount, 0, 1e6, "the amount");
  }
  void operator()(const steps::Butterworth& step) const {
    require_range(step.cutoff, 1e-6, 1, "the cutoff, in cycles per pixel,");
    require_range(step.order, 1, 32, "the order");
    planes.keeps_quantity &= !step.high_pass;
  }
  void operator()(const steps::Rescale& step) const {
    require_range(step.factor, 1e-4, 1e3, "the factor");
    const auto scaled = [&](int side) {
      return std::max(1, static_cast<int>(std::lround(side * step.factor)));
    };
    const Extent size = step.size.value_or(Extent{scaled(planes.extent.width), scaled(planes.extent.height)});
    require_sides(size, largest_side, "a side of the result");
    planes.pixel_x *= static_cast<double>(planes.extent.width) / size.width;
    planes.pixel_y *= static_cast<double>(planes.extent.height) / size.height;
    planes.extent = size;
  }
  void operator()(const steps::Stretch& step) const {
    require_range(step.top.value_or(1), 1e-30, 1e30, "the top");
    if (step.low && step.high && !(*step.low < *step.high)) throw InputError("low must be below high");
    planes.keeps_quantity = false;
  }
  void operator()(const steps::Pad& step) const {
    require_range(step.margin, 0, largest_side, "the margin");
    const Extent own = planes.extent;
    planes.extent = step.size.value_or(Extent{own.width + 2 * step.margin, own.height + 2 * step.margin});
    require(Region{step.options.origin.value_or(centred(own, planes.extent)), own}.lies_within(planes.extent),
            "an image of ", own, " does not fit in ", planes.extent,
            step.options.origin ? " at that place" : "");
  }
  void operator()(const steps::Crop& step) const {
    require(step.region.lies_within(planes.extent), "a region of ", step.region,
            " does not lie within the image of ", planes.extent);
    planes.extent = step.region.extent;
  }
  void operator()(const steps::Bin& step) const {
    keep_whole_windows(step.factor, step.factor);
    planes.keeps_quantity &= step.reduction == Reduction::mean;
  }
  void operator()(const steps::Decimate& step) const {
    for (const auto sigma : {step.options.sigma_x, step.options.sigma_y})
      require_range(sigma.value_or(0), 0, 1e4, "sigma");
    (*this)(steps::Bin{step.factor, step.options.reduction});
  }
  void operator()(const steps::Adaptive& step) const {
    require_range(step.threshold, 0, 1e30, "the threshold");
    require_range(step.max_radius, 1, 16384, "the largest radius");
    planes.keeps_quantity &= !step.radius_map;
  }
};

template <class... Steps>
std::vector<std::string> names_of(const std::variant<Steps...>& /*any*/) {
  return {std::string(Steps::name)...};
}

const std::map<std::string, std::vector<double>>& named_weights() {
  static const std::map<std::string, std::vector<double>> weights{
      {"binomial", {0.0625, 0.125, 0.0625, 0.125, 0.25, 0.125, 0.0625, 0.125, 0.0625}},
      {"diagonal-edge", {1, 0, -1, 0, 0, 0, -1, 0, 1}},
      {"laplacian4", {0, 1, 0, 1, -4, 1, 0, 1, 0}},
      {"laplacian8", {1, 1, 1, 1, -8, 1, 1, 1, 1}},
      {"sharpen", {0, -1, 0, -1, 5, -1, 0, -1, 0}},
      {"sobel-x", {1, 0, -1, 2, 0, -2, 1, 0, -1}},
      {"sobel-y", {1, 2, 1, 0, 0, 0, -1, -2, -1}}};
  return weights;
}

}  // namespace

const std::vector<std::string>& step_names() {
  static const std::vector<std::string> names = names_of(Step{});
  return names;
}

Planes after_step(const Step& step, Planes planes) {
  try {
    std::visit(Reshaper{planes}, step);
  } catch (const InputError& error) {
    throw InputError(step_names()[step.index()], ": ", error.what());
  }
  return planes;
}

const std::vector<std::string>& steps::kernel_names() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> keys;
    for (const auto& [name, weights] : named_weights()) keys.push_back(name);
    return keys;
  }();
  return names;
}

Image steps::named_kernel(const std::string& name) {
  require(named_weights().contains(name), quote(name), " is not one of ", join(kernel_names(), ", "));
  return Image::from(named_weights().at(name), {3, 3});
}

}  // namespace phaseline
