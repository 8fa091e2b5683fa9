#include "apps/settings/step_text.hpp"

#include "core/io/stack.hpp"
#include "core/io/table.hpp"

namespace phaseline::app {
namespace {

constexpr int largest = 1 << 20;

/// The keys of one step.
class Keys {
 public:
  Keys(Node& node, const std::vector<Image>& arrays, std::vector<Path>& files)
      : keys_(node), arrays_(&arrays), files_(&files) {}

  Field operator[](const char* key) const { return keys_[key]; }
  [[nodiscard]] double number(const char* key, double otherwise) const {
    return keys_[key] ? keys_[key].number() : otherwise;
  }
  [[nodiscard]] std::optional<double> optional(const char* key) const {
    return keys_[key] ? std::optional(keys_[key].number()) : std::nullopt;
  }
  [[nodiscard]] int integer(const char* key, int otherwise) const {
    return keys_[key] ? keys_[key].integer(0, largest) : otherwise;
  }
  [[nodiscard]] int choice(const char* key, const Words& names) const {
    return keys_[key] ? keys_[key].choice(names) : 0;
  }

  /// "3", or "3x5" for width and height.
  [[nodiscard]] Extent extent(const char* key) const {
    const Words parts = split(lowercase(keys_[key].text()), 'x');
    const auto side = [&](const std::string& text) {
      const auto value = to_integer(text);
      if (!value || *value < 1 || *value > largest || parts.size() > 2)
        keys_[key].fail(quote(keys_[key].text()), " is not a size in pixels, such as 3 or 5x3");
      return static_cast<int>(*value);
    };
    return {side(parts.front()), side(parts.back())};
  }

  /// From `size`, or from `width` and `height`.
  [[nodiscard]] std::optional<Extent> size() const {
    keys_.allow_one_of({"size", "width"});
    keys_.allow_one_of({"size", "height"});
    if (keys_["width"] || keys_["height"])
      return Extent{keys_["width"].integer(1, largest), keys_["height"].integer(1, largest)};
    return keys_["size"] ? std::optional(extent("size")) : std::nullopt;
  }

  /// `constant` takes its value from `value`, for the steps that have that key.
  [[nodiscard]] Border border() const {
    const Field name = keys_["border"].or_default(keys_["value"] ? "constant" : "edge");
    const bool is_zero = name.is("zeros") || name.is("zero");
    const Border border =
        is_zero ? Border::constant
                : (name.is("wrap") ? Border::periodic
                                   : static_cast<Border>(name.choice(
                                         {"edge", "reflect", "symmetric", "periodic", "constant", "zeros"})));
    if (keys_["value"] && (is_zero || border != Border::constant))
      keys_["value"].fail("has no effect without border=constant");
    return border;
  }

  [[nodiscard]] std::optional<double> sigma(const char* axis) const {
    return keys_[axis] ? optional(axis) : optional("sigma");
  }

  [[nodiscard]] steps::Gaussian gaussian() const {
    const auto x = sigma("sigma-x");
    const auto y = sigma("sigma-y");
    if (!x && !y) keys_["sigma"].fail("is missing");
    return {x.value_or(0), y.value_or(0), size(), border()};
  }

  [[nodiscard]] Reduction reduction() const {
    return static_cast<Reduction>(choice("mode", {"mean", "sum"}));
  }

  [[nodiscard]] Image kernel() const {
    const Field name = keys_["kernel"];
    if (Image array = array_of(name); !array.empty()) return array;
    const std::string plain = replace_all(lowercase(name.text()), "_", "-");
    const std::string known =
        plain == "blur" ? "binomial"
                        : (plain == "edge" ? "diagonal-edge" : (plain == "sobel" ? "sobel-x" : plain));
    if (std::ranges::count(steps::kernel_names(), known) > 0) return steps::named_kernel(known);
    if (!std::filesystem::exists(name.text()))
      name.fail(quote(name.text()), " is neither a file nor one of ", join(steps::kernel_names(), ", "));
    return io::parse_kernel(io::read_file(files_->emplace_back(name.text()), 1U << 25U), name.text());
  }

