#include "apps/settings/sweep.hpp"

#include <algorithm>
#include <cmath>

#include "apps/settings/experiment_file.hpp"
#include "apps/settings/types.hpp"

namespace phaseline::app {
namespace {

constexpr int most_points = 10000;

struct Amount {
  double number;
  std::string unit;
};

std::optional<Amount> amount_of(std::string_view text) {
  const auto number = consume_number(text);
  return number ? std::optional(Amount{*number, std::string(trim(text))}) : std::nullopt;
}

template <class Quantity, class... Others>
std::optional<double> convert(const Amount& amount, const std::string& unit) {
  try {
    return amount.number *
           in(parse_quantity<Quantity>("1 " + amount.unit), parse_quantity<Quantity>("1 " + unit));
  } catch (const InputError&) {
    if constexpr (sizeof...(Others) > 0) return convert<Others...>(amount, unit);
    return std::nullopt;
  }
}

std::optional<double> number_in(const std::string& text, const std::string& unit) {
  const auto amount = amount_of(text);
  if (!amount) return std::nullopt;
  return amount->unit == unit
             ? amount->number
             : convert<Length, Energy, Angle, Time, Density, Current, MagneticField>(*amount, unit);
}

/// Evenly spaced values, of which `from` gives the unit.
struct Progression {
  std::string from;
  std::string to;
  int steps = 0;
  bool logarithmic = false;

