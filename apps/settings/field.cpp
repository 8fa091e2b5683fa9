#include "apps/settings/field.hpp"

#include <algorithm>
#include <cmath>

namespace phaseline::app {

std::string Field::where() const {
  const Origin& origin = node_->origin;
  const bool names_the_key = origin.kind == Origin::Kind::flag || origin.kind == Origin::Kind::keyword;
  return names_the_key || name_.empty() ? origin.to_text() : concat(origin.to_text(), ": ", name_);
}

Field Field::child(Node& node, const std::string& key) const {
  return {node, name_.empty() ? key : concat(name_, ".", key), root_, reading_};
}

Field Field::operator[](const std::string& key) const {
  if (*this && !is_map()) fail("expected keys and values, such as '", key, ": ...'");
  Node* node = node_->find(key);
  if (node == nullptr) node = &node_->put({.key = key, .origin = node_->origin, .asked_for = true});
  return child(*node, key);
}

void Field::allow(const Words& keys) const {
  if (*this && !is_map()) fail("expected keys and values, such as '", keys.front(), ": ...'");
  for (const Node& node : node_->children) {
    if (node.asked_for || std::ranges::count(keys, node.key) > 0) continue;
    throw InputError(node.origin.to_text(), ": unknown key ", quote(node.key),
                     name_.empty() ? "" : " in " + name_, "; did you mean ",
                     quote(nearest_word(node.key, keys)), "?");
  }
}

void Field::allow_one_of(const Words& keys) const {
  const std::string* first = nullptr;
  for (const std::string& key : keys) {
    if (const Node* node = node_->find(key); node == nullptr || !node->has_value()) continue;
    if (first != nullptr) (*this)[key].fail("cannot be combined with ", *first);
    first = &key;
  }
}

void Field::clear() const {
  node_->kind = Node::Kind::null;
  node_->children.clear();
}

void Field::set(const std::string& text) const {
  node_->kind = Node::Kind::scalar;
  node_->text = text;
  node_->children.clear();
}

std::vector<Field> Field::entries() const {
  if (!*this) return {};
  if (!is_list() && !is_map()) return {*this};
  std::vector<Field> fields;
  for (Node& node : node_->children)
    fields.push_back(child(node, is_list() ? concat(fields.size()) : node.key));
  return fields;
}

Words Field::parts(char separator) const {
  if (!is_list()) return split(text(), separator);
  Words words;
  for (const Field& entry : entries()) words.push_back(entry.text());
  return words;
}

const std::string& Field::text() const {
  if (!*this) fail("is missing");
  if (is_array()) fail("cannot be an array");
  if (node_->kind != Node::Kind::scalar) fail("expected a single value");
  return node_->text;
}

void Field::require_within(Bounds bounds, double value, std::string_view written) const {
  if ((bounds.excludes_low ? value > bounds.low : value >= bounds.low) && value <= bounds.high) return;
  if (bounds.low != 0 || std::isfinite(bounds.high))
    fail(bounds.excludes_low && value == bounds.low
             ? concat("must be above ", bounds.low)
             : concat("must be from ", bounds.low, " to ", bounds.high),
         ", not ", quote(written));
  if (bounds.excludes_low) fail("must be positive, not ", quote(written));
  fail("must not be negative, as ", quote(written), " is");
}

double Field::number(Bounds bounds) const {
  const auto value = to_number(replace_all(text(), "\u2212", "-"));
  if (!value) {
    fail(quote(text()), " is not a finite number",
         text().find(',') != std::string::npos ? "; use a decimal point, not a comma" : "");
  }
  require_within(bounds, *value, text());
  return *value;
}

int Field::integer(int low, int high) const {
  const auto value = to_integer(text());
  if (!value || *value < low || *value > high)
    fail("must be a whole number from ", low, " to ", high, ", not ", quote(text()));
  return static_cast<int>(*value);
}

bool Field::boolean() const {
  if (node_->origin.kind == Origin::Kind::keyword && (is("0") || is("1"))) return is("1");
  if (is("true") || is("yes") || is("on")) return true;
  if (is("false") || is("no") || is("off")) return false;
  fail("must be true or false, not ", quote(text()));
}

Path Field::path() const {
  if (text().empty()) fail("the path is empty");
  Path resolved = node_->origin.folder / text();
  set(std::filesystem::absolute(resolved).string());
  return resolved;
}

}  // namespace phaseline::app
