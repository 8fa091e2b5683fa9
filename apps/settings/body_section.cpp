// Lists of bodies: their placement, groups, materials and hosts.
#include <map>

#include "apps/settings/sections.hpp"
#include "apps/settings/types.hpp"

namespace phaseline::app {
namespace {

using Direction = std::array<double, 3>;

Type<Direction> direction() {
  static const Type<Direction> axis =
      one_of<Direction>({{"x", {1, 0, 0}}, {"y", {0, 1, 0}}, {"z", {0, 0, 1}}});
  const auto read = [](const Field& field) {
    if (!field.is_list()) return axis.read(field);
    const std::vector<double> parts = list_of(number({-1e100, 1e100})).read(field);
    if (parts.size() != 3) field.fail("expected x, y, z, or three numbers such as [0, 1, 0]");
    const Direction vector{parts[0], parts[1], parts[2]};
    if (vector == Direction{}) field.fail("must not be zero");
    return vector;
  };
  return {either({axis.form, list_form(number().form)}), read};
}

Options rotation_options(Rotation& rotation) {
  return {{"axis", rotation.axis, direction(), "x, y, z or three numbers", required},
          {"angle", rotation.angle, quantity<Angle>(), "Right-handed", stated}};
}

Options waypoint_options(Waypoint& waypoint) {
  return {{"time", waypoint.time, quantity<Time>(), "From the start of the scan", required},
          {"shift", waypoint.shift, point(), "Added to the position"},
          {"turn", waypoint.turn, quantity<Angle>(), "Added to the angle"}};
}

/// The keys that a body or a group has besides those of its shape.
struct BodyEntry {
  const ShapeKind* kind = nullptr;  ///< null for a group
  std::optional<std::string> name;
  Placement placement;
  std::vector<Waypoint> waypoints;

  /// `shape` is null for a group.
  Options options(ShapeReader* shape);
};

const Type<const ShapeKind*>& body_kinds() {
  static const Type<const ShapeKind*> type = [] {
    std::vector<Choice<const ShapeKind*>> choices;
    for (const ShapeKind& one : shape_kinds()) choices.push_back({one.name, &one});
    choices.push_back({"group", nullptr});
    return one_of(choices);
  }();
  return type;
}

Form bodies_form() {
  std::vector<Form> bodies;
  for (const std::string& word : body_kinds().form.words) {
    const auto keys = [word] {
      const auto kind = std::ranges::find(shape_kinds(), word, &ShapeKind::name);
      const auto shape = kind != shape_kinds().end() ? kind->make_reader() : nullptr;
      std::vector<Key> own = map_form(BodyEntry().options(shape.get())).keys();
      own.front().form.words = {word};
      return own;
    };
    bodies.push_back({.kind = Form::Kind::map, .keys = keys, .name = word});
  }
  return named("bodies", one_or_many(either(bodies)));
}

Options BodyEntry::options(ShapeReader* shape) {
  const Options placed{
      {"shape", kind, body_kinds(), "What kind of body it is", required},
      {"name", name, text(), "By which `inside`, --set and validation.feature know it"},
      {"position", placement.pose.position, point(), "Of its origin"},
      {"rotation", placement.pose.rotation, map_of<Rotation>(rotation_options), "About its origin"},
      {"motion", waypoints, list_of(map_of<Waypoint>(waypoint_options)), "Waypoints, joined by a spline"}};
  if (shape == nullptr)
    return placed + Options{{"bodies", bodies_form(), nullptr, "They move as one", required}};

  Option made_of("material", text().form, nullptr, "A name");
  if (!shape->usual_material().empty()) made_of = std::move(made_of).or_else(shape->usual_material());
  const Option host("inside", text().form, nullptr, "The name of the body that it displaces");
  return placed + Options{made_of, host} + shape->options();
}

void add_motion(const Field& body, BodyEntry& entry) {
  const Field motion = body["motion"];
  if (!motion) return;
  if (!motion.is_list())
    motion.fail("expected a list of waypoints, such as [{time: 0 s}, {time: 1 s, shift: {x: 5 um}}]");
  for (const Field& waypoint : motion.entries()) {
    if (waypoint["turn"] && !body["rotation"])
      waypoint["turn"].fail("needs an axis to turn about, such as 'rotation: {axis: y}'");
  }
  entry.placement.motion = motion.explain([&] { return Trajectory(entry.waypoints); });
}

/// For a body with no `shape`, which may only be misspelt.
void check_keys_of_any_shape(const Field& body) {
  Options any = BodyEntry().options(nullptr);
  for (const ShapeKind& kind : shape_kinds()) any = any + BodyEntry().options(kind.make_reader().get());
  check_keys(body, any);
}

const std::string& name_of_material(const Field& reference) {
  if (reference.is_map()) reference.fail("define it under 'materials', and give its name here");
  return reference.text();
}

class BodyReader {
 public:
  explicit BodyReader(std::vector<NamedMaterial>& materials) : materials_(&materials) {}

