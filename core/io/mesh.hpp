#pragma once

#include "core/io/file.hpp"
#include "core/triangle_mesh.hpp"

namespace phaseline::io {

inline constexpr std::size_t largest_mesh_bytes = std::size_t{2} << 30U;

/// OBJ, or ASCII or binary STL, told by their content. Polygons are split as a fan. `name` starts messages.
TriangleMesh parse_mesh(const std::string& bytes, const std::string& name);
TriangleMesh read_mesh(const Path& path);

}  // namespace phaseline::io
