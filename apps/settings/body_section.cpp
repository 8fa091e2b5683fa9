// Lists of bodies: their placement, groups, materials and hosts.
#include <map>

#include "apps/settings/materials.hpp"
#include "apps/settings/sections.hpp"

namespace phaseline::app {
namespace {

Rotation read_rotation(const Field& field) {
  if (!field) return {};
  field.allow({"axis", "angle"});
  Rotation rotation{{}, field["angle"].or_default("0 deg").quantity<Angle>()};
  const Field axis = field["axis"];
  if (!axis.is_list()) {
    rotation.axis[axis.choice({"x", "y", "z"})] = 1;
    return rotation;
  }
  const std::vector<Field> parts = axis.entries();
  if (parts.size() != 3) axis.fail("expected x, y, z, or three numbers such as [0, 1, 0]");
  std::ranges::transform(parts, rotation.axis.begin(),
                         [](const Field& part) { return part.number(-1e100, 1e100); });
  if (rotation.axis == std::array<double, 3>{}) axis.fail("must not be zero");
  return rotation;
}

Placement read_placement(const Field& body) {
  Placement placement{{read_point(body["position"]), read_rotation(body["rotation"])}};
  const Field motion = body["motion"];
  if (!motion) return placement;
  if (!motion.is_list())
    motion.fail("expected a list of waypoints, such as [{time: 0 s}, {time: 1 s, shift: {x: 5 um}}]");
  std::vector<Waypoint> waypoints;
  for (const Field& point : motion.entries()) {
    point.allow({"time", "shift", "turn"});
    if (point["turn"] && !body["rotation"])
      point["turn"].fail("needs an axis to turn about, such as 'rotation: {axis: y}'");
    waypoints.push_back({point["time"].quantity<Time>(), read_point(point["shift"]),
                         point["turn"] ? point["turn"].quantity<Angle>() : Angle{}});
  }
  placement.motion = motion.explain([&] { return Trajectory(waypoints); });
  return placement;
}

std::vector<Field> bodies_in(const Field& list) { return list.is_map() ? std::vector{list} : list.entries(); }

const std::string& name_of_material(const Field& reference) {
  if (reference.is_map()) reference.fail("define it under 'materials', and give its name here");
  return reference.text();
}

class BodyReader {
 public:
  BodyReader(Field materials, ExperimentFile& file, std::vector<Body>& bodies)
      : materials_(std::move(materials)), file_(&file), bodies_(&bodies) {}

  void read(const Field& list) {
    read_list(list, {});
    // Hosts go first, so that a body may name one that is listed after it.
    std::vector<int> new_index(pending_.size(), unplaced);
    for (std::size_t i = 0; i < pending_.size(); ++i) place(i, new_index, 0);
  }

 private:
  static constexpr int unplaced = -1;

  struct Pending {
    Body body;
    Field inside;
  };

  void read_list(const Field& list, const std::vector<Placement>& groups) {
    for (const Field& entry : bodies_in(list)) read_entry(entry, groups);
  }

  void read_entry(const Field& entry, std::vector<Placement> placements) {
    Words kinds;
    Words keys{"shape", "name", "position", "rotation", "motion"};
    Words any_key{"material", "inside", "bodies"};
    for (const ShapeReader& reader : shape_readers()) {
      kinds.push_back(reader.name);
      any_key.insert(any_key.end(), reader.keys.begin(), reader.keys.end());
    }
    kinds.emplace_back("group");
    any_key.insert(any_key.end(), keys.begin(), keys.end());
    if (!entry.is_map() || entry.node().find("shape") == nullptr)
      entry.allow(any_key);  // It may be "shape" that is misspelt.
    const int kind = entry["shape"].choice(kinds);
    const bool is_group = kinds[kind] == "group";
    const Words own = is_group ? Words{"bodies"} : shape_readers()[kind].keys;
    keys.insert(keys.end(), own.begin(), own.end());
    if (!is_group) keys.insert(keys.end(), {"material", "inside"});
    entry.allow(keys);
    placements.insert(placements.begin(), read_placement(entry));
    if (is_group) {
      if (!entry["bodies"]) entry["bodies"].fail("is missing");
      return read_list(entry["bodies"], placements);
    }
    Body body{shape_readers()[kind].read(entry, *file_), 0, std::move(placements)};
    if (std::holds_alternative<Voxels>(body.shape)) return add_labels(entry, std::move(body));
    if (const Field name = entry["name"]; name && !hosts_.emplace(name.text(), pending_.size()).second)
      name.fail("another body is called ", quote(name.text()));
    add(std::move(body), entry["material"], entry);
  }

  /// A volume becomes one body for each of its labels. With `material`, that is all labels but 0.
  void add_labels(const Field& entry, Body body) {
    entry.allow_one_of({"labels", "material"});
    auto& voxels = std::get<Voxels>(body.shape);
    const std::span<std::uint16_t> pixels = voxels.labels.pixels<std::uint16_t>();
    if (entry["material"]) {
      std::ranges::replace_if(
          pixels, [](std::uint16_t label) { return label > 0; }, 1);
      if (entry["name"]) hosts_.emplace(entry["name"].text(), pending_.size());
      return add(std::move(body), entry["material"], entry);
    }
    const Field labels = entry["labels"];
    if (!labels.is_map()) labels.fail("expected a material for each label, such as {1: water, 2: bone}");
    std::vector<bool> unnamed(1 << 16);
    for (const std::uint16_t label : pixels) unnamed[label] = label != 0;
    for (const Field& material : labels.entries()) {
      const auto label = to_integer(material.node().key);
      if (!label || *label < 0 || *label > 65535) material.fail("a label is a whole number from 0 to 65535");
      unnamed[*label] = false;
      voxels.label = static_cast<int>(*label);
      if (!material.is("none")) add(body, material, entry);
    }
    if (const auto left = std::find(unnamed.begin(), unnamed.end(), true); left != unnamed.end()) {
      labels.fail("the volume has voxels of label ", left - unnamed.begin(),
                  "; give it a material, or 'none'");
    }
  }

  void add(Body body, const Field& material, const Field& entry) {
    std::vector<NamedMaterial>& known = file_->experiment.materials;
    const std::string& name = name_of_material(material);
    body.material = static_cast<int>(std::ranges::find(known, name, &NamedMaterial::name) - known.begin());
    if (body.material == std::ssize(known)) known.push_back({name, read_material(material, materials_)});
    pending_.push_back({std::move(body), entry["inside"]});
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
    bodies_->push_back(std::move(pending.body));
    return new_index[index] = static_cast<int>(bodies_->size()) - 1;
  }

  Field materials_;
  ExperimentFile* file_;
  std::vector<Body>* bodies_;
  std::vector<Pending> pending_;
  std::map<std::string, std::size_t> hosts_;
};

}  // namespace

void read_bodies(const Field& root, ExperimentFile& file) {
  BodyReader(root["materials"], file, file.experiment.sample).read(root["sample"]);
  BodyReader(root["materials"], file, file.experiment.optics).read(root["optics"]);
}

Words material_names(const Field& bodies) {
  Words names;
  for (const Field& body : bodies_in(bodies)) {
    Words own = material_names(body["bodies"]);
    if (body["material"]) own.push_back(name_of_material(body["material"]));
    for (const Field& label : body["labels"].entries()) {
      if (!label.is("none")) own.push_back(name_of_material(label));
    }
    std::ranges::copy_if(own, std::back_inserter(names),
                         [&](const std::string& name) { return std::ranges::count(names, name) == 0; });
  }
  return names;
}

}  // namespace phaseline::app
