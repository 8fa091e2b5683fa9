#include "apps/settings/steps.hpp"

#include <map>

#include "apps/settings/named_data.hpp"
#include "apps/settings/types.hpp"
#include "core/io/stack.hpp"
#include "core/io/table.hpp"

namespace phaseline::app {
namespace {

// The first key of a step is the one that a bare value belongs to. after_step() checks the ranges.

Type<int> pixels() { return whole(0, 1 << 20); }

Type<Reduction> reduction() {
  return one_of<Reduction>({{"mean", Reduction::mean}, {"sum", Reduction::sum}});
}

Option border_option(Border& border) {
  const auto borders = one_of<Border>({{"edge", Border::edge},
                                       {"reflect", Border::reflect},
                                       {"symmetric", Border::symmetric},
                                       {"periodic", Border::periodic},
                                       {"constant", Border::constant},
                                       {"wrap", Border::periodic},
                                       {"zeros", Border::constant},
                                       {"zero", Border::constant}});
  return {"border", border, borders, ""};
}

/// A value alone makes the border constant.
Options border_options(Border& border, double& value) {
  const auto read = [&border, &value](const Field& field) {
    const Field name = field.root()["border"];
    if (name && plain_word(name.text()) != "constant") field.fail("has no effect without border=constant");
    border = Border::constant;
    value = field.number();
  };
  return {border_option(border), {"value", number().form, read, ""}};
}

/// `size`, or `width` and `height`.
template <class Member>
Options size_options(Member& size) {
  const auto read_sides = [&size](const Field& side) {
    const Field keys = side.root();
    if (keys["size"]) side.fail("cannot be combined with size");
    size = Extent{keys["width"].integer(1, 1 << 20), keys["height"].integer(1, 1 << 20)};
  };
  return {{"size", size, extent(true), ""},
          {"width", pixels().form, read_sides, ""},
          {"height", pixels().form, read_sides, ""}};
}

/// One for both axes, which those for each then replace.
template <class Member>
Options sigma_options(Member& x, Member& y) {
  return {{"sigma", number().form, [&x, &y](const Field& field) { y = x = field.number(); }, ""},
          {"sigma-x", x, number(), ""},
          {"sigma-y", y, number(), ""}};
}

Image in_doubles(const Image& frame) { return Image::from(to_doubles(frame), frame.extent()); }

Image read_kernel(const Field& field) {
  if (field.is_array()) return in_doubles(read_grey_frame(field));
  const std::map<std::string, std::string> aliases{
      {"blur", "binomial"}, {"edge", "diagonal-edge"}, {"sobel", "sobel-x"}};
  const std::string& written = field.text();
  std::string name = plain_word(written);
  if (aliases.contains(name)) name = aliases.at(name);
  if (std::ranges::count(steps::kernel_names(), name) > 0) return steps::named_kernel(name);
  if (!std::filesystem::exists(written))
    field.fail(quote(written), " is neither a file nor one of ", join(steps::kernel_names(), ", "));
  return io::parse_kernel(io::read_file(field.reading().files.emplace_back(written), 1U << 25U), written);
}

Image read_widths(const Field& field) {
  if (field.is_array()) return in_doubles(read_grey_frame(field));
  const io::GreyFrame grey = field.explain([&, name = field.text()] { return io::read_grey_frame(name); });
  field.reading().files.push_back(grey.file);
  return in_doubles(grey.frame);
}

Options options_of(steps::Gaussian& step) {
  step.sigma_x = step.sigma_y = 0;
  return sigma_options(step.sigma_x, step.sigma_y) +
         Options{{"size", step.size, extent(true), ""}, border_option(step.border)};
}

Options options_of(steps::VariableBlur& step) {
  const auto scale = [&step](const Field& field) {
    const double factor = field.number();
    for (double& width : step.widths.pixels<double>()) width *= factor;
  };
  return {{"map", step.widths, Type<Image>{path_form(), read_widths}, "", required},
          {"shape", step.disk, one_of<bool>({{"gaussian", false}, {"disk", true}}), ""},
          {"scale", number().form, scale, ""},
          border_option(step.border)};
}

Options options_of(steps::Box& step) { return {{"radius", step.radius, pixels(), ""}}; }

Options options_of(steps::Convolve& step) {
  return Options{{"kernel", step.kernel, Type<Image>{path_form(), read_kernel}, "", required},
                 {"flip", step.flip, boolean(), ""}} +
         border_options(step.border, step.value);
}

Options options_of(steps::Gray& /*step*/) { return {}; }

Options options_of(steps::Channel& step) { return {{"index", step.index, whole(0, 3), "", required}}; }

Options options_of(steps::Flip& step) {
  using Axes = std::pair<bool, bool>;
  const auto axes = one_of<Axes>({{"x", {true, false}},
                                  {"y", {false, true}},
                                  {"both", {true, true}},
                                  {"horizontal", {true, false}},
                                  {"vertical", {false, true}}});
  const auto read = [&step, axes](const Field& field) {
    std::tie(step.along_x, step.along_y) = axes.read(field);
  };
  return {Option("axis", axes.form, read, "").or_else("x")};
}

Options options_of(steps::MaxPool& step) {
  const auto read_size = [&step](const Field& field) { step.stride = step.size = extent(true).read(field); };
  return {{"size", extent(true).form, read_size, "", required}, {"stride", step.stride, extent(true), ""}};
}

Options options_of(steps::Median& step) {
  const auto read_radius = [&step](const Field& field) {
    field.root().allow_one_of({"size", "radius"});
    const int side = 2 * pixels().read(field) + 1;
    step.size = {side, side};
  };
  return Options{{"size", step.size, extent(true), ""}, {"radius", pixels().form, read_radius, ""}} +
         border_options(step.border, step.value);
}

Options options_of(steps::Unsharp& step) {
  return options_of(step.blur) + Options{{"amount", step.amount, number(), ""}};
}

Options options_of(steps::Butterworth& step) {
  return {{"cutoff", step.cutoff, number(), "", required},
          {"order", step.order, pixels(), ""},
          {"pass", step.high_pass, one_of<bool>({{"low", false}, {"high", true}}), ""},
          border_option(step.border)};
}

Options options_of(steps::Rescale& step) {
  return Options{{"factor", step.factor, number(), ""}} + size_options(step.size);
}

Options options_of(steps::Stretch& step) {
  return {
      {"low", step.low, number(), ""}, {"high", step.high, number(), ""}, {"top", step.top, number(), ""}};
}

Options options_of(steps::Pad& step) {
  const auto origin = [&step](const char* key, int Offset::*axis) {
    const auto read = [&step, axis](const Field& field) {
      step.options.origin = step.options.origin.value_or(Offset{});
      (*step.options.origin).*axis = pixels().read(field);
    };
    return Option(key, pixels().form, read, "");
  };
  return Options{{"margin", step.margin, pixels(), ""}} + size_options(step.size) +
         Options{origin("x", &Offset::x), origin("y", &Offset::y)} +
         border_options(step.options.border, step.options.value);
}

Options options_of(steps::Crop& step) {
  return size_options(step.region.extent) +
         Options{{"x", step.region.origin.x, pixels(), ""}, {"y", step.region.origin.y, pixels(), ""}};
}

Options options_of(steps::Bin& step) {
  return {{"factor", step.factor, extent(true), "", required}, {"mode", step.reduction, reduction(), ""}};
}

Options options_of(steps::Decimate& step) {
  DecimateOptions& blur = step.options;
  return Options{{"factor", step.factor, extent(true), "", required}} +
         sigma_options(blur.sigma_x, blur.sigma_y) +
         Options{{"mode", blur.reduction, reduction(), ""}, border_option(blur.border)};
}

Options options_of(steps::Adaptive& step) {
  return {{"threshold", step.threshold, number(), ""},
          {"max-radius", step.max_radius, pixels(), ""},
          {"radius-map", path_form(), nullptr, ""},
          {"output", step.radius_map, one_of<bool>({{"image", false}, {"radius", true}}), ""}};
}

Options rows_of(Step& step) {
  return std::visit([](auto& one) { return options_of(one); }, step);
}

/// Fails unless the keys give the step a size or a width, in just one way.
void require_a_size(const Step& step, const Field& keys) {
  const bool has_size = keys["size"] || keys["width"];
  const auto either_size_or = [&](const char* key) {
    if (has_size == static_cast<bool>(keys[key])) keys[key].fail("give either this or a size");
  };
  if (std::holds_alternative<steps::Rescale>(step)) either_size_or("factor");
  if (std::holds_alternative<steps::Pad>(step)) either_size_or("margin");
  if (std::holds_alternative<steps::Crop>(step) && !has_size) keys["size"].fail("is missing");
  const bool blurs =
      std::holds_alternative<steps::Gaussian>(step) || std::holds_alternative<steps::Unsharp>(step);
  if (blurs && !keys["sigma"] && !keys["sigma-x"] && !keys["sigma-y"]) keys["sigma"].fail("is missing");
}

template <class... Kind>
std::vector<Choice<Step>> steps_of(const std::variant<Kind...>* /*tag*/) {
  return {{std::string(Kind::name), Kind{}}...};
}

std::vector<Choice<Step>> all_steps() { return steps_of(static_cast<const Step*>(nullptr)); }

Step step_named(const std::string& name) {
  for (const auto& [word, step] : all_steps()) {
    if (word == name) return step;
  }
  throw InputError("unknown step ", quote(name), "; did you mean ", quote(nearest_word(name, step_names())),
                   "?");
}

/// The keys in the text after a step's colon.
std::list<Node> parse_keys(std::string_view written, const Options& rows, const std::string& place) {
  std::list<Node> keys;
  for (const std::string& part : trim(written).empty() ? Words{} : split(written, ',')) {
    const std::size_t equals = part.find('=');
    if (equals == std::string::npos && !keys.empty())
      throw InputError(place, ": ", quote(part), " is not KEY=VALUE; its keys are ",
                       join(names_of(rows), ", "));
    const std::string key =
        equals == std::string::npos && !rows.empty() ? rows[0].name : part.substr(0, equals);
    keys.push_back(Node::scalar(std::string(trim(part.substr(equals + 1))), {}, key));
  }
  return keys;
}

std::string spelling_of(const Node& step) {
  if (step.kind == Node::Kind::scalar) return step.text;
  Words keys;
  for (Node key : step.children)
    keys.push_back(key.key + "=" + (key.array ? "" : join(Field(key).parts('x'), "x")));
  return concat(step.key, ":", join(keys, ","));
}

void add_step(const Node& given, ChainSettings& settings) {
  const bool is_text = given.kind == Node::Kind::scalar;
  const std::string_view head =
      is_text ? std::string_view(given.text).substr(0, given.text.find(':')) : given.key;
  const std::string name = replace_all(plain_word(head), "grey", "gray");
  Step step = step_named(name);
  const Options rows = rows_of(step);

  Node map{.origin = {.name = "the step " + name}};
  const std::string after_colon = given.text.substr(std::min(head.size() + 1, given.text.size()));
  for (Node key : is_text ? parse_keys(after_colon, rows, map.origin.name) : given.children) {
    require(!rows.empty(), map.origin.name, " takes no keys");
    key.key = replace_all(std::string(trim(key.key)), "_", "-");
    key.origin = map.origin;
    require(map.find(key.key) == nullptr, map.origin.name, ": ", quote(key.key), " appears twice");
    map.put(key);
  }
  const Field keys(map);
  read_options(keys, rows);
  require_a_size(step, keys);
  settings.chain.steps.push_back(step);
  std::ranges::copy(keys.reading().files, std::back_inserter(settings.files));
  if (!keys["radius-map"]) return;
  Chain& to_radii = settings.radius_maps.emplace_back(keys["radius-map"].text(), settings.chain).second;
  std::get<steps::Adaptive>(to_radii.steps.back()).radius_map = true;
}

}  // namespace

ChainSettings read_chain(const std::vector<Node>& steps, std::optional<PixelType> output_type,
                         Precision precision) {
  ChainSettings settings{{.precision = precision}};
  Words spellings;
  for (const Node& step : steps) {
    for (const Node& one : step.kind == Node::Kind::map ? step.children : std::list{step}) {
      add_step(one, settings);
      spellings.push_back(spelling_of(one));
    }
  }
  settings.recipe = join(spellings, " ");
  settings.chain.output_type = output_type;
  return settings;
}

Planes after_chain(const Chain& chain, Planes planes) {
  for (const Step& step : chain.steps) {
    if (!std::holds_alternative<steps::VariableBlur>(step))
      planes = after_step(step, planes);  // Its check reads the whole map.
  }
  return planes;
}

std::string steps_help() {
  std::string help;
  for (auto& [name, step] : all_steps()) help += help_line(name, rows_of(step));
  return help;
}

}  // namespace phaseline::app