  std::vector<Body> read(const Field& list) && {
    for (const Field& body : list.items()) read_body(body, {}, {});
    // Hosts go first, so that a body may name one that is listed after it.
    std::vector<int> new_index(pending_.size(), unplaced);
    for (std::size_t i = 0; i < pending_.size(); ++i) place(i, new_index, 0);
    return std::move(bodies_);
  }

 private:
  static constexpr int unplaced = -1;

  struct Pending {
    Body body;
    Field inside;
  };

  /// `placements` and `names` are those of the groups around it.
  void read_body(const Field& field, std::vector<Placement> placements, Words names) {
    if (!field.is_map() || field.node().find("shape") == nullptr) check_keys_of_any_shape(field);
    const ShapeKind* kind = body_kinds().read(field["shape"]);
    const std::unique_ptr<ShapeReader> shape = kind != nullptr ? kind->make_reader() : nullptr;
    BodyEntry entry;
    read_options(field, entry.options(shape.get()));
    add_motion(field, entry);
    placements.insert(placements.begin(), entry.placement);
    if (entry.name) names.push_back(*entry.name);
    if (!shape) {
      for (const Field& member : field["bodies"].items()) read_body(member, placements, names);
      return;
    }

    std::vector<Piece> pieces = shape->make(field);
    // Only a body of one named material can be a host.
    if (entry.name && field["material"] && !hosts_.emplace(*entry.name, pending_.size()).second)
      field["name"].fail("another body is called ", quote(*entry.name));
    for (Piece& piece : pieces) {
      const int index =
          std::visit([this](const auto& material) { return index_of(material); }, piece.material);
      pending_.push_back({{std::move(piece.shape), index, placements, {}, names}, field["inside"]});
    }
  }

  int index_of(const Field& reference) {
    const std::string& name = name_of_material(reference);
    const auto index = std::ranges::find(*materials_, name, &NamedMaterial::name) - materials_->begin();
    if (index == std::ssize(*materials_)) materials_->push_back({name, material().read(reference)});
    return static_cast<int>(index);
  }

  int index_of(NamedMaterial own) {
    if (std::ranges::count(*materials_, own.name, &NamedMaterial::name) > 0)
      own.name += concat(" ", materials_->size());
    materials_->push_back(std::move(own));
    return static_cast<int>(materials_->size()) - 1;
  }

  int place(std::size_t index, std::vector<int>& new_index, int depth) {
    if (new_index[index] != unplaced) return new_index[index];
    Pending& pending = pending_[index];
    if (pending.inside) {
      const auto host = hosts_.find(pending.inside.text());
      if (host == hosts_.end())
        pending.inside.fail("there is no body of one material called ", quote(pending.inside.text()),
                            " in this list");
      if (depth > 100) pending.inside.fail("these bodies are inside each other");
      pending.body.inside = place(host->second, new_index, depth + 1);
    }
    bodies_.push_back(std::move(pending.body));
    return new_index[index] = static_cast<int>(bodies_.size()) - 1;
  }

  std::vector<NamedMaterial>* materials_;
  std::vector<Body> bodies_;
  std::vector<Pending> pending_;
  std::map<std::string, std::size_t> hosts_;
};

}  // namespace

Type<std::vector<Body>> body_section(std::vector<NamedMaterial>& materials) {
  return {bodies_form(), [&materials](const Field& list) { return BodyReader(materials).read(list); }};
}

Words material_names(const Field& bodies) {
  Words names;
  for (const Field& body : bodies.items()) {
    Words own = material_names(body["bodies"]);
    for (const Field& name : {body["material"], body["fill"], body["substrate"]["material"]}) {
      if (name) own.push_back(name_of_material(name));
    }
    for (const Field& label : body["labels"].entries()) {
      if (!label.is("none")) own.push_back(name_of_material(label));
    }
    std::ranges::copy_if(own, std::back_inserter(names),
                         [&](const std::string& name) { return std::ranges::count(names, name) == 0; });
  }
  return names;
}

}  // namespace phaseline::app
