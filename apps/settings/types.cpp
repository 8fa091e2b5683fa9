#include "apps/settings/types.hpp"

namespace phaseline::app {
namespace {

/// `units` is a regular expression.
Form quantity_form(const std::string& name, const std::string& units) {
  return {.kind = Form::Kind::text,
          .placeholder = name,
          .pattern = concat(R"(^\s*[-+−]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*()", units, R"()\s*$)"),
          .name = lowercase(name)};
}

Form form_of(Length /*tag*/) {
  return quantity_form("LENGTH", "[kcmuµμnp]?m|[a-z]*met(er|re)s?|microns?|angstroms?|A|Å");
}
Form form_of(Energy /*tag*/) { return quantity_form("ENERGY", "[kKMG]?e[vV]|(kilo)?electronvolt|J|joule"); }
Form form_of(Angle /*tag*/) { return quantity_form("ANGLE", "deg|degrees?|°|[muµμ]?rad|radians?"); }
Form form_of(Time /*tag*/) { return quantity_form("TIME", "[muµμn]?s|sec|min|h"); }
Form form_of(Current /*tag*/) { return quantity_form("CURRENT", "[muµμ]?A"); }
Form form_of(Voltage /*tag*/) { return quantity_form("VOLTAGE", "k?Vp?"); }
Form form_of(MagneticField /*tag*/) { return quantity_form("FIELD", "m?T|tesla"); }
Form form_of(AbsorbedDose /*tag*/) { return quantity_form("DOSE", "[kmuµμ]?[gG]y|gray"); }
Form form_of(Density /*tag*/) {
  return quantity_form("DENSITY", R"([km]?g ?/? ?(c?m ?(\^|\*\*)? ?-?[3³]|cc|m?[lL]))");
}

std::string shown(Length length) { return length.value() == 0 ? "0 um" : to_text(length, shown_digits); }
std::string shown(Energy energy) { return to_text(energy, shown_digits); }
std::string shown(Angle angle) { return format_number(in(angle, units::deg), shown_digits) + " deg"; }

Form axes_form(const Words& axes, const Form& component) {
  Options rows;
  for (const std::string& axis : axes) rows.emplace_back(axis, component, nullptr, "");
  return either({map_form(rows), list_form(component)});
}

Lengths read_lengths(const Field& field, Bounds bounds, std::optional<Lengths> pixel) {
  if (field.is_map()) {
    field.allow({"x", "y"});
    return {read_lengths(field["x"], bounds, pixel).x, read_lengths(field["y"], bounds, pixel).y};
  }
  const Words words = field.parts();
  // A part without a unit is most likely the first half of a number with a decimal comma.
  if (!field.is_list() && to_number(words[0])) static_cast<void>(field.quantity<Length>());
  if (words.empty() || words.size() > 2) field.fail("expected one length, or two for x and y");
  const auto read = [&](std::string_view word, Length Lengths::*axis) {
    const auto pixels =
        pixel && word.ends_with("px") ? to_number(word.substr(0, word.size() - 2)) : std::nullopt;
    const Length length = pixels ? Length(*pixels * (*pixel).*axis)
                                 : field.explain([&] { return parse_quantity<Length>(word); });
    field.require_within(bounds, length.value(), word);
    return length;
  };
  return {read(trim(words.front()), &Lengths::x), read(trim(words.back()), &Lengths::y)};
}

/// From the three entries of a list, or those for x, y and z of a map.
Point read_point(const Field& field, Length (*read)(const Field&)) {
  if (!field.is_list()) field.allow({"x", "y", "z"});
  const std::vector<Field> parts =
      field.is_list() ? field.entries() : std::vector{field["x"], field["y"], field["z"]};
  if (parts.size() != 3) field.fail("expected three lengths, for x, y and z");
  return {read(parts[0]), read(parts[1]), read(parts[2])};
}

/// Empty unless each word is a count of pixels.
std::vector<int> pixel_counts(const Words& words) {
  std::vector<int> counts;
  for (const std::string& word : words) {
    const auto value = to_integer(word);
    if (!value || *value < 0 || *value > 1 << 20) return {};
    counts.push_back(static_cast<int>(*value));
  }
  return counts;
}

Form pixel_counts_form(std::string placeholder) {
  return either({text(std::move(placeholder)).form, list_form(whole(0, 1 << 20).form)});
}

}  // namespace

Type<bool> boolean() {
  return {{Form::Kind::boolean}, &Field::boolean, [](bool value) { return value ? "true" : "false"; }};
}

Type<int> whole(int low, int high) {
  return {{Form::Kind::whole, "N", {static_cast<double>(low), static_cast<double>(high)}},
          [low, high](const Field& field) { return field.integer(low, high); },
          [](int value) { return concat(value); }};
}

Type<double> number(Bounds bounds) {
  return {{Form::Kind::number, "NUMBER", bounds},
          [bounds](const Field& field) { return field.number(bounds); },
          [](double value) { return format_number(value, shown_digits); }};
}

Type<std::uint64_t> seed() {
  const auto read = [](const Field& field) -> std::uint64_t {
    const auto value = to_integer(field.text());
    if (!value || *value < 0 || *value > std::int64_t{1} << 62U)
      field.fail("must be a whole number from 0 to 2^62, not ", quote(field.text()));
    return *value;
  };
  return {{Form::Kind::whole, "N", not_negative}, read, [](std::uint64_t value) { return concat(value); }};
}

Type<std::string> text(std::string placeholder) {
  return {{Form::Kind::text, std::move(placeholder)}, &Field::text, std::identity()};
}

Form path_form(std::string placeholder) { return {Form::Kind::path, std::move(placeholder)}; }

Type<Path> path_as_given(std::string placeholder) {
  return {path_form(std::move(placeholder)), &Field::text};
}

Option output_option(std::optional<Path>& output, std::string placeholder, std::string help,
                     Presence presence) {
  return Option("output", output, path_as_given(std::move(placeholder)), std::move(help), presence)
      .spelt("-o,--output");
}

Option experiment_option(DocumentSource& experiment) {
  return Option("experiment", experiment, experiment_source(), "The experiment, in YAML", required)
      .spelt("EXPERIMENT");
}

Type<DocumentSource> experiment_source() {
  return {path_form(), [](const Field& field) -> DocumentSource {
            if (field.node().kind != Node::Kind::map) return {field.text()};
            return {{}, field.node().from({.name = "experiment"})};
          }};
}

Type<std::vector<Node>> assignments(const std::string& flag, const std::string& usage) {
  const auto read = [flag, usage](const Field& field) {
    std::vector<Node> values;
    for (const Node& entry : field.node().children) {
      values.push_back(field.is_list() ? parse_assignment(entry.text, flag, usage)
                                       : entry.from({Origin::Kind::assignment, flag}));
    }
    return values;
  };
  return {either({one_or_many(text(split(usage, ',')[0]).form), dictionary_form({})}), read};
}

Type<Field> deferred(Form form) { return {std::move(form), std::identity()}; }

template <class Quantity>
Type<Quantity> quantity(Bounds bounds) {
  static const Form form = form_of(Quantity{});
  Type<Quantity> type{form, [bounds](const Field& field) { return field.quantity<Quantity>(bounds); }};
  if constexpr (requires(Quantity value) { shown(value); })
    type.show = [](const Quantity& value) { return shown(value); };
  return type;
}

template <class Quantity>
Type<Quantity> unit() {
  return {text("UNIT").form, [](const Field& field) {
            const std::string& written = field.text();
            return field.explain([&] { return parse_unit<Quantity>(written); });
          }};
}

template Type<Length> quantity(Bounds);
template Type<Energy> quantity(Bounds);
template Type<Angle> quantity(Bounds);
template Type<Time> quantity(Bounds);
template Type<Current> quantity(Bounds);
template Type<Voltage> quantity(Bounds);
template Type<MagneticField> quantity(Bounds);
template Type<Density> quantity(Bounds);
template Type<AbsorbedDose> quantity(Bounds);
template Type<Length> unit();
template Type<Energy> unit();

Type<Lengths> lengths(Bounds bounds, std::optional<Lengths> pixel) {
  static const Form with_unit{
      .kind = Form::Kind::text, .placeholder = "X[,Y]", .pattern = R"([a-zµμÅA]\s*$)"};
  static const Form form = named("lengths", either({with_unit, axes_form({"x", "y"}, with_unit)}));
  const auto show = [](Lengths value) {
    return concat(to_text(value.x, shown_digits), ",", to_text(value.y, shown_digits));
  };
  return {form, [bounds, pixel](const Field& field) { return read_lengths(field, bounds, pixel); }, show};
}

Type<Extent> per_axis(int low, int high) {
  const Form count = whole(low, high).form;
  const auto read = [low, high](const Field& field) -> Extent {
    if (field.is_map()) {
      field.allow({"x", "y"});
      return {field["x"].integer(low, high), field["y"].integer(low, high)};
    }
    const std::vector<Field> parts = field.entries();
    if (parts.empty() || parts.size() > 2) field.fail("expected one whole number, or two for x and y");
    return {parts.front().integer(low, high), parts.back().integer(low, high)};
  };
  return {either({count, axes_form({"x", "y"}, count)}), read};
}

Type<Point> point() {
  static const Form form =
      named("point", axes_form({"x", "y", "z"}, either({quantity<Length>().form, whole(0, 0).form})));
  const auto coordinate = [](const Field& part) {
    return part && !part.is("0") ? part.quantity<Length>() : Length{};
  };
  return {form, [coordinate](const Field& field) { return read_point(field, coordinate); }};
}

Type<Point> box_size() {
  return {either({quantity<Length>().form, point().form}), [](const Field& field) {
            const auto side = [](const Field& part) { return part.quantity<Length>(positive); };
            if (field.is_map() || field.is_list()) return read_point(field, side);
            return Point{side(field), side(field), side(field)};
          }};
}

Type<Extent> extent(bool may_be_square) {
  const auto read = [may_be_square](const Field& field) {
    const std::string written = lowercase(join(field.parts('x'), "x"));
    const std::vector<int> sides = pixel_counts(split(written, 'x'));
    if (sides.size() != 2 && !(may_be_square && sides.size() == 1))
      field.fail(quote(written), " is not a size in pixels, such as ",
                 may_be_square ? "3 or 5x3" : "2560x2560");
    field.require_within(positive, std::ranges::min(sides), written);
    return Extent{sides.front(), sides.back()};
  };
  return {pixel_counts_form("WxH"), read, [](Extent size) { return concat(size.width, "x", size.height); }};
}

Type<Region> region() {
  const auto read = [](const Field& field) {
    const std::vector<int> numbers = pixel_counts(field.parts());
    if (numbers.size() != 4)
      field.fail(quote(join(field.parts(), ",")),
                 " is not X,Y,WIDTH,HEIGHT in pixels, such as 100,50,512,256");
    return Region{.origin = {numbers[0], numbers[1]}, .extent = {numbers[2], numbers[3]}};
  };
  return {pixel_counts_form("X,Y,W,H"), read, [](Region area) {
            return concat(area.origin.x, ",", area.origin.y, ",", area.extent.width, ",", area.extent.height);
          }};
}

std::string plain_word(std::string_view word) { return replace_all(lowercase(trim(word)), "_", "-"); }

Type<std::string> word(const Words& words) {
  return {{.kind = Form::Kind::word, .placeholder = "NAME", .words = words}, [words](const Field& field) {
            if (!field.text().empty() && std::ranges::count(words, field.text()) == 0)
              field.fail(quote(field.text()), " is not one of ", join(words, ", "));
            return field.text();
          }};
}

Type<PixelType> real_pixel_type() {
  std::vector<PixelType> real(all_pixel_types.begin(), all_pixel_types.end());
  std::erase_if(real, is_complex);
  return one_named<PixelType>(real);
}

}  // namespace phaseline::app