  Options options() {
    const Type<std::string> amount{{}, &Field::text};
    return {{"from", from, amount, "The first value", Presence::required},
            {"to", to, amount, "The last value", Presence::required},
            {"steps", steps, whole(2, most_points), "How many values", Presence::required},
            {"spacing", logarithmic, one_of<bool>({{"linear", false}, {"log", true}}), "By default linear"}};
  }
};

/// Turns the short forms of a flag into those of a file.
void spell_out(Node& node) {
  const Words range = split(node.text, ':');
  const bool is_range = range.size() >= 3 && range.size() <= 4 && amount_of(range[0]);
  const Words words = is_range ? range : split(node.text, ',');
  const Options keys = Progression().options();
  node.kind = is_range ? Node::Kind::map : Node::Kind::list;
  for (std::size_t i = 0; i < words.size(); ++i)
    node.children.push_back(
        Node::scalar(std::string(trim(words[i])), node.origin, is_range ? keys[i].name : ""));
}

bool takes_whole_numbers(const std::string& key) {
  return std::ranges::any_of(forms_at(experiment_form(), key), [](const Form& form) {
    return form.kind == Form::Kind::whole && form.bounds.high > 0;  // A coordinate takes a bare 0 alone.
  });
}

void read_range(const Field& field, Axis& axis) {
  Progression range;
  read_options(field, range.options());
  const auto from = amount_of(range.from);
  if (!from) field["from"].fail(quote(range.from), " is not a number, with or without a unit");
  const auto to = number_in(range.to, from->unit);
  if (!to) field["to"].fail(quote(range.to), " is not of the same kind as ", quote(range.from));
  axis.logarithmic = range.logarithmic;
  if (axis.logarithmic && !(from->number * *to > 0))
    field["spacing"].fail("log needs both ends on one side of zero");
  const bool is_whole = takes_whole_numbers(axis.key);
  for (int step = 0; step < range.steps; ++step) {
    const double share = static_cast<double>(step) / (range.steps - 1);
    const double value = axis.logarithmic ? from->number * std::pow(*to / from->number, share)
                                          : std::lerp(from->number, *to, share);
    const std::string written =
        is_whole ? concat(std::llround(value)) : concat(value, from->unit.empty() ? "" : " ", from->unit);
    axis.values.push_back(Node::scalar(written, field.node().origin));
  }
}

std::string on_one_line(const Node& node) {
  if (node.kind != Node::Kind::list && node.kind != Node::Kind::map)
    return node.has_value() ? node.text : "null";
  Words parts;
  for (const Node& child : node.children)
    parts.push_back((node.kind == Node::Kind::map ? child.key + ": " : "") + on_one_line(child));
  return node.kind == Node::Kind::map ? concat("{", join(parts, ", "), "}")
                                      : concat("[", join(parts, ", "), "]");
}

/// Keys may be dotted or nested, and a later one replaces an earlier one.
void collect_axes(const Field& map, const std::string& prefix, std::vector<Axis>& axes) {
  for (const Field& entry : map.entries()) {
    const std::string key = prefix + entry.node().key;
    const bool is_range = entry.node().find("steps") != nullptr || entry.node().find("from") != nullptr;
    if (entry.is_map() && !is_range) {
      collect_axes(entry, key + ".", axes);
      continue;
    }
    if (key.starts_with("validation") || key.starts_with("reconstruction") || key == "retrieval" ||
        key == "retrieval.quantity" || key == "retrieval.region" || key == "retrieval.frames")
      entry.fail(key, " cannot be swept, since every point is judged by the thickness of one whole frame");
    const auto same = std::ranges::find(axes, key, &Axis::key);
    (same != axes.end() ? *same : axes.emplace_back()) = read_axis(key, entry);
  }
}

Sweep read_sweep(const Field& field) {
  if (!field.is_map())
    field.fail("expected keys and their values, such as 'detector.distance: [2 cm, 5 cm]'");
  Sweep sweep;
  collect_axes(field, "", sweep.axes);
  double points = 1;
  for (const Axis& axis : sweep.axes) points *= axis.size();
  if (points > most_points) field.fail("has ", points, " points; the limit is ", most_points);
  return sweep;
}

Options validation_options(Validation& validation) {
  Form nested_keys = dictionary_form({});
  nested_keys.words = {"from", "steps"};
  const Form axes = dictionary_form(either({map_form(Progression().options()), list_form({}), text().form,
                                            number().form, boolean().form, nested_keys}));
  return {
      {"sweep", validation.sweep, Type<Sweep>{axes, read_sweep}, "Dotted keys, each with a list or a range"},
      {"truth", validation.truth, list_of(text()), "The materials to compare with"},
      seeds_option(validation.seeds)};
}

}  // namespace

int Sweep::points() const {
  int count = 1;
  for (const Axis& axis : axes) count *= axis.size();
  return count;
}

std::vector<int> Sweep::coordinates(int point) const {
  std::vector<int> result(axes.size());
  for (std::size_t i = axes.size(); i-- > 0; point /= axes[i].size()) result[i] = point % axes[i].size();
  return result;
}

int Sweep::point_at(const std::vector<int>& coordinates) const {
  int point = 0;
  for (std::size_t i = 0; i < axes.size(); ++i) point = point * axes[i].size() + coordinates[i];
  return point;
}

int Sweep::first_of_simulation(int point) const {
  std::vector<int> at = coordinates(point);
  for (std::size_t i = 0; i < axes.size(); ++i) at[i] = axes[i].is_retrieval() ? 0 : at[i];
  return point_at(at);
}

std::string Sweep::describe(int point) const {
  Words parts;
  for (const int index : coordinates(point))
    parts.push_back(concat(axes[parts.size()].key, " = ", axes[parts.size()].labels[index]));
  return join(parts, ", ");
}

Axis read_axis(const std::string& key, const Field& values) {
  if (values.node().kind == Node::Kind::scalar) spell_out(values.node());
  Axis axis{key};
  if (values.is_map()) {
    read_range(values, axis);
  } else {
    for (const Field& value : values.entries()) axis.values.push_back(value.node());
  }
  if (axis.values.empty()) values.fail("has no values; write a list, or {from: ..., to: ..., steps: ...}");
  axis.unit = amount_of(axis.values[0].text).value_or(Amount{}).unit;
  for (const Node& value : axis.values) {
    axis.labels.push_back(on_one_line(value));
    if (const auto number = number_in(value.text, axis.unit); number && value.children.empty())
      axis.numbers.push_back(*number);
  }
  if (axis.numbers.size() != axis.values.size()) return {key, axis.values, axis.labels};
  const auto [least, greatest] = std::ranges::minmax(axis.numbers);
  axis.logarithmic = least > 0 && (axis.logarithmic || (!values.is_map() && greatest >= 20 * least));
  return axis;
}

Option seeds_option(std::optional<int>& seeds) {
  return {"seeds", seeds, whole(1, 100), "Repeats of a noisy experiment (3)"};
}

Type<Validation> validation_section() { return map_of<Validation>(validation_options); }

}  // namespace phaseline::app
