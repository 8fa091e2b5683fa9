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
             : convert<Length, Energy, Angle, Time, Density, Current, Voltage, MagneticField>(*amount, unit);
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

  Options without_steps() {
    Options rows = options();
    std::erase_if(rows, [](const Option& row) { return row.name == "steps"; });
    rows.back().help = "By default log, unless the range reaches zero";
    return rows;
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

Span read_span(const std::string& key, const Field& field, const Progression& range) {
  const auto from = amount_of(range.from);
  if (!from) field["from"].fail(quote(range.from), " is not a number, with or without a unit");
  const auto to = number_in(range.to, from->unit);
  if (!to) field["to"].fail(quote(range.to), " is not of the same kind as ", quote(range.from));
  if (range.logarithmic && !(from->number * *to > 0))
    field["spacing"].fail("log needs both ends on one side of zero");
  return {
      key, from->number, *to, from->unit, range.logarithmic, takes_whole_numbers(key), field.node().origin};
}

void read_range(const Field& field, Axis& axis) {
  Progression range;
  read_options(field, range.options());
  const Span span = read_span(axis.key, field, range);
  axis.logarithmic = range.logarithmic;
  for (int step = 0; step < range.steps; ++step)
    axis.values.push_back(span.at(static_cast<double>(step) / (range.steps - 1)));
}

/// A range with no steps. It is logarithmic where it can be, unless it says otherwise.
Span read_searched(const std::string& key, const Field& field) {
  if (const Words ends = split(field.node().text, ':'); ends.size() == 2) {
    field.clear();
    field["from"].set(ends[0]);
    field["to"].set(ends[1]);
  }
  if (!field.is_map()) field.fail("expected a range, such as {from: 1 cm, to: 3 m}");
  Progression range;
  read_options(field, range.without_steps());
  Span span = read_span(key, field, range);
  if (span.from == span.to) field["to"].fail("is the same as from, so there is nothing to search");
  if (!field["spacing"]) span.logarithmic = span.from * span.to > 0;
  return span;
}

/// Keys may be dotted or nested, and a later one replaces an earlier one.
template <class Varied>
void collect(const Field& map, const std::string& prefix, Varied (&read)(const std::string&, const Field&),
             std::vector<Varied>& all) {
  if (!map.is_map())
    map.fail("expected keys and their values, such as 'detector.distance: {from: 2 cm, to: 1 m, ...}'");
  for (const Field& entry : map.entries()) {
    const std::string key = prefix + entry.node().key;
    const bool is_range = entry.node().find("steps") != nullptr || entry.node().find("from") != nullptr;
    if (entry.is_map() && !is_range) {
      collect(entry, key + ".", read, all);
      continue;
    }
    const Words fixed{"retrieval",           "retrieval.quantity",     "retrieval.region",
                      "retrieval.frames",    "reconstruction",         "reconstruction.rows",
                      "reconstruction.size", "reconstruction.quantity"};
    if (key.starts_with("validation") || std::ranges::count(fixed, key) > 0)
      entry.fail(key, " cannot be swept, since every point is judged by the same whole image");
    const auto same = std::ranges::find(all, key, &Varied::key);
    (same != all.end() ? *same : all.emplace_back()) = read(key, entry);
  }
}

Form nested_keys() {
  Form form = dictionary_form({});
  form.words = {"from", "steps"};
  return form;
}

}  // namespace

std::string on_one_line(const Node& node) {
  if (node.kind != Node::Kind::list && node.kind != Node::Kind::map)
    return node.has_value() ? node.text : "null";
  Words parts;
  for (const Node& child : node.children)
    parts.push_back((node.kind == Node::Kind::map ? child.key + ": " : "") + on_one_line(child));
  return node.kind == Node::Kind::map ? concat("{", join(parts, ", "), "}")
                                      : concat("[", join(parts, ", "), "]");
}

Node Span::at(double share, int digits) const {
  const double value = logarithmic ? from * std::pow(to / from, share) : std::lerp(from, to, share);
  // Rounded first, so that it has no exponent.
  const double shown = rounded_to_digits(value, digits);
  return Node::scalar(is_whole ? concat(std::llround(value)) : concat(shown, unit.empty() ? "" : " ", unit),
                      origin, key);
}

void Sweep::add_step(const std::vector<double>& shares) {
  Node& step = axes[0].values.emplace_back();
  Words texts;
  for (std::size_t i = 0; i < searched.size(); ++i) {
    const bool is_end = shares[i] == 0 || shares[i] == 1;
    texts.push_back(step.children.emplace_back(searched[i].at(shares[i], is_end ? 6 : 4)).text);
  }
  axes[0].labels.push_back(join(texts, ", "));
}

int Sweep::points_in_a_step() const {
  int count = 1;
  for (std::size_t i = first_swept_axis(); i < axes.size(); ++i) count *= axes[i].size();
  return count;
}

int Sweep::points() const { return points_in_a_step() * (searched.empty() ? 1 : axes[0].size()); }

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
  for (std::size_t i = first_swept_axis(); i < axes.size(); ++i)
    at[i] = is_processing(axes[i].key) ? 0 : at[i];
  return point_at(at);
}

std::vector<Node> Sweep::values_at(int point) const {
  const std::vector<int> at = coordinates(point);
  std::vector<Node> values;
  if (!searched.empty()) std::ranges::copy(axes[0].values[at[0]].children, std::back_inserter(values));
  for (std::size_t i = first_swept_axis(); i < axes.size(); ++i)
    values.emplace_back(axes[i].values[at[i]]).key = axes[i].key;
  return values;
}

double Sweep::number_at(int point, std::size_t span) const {
  return amount_of(values_at(point)[span].text).value().number;
}

bool Sweep::varies(const std::string& key) const {
  return std::ranges::count(axes, key, &Axis::key) + std::ranges::count(searched, key, &Span::key) > 0;
}

std::string Sweep::describe(int point) const {
  Words parts;
  for (const Node& value : values_at(point)) parts.push_back(concat(value.key, " = ", on_one_line(value)));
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

Type<std::vector<Axis>> swept_keys() {
  const auto read = [](const Field& field) {
    std::vector<Axis> axes;
    collect(field, "", read_axis, axes);
    double points = 1;
    for (const Axis& axis : axes) points *= axis.size();
    if (points > most_points) field.fail("has ", points, " points; the limit is ", most_points);
    return axes;
  };
  return {dictionary_form(either({map_form(Progression().options()), list_form({}), text().form,
                                  number().form, boolean().form, nested_keys()})),
          read};
}

Type<std::vector<Span>> searched_keys() {
  const auto read = [](const Field& field) {
    std::vector<Span> spans;
    collect(field, "", read_searched, spans);
    return spans;
  };
  return {dictionary_form(either({map_form(Progression().without_steps()), text().form, nested_keys()})),
          read};
}

}  // namespace phaseline::app
