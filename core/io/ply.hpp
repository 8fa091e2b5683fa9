// Stanford's polygon format, as text or binary.
#pragma once

#include <string>

#include "core/triangle_mesh.hpp"

namespace phaseline::io {

/// Takes x, y and z of the vertices, and the corners of the faces. `name` starts messages.
TriangleMesh parse_ply(const std::string& bytes, const std::string& name);

}  // namespace phaseline::io
