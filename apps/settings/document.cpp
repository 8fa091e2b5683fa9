#include "apps/settings/document.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <map>
#include <set>
#include <sstream>

#include "core/error.hpp"
#include "core/io/file.hpp"

namespace phaseline::app {
namespace {

using Kind = Node::Kind;

/// Builds the tree from the parser's events, so that the limits apply before any memory is spent.
class Builder final : public YAML::EventHandler {
 public:
  Builder(std::string name, Path folder) : name_(std::move(name)), folder_(std::move(folder)) {}

  Node take() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    finish(start(Kind::null, mark), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    Node node = start(Kind::scalar, mark);
    node.text = value;
    finish(std::move(node), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end())
      throw InputError(origin(mark), ": an alias refers to a value that contains it");
    charge_for(found->second, origin(mark), static_cast<int>(open_.size()));
    finish(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({start(Kind::list, mark), anchor});
  }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({start(Kind::map, mark), anchor});
  }

  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    Node node;
    YAML::anchor_t anchor;
    std::optional<Node> key = {};
    std::set<std::string> keys = {};
    /// The maps under the merge key "<<".
    std::list<Node> merged = {};
  };

  [[nodiscard]] std::string origin(const YAML::Mark& mark) const {
    return name_.starts_with("--") ? name_ : concat(name_, ":", mark.line + 1);
  }

  void charge(std::size_t text_bytes, const std::string& where, int depth) {
    if (depth >= deepest_yaml_nesting)
      throw InputError(where, ": nested too deeply; the limit is ", deepest_yaml_nesting, " levels");
    values_ += 1 + text_bytes / 256;
    if (values_ > most_yaml_values)
      throw InputError(where, ": too many values, with aliases expanded; the limit is ", most_yaml_values);
  }

  void charge_for(const Node& node, const std::string& where, int depth) {
    charge(node.key.size() + node.text.size(), where, depth);
    for (const Node& child : node.children) charge_for(child, where, depth + 1);
  }

  Node start(Kind kind, const YAML::Mark& mark) {
    charge(0, origin(mark), static_cast<int>(open_.size()));
    return {.kind = kind, .origin = origin(mark), .folder = folder_};
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    for (Node& map : done.merged) {
      if (map.kind != Kind::map) throw InputError(map.origin, ": '<<' merges maps only");
      for (Node& child : map.children) {
        if (done.keys.insert(child.key).second) done.node.children.push_back(std::move(child));
      }
    }
    finish(std::move(done.node), done.anchor);
  }

  void finish(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      charge_for(node, node.origin, 0);
      anchors_[anchor] = node;
    }
    if (open_.empty()) {
      if (root_.kind != Kind::null && node.kind != Kind::null)
        throw InputError(node.origin, ": a second document; a file holds one experiment");
      if (node.kind != Kind::null) root_ = std::move(node);
    } else if (open_.back().node.kind == Kind::list) {
      open_.back().node.children.push_back(std::move(node));
    } else {
      add_to_map(open_.back(), std::move(node));
    }
  }

  static void add_to_map(Open& map, Node node) {
    if (!map.key) {
      if (node.kind != Kind::scalar) throw InputError(node.origin, ": a key must be a word");
      if (!map.keys.insert(node.text).second)
        throw InputError(node.origin, ": the key ", quote(node.text), " appears twice");
      map.key = std::move(node);
      return;
    }
    node.key = map.key->text;
    node.origin = map.key->origin;
    map.key.reset();
    if (node.key != "<<") {
      map.node.children.push_back(std::move(node));
    } else {
      map.merged = node.kind == Kind::list ? std::move(node.children) : std::list<Node>{std::move(node)};
    }
  }

  std::string name_;
  Path folder_;
  Node root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  std::size_t values_ = 0;
};

/// The parser holds all of an open bracket's tokens before it reports any, so a flood of them is caught here.
void check_brackets(const std::string& text, const std::string& name) {
  int depth = 0;
  for (const char c : text) {
    if (c == ']' || c == '}') depth = std::max(depth - 1, 0);
    if ((c == '[' || c == '{') && ++depth > 1000)
      throw InputError(name, ": nested too deeply; the limit is ", deepest_yaml_nesting, " levels");
  }
}

