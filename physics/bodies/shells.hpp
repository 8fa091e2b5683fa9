// The closed shells of a mesh, and which lie within which. Internal, since it needs Eigen.
#pragma once

#include <Eigen/Geometry>

#include "core/triangle_mesh.hpp"

namespace phaseline {

inline Eigen::Vector3d corner(const TriangleMesh& mesh, const std::array<int, 3>& triangle, int i) {
  return Eigen::Vector3d(mesh.vertices[triangle[i % 3]].data());
}

/// Of the triangles with these indices.
Eigen::AlignedBox3d bounds_of(const TriangleMesh& mesh, const std::vector<int>& indices);

/// For each shell, a list of its triangles' indices, the number of others that it lies wholly within.
std::vector<int> nesting_depths(const TriangleMesh& mesh, const std::vector<std::vector<int>>& shells);

}  // namespace phaseline
