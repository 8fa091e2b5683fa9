// The larger sections of an experiment file. docs/experiment.md says what each key does.
#pragma once

#include "apps/settings/options.hpp"
#include "core/io/metadata.hpp"
#include "physics/simulation/experiment.hpp"

namespace phaseline::app {

/// What the section `source` states. It stands at the first of its distances, if it has any.
struct SourceSettings {
  Source source;
  std::vector<Length> distances;
};
Type<SourceSettings> source_section();

/// What the section `detector` states; one that only serves a retrieval need not be `complete`.
struct DetectorSettings {
  Detector detector;
  std::vector<Length> distances;
  std::optional<Lengths> pixel_size;
};
Type<DetectorSettings> detector_section(bool complete);

/// `scan.stepping`, for one of these optics.
Type<Stepping> stepping_section(const std::vector<Body>& optics);

/// A list of bodies. Their materials are added to `materials`.
Type<std::vector<Body>> body_section(std::vector<NamedMaterial>& materials);
/// The names of the materials in a list of bodies, without loading anything.
Words material_names(const Field& bodies);

/// A shape of one material: the name of one, or else one that the shape's own values define.
struct Piece {
  Shape shape;
  std::variant<Field, NamedMaterial> material;
};

/// The keys of one kind of shape, and the shape that they make.
class ShapeReader {
 public:
  virtual ~ShapeReader() = default;

  virtual Options options() = 0;
  /// Once the options have been read from `body`. A volume or a grating may make several.
  virtual std::vector<Piece> make(const Field& body) = 0;
  /// Empty if the material has to be given.
  [[nodiscard]] virtual std::string usual_material() const { return {}; }
};

struct ShapeKind {
  std::string name;
  std::unique_ptr<ShapeReader> (*make_reader)();
};

std::unique_ptr<ShapeReader> make_voxel_reader();
std::unique_ptr<ShapeReader> make_grating_reader();
std::unique_ptr<ShapeReader> make_mask_reader();

/// One for each alternative of Shape, and the mask.
const std::vector<ShapeKind>& shape_kinds();

/// A name among the document's `materials` or the built-in ones, or a definition in place. A `density`
/// replaces its own.
Type<Material> material(std::optional<Density> density = {});

/// The section `materials`. It checks every definition, used or not.
Option material_definitions();

/// The rows of {material: Al, thickness: 1 mm}.
Options absorber_options(Absorber& absorber);
/// An absorber to read into.
Absorber no_absorber();

}  // namespace phaseline::app
