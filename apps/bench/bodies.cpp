// Projecting a large mesh and a large volume, and how the cost of a simulation grows with its parts.
#include "apps/bench/bench.hpp"
#include "apps/settings/experiment_file.hpp"
#include "core/io/file.hpp"

namespace phaseline::bench {
namespace {

/// A torus of 2 · around · across triangles.
TriangleMesh torus(double radius, double tube, int around, int across) {
  TriangleMesh mesh;
  const auto index = [&](int i, int j) { return i % around * across + j % across; };
  for (int i = 0; i < around; ++i) {
    for (int j = 0; j < across; ++j) {
      const double u = 2 * kernels::pi * i / around;
      const double v = 2 * kernels::pi * j / across;
      mesh.vertices.push_back({(radius + tube * std::cos(v)) * std::cos(u),
                               (radius + tube * std::cos(v)) * std::sin(u), tube * std::sin(v)});
      mesh.triangles.push_back({index(i, j), index(i + 1, j), index(i + 1, j + 1)});
      mesh.triangles.push_back({index(i, j), index(i + 1, j + 1), index(i, j + 1)});
    }
  }
  return mesh;
}

/// Places within 100 µm of the origin along each axis, as YAML.
std::string listed(int count, const std::string& before, const std::string& after) {
  std::minstd_rand random(1);
  std::uniform_real_distribution<double> place(-100, 100);
  std::string list;
  for (int i = 0; i < count; ++i)
    list += concat(before, "position: [", place(random), " um, ", place(random), " um, ", place(random),
                   " um]", after, ", ");
  return "[" + list + "]";
}

/// A ring with a row of small closed pores within it, as OBJ. The ring has more triangles for more pores.
std::string porous_ring(int pores) {
  std::string text;
  int first = 1;
  const auto add = [&](const TriangleMesh& mesh, std::array<double, 3> shift) {
    for (const auto& [x, y, z] : mesh.vertices)
      text += concat("v ", x + shift[0], " ", y + shift[1], " ", z + shift[2], "\n");
    for (const auto& [a, b, c] : mesh.triangles)
      text += concat("f ", a + first, " ", b + first, " ", c + first, "\n");
    first += static_cast<int>(mesh.vertices.size());
  };
  add(torus(80, 30, pores / 4, 20), {});
  for (int i = 0; i < pores; ++i) {
    const double angle = 2 * kernels::pi * i / pores;
    add(torus(0.1, 0.05, 3, 3), {80 * std::cos(angle), 80 * std::sin(angle), 2.0 * (i % 20) - 20});
  }
  return text;
}

std::string spectrum_table(int rows) {
  std::string text = "energy (keV), photons\n";
  for (int i = 0; i < rows; ++i)
    text += concat(10 + 40.0 * i / rows, ", ", 1 + std::sin(3.0 * i / rows), "\n");
  return text;
}

}  // namespace

void time_mesh(const Setup& setup) {
  Backend& backend = *setup.backend;
  constexpr double radius = 1300;
  constexpr double tube = 700;
  const std::vector<Body> bodies{
      {Mesh(torus(radius, tube, 1000, 500), units::um), 0, {{{{}, {{1, 2, 0}, 30.0 * units::deg}}}}}};
  const View view{SampleGrid::centred({4096, 4096}, {units::um, units::um}), {{0}}};
  const Image thickness = backend.allocate(view.grid.extent, PixelType::float32, 1);
  Projector projector(backend, bodies, 1);
  const double seconds = median_seconds(backend, 5, [&] { projector.run(view, thickness); });
  double volume = 0;
  for (const double value : to_doubles(download(backend, thickness))) volume += value;
  const double error = volume / (2 * kernels::pi * kernels::pi * radius * tube * tube) - 1;
  if (!(std::abs(error) < 1e-4)) throw Error("the projected volume is out by ", error);
  report("mesh of a million triangles", seconds, concat("volume error ", format_number(error, 2)));
}

// Random labels, so that a ray meets another at nearly every step.
void time_voxels(const Setup& setup) {
  constexpr int labels = 5;
  Backend& backend = *setup.backend;
  const int side = setup.on_gpu() ? 512 : 256;
  const Image volume({side, side}, PixelType::uint16, side);
  fill_random<std::uint16_t>(volume, 0, labels + 0.999, 1);
  const Length voxel = 5.5 * units::um;
  std::vector<Body> bodies;
  View view{SampleGrid::centred({8 * side, 8 * side}, {units::um, units::um}), {}};
  for (int label = 1; label <= labels; ++label) {
    bodies.push_back({Voxels{volume, {voxel, 8.0 * units::um, voxel}, label},
                      label - 1,
                      {{{{}, {{0, 1, 0}, 30.0 * units::deg}}}}});
    view.bodies.push_back({label - 1});
  }
  const Image thickness = backend.allocate(view.grid.extent, PixelType::float32, labels);
  Projector projector(backend, bodies, labels);
  const double seconds = median_seconds(backend, 5, [&] { projector.run(view, thickness); });
  double projected = 0;
  for (const double value : to_doubles(download(backend, thickness.frame(2)))) projected += value;
  const double error =
      projected /
          (static_cast<double>(std::ranges::count(volume.pixels<std::uint16_t>(), 3)) * 5.5 * 8 * 5.5) -
      1;
  if (!(std::abs(error) < 1e-4)) throw Error("the projected volume is out by ", error);
  report("S5", seconds, concat(side, " cubed, volume error ", format_number(error, 2)));
  view.source_distance = 0.1 * units::m;
  report("S5 in a cone",
         median_seconds(backend, setup.on_gpu() ? 5 : 1, [&] { projector.run(view, thickness); }));
}

// The whole command, on 256² pixels.
void time_growth(const Setup& setup) {
  const Workspace folder(setup);
  const auto written = [&](const char* name, const std::string& text) {
    io::write_file(folder / name, text);
    return (folder / name).string();
  };
  const std::string line = "source: {energy: 15 keV}\nsample: ";
  const std::vector<std::tuple<const char*, int, std::function<std::string(int)>>> kinds{
      {"metaballs", 100,
       [&](int n) {
         return concat(line, "{shape: metaballs, material: water, balls: ", listed(n, "{radius: 8 um, ", "}"),
                       "}");
       }},
      {"pores", 2000,
       [&](int n) {
         return concat(
             line, "{shape: mesh, material: Al, unit: um, file: ", written("ring.obj", porous_ring(n)), "}");
       }},
      {"spheres", 10000,
       [&](int n) {
         return concat(
             line, "{shape: sphere_pack, material: PMMA, radius: 1 um, container: {size: 200 um}, count: ", n,
             "}");
       }},
      {"bodies", 1000,
       [&](int n) { return line + listed(n, "{shape: box, size: 4 um, material: PMMA, ", "}"); }},
      {"spectrum rows", 5000, [&](int n) {
         return concat("source: {spectrum: ", written("tube.csv", spectrum_table(n)),
                       "}\nsample: {shape: sphere, radius: 50 um, material: Al}");
       }}};
  for (const auto& [name, fewer, describe] : kinds) {
    for (const int count : {fewer, 10 * fewer}) {
      const std::string yaml = describe(count) +
                               "\ndetector: {distance: 1 cm, pixel_size: 1 um, width: 256, height: "
                               "256}\nsimulation: {supersampling: 4}\n";
      report(concat(count, " ", name), median_seconds(*setup.backend, 3, [&] {
               run_command(app::commands::simulate(), with_experiment(yaml), folder / "out",
                           {.device = setup.device, .overwrite = true});
             }));
    }
  }
}

}  // namespace phaseline::bench