  [[nodiscard]] Image map() const {
    const Field name = keys_["map"];
    Image frame = array_of(name);
    if (frame.empty()) {
      const io::GreyFrame grey = name.explain([&] { return io::read_grey_frame(name.text()); });
      files_->push_back(grey.file);
      frame = grey.frame;
    }
    std::vector<double> widths = to_doubles(frame);
    const double scale = number("scale", 1);
    for (double& width : widths) width *= scale;
    return Image::from(widths, frame.extent());
  }

 private:
  [[nodiscard]] Image array_of(const Field& name) const {
    const auto index = name.text().starts_with('@') ? to_integer(name.text().substr(1)) : std::nullopt;
    return index && *index >= 0 && *index < std::ssize(*arrays_) ? (*arrays_)[*index] : Image();
  }

  Field keys_;
  const std::vector<Image>* arrays_;
  std::vector<Path>* files_;
};

Step read_flip(const Keys& keys) {
  const int axis = keys.choice("axis", {"x", "y", "both", "horizontal", "vertical"}) % 3;
  return steps::Flip{axis != 1, axis != 0};
}

Step read_median(const Keys& keys) {
  if (keys["size"] && keys["radius"]) keys["radius"].fail("cannot be combined with size");
  const int side = 2 * keys.integer("radius", 1) + 1;
  return steps::Median{keys.size().value_or(Extent{side, side}), keys.border(), keys.number("value", 0)};
}

Step read_rescale(const Keys& keys) {
  if (keys.size().has_value() == static_cast<bool>(keys["factor"]))
    keys["factor"].fail("give either this or a size");
  return steps::Rescale{keys.size(), keys.number("factor", 1)};
}

Step read_pad(const Keys& keys) {
  if (keys.size().has_value() == static_cast<bool>(keys["margin"]))
    keys["margin"].fail("give either this or a size");
  const auto origin = keys["x"] || keys["y"]
                          ? std::optional(Offset{keys.integer("x", 0), keys.integer("y", 0)})
                          : std::nullopt;
  return steps::Pad{keys.size(), keys.integer("margin", 0), {origin, keys.border(), keys.number("value", 0)}};
}

Step read_crop(const Keys& keys) {
  const auto size = keys.size();
  return steps::Crop{{{keys.integer("x", 0), keys.integer("y", 0)}, size ? *size : keys.extent("size")}};
}

struct StepReader {
  const char* keys;
  Step (*read)(const Keys&);
};

/// In the order of step_names().
const std::array<StepReader, std::variant_size_v<Step>> readers{{
    {"sigma, sigma-x, sigma-y, size, border", [](const Keys& keys) -> Step { return keys.gaussian(); }},
    {"map, shape, scale, border",
     [](const Keys& keys) -> Step {
       return steps::VariableBlur{keys.map(), keys.choice("shape", {"gaussian", "disk"}) == 1, keys.border()};
     }},
    {"radius", [](const Keys& keys) -> Step { return steps::Box{keys.integer("radius", 1)}; }},
    {"kernel, flip, border, value",
     [](const Keys& keys) -> Step {
       return steps::Convolve{keys.kernel(), keys["flip"].or_default("true").boolean(), keys.border(),
                              keys.number("value", 0)};
     }},
    {"", [](const Keys&) -> Step { return steps::Gray{}; }},
    {"index", [](const Keys& keys) -> Step { return steps::Channel{keys["index"].integer(0, 3)}; }},
    {"axis", read_flip},
    {"size, stride",
     [](const Keys& keys) -> Step {
       return steps::MaxPool{keys.extent("size"), keys.extent(keys["stride"] ? "stride" : "size")};
     }},
    {"size, radius, border, value", read_median},
    {"sigma, sigma-x, sigma-y, amount, size, border",
     [](const Keys& keys) -> Step {
       return steps::Unsharp{keys.gaussian(), keys.number("amount", 1)};
     }},
    {"cutoff, order, pass, border",
     [](const Keys& keys) -> Step {
       return steps::Butterworth{keys["cutoff"].number(), keys.integer("order", 2),
                                 keys.choice("pass", {"low", "high"}) == 1, keys.border()};
     }},
    {"factor, size, width, height", read_rescale},
    {"low, high, top",
     [](const Keys& keys) -> Step {
       return steps::Stretch{keys.optional("low"), keys.optional("high"), keys.optional("top")};
     }},
    {"margin, size, width, height, x, y, border, value", read_pad},
    {"size, width, height, x, y", read_crop},
    {"factor, mode",
     [](const Keys& keys) -> Step {
       return steps::Bin{keys.extent("factor"), keys.reduction()};
     }},
    {"factor, sigma, sigma-x, sigma-y, mode, border",
     [](const Keys& keys) -> Step {
       return steps::Decimate{
           keys.extent("factor"),
           {keys.sigma("sigma-x"), keys.sigma("sigma-y"), keys.reduction(), keys.border()}};
     }},
    {"threshold, max-radius, radius-map, output",
     [](const Keys& keys) -> Step {
       return steps::Adaptive{keys.number("threshold", 10), keys.integer("max-radius", 16),
                              keys.choice("output", {"image", "radius"}) == 1};
     }},
}};

/// A map of the text after the colon. A value with no key belongs to the step's first one.
Node parse_keys(const std::string& name, std::string_view text, const Words& known) {
  Node node{.origin = "the step " + name};
  for (const std::string& part : trim(text).empty() ? Words{} : split(text, ',')) {
    const std::size_t equals = part.find('=');
    if (known.empty()) throw InputError("the step ", name, " takes no keys");
    if (equals == std::string::npos && node.has_value())
      throw InputError(node.origin, ": ", quote(part), " is not KEY=VALUE; its keys are ", join(known, ", "));
    const std::string key = equals == std::string::npos
                                ? known[0]
                                : replace_all(std::string(trim(part.substr(0, equals))), "_", "-");
    if (node.find(key) != nullptr) throw InputError(node.origin, ": ", quote(key), " appears twice");
    node.put({.kind = Node::Kind::scalar,
              .key = key,
              .text = std::string(trim(part.substr(equals + 1))),
              .origin = node.origin});
  }
  if (!known.empty()) Field(node).allow(known);
  return node;
}

}  // namespace

PixelType read_pixel_type(const Field& name) {
  Words names;
  for (int type = 0; !is_complex(static_cast<PixelType>(type)); ++type)
    names.emplace_back(name_of(static_cast<PixelType>(type)));
  return static_cast<PixelType>(name.choice(names));
}

ReadChain read_chain(const Words& steps, const std::string& dtype, Precision precision,
                     const std::vector<Image>& arrays) {
  ReadChain result{{.precision = precision}};
  for (const std::string& text : steps) {
    const std::size_t colon = std::min(text.find(':'), text.size());
    const std::string name =
        replace_all(replace_all(lowercase(trim(text.substr(0, colon))), "_", "-"), "grey", "gray");
    const auto index = std::ranges::find(step_names(), name) - step_names().begin();
    if (index == std::ssize(readers))
      throw InputError("unknown step ", quote(name), "; did you mean ",
                       quote(nearest_word(name, step_names())), "?");
    const std::string known = replace_all(readers[index].keys, " ", "");
    Node node = parse_keys(name, std::string_view(text).substr(std::min(colon + 1, text.size())),
                           known.empty() ? Words{} : split(known, ','));
    const Keys keys(node, arrays, result.files);
    result.chain.steps.push_back(readers[index].read(keys));
    if (!keys["radius-map"]) continue;
    Chain& map = result.radius_maps.emplace_back(keys["radius-map"].text(), result.chain).second;
    std::get<steps::Adaptive>(map.steps.back()).radius_map = true;
  }
  Node type{.kind = Node::Kind::scalar, .text = dtype, .origin = "--dtype"};
  if (!dtype.empty()) result.chain.output_type = read_pixel_type(Field(type));
  return result;
}

std::string steps_help() {
  std::string text;
  for (std::size_t i = 0; i < readers.size(); ++i)
    text +=
        concat("  ", step_names()[i], std::string(16 - step_names()[i].size(), ' '), readers[i].keys, "\n");
  return text;
}

}  // namespace phaseline::app
