#pragma once

#include <memory>

#include "core/triangle_mesh.hpp"
#include "core/units.hpp"

namespace phaseline {

/// A closed surface, wound so that it faces away from its material, in micrometres. Copies share it.
class Mesh {
 public:
  static constexpr std::string_view name = "mesh";

  /// Triangles up to an edge length, so that each launch can give them threads to suit.
  struct SizeClass {
    int first;
    int count;
    double longest_edge;
  };

  /// Joins corners that coincide and repairs the winding; a shell inside another is a cavity. Throws
  /// InputError if the surface is open.
  Mesh(TriangleMesh surface, Length unit);

  [[nodiscard]] const TriangleMesh& surface() const { return data_->surface; }
  [[nodiscard]] const std::vector<SizeClass>& size_classes() const { return data_->classes; }
  /// The corners of its bounding box.
  [[nodiscard]] const std::array<std::array<double, 3>, 2>& bounds() const { return data_->bounds; }
  [[nodiscard]] int triangles_turned() const { return data_->turned; }

 private:
  struct Data {
    TriangleMesh surface;
    std::vector<SizeClass> classes;
    std::array<std::array<double, 3>, 2> bounds;
    int turned;
  };

  std::shared_ptr<const Data> data_;
};

}  // namespace phaseline
