#pragma once

#include <array>
#include <vector>

namespace phaseline {

struct TriangleMesh {
  std::vector<std::array<double, 3>> vertices;
  std::vector<std::array<int, 3>> triangles;
};

}  // namespace phaseline
