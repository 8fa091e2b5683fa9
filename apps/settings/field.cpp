#include "apps/settings/field.hpp"

#include <algorithm>

namespace phaseline::app {

using Kind = Node::Kind;

std::string Field::where() const {
  const bool is_flag = node_->origin.starts_with("--") && node_->origin != "--set";
  return is_flag || name_.empty() ? node_->origin : concat(node_->origin, ": ", name_);
}

Field Field::operator[](const std::string& key) const {
  if (*this && !is_map()) fail("expected keys and values, such as '", key, ": ...'");
  Node* child = node_->find(key);
  if (child == nullptr)
    child = &node_->put({.key = key, .origin = node_->origin, .folder = node_->folder, .asked_for = true});
  return {*child, name_.empty() ? key : concat(name_, ".", key)};
}

void Field::allow(const Words& keys) const {
  node_->known_keys = keys;
  if (*this && !is_map()) fail("expected keys and values, such as '", keys.front(), ": ...'");
  for (const Node& child : node_->children) {
    if (child.asked_for || std::ranges::find(keys, child.key) != keys.end()) continue;
    throw InputError(child.origin, ": unknown key ", quote(child.key), name_.empty() ? "" : " in " + name_,
                     "; did you mean ", quote(nearest_word(child.key, keys)), "?");
  }
}

void Field::allow_one_of(const Words& keys) const {
  const std::string* first = nullptr;
  for (const std::string& key : keys) {
    if (!(*this)[key]) continue;
    if (first != nullptr) (*this)[key].fail("cannot be combined with ", *first);
    first = &key;
  }
}

Field Field::or_default(const std::string& text) const {
  if (!*this) set(text);
  return *this;
}

void Field::set(const std::string& text) const {
  node_->kind = Kind::scalar;
  node_->text = text;
  node_->children.clear();
}

std::vector<Field> Field::entries() const {
  if (!*this) return {};
  if (node_->kind == Kind::scalar) return {*this};
  std::vector<Field> fields;
  for (Node& child : node_->children) {
    fields.push_back({child, concat(name_, ".", is_map() ? child.key : concat(fields.size()))});
  }
  return fields;
}

Words Field::parts() const {
  if (!is_list()) return split(text(), ',');
  Words words;
  for (const Field& entry : entries()) words.push_back(entry.text());
  return words;
}

const std::string& Field::text() const {
  if (!*this) fail("is missing");
  if (node_->kind != Kind::scalar) fail("expected a single value");
  return node_->text;
}

double Field::number() const {
  if (const auto value = to_number(replace_all(text(), "\u2212", "-"))) return *value;
  fail(quote(text()), " is not a finite number",
       text().find(',') != std::string::npos ? "; use a decimal point, not a comma" : "");
}

double Field::number(double low, double high) const {
  const double value = number();
  if (value < low || value > high) fail("must be from ", low, " to ", high, ", not ", quote(text()));
  return value;
}

double Field::positive_number() const {
  const double value = number();
  if (!(value > 0)) fail("must be positive, not ", quote(text()));
  return value;
}

int Field::integer(int low, int high) const {
  const auto value = to_integer(text());
  if (!value || *value < low || *value > high)
    fail("must be a whole number from ", low, " to ", high, ", not ", quote(text()));
  return static_cast<int>(*value);
}

std::uint64_t Field::seed() const {
  const auto value = to_integer(text());
  if (!value || *value < 0 || *value > std::int64_t{1} << 62U)
    fail("must be a whole number from 0 to 2^62, not ", quote(text()));
  return *value;
}

bool Field::boolean() const {
  if (is("true") || is("yes") || is("on")) return true;
  if (is("false") || is("no") || is("off")) return false;
  fail("must be true or false, not ", quote(text()));
}

int Field::choice(const Words& names) const {
  const auto plain = [](std::string_view word) { return replace_all(lowercase(trim(word)), "_", "-"); };
  const auto found = std::ranges::find(names, plain(text()), plain);
  if (found == names.end()) fail(quote(text()), " is not one of ", join(names, ", "));
  return static_cast<int>(found - names.begin());
}

Path Field::path() const {
  if (text().empty()) fail("the path is empty");
  Path resolved = node_->folder / text();
  set(std::filesystem::absolute(resolved).string());
  return resolved;
}

Lengths Field::lengths(std::optional<Lengths> pixel) const {
  if (is_map()) {
    allow({"x", "y"});
    return {(*this)["x"].lengths(pixel).x, (*this)["y"].lengths(pixel).y};
  }
  const Words words = parts();
  // A part without a unit is most likely the first half of a number with a decimal comma.
  if (!is_list() && to_number(words[0])) static_cast<void>(quantity<Length>());
  if (words.empty() || words.size() > 2) fail("expected one length, or two for x and y");
  const auto read = [&](const std::string& word, Length Lengths::*axis) {
    const std::string_view value = trim(word);
    const auto pixels =
        pixel && value.ends_with("px") ? to_number(value.substr(0, value.size() - 2)) : std::nullopt;
    const Length length =
        pixels ? Length(*pixels * (*pixel).*axis) : explain([&] { return parse_quantity<Length>(value); });
    if (length.value() < 0) fail("must not be negative, as ", quote(value), " is");
    return length;
  };
  return {read(words.front(), &Lengths::x), read(words.back(), &Lengths::y)};
}

Lengths Field::positive_lengths() const {
  Lengths value = lengths();
  if (value.x.value() == 0 || value.y.value() == 0)
    fail("must be positive, not ", node_->text.empty() ? "0" : quote(node_->text));
  return value;
}

}  // namespace phaseline::app
