#include "physics/bodies/mesh.hpp"

#include <Eigen/Geometry>
#include <algorithm>
#include <map>
#include <numeric>
#include <span>

#include "core/error.hpp"
#include "physics/bodies/shells.hpp"

namespace phaseline {
namespace {

using Eigen::AlignedBox3d;
using Eigen::Vector3d;
using Triangle = std::array<int, 3>;

std::vector<int> indices_below(std::size_t count) {
  std::vector<int> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

/// Joins vertices that are equal when rounded to any `tolerance`, and drops triangles left with no area.
void weld(TriangleMesh& mesh, double tolerance) {
  std::vector<std::pair<std::array<double, 3>, int>> sorted;
  sorted.reserve(mesh.vertices.size());
  for (std::array<double, 3> key : mesh.vertices) {
    for (double& part : key) part = tolerance > 0 ? std::rint(part / tolerance) : part;
    sorted.emplace_back(key, static_cast<int>(sorted.size()));
  }
  std::ranges::sort(sorted);
  std::vector<int> renumbered(sorted.size());
  std::vector<std::array<double, 3>> vertices;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    if (i == 0 || sorted[i].first != sorted[i - 1].first) vertices.push_back(mesh.vertices[sorted[i].second]);
    renumbered[sorted[i].second] = static_cast<int>(vertices.size()) - 1;
  }
  mesh.vertices = std::move(vertices);
  for (Triangle& triangle : mesh.triangles)
    triangle = {renumbered[triangle[0]], renumbered[triangle[1]], renumbered[triangle[2]]};
  std::erase_if(mesh.triangles,
                [](const Triangle& t) { return t[0] == t[1] || t[1] == t[2] || t[2] == t[0]; });
}

struct EdgeUse {
  std::pair<int, int> ends;
  int triangle;
  /// True if the triangle runs from the lower vertex to the higher.
  bool rising;
};

/// Calls visit(uses) for each edge.
template <class Visit>
void for_each_edge(const TriangleMesh& mesh, const Visit& visit) {
  std::vector<EdgeUse> uses;
  uses.reserve(3 * mesh.triangles.size());
  for (int index = 0; index < std::ssize(mesh.triangles); ++index) {
    const Triangle& t = mesh.triangles[index];
    for (int i = 0; i < 3; ++i)
      uses.push_back({std::minmax(t[i], t[(i + 1) % 3]), index, t[i] < t[(i + 1) % 3]});
  }
  std::ranges::sort(uses, {}, &EdgeUse::ends);
  for (auto first = uses.begin(); first != uses.end();) {
    const auto end =
        std::find_if(first, uses.end(), [&](const EdgeUse& use) { return use.ends != first->ends; });
    visit(std::span(first, end));
    first = end;
  }
}

struct Neighbour {
  int triangle;
  bool agrees;
};

/// For each triangle, those that share an edge with it and no other; and how many edges are open.
struct Adjacency {
  explicit Adjacency(const TriangleMesh& mesh)
      : neighbours(mesh.triangles.size()), counts(mesh.triangles.size()) {
    for_each_edge(mesh, [&](std::span<EdgeUse> uses) {
      open_edges += static_cast<int>(uses.size() % 2);
      for (std::size_t i = 0; i < 2 && uses.size() == 2; ++i) {
        neighbours[uses[i].triangle][counts[uses[i].triangle]++] = {uses[1 - i].triangle,
                                                                    uses[0].rising != uses[1].rising};
      }
    });
  }