void emit(YAML::Emitter& out, const Node& node, int depth) {
  if (node.kind == Kind::scalar || node.kind == Kind::null) {
    if (node.kind == Kind::null) out << YAML::Null;
    if (node.kind == Kind::scalar) out << node.text;
    return;
  }
  const bool map = node.kind == Kind::map;
  const bool flat = std::ranges::all_of(
      node.children, [](const Node& child) { return child.kind == Kind::scalar || !child.has_value(); });
  if (flat && (depth > 1 || node.children.empty())) out << YAML::Flow;
  out << (map ? YAML::BeginMap : YAML::BeginSeq);
  for (const Node& child : node.children) {
    if (map && !child.has_value()) continue;
    if (map) out << YAML::Key << child.key << YAML::Value;
    emit(out, child, depth + 1);
  }
  out << (map ? YAML::EndMap : YAML::EndSeq);
}

}  // namespace

bool Node::has_value() const {
  return kind == Kind::map ? std::ranges::any_of(children, &Node::has_value) : kind != Kind::null;
}

Node* Node::find(std::string_view name) {
  const auto found = std::ranges::find(children, name, &Node::key);
  return kind == Kind::map && found != children.end() ? &*found : nullptr;
}

Node& Node::put(Node child) {
  kind = Kind::map;
  Node* existing = find(child.key);
  return existing != nullptr ? *existing = std::move(child) : children.emplace_back(std::move(child));
}

void Node::erase(std::string_view name) {
  children.remove_if([&](const Node& child) { return child.key == name; });
}

Node parse_yaml(const std::string& bytes, const std::string& name, const Path& folder) {
  if (bytes.size() > largest_yaml_bytes)
    throw InputError(name, " is beyond the limit of ", format_bytes(largest_yaml_bytes));
  // Text pasted from a web page or a word processor brings no-break spaces.
  const std::string text = replace_all(io::normalise_text(bytes), "\u00a0", " ");
  if (text.find('\0') != std::string::npos) throw InputError(name, " is not a text file");
  check_brackets(text, name);
  std::istringstream stream(text);
  Builder builder(name, folder);
  try {
    YAML::Parser parser(stream);
    // Bounded, because the parser yields empty documents for ever at some stray tokens.
    for (int documents = 0; parser.HandleNextDocument(builder); ++documents) {
      if (documents > 8) throw InputError(name, " is not valid YAML: it has a stray ',' or bracket");
    }
  } catch (const YAML::Exception& error) {
    throw InputError(name, ":", error.mark.line + 1, ": not valid YAML: ", error.msg,
                     text.find("\n\t") != std::string::npos ? " (indent with spaces, not tabs)" : "");
  }
  Node root = builder.take();
  root.origin = name;
  root.folder = folder;
  return root;
}

Node load_yaml(const Path& path) {
  return parse_yaml(io::read_file(path, largest_yaml_bytes), path.string(), path.parent_path());
}

std::string to_yaml(const Node& root) {
  YAML::Emitter out;
  emit(out, root, 0);
  return concat(out.c_str(), "\n");
}

Node DocumentSource::load(const std::vector<std::string>& overrides) const {
  Node root = text.empty() ? load_yaml(path) : parse_yaml(text, "experiment");
  for (const std::string& assignment : overrides) apply_override(root, assignment);
  return root;
}

Node& locate(Node& root, const std::string& dotted_key, const std::string& origin) {
  const std::vector<std::string> keys = split(dotted_key, '.');
  if (keys.size() > deepest_yaml_nesting || std::ranges::count(keys, "") > 0)
    throw InputError(origin, ": ", quote(dotted_key), " is not a key such as detector.distance");
  Node* node = &root;
  for (const std::string& key : keys) {
    if (node->kind == Kind::list) {
      // An entry of a list goes by its number or its name.
      const auto index = to_integer(key);
      std::int64_t at = 0;
      const auto entry = std::ranges::find_if(node->children, [&](Node& child) {
        const Node* name = child.find("name");
        return at++ == index || (name != nullptr && name->text == key);
      });
      if (entry == node->children.end()) {
        throw InputError(origin, " ", quote(dotted_key), ": the list ", node->key, " has no entry ",
                         quote(key), "; entries count from 0");
      }
      node = &*entry;
    } else {
      if (node->kind == Kind::scalar)
        throw InputError(origin, " ", quote(dotted_key), ": ", node->key, " is a single value, with no ",
                         quote(key));
      Node* child = node->find(key);
      node = child != nullptr ? child : &node->put({.key = key, .origin = origin});
    }
  }
  return *node;
}

void apply_override(Node& root, const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos || equals == 0)
    throw InputError("--set takes KEY=VALUE, such as detector.distance=10cm, not ", quote(assignment));
  Node& node = locate(root, std::string(trim(std::string_view(assignment).substr(0, equals))), "--set");
  Node value = parse_yaml(assignment.substr(equals + 1), "--set");
  value.key = node.key;
  node = std::move(value);
}

}  // namespace phaseline::app
