// Bodies against their chords and volumes.
#include <numeric>

#include "tests/support/experiments.hpp"

namespace phaseline::test {
namespace {

using units::deg;

Values projected(const std::vector<Body>& bodies, Extent extent, Lengths step = {um, um}, int materials = 1,
                 std::optional<Length> source = {}) {
  return values_of(
      project(backend(), bodies, materials, SampleGrid::centred(extent, step), Precision::float64, source));
}

double sum_of(const Values& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

TriangleMesh cube(double half, double shift_x = 0) {
  TriangleMesh mesh;
  for (int i = 0; i < 8; ++i)
    mesh.vertices.push_back(
        {(i % 2 * 2 - 1) * half + shift_x, (i / 2 % 2 * 2 - 1) * half, (i / 4 == 1 ? 1 : -1) * half});
  mesh.triangles = {{0, 2, 3}, {0, 3, 1}, {4, 5, 7}, {4, 7, 6}, {0, 1, 5}, {0, 5, 4},
                    {2, 6, 7}, {2, 7, 3}, {0, 4, 6}, {0, 6, 2}, {1, 3, 7}, {1, 7, 5}};
  return mesh;
}

TriangleMesh both(TriangleMesh first, const TriangleMesh& second) {
  const auto base = static_cast<int>(first.vertices.size());
  first.vertices.insert(first.vertices.end(), second.vertices.begin(), second.vertices.end());
  for (const auto& [a, b, c] : second.triangles) first.triangles.push_back({a + base, b + base, c + base});
  return first;
}

const Rotation skew{{0.3, 1, -0.6}, 118.0 * deg};

}  // namespace

TEST_CASE("a sphere projects to its chords, on odd grids with oblong pixels",
          "[projection][pitfall][sanitize]") {
  constexpr Extent extent{101, 66};
  const Values expected = tabulate(extent, [](int x, int y) {
    return 2 * std::sqrt(std::max(400 - std::pow(0.5 * centre_of(x, 101) - 11.1, 2) -
                                      std::pow(0.8 * centre_of(y, 66) + 3, 2),
                                  0.0));
  });
  CHECK(max_difference(projected({body_at(Sphere{20.0 * um}, {11.1 * um, -3.0 * um, 7.0 * um}, skew)}, extent,
                                 {0.5 * um, 0.8 * um}),
                       expected) < 1e-10);
}

TEST_CASE("turned bodies project to their volumes", "[projection][pitfall]") {
  const auto volume = [](Shape shape) {
    return sum_of(projected({body_at(std::move(shape), {um, -2.0 * um, {}}, skew)}, {701, 500},
                            {0.1 * um, 0.15 * um})) *
           0.015;
  };
  CHECK(volume(Box{{30.0 * um, 20.0 * um, 10.0 * um}}) == Approx(6000).epsilon(1e-4));
  CHECK(volume(Cylinder{10.0 * um, 40.0 * um}) == Approx(pi * 4000).epsilon(1e-4));
  CHECK(volume(Ellipsoid{{25.0 * um, 10.0 * um, 15.0 * um}}) == Approx(5000 * pi).epsilon(1e-4));
  CHECK(volume(Mesh(cube(15), um)) == Approx(27000).epsilon(1e-4));
  CHECK(volume(Metaballs{{{{}, 12.0 * um}}}) == Approx(4 * pi * 576).epsilon(1e-4));
}

TEST_CASE("rotations are right-handed, and come before the move", "[projection]") {
  // A right angle about y takes +z to +x, and one about z takes +x to +y.
  const auto centre_after = [](Point start, Rotation rotation) {
    Body body = body_at(Sphere{3.0 * um}, start);
    body.placements.push_back({{{um, {}, {}}, rotation}});
    const Values image = projected({body}, {41, 41});
    const auto at = static_cast<int>(std::ranges::max_element(image) - image.begin());
    return Offset{at % 41 - 20, at / 41 - 20};
  };
  CHECK(centre_after({{}, {}, 10.0 * um}, {{0, 1, 0}, 90.0 * deg}) == Offset{11, 0});
  CHECK(centre_after({10.0 * um, {}, {}}, {{0, 0, 1}, 90.0 * deg}) == Offset{1, 10});
}

TEST_CASE("a cylinder is endless along y unless it has a length", "[projection]") {
  const auto chord = [](int i) { return 2 * std::sqrt(std::max(100 - std::pow(centre_of(i, 80), 2), 0.0)); };
  CHECK(max_difference(projected({body_at(Cylinder{10.0 * um})}, {80, 80}),
                       tabulate({80, 80}, [&](int x, int) { return chord(x); })) < 1e-12);
  CHECK(max_difference(projected({body_at(Cylinder{10.0 * um}, {}, {{0, 0, 1}, 90.0 * deg})}, {80, 80}),
                       tabulate({80, 80}, [&](int, int y) { return chord(y); })) < 1e-12);
  CHECK_REFUSED(projected({body_at(Cylinder{um}, {}, {{1, 0, 0}, 90.0 * deg})}, {8, 8}), "give it a length");
}

TEST_CASE("a thickness map is exact at its own pixels, linear between them, and turns", "[projection]") {
  const Values ramp = tabulate({6, 4}, [](int x, int y) { return 1.0 + x + 10 * y; });
  const ThicknessMap map{Image::from(ramp, {6, 4}), {um, um}};
  CHECK(max_difference(projected({body_at(map)}, {6, 4}), ramp) < 1e-12);
  CHECK(max_difference(projected({body_at(map)}, {5, 3}),
                       tabulate({5, 3}, [](int x, int y) { return 6.5 + x + 10 * y; })) < 1e-12);
  CHECK(max_difference(projected({body_at(map, {}, {{0, 0, 1}, 180.0 * deg})}, {6, 4}),
                       {ramp.rbegin(), ramp.rend()}) < 1e-12);
  CHECK(sum_of(projected({body_at(map)}, {20, 20})) == Approx(sum_of(ramp)));
}

TEST_CASE("a cone beam projects along diverging rays", "[projection]") {
  constexpr double source = 300;
  const Point centre{20.0 * um, -10.0 * um, 60.0 * um};
  const Values expected = tabulate({90, 70}, [](int column, int row) {
    const std::array ray{centre_of(column, 90), centre_of(row, 70), source};
    const double along =
        (20 * ray[0] - 10 * ray[1] + (source + 60) * source) / std::hypot(ray[0], ray[1], source);
    return 2 * std::sqrt(std::max(225 - (500 + std::pow(source + 60, 2) - along * along), 0.0));
  });
  CHECK(max_difference(projected({body_at(Sphere{15.0 * um}, centre)}, {90, 70}, {um, um}, 1, source * um),
                       expected) < 1e-8);
  CHECK(max_difference(
            projected({body_at(Mesh(cube(15), um), centre, skew)}, {90, 70}, {um, um}, 1, source * um),
            projected({body_at(Box{{30.0 * um, 30.0 * um, 30.0 * um}}, centre, skew)}, {90, 70}, {um, um}, 1,
                      source * um)) < 1e-7);
  CHECK_REFUSED(projected({body_at(Sphere{301.0 * um})}, {8, 8}, {um, um}, 1, source * um),
                "reaches the source");
}

TEST_CASE("random tetrahedra are watertight, also for rays through their edges and corners",
          "[projection][pitfall]") {
  for (unsigned seed = 0; seed < 100; ++seed) {
    // Whole coordinates on an odd grid put a ray through every corner, and along many edges.
    Values c = random_values(12, -14, 14, seed);
    for (double& value : c) value = std::rint(value);
    TriangleMesh mesh{{{c[0], c[1], c[2]}, {c[3], c[4], c[5]}, {c[6], c[7], c[8]}, {c[9], c[10], c[11]}},
                      {{0, 1, 2}, {0, 1, 3}, {0, 2, 3}, {1, 2, 3}}};
    const auto edge = [&](int corner, int axis) {
      return mesh.vertices[corner][axis % 3] - mesh.vertices[0][axis % 3];
    };
    double determinant = 0;
    for (int a = 0; a < 3; ++a)
      determinant += edge(1, a) * (edge(2, a + 1) * edge(3, a + 2) - edge(2, a + 2) * edge(3, a + 1));
    if (std::abs(determinant) < 100) continue;
    // Far down the beam, a crossing that is lost or counted twice is out by a millimetre.
    const Values image =
        projected({body_at(Mesh(mesh, um), {{}, {}, 1000.0 * um})}, {241, 241}, {0.125 * um, 0.125 * um});
    CAPTURE(seed);
    CHECK(std::ranges::min(image) > -1e-6);
    CHECK(std::ranges::max(image) < 28.001);
    CHECK(sum_of(image) / 64 == Approx(std::abs(determinant) / 6).epsilon(0.02));
  }
}

TEST_CASE("a mesh's winding is repaired, a shell within is a cavity, and an open mesh is refused",
          "[projection][pitfall][sanitize]") {
  const auto volume = [](const TriangleMesh& mesh) {
    return sum_of(projected({body_at(Mesh(mesh, um))}, {64, 64}));
  };
  TriangleMesh mixed = cube(10);
  for (const int index : {0, 3, 4, 9}) std::swap(mixed.triangles[index][0], mixed.triangles[index][1]);
  CHECK(Mesh(mixed, um).triangles_turned() == 4);
  CHECK(Mesh(cube(10), um).triangles_turned() == 0);
  CHECK(volume(mixed) == Approx(8000));
  CHECK(volume(both(cube(10), cube(5))) == Approx(7000));
  CHECK(volume(both(cube(10), cube(5, 10))) == Approx(9000));
  CHECK(volume(both(cube(5), cube(5, 10))) == Approx(2000));
  mixed.triangles.pop_back();
  CHECK_REFUSED(Mesh(mixed, um), "open: 3 edges");
}

TEST_CASE("merging metaballs match a march along each ray", "[projection][sanitize]") {
  const std::vector<std::array<double, 4>> balls{{-6, 0, 0, 7}, {7, 3, 4, 5}, {0, -8, -12, 4}};
  Metaballs shape;
  for (const auto& [x, y, z, r] : balls) shape.balls.push_back({{x * um, y * um, z * um}, r * um});
  const Values expected = tabulate({12, 10}, [&](int column, int row) {
    int inside = 0;
    for (int step = -12500; step < 12500; ++step) {
      double field = 0;
      for (const auto& [x, y, z, r] : balls) {
        const double s2 = std::pow(3 * centre_of(column, 12) - x, 2) +
                          std::pow(3 * centre_of(row, 10) - y, 2) + std::pow(0.002 * step - z, 2);
        field += std::pow(std::max(4 * r * r - s2, 0.0) / (3 * r * r), 2);
      }
      inside += field >= 1 ? 1 : 0;
    }
    return 0.002 * inside;
  });
  CHECK(max_difference(projected({body_at(shape)}, {12, 10}, {3.0 * um, 3.0 * um}), expected) < 0.005);
}

TEST_CASE("voxels project as the boxes that they make up", "[projection][sanitize]") {
  std::vector<std::uint16_t> labels(std::size_t{8} * 6 * 4);
  for (std::size_t i = 0; i < labels.size(); ++i) labels[i] = i % 8 < 2 ? 1 : 7;
  const Voxels voxels{Image::from(labels, {8, 6}), {4.0 * um, 3.0 * um, 5.0 * um}, 7};
  const auto rotation = GENERATE(Rotation{}, skew);
  Body box = body_at(Box{{24.0 * um, 18.0 * um, 20.0 * um}}, {4.0 * um, {}, {}});
  box.placements.push_back({{{}, rotation}});
  CHECK(max_difference(projected({body_at(voxels, {}, rotation)}, {50, 50}), projected({box}, {50, 50})) <
        1e-9);
}

TEST_CASE("a volume of many labels, or a graded one, projects as a box for each voxel",
          "[projection][sanitize]") {
  constexpr Extent face{5, 4};
  constexpr int materials = 11;
  constexpr Extent extent{70, 45};
  const auto rotation = GENERATE(Rotation{{0, 1, 0}, 30.0 * deg}, skew);
  const auto source = GENERATE(std::optional<Length>(), std::optional<Length>(200.0 * um));
  const Values random = random_values(3 * face.area(), 0, 1, 7);
  std::vector<std::uint16_t> labels;
  const Body host = body_at(Sphere{11.0 * um});
  std::vector<Body> boxes{host};
  Values graded(extent.area());
  for (int i = 0; i < std::ssize(random); ++i) {
    labels.push_back(static_cast<std::uint16_t>(14 * random[i]));
    Body box = body_at(Box{{4.1 * um, 5.3 * um, 6.0 * um}},
                       {centre_of(i % 5, 5) * 4.1 * um, centre_of(i / 5 % 4, 4) * 5.3 * um,
                        centre_of(i / 20, 3) * 6.0 * um});
    box.placements.push_back({{{}, rotation}});
    std::ranges::transform(
        graded, projected({box}, extent, {um, um}, 1, source), graded.begin(),
        [&](double sum, double chord) { return sum + static_cast<float>(random[i]) * chord; });
    box.material = 1 + labels[i] % 10;
    box.inside = 0;
    if (labels[i] < 13) boxes.push_back(box);
  }
  Voxels voxels{Image::from(labels, face), {4.1 * um, 5.3 * um, 6.0 * um}};
  std::vector<Body> volume{host};
  for (voxels.label = 0; voxels.label < 13; ++voxels.label)
    volume.push_back({voxels, 1 + voxels.label % 10, {{{{}, rotation}}}, 0});
  const Values expected = projected(boxes, extent, {um, um}, materials, source);
  CHECK(max_difference(projected(volume, extent, {um, um}, materials, source), expected) < 1e-9);
  const Image in_single = project(backend(), volume, materials, SampleGrid::centred(extent, {um, um}),
                                  Precision::float32, source);
  CHECK(max_difference(values_of(in_single), expected) < 2e-5);
  voxels.fractions = from_doubles(random, face, Precision::float32);
  CHECK(max_difference(projected({body_at(voxels, {}, rotation)}, extent, {um, um}, 1, source), graded) <
        1e-9);
}

TEST_CASE("a long chain of metaballs matches a march along each ray", "[projection][sanitize]") {
  const Values random = random_values(480, -1, 1, 3);
  Metaballs chain;
  for (std::size_t i = 0; i < random.size(); i += 4)
    chain.balls.push_back(
        {{3 * random[i] * um, 3 * random[i + 1] * um, 100 * random[i + 2] * um}, (1.5 + random[i + 3]) * um});
  const Values expected = tabulate({8, 8}, [&](int x, int y) {
    int inside = 0;
    for (int step = 0; step < 44000; ++step) {
      double field = 0;
      for (const auto& [centre, radius] : chain.balls) {
        const std::array away{centre_of(x, 8) - in(centre.x, um), centre_of(y, 8) - in(centre.y, um),
                              step * 0.005 - 110 - in(centre.z, um)};
        const double reach = 2 * in(radius, um);
        const double depth =
            1 - (away[0] * away[0] + away[1] * away[1] + away[2] * away[2]) / (reach * reach);
        field += depth > 0 ? 16 * depth * depth / 9 : 0;
      }
      inside += field >= 1 ? 1 : 0;
    }
    return 0.005 * inside;
  });
  CHECK(max_difference(projected({body_at(chain)}, {8, 8}), expected) < 0.05);
}

TEST_CASE("pores in a mesh are cavities, and grains in those are solid", "[projection]") {
  TriangleMesh mesh = cube(30);
  for (int pore = -3; pore <= 3; ++pore) mesh = both(both(mesh, cube(3, 8.0 * pore)), cube(1, 8.0 * pore));
  // One that touches the block from outside, and one that sticks out of it.
  mesh = both(both(mesh, cube(2, 32)), cube(2, -31));
  CHECK(sum_of(projected({body_at(Mesh(mesh, um))}, {80, 80})) == Approx(216000 - 7 * (216 - 8) + 2 * 64));
}

TEST_CASE("a body inside another displaces it, and only where the two overlap", "[projection]") {
  const Body host = body_at(Box{{40.0 * um, 40.0 * um, 20.0 * um}});
  const auto volumes = [&](Body guest) {
    guest.material = 1;
    guest.inside = 0;
    const Values image = projected({host, guest}, {400, 400}, {0.125 * um, 0.125 * um}, 2);
    CHECK(std::ranges::min(image) > -1e-6);
    return std::pair(sum_of({image.begin(), image.begin() + 160000}) / 64,
                     sum_of({image.begin() + 160000, image.end()}) / 64);
  };
  const double sphere = 4 * pi * 512 / 3;
  const auto [around, within] = volumes(body_at(Sphere{8.0 * um}));
  CHECK(around == Approx(32000 - sphere).epsilon(1e-4));
  CHECK(within == Approx(sphere).epsilon(1e-3));
  CHECK(volumes(body_at(Sphere{8.0 * um}, {{}, {}, 10.0 * um})).first ==
        Approx(32000 - sphere / 2).epsilon(1e-4));
  CHECK(volumes(body_at(Mesh(cube(5), um))).first == Approx(31000));
}

TEST_CASE("test objects have the area and thickness that they state", "[projection]") {
  const auto mean = [](Shape shape) {
    return mean_of(projected({body_at(std::move(shape))}, {400, 400}, {0.1 * um, 0.1 * um}));
  };
  CHECK(mean(Grating{4.0 * um, 2.0 * um, 0.25}) == Approx(0.5));
  CHECK(mean(Grating{4.0 * um, 2.0 * um, 0.5, Lengths{20.0 * um, 10.0 * um}}) == Approx(0.125));
  CHECK(mean(SiemensStar{18.0 * um, 2.0 * um, 12}) == Approx(pi * 324 / 1600).epsilon(2e-3));
  CHECK(mean(Aperture{{10.0 * um, 20.0 * um}, 8.0 * um}) == Approx(7));
  CHECK(mean(Lens{100.0 * um, 100.0 * um, 3, 2.0 * um}) ==
        Approx(3 * (2 + 2 * 400.0 / 3 / 100)).epsilon(1e-4));
}

TEST_CASE("packed spheres stay apart and in their container, and follow their seed", "[projection]") {
  PackingSpec spec{300, 2.0 * um, 6.0 * um, Cylinder{40.0 * um, 100.0 * um}, 5};
  const std::vector<Ball> balls = pack_spheres(spec).balls;
  REQUIRE(balls.size() == 300);
  double volume = 0;
  double least_gap = HUGE_VAL;
  for (const Ball& a : balls) {
    const double r = in(a.radius, um);
    volume += 4 * pi * r * r * r / 3;
    least_gap = std::min({least_gap, 40 - r - std::hypot(in(a.centre.x, um), in(a.centre.z, um)),
                          50 - r - std::abs(in(a.centre.y, um)), r - 2, 6 - r});
    for (const Ball* b = &a + 1; b <= &balls.back(); ++b) {
      least_gap =
          std::min(least_gap, std::hypot(in(a.centre.x - b->centre.x, um), in(a.centre.y - b->centre.y, um),
                                         in(a.centre.z - b->centre.z, um)) -
                                  r - in(b->radius, um));
    }
  }
  CHECK(least_gap > -1e-9);
  CHECK(sum_of(projected({body_at(Spheres{balls}, {}, skew)}, {560, 560}, {0.25 * um, 0.25 * um})) / 16 ==
        Approx(volume).epsilon(3e-4));
  CHECK(pack_spheres(spec).balls[7].centre.x == balls[7].centre.x);
  spec.seed = 6;
  CHECK(pack_spheres(spec).balls[7].centre.x != balls[7].centre.x);
  spec.count = 5000;
  CHECK_REFUSED(pack_spheres(spec), "spheres fit");
}

TEST_CASE("a trajectory is the natural cubic spline through its waypoints", "[projection]") {
  const Trajectory path({{0.0 * units::s}, {units::s, {um, {}, {}}}, {3.0 * units::s, {}, 90.0 * deg}});
  const auto x_at = [&](double seconds) {
    return in(path.applied_to({{10.0 * um, {}, {}}}, seconds * units::s).position.x, um);
  };
  // Its second derivative at the middle waypoint is -3/2.
  CHECK(x_at(0.5) == Approx(10.59375));
  CHECK(x_at(1) == Approx(11));
  CHECK(x_at(2) == Approx(10.875));
  CHECK(x_at(99) == Approx(10));
  CHECK(in(path.applied_to({}, 3.0 * units::s).rotation.angle, deg) == Approx(90));
  CHECK_REFUSED(Trajectory({{units::s}, {units::s}}), "must rise");
}

}  // namespace phaseline::test
