#pragma once

#include <memory>

#include "apps/settings/document.hpp"
#include "core/error.hpp"
#include "core/parameter.hpp"

namespace phaseline::app {

/// What the reading of a document has come across.
struct Reading {
  std::vector<Path> files;
  Words notes;
};

/// A place in a document, from which a typed value is read. Every failure names the file, line and key.
/// Defaults are written into the document as they are used, so that it then states the whole experiment.
class Field {
 public:
  explicit Field(Node& root) : Field(root, "", &root, std::make_shared<Reading>()) {}

  /// The value of a key, which may be absent.
  Field operator[](const std::string& key) const;
  /// True if it has a value.
  explicit operator bool() const { return node_->has_value(); }

  [[nodiscard]] Node& node() const { return *node_; }
  [[nodiscard]] Field root() const { return {*root_, "", root_, reading_}; }
  /// Shared by all fields that come from one root.
  [[nodiscard]] Reading& reading() const { return *reading_; }
  [[nodiscard]] bool is_map() const { return node_->kind == Node::Kind::map && *this; }
  [[nodiscard]] bool is_list() const { return node_->kind == Node::Kind::list; }
  [[nodiscard]] bool is_array() const { return node_->kind == Node::Kind::array; }
  [[nodiscard]] bool is(std::string_view word) const {
    return node_->kind == Node::Kind::scalar && lowercase(node_->text) == word;
  }

  /// Fails on any other key, and suggests the nearest.
  void allow(const Words& keys) const;
  /// Fails if more than one of the keys is given.
  void allow_one_of(const Words& keys) const;

  void set(const std::string& text) const;
  /// Takes its value away, so that it can be given keys.
  void clear() const;

  /// The entries of a list or a map. A single value counts as a list of one, and none as an empty one.
  [[nodiscard]] std::vector<Field> entries() const;
  /// The entries of a list; anything else, a map too, counts as a list of one.
  [[nodiscard]] std::vector<Field> items() const { return is_map() ? std::vector{*this} : entries(); }
  /// The entries of a list, or the parts of a value between separators.
  [[nodiscard]] Words parts(char separator = ',') const;

  [[nodiscard]] const std::string& text() const;
  /// For messages: that of the file, or of the array in its place.
  [[nodiscard]] const std::string& file_name() const { return is_array() ? node_->text : text(); }
  [[nodiscard]] double number(Bounds bounds = any_value) const;
  [[nodiscard]] int integer(int low, int high) const;
  [[nodiscard]] bool boolean() const;
  /// Resolved against the folder of its document, and left there as an absolute path.
  Path path() const;
  /// Likewise, and noted among the files that were read.
  Path input_file() const { return reading_->files.emplace_back(path()); }

  template <class Quantity>
  [[nodiscard]] Quantity quantity(Bounds bounds = any_value) const {
    const std::string& written = text();
    const auto value = explain([&] { return parse_quantity<Quantity>(written); });
    require_within(bounds, value.value(), written);
    return value;
  }
  void require_within(Bounds bounds, double value, std::string_view written) const;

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
  Field(Node& node, std::string name, Node* root, std::shared_ptr<Reading> reading)
      : node_(&node), name_(std::move(name)), root_(root), reading_(std::move(reading)) {}
  [[nodiscard]] Field child(Node& node, const std::string& key) const;
  [[nodiscard]] std::string where() const;

  Node* node_;
  /// "sample.0.radius"
  std::string name_;
  Node* root_;
  std::shared_ptr<Reading> reading_;
};

}  // namespace phaseline::app
