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

/// Builds the tree from the parser's events, so that the limits apply before any memory is spent.
class Builder final : public YAML::EventHandler {
 public:
  explicit Builder(Origin source) : source_(std::move(source)) {}

  Node take() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    finish(start(Node::Kind::null, mark), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    Node node = start(Node::Kind::scalar, mark);
    node.text = value;
    finish(std::move(node), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end())
      throw InputError(origin(mark).to_text(), ": an alias refers to a value that contains it");
    charge_for(found->second, origin(mark), static_cast<int>(open_.size()));
    finish(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({start(Node::Kind::list, mark), anchor});
  }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({start(Node::Kind::map, mark), anchor});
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

  [[nodiscard]] Origin origin(const YAML::Mark& mark) const {
    Origin place = source_;
    place.position = mark.line + 1;
    return place;
  }

  void charge(std::size_t text_bytes, const Origin& where, int depth) {
    if (depth >= deepest_yaml_nesting)
      throw InputError(where.to_text(), ": nested too deeply; the limit is ", deepest_yaml_nesting,
                       " levels");
    values_ += 1 + text_bytes / 256;
    if (values_ > most_yaml_values)
      throw InputError(where.to_text(), ": too many values, with aliases expanded; the limit is ",
                       most_yaml_values);
  }

  void charge_for(const Node& node, const Origin& where, int depth) {
    charge(node.key.size() + node.text.size(), where, depth);
    for (const Node& child : node.children) charge_for(child, where, depth + 1);
  }

  Node start(Node::Kind kind, const YAML::Mark& mark) {
    charge(0, origin(mark), static_cast<int>(open_.size()));
    return {.kind = kind, .origin = origin(mark)};
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    for (Node& map : done.merged) {
      if (map.kind != Node::Kind::map) throw InputError(map.origin.to_text(), ": '<<' merges maps only");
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
      if (root_.kind != Node::Kind::null && node.kind != Node::Kind::null)
        throw InputError(node.origin.to_text(), ": a second document; a file holds one experiment");
      if (node.kind != Node::Kind::null) root_ = std::move(node);
    } else if (open_.back().node.kind == Node::Kind::list) {
      open_.back().node.children.push_back(std::move(node));
    } else {
      add_to_map(open_.back(), std::move(node));
    }
  }

  static void add_to_map(Open& map, Node node) {
    if (!map.key) {
      if (node.kind != Node::Kind::scalar) throw InputError(node.origin.to_text(), ": a key must be a word");
      if (!map.keys.insert(node.text).second)
        throw InputError(node.origin.to_text(), ": the key ", quote(node.text), " appears twice");
      map.key = std::move(node);
      return;
    }
    node.key = map.key->text;
    node.origin = map.key->origin;
    map.key.reset();
    if (node.key != "<<") return map.node.children.push_back(std::move(node));
    map.merged = node.kind == Node::Kind::list ? std::move(node.children) : std::list<Node>{std::move(node)};
  }

  Origin source_;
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
  if (node.kind == Node::Kind::null) return void(out << YAML::Null);
  if (node.kind == Node::Kind::scalar || node.kind == Node::Kind::array) return void(out << node.text);
  const bool map = node.kind == Node::Kind::map;
  const bool flat = std::ranges::all_of(node.children, [](const Node& child) {
    return child.kind == Node::Kind::scalar || !child.has_value();
  });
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

std::string Origin::to_text() const {
  // All messages speak of flags, which Python turns into its keywords.
  if (kind == Kind::keyword) return "--" + replace_all(name, "_", "-");
  return kind == Kind::document && position > 0 ? concat(name, ":", position) : name;
}

Node Node::scalar(std::string text, Origin origin, std::string key) {
  return {.kind = Kind::scalar, .key = std::move(key), .text = std::move(text), .origin = std::move(origin)};
}

bool Node::has_value() const {
  return kind == Node::Kind::map ? std::ranges::any_of(children, &Node::has_value) : kind != Node::Kind::null;
}

Node* Node::find(std::string_view name) {
  const auto found = std::ranges::find(children, name, &Node::key);
  return kind == Node::Kind::map && found != children.end() ? &*found : nullptr;
}

Node& Node::put(Node child) {
  kind = Node::Kind::map;
  Node* existing = find(child.key);
  return existing != nullptr ? *existing = std::move(child) : children.emplace_back(std::move(child));
}

void Node::erase(std::string_view name) {
  children.remove_if([&](const Node& child) { return child.key == name; });
}

Node Node::from(const Origin& source) const {
  Node copy = *this;
  copy.origin = source;
  for (Node& child : copy.children) child = child.from(source);
  return copy;
}

Node parse_yaml(const std::string& bytes, const Origin& origin) {
  const std::string& name = origin.name;
  require(bytes.size() <= largest_yaml_bytes, name, " is beyond the limit of ",
          format_bytes(largest_yaml_bytes));
  // Text pasted from a web page or a word processor brings no-break spaces.
  const std::string text = replace_all(io::normalise_text(bytes), "\u00a0", " ");
  if (text.find('\0') != std::string::npos) throw InputError(name, " is not a text file");
  check_brackets(text, name);
  std::istringstream stream(text);
  Builder builder(origin);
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
  root.origin = origin;
  return root;
}

Node load_yaml(const Path& path) {
  return parse_yaml(io::read_file(path, largest_yaml_bytes),
                    {.name = path.string(), .folder = path.parent_path()});
}

std::string to_yaml(const Node& root) {
  YAML::Emitter out;
  emit(out, root, 0);
  return concat(out.c_str(), "\n");
}

Node DocumentSource::load(const std::vector<Node>& overrides) const {
  Node loaded = root.kind == Node::Kind::null ? load_yaml(path) : root;
  for (const Node& value : overrides) assign(loaded, value);
  return loaded;
}

void assign(Node& root, Node value) {
  const std::string dotted_key = value.key;
  const std::string origin = value.origin.to_text();
  const std::vector<std::string> keys = split(dotted_key, '.');
  if (keys.size() > deepest_yaml_nesting || std::ranges::count(keys, "") > 0)
    throw InputError(origin, ": ", quote(dotted_key), " is not a key such as detector.distance");
  Node* node = &root;
  for (const std::string& key : keys) {
    if (node->kind == Node::Kind::list) {
      // An entry of a list goes by its number or its name.
      const auto index = to_integer(key);
      std::int64_t at = 0;
      const auto entry = std::ranges::find_if(node->children, [&](Node& child) {
        const Node* name = child.find("name");
        return at++ == index || (name != nullptr && name->text == key);
      });
      require(entry != node->children.end(), origin, " ", quote(dotted_key), ": the list ", node->key,
              " has no entry ", quote(key), "; entries count from 0");
      node = &*entry;
    } else {
      require(node->kind != Node::Kind::scalar, origin, " ", quote(dotted_key), ": ", node->key,
              " is a single value, with no ", quote(key));
      Node* child = node->find(key);
      node = child != nullptr ? child : &node->put({.key = key, .origin = value.origin});
    }
  }
  value.key = node->key;
  *node = std::move(value);
}

Node parse_assignment(const std::string& text, const std::string& flag, std::string_view usage) {
  const std::size_t equals = text.find('=');
  require(equals != std::string::npos && equals > 0, flag, " takes ", usage, ", not ", quote(text));
  Node value = parse_yaml(text.substr(equals + 1), {Origin::Kind::assignment, flag});
  value.key = trim(std::string_view(text).substr(0, equals));
  return value;
}

}  // namespace phaseline::app
