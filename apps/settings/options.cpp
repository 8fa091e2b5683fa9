#include "apps/settings/options.hpp"

#include <algorithm>

#include "apps/settings/types.hpp"

namespace phaseline::app {
namespace {

Type<bool> type_for(bool* /*member*/, Bounds /*bounds*/) { return boolean(); }
Type<int> type_for(int* /*member*/, Bounds bounds) {
  constexpr double largest = 1 << 30;
  return whole(static_cast<int>(std::max(bounds.low, -largest)) + (bounds.excludes_low ? 1 : 0),
               static_cast<int>(std::min(bounds.high, largest)));
}
Type<double> type_for(double* /*member*/, Bounds bounds) { return number(bounds); }
auto type_for(std::optional<double>* /*member*/, Bounds bounds) { return or_word("auto", number(bounds)); }
Type<Length> type_for(Length* /*member*/, Bounds bounds) { return quantity<Length>(bounds); }
Type<Lengths> type_for(Lengths* /*member*/, Bounds bounds) { return lengths(bounds); }
Type<Point> type_for(Point* /*member*/, Bounds bounds) { return bounds.excludes_low ? box_size() : point(); }
template <class T>
Type<T> type_for(std::optional<T>* /*member*/, Bounds bounds) {
  return type_for(static_cast<T*>(nullptr), bounds);
}

}  // namespace

Option::Option(std::string key, Form shape, std::function<void(const Field&)> action, std::string purpose,
               Presence need)
    : Key{std::move(key), std::move(shape), std::move(purpose)}, read(std::move(action)), presence(need) {
  if (!read) read = [](const Field& /*field*/) {};
}

Option option_for(const Parameter& parameter) {
  const auto bind = [&](auto* member) -> Option {
    return {parameter.key, *member, type_for(member, parameter.bounds), parameter.help, parameter.presence};
  };
  return std::visit(bind, parameter.member);
}

Option Option::or_else(const std::string& text) && {
  presence = Presence::stated;
  show = [text] { return text; };
  return std::move(*this);
}

Option Option::spelt(std::string spelling) && {
  flag = std::move(spelling);
  return std::move(*this);
}

Option Option::recorded_as(std::string key, std::function<std::string()> value) && {
  record_key = std::move(key);
  record = std::move(value);
  return std::move(*this);
}

Option Option::displacing(Words keys) && {
  displaces = std::move(keys);
  return std::move(*this);
}

Options operator+(Options first, Options second) {
  std::ranges::move(second, std::back_inserter(first));
  return first;
}

Options only_if(const std::function<bool()>& applies, const std::string& needs, Options rows) {
  for (Option& row : rows) {
    row.applies = applies;
    row.needs = needs;
  }
  return rows;
}

Options grouped(const std::string& heading, Options rows) {
  for (Option& row : rows) row.group = heading;
  return rows;
}

Options command_line_only(Options rows) {
  for (Option& row : rows) row.is_in_python = false;
  return rows;
}

Options unrecorded(Options rows) {
  for (Option& row : rows) row.record = [] { return ""; };
  return rows;
}

Options as_arguments(const Options& settings, Node& given) {
  const auto keep = [&given](const Field& field) { given.put(field.node()); };
  Options rows;
  for (const Option& setting : settings) {
    Option& row = rows.emplace_back(setting.name, setting.form, keep, setting.help);
    row.show = [shown = setting.show ? setting.show() : ""] { return shown; };
    row.group = setting.group;
    row.may_be_off = setting.may_be_off;
  }
  return rows;
}

Words names_of(const Options& rows) {
  Words names(rows.size());
  std::ranges::transform(rows, names.begin(), &Key::name);
  return names;
}

std::string help_line(std::string name, const Options& rows) {
  name.resize(std::max<std::size_t>(name.size(), 15), ' ');
  return concat("  ", name, " ", join(names_of(rows), ", "), "\n");
}

void check_keys(const Field& section, const Options& rows) { section.allow(names_of(rows)); }

void read_option(const Field& field, const Option& row) {
  if (row.applies && !row.applies()) {
    if (field) field.fail("has no effect without ", row.needs);
    return;
  }
  if (!field && row.presence == Presence::required)
    field.fail("is missing", row.help.empty() ? "" : " (" + row.help + ")");
  if (!field && row.presence == Presence::stated && row.show) field.set(row.show());
  if (field || row.presence == Presence::stated) row.read(field);
}

void read_options(const Field& section, const Options& rows) {
  check_keys(section, rows);
  for (const Option& row : rows) read_option(section[row.name], row);
}

void read_arguments(Node& arguments, const Options& rows) {
  for (const Option& row : rows) {
    const Field field = Field(arguments)[row.name];
    if (field.node().kind != Node::Kind::null) {
      row.read(field);
    } else if (row.presence == Presence::required && row.flag.empty()) {
      throw InputError(row.name, " is missing");
    }
  }
}

bool turns_off(const Option& row) { return row.form.kind == Form::Kind::boolean && row.show() == "true"; }

std::string flag_of(const Option& row) {
  return row.flag.empty() ? concat(turns_off(row) ? "--no-" : "--", replace_all(row.name, "_", "-"))
                          : row.flag;
}

Key key_of(const Option& row) {
  const std::string value = row.show ? row.show() : "";
  const bool is_plain = row.form.kind != Form::Kind::either || row.presence == Presence::stated;
  const bool is_required = row.presence == Presence::required;
  const bool says_something = is_plain && !is_required && value != "false" && split(value, ' ')[0] != "0";
  return {row.name, row.form, row.help, says_something ? value : "", is_required && !row.applies};
}

Form map_form(const Options& rows) {
  std::vector<Key> keys(rows.size());
  std::ranges::transform(rows, keys.begin(), key_of);
  return {.kind = Form::Kind::map, .keys = [keys] { return keys; }};
}

Form list_form(Form entry) { return {.kind = Form::Kind::list, .parts = {std::move(entry)}}; }

Form dictionary_form(Form entry) { return {.kind = Form::Kind::dictionary, .parts = {std::move(entry)}}; }

Form either(const std::vector<Form>& alternatives) {
  return {.kind = Form::Kind::either, .placeholder = alternatives[0].placeholder, .parts = alternatives};
}

Form one_or_many(const Form& entry) {
  Form many = list_form(entry);
  many.placeholder = entry.placeholder;
  return either({many, entry});
}

Form named(std::string name, Form form) {
  form.name = std::move(name);
  return form;
}

Option nested(std::string key, const Options& rows, std::string help, Presence presence) {
  const auto read = [rows](const Field& field) { read_options(field, rows); };
  return {std::move(key), map_form(rows), read, std::move(help), presence};
}

std::vector<Form> alternatives_of(const Form& form) {
  if (form.kind != Form::Kind::either) return {form};
  std::vector<Form> forms;
  for (const Form& part : form.parts) std::ranges::move(alternatives_of(part), std::back_inserter(forms));
  return forms;
}

std::vector<Form> forms_at(const Form& form, const std::string& dotted_key) {
  std::vector<Form> forms = alternatives_of(form);
  for (const std::string& name : split(dotted_key, '.')) {
    std::vector<Form> inner;
    for (const Form& outer : forms) {
      std::ranges::copy(outer.parts, std::back_inserter(inner));
      for (const Key& key : outer.keys ? outer.keys() : std::vector<Key>{}) {
        if (key.name == name) inner.push_back(key.form);
      }
    }
    forms = alternatives_of({.kind = Form::Kind::either, .parts = inner});
  }
  return forms;
}

}  // namespace phaseline::app