  std::vector<std::array<Neighbour, 3>> neighbours;
  std::vector<int> counts;
  int open_edges = 0;
};

/// Winds each connected patch as its first triangle is wound, and returns the patches.
std::vector<std::vector<int>> wind_patches(const Adjacency& adjacency, std::vector<bool>& turned) {
  std::vector<std::vector<int>> patches;
  std::vector<bool> seen(turned.size());
  for (int seed = 0; seed < std::ssize(seen); ++seed) {
    if (seen[seed]) continue;
    seen[seed] = true;
    std::vector<int>& patch = patches.emplace_back(1, seed);
    for (std::size_t next = 0; next < patch.size(); ++next) {
      const int from = patch[next];
      for (const Neighbour& neighbour : std::span(adjacency.neighbours[from]).first(adjacency.counts[from])) {
        if (seen[neighbour.triangle]) continue;
        seen[neighbour.triangle] = true;
        turned[neighbour.triangle] = turned[from] == neighbour.agrees;
        patch.push_back(neighbour.triangle);
      }
    }
  }
  return patches;
}

/// Positive if the patch faces outwards.
double volume_of(const TriangleMesh& mesh, const std::vector<int>& patch, const std::vector<bool>& turned) {
  const Vector3d origin = bounds_of(mesh, patch).center();
  double sum = 0;
  for (const int index : patch) {
    const auto at = [&](int i) -> Vector3d { return corner(mesh, mesh.triangles[index], i) - origin; };
    sum += (turned[index] ? -1 : 1) * at(0).dot(at(1).cross(at(2)));
  }
  return sum / 6;
}

/// Turns each shell outwards, or inwards if it lies within an odd number of others.
void face_outwards(const TriangleMesh& mesh, const std::vector<std::vector<int>>& shells,
                   std::vector<bool>& turned) {
  const std::vector<int> depths = nesting_depths(mesh, shells);
  for (std::size_t i = 0; i < shells.size(); ++i) {
    const bool cavity = depths[i] % 2 == 1;
    if ((volume_of(mesh, shells[i], turned) < 0) == cavity) continue;
    for (const int index : shells[i]) turned[index] = !turned[index];
  }
}

bool is_balanced(const TriangleMesh& mesh) {
  bool balanced = true;
  for_each_edge(mesh, [&](std::span<EdgeUse> uses) {
    balanced = balanced && 2 * std::ranges::count(uses, true, &EdgeUse::rising) == std::ssize(uses);
  });
  return balanced;
}

/// Returns how many triangles it turned over.
int repair(TriangleMesh& mesh) {
  weld(mesh, 0);
  Adjacency adjacency(mesh);
  if (adjacency.open_edges > 0) {
    // Exporters round a corner differently in the triangles that share it.
    weld(mesh, 1e-6 * bounds_of(mesh, indices_below(mesh.triangles.size())).diagonal().norm());
    adjacency = Adjacency(mesh);
  }
  require(!mesh.triangles.empty(), "the mesh has no triangle with an area");
  require(adjacency.open_edges == 0, "the mesh is open: ", counted(adjacency.open_edges, "edge"),
          " border a hole, so it has no inside; close it in a mesh editor");
  std::vector<bool> turned(mesh.triangles.size());
  face_outwards(mesh, wind_patches(adjacency, turned), turned);
  TriangleMesh repaired = mesh;
  for (std::size_t index = 0; index < turned.size(); ++index) {
    if (turned[index]) std::swap(repaired.triangles[index][1], repaired.triangles[index][2]);
  }
  if (is_balanced(repaired)) {
    mesh = std::move(repaired);
    return static_cast<int>(std::count(turned.begin(), turned.end(), true));
  }
  // Solids that share whole faces fall into patches that are no shells; then only the file knows the inside.
  const std::vector<int> all = indices_below(turned.size());
  const double volume = volume_of(mesh, all, std::vector<bool>(all.size()));
  require(is_balanced(mesh) && volume >= 0,
          "the mesh's winding cannot be repaired: it is one-sided, or its parts share faces; make its "
          "normals point outwards");
  return 0;
}

std::vector<Mesh::SizeClass> sort_by_size(TriangleMesh& mesh) {
  std::map<int, std::vector<Triangle>> by_exponent;
  for (const Triangle& t : mesh.triangles) {
    double longest = 0;
    for (int i = 0; i < 3; ++i)
      longest = std::max(longest, (corner(mesh, t, i) - corner(mesh, t, i + 1)).norm());
    by_exponent[std::max(std::ilogb(longest), -40) + 1].push_back(t);
  }
  mesh.triangles.clear();
  std::vector<Mesh::SizeClass> classes;
  for (const auto& [exponent, triangles] : by_exponent) {
    classes.push_back({static_cast<int>(mesh.triangles.size()), static_cast<int>(triangles.size()),
                       std::ldexp(1.0, exponent)});
    mesh.triangles.insert(mesh.triangles.end(), triangles.begin(), triangles.end());
  }
  return classes;
}

}  // namespace

Mesh::Mesh(TriangleMesh surface, Length unit) {
  require(unit.value() > 0, "a mesh's unit must be positive");
  for (const Triangle& triangle : surface.triangles) {
    if (std::ranges::min(triangle) < 0 || std::ranges::max(triangle) >= std::ssize(surface.vertices))
      throw InputError("a triangle uses a vertex that does not exist");
  }
  for (std::array<double, 3>& vertex : surface.vertices) {
    for (double& part : vertex) part *= in(unit, units::um);
    require(Vector3d(vertex.data()).norm() < 1e9,
            "the mesh reaches further than a kilometre; is its unit right?");
  }
  const int turned = repair(surface);
  std::vector<SizeClass> classes = sort_by_size(surface);
  const AlignedBox3d box = bounds_of(surface, indices_below(surface.triangles.size()));
  const auto as_array = [](const Vector3d& point) { return std::array{point.x(), point.y(), point.z()}; };
  data_ = std::make_shared<Data>(
      Data{std::move(surface), std::move(classes), {as_array(box.min()), as_array(box.max())}, turned});
}

}  // namespace phaseline
