#pragma once

#include <optional>
#include <vector>

#include "apps/settings/document.hpp"
#include "core/error.hpp"
#include "core/units.hpp"

namespace phaseline::app {

using Words = std::vector<std::string>;

/// A place in a document, from which a typed value is read. Every failure names the file, the line and the
/// key. Defaults are written into the document as they are used, so that afterwards it states the whole
/// experiment.
class Field {
 public:
  explicit Field(Node& root) : node_(&root) {}

  /// The value of a key, which may be absent.
  Field operator[](const std::string& key) const;
  /// True if it has a value.
  explicit operator bool() const { return node_->has_value(); }
  [[nodiscard]] Node& node() const { return *node_; }
  [[nodiscard]] bool is_map() const { return node_->kind == Node::Kind::map && *this; }
  [[nodiscard]] bool is_list() const { return node_->kind == Node::Kind::list; }
  [[nodiscard]] bool is(std::string_view word) const {
    return node_->kind == Node::Kind::scalar && lowercase(node_->text) == word;
  }

  /// Fails on any other key, and suggests the nearest.
  void allow(const Words& keys) const;
  /// Fails if more than one of the keys is given.
  void allow_one_of(const Words& keys) const;
  [[nodiscard]] Field or_default(const std::string& text) const;
  void set(const std::string& text) const;

  /// The entries of a list or a map. A single value counts as a list of one, and none as an empty one.
  [[nodiscard]] std::vector<Field> entries() const;
  /// The entries of a list, or the parts of a value between commas.
  [[nodiscard]] Words parts() const;
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] double number(double low, double high) const;
  [[nodiscard]] double positive_number() const;
  [[nodiscard]] int integer(int low, int high) const;
  [[nodiscard]] std::uint64_t seed() const;
  [[nodiscard]] bool boolean() const;
  /// The place of the value among the names, which may be written in any case and with '_' for '-'.
  [[nodiscard]] int choice(const Words& names) const;
  /// Resolved against the folder of its document, and left there as an absolute path.
  [[nodiscard]] Path path() const;

  template <class Quantity>
  [[nodiscard]] Quantity quantity() const {
    const std::string& value = text();
    return explain([&] { return parse_quantity<Quantity>(value); });
  }

  template <class Quantity>
  [[nodiscard]] Quantity positive() const {
    const auto value = quantity<Quantity>();
    if (!(value.value() > 0)) fail("must be positive, not ", quote(text()));
    return value;
  }

  template <class Quantity>
  [[nodiscard]] Quantity not_negative() const {
    const auto value = quantity<Quantity>();
    if (value.value() < 0) fail("must not be negative, as ", quote(text()), " is");
    return value;
  }

  template <class Quantity>
  [[nodiscard]] Quantity unit() const {
    const std::string& value = text();
    return explain([&] { return parse_unit<Quantity>(value); });
  }

  /// One length for both axes, "1um,2um", or {x: 1 um, y: 2 um}; none negative. With `pixel`, "1.5 px" works
  /// too.
  [[nodiscard]] Lengths lengths(std::optional<Lengths> pixel = {}) const;
  [[nodiscard]] Lengths positive_lengths() const;

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    throw InputError(where(), ": ", parts...);
  }

  /// Runs `work`, and puts this place in front of any InputError from it.
  template <class Work>
  auto explain(const Work& work) const -> decltype(work()) {
    try {
      return work();
    } catch (const InputError& error) {
      fail(error.what());
    }
  }

 private:
  Field(Node& node, std::string name) : node_(&node), name_(std::move(name)) {}
  [[nodiscard]] std::string where() const;

  Node* node_;
  /// "sample.0.radius"
  std::string name_;
};

}  // namespace phaseline::app
