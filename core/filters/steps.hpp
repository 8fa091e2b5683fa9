// The image operations that a FilterChain runs. docs/filters.md gives their formulas. Sizes are in pixels,
// and each step but Gray and Channel takes a colour image channel by channel.
#pragma once

#include <variant>

#include "core/operations.hpp"

namespace phaseline::steps {

struct Gaussian {
  static constexpr std::string_view name = "gaussian";
  double sigma_x = 1;
  double sigma_y = 1;
  /// Odd numbers of taps. By default they reach 4σ.
  std::optional<Extent> size = {};
  /// Border::constant is zero.
  Border border = Border::edge;
};

struct VariableBlur {
  static constexpr std::string_view name = "variable-blur";
  /// A host frame of the image's size, with each pixel's σ, or its disk's radius.
  Image widths;
  bool disk = false;
  Border border = Border::edge;
};

/// The mean over the part of the square that lies in the image.
struct Box {
  static constexpr std::string_view name = "box";
  int radius = 1;
};

struct Convolve {
  static constexpr std::string_view name = "convolve";
  /// A host frame.
  Image kernel;
  /// True mirrors the kernel, as a convolution does; false correlates.
  bool flip = true;
  Border border = Border::edge;
  double value = 0;
};

/// With the weights of Rec. 709. An alpha channel is dropped.
struct Gray {
  static constexpr std::string_view name = "gray";
};

struct Channel {
  static constexpr std::string_view name = "channel";
  int index = 0;
};

struct Flip {
  static constexpr std::string_view name = "flip";
  bool along_x = false;
  bool along_y = false;
};

/// Whole windows only.
struct MaxPool {
  static constexpr std::string_view name = "max-pool";
  Extent size{2, 2};
  Extent stride{2, 2};
};

struct Median {
  static constexpr std::string_view name = "median";
  Extent size{3, 3};
  Border border = Border::edge;
  double value = 0;
};

/// image + amount · (image - blurred)
struct Unsharp {
  static constexpr std::string_view name = "unsharp";
  Gaussian blur;
  double amount = 1;
};

struct Butterworth {
  static constexpr std::string_view name = "butterworth";
  /// In cycles per pixel. The gain there is a half.
  double cutoff = 0.1;
  int order = 2;
  bool high_pass = false;
  Border border = Border::edge;
};

/// Bilinear, to a size or else by a factor.
struct Rescale {
  static constexpr std::string_view name = "rescale";
  std::optional<Extent> size = {};
  double factor = 1;
};

/// Maps the values from `low` to `high`, by default each frame's own, to those from 0 to `top`.
struct Stretch {
  static constexpr std::string_view name = "stretch";
  std::optional<double> low = {};
  std::optional<double> high = {};
  /// By default 1; or the greatest value of an output type of up to 16 bits.
  std::optional<double> top = {};
};

/// To a size, or else by a margin on each side.
struct Pad {
  static constexpr std::string_view name = "pad";
  std::optional<Extent> size = {};
  int margin = 0;
  PadOptions options = {};
};

struct Crop {
  static constexpr std::string_view name = "crop";
  Region region;
};

struct Bin {
  static constexpr std::string_view name = "bin";
  Extent factor{2, 2};
  Reduction reduction = Reduction::mean;
};

struct Decimate {
  static constexpr std::string_view name = "decimate";
  Extent factor{2, 2};
  DecimateOptions options = {};
};

/// Smooths few counts over squares that each hold `threshold` of them, and keeps their total.
struct Adaptive {
  static constexpr std::string_view name = "adaptive";
  double threshold = 10;
  int max_radius = 16;
  /// True gives each pixel's radius in place of its value.
  bool radius_map = false;
};

/// "binomial", "diagonal-edge", "laplacian4", "laplacian8", "sharpen", "sobel-x" and "sobel-y".
const std::vector<std::string>& kernel_names();
Image named_kernel(const std::string& name);

}  // namespace phaseline::steps

namespace phaseline {

using Step = std::variant<steps::Gaussian, steps::VariableBlur, steps::Box, steps::Convolve, steps::Gray,
                          steps::Channel, steps::Flip, steps::MaxPool, steps::Median, steps::Unsharp,
                          steps::Butterworth, steps::Rescale, steps::Stretch, steps::Pad, steps::Crop,
                          steps::Bin, steps::Decimate, steps::Adaptive>;

/// As --step spells them, in the order of the alternatives.
const std::vector<std::string>& step_names();

/// The shape of an image on its way through the steps.
struct Planes {
  Extent extent;
  int channels = 1;
  /// The size of a pixel, in pixels of the input.
  double pixel_x = 1;
  double pixel_y = 1;
  /// False after a step that would change a level image's value, such as a sum or an edge filter.
  bool keeps_quantity = true;
};

/// Throws InputError, naming the step, if it has a bad value or does not fit the image.
Planes after_step(const Step& step, Planes planes);

}  // namespace phaseline
