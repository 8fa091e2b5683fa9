// The keys of each kind of shape.
#include "apps/settings/sections.hpp"
#include "core/io/mesh.hpp"
#include "core/io/stack.hpp"

namespace phaseline::app {
namespace {

constexpr std::array<Length Point::*, 3> axes{&Point::x, &Point::y, &Point::z};

/// The three entries of a list, or those for x, y and z of a map.
std::vector<Field> components(const Field& field) {
  if (!field.is_list()) {
    field.allow({"x", "y", "z"});
    return {field["x"], field["y"], field["z"]};
  }
  if (field.entries().size() != 3) field.fail("expected three lengths, for x, y and z");
  return field.entries();
}

SharedSource open_frames(const Field& name, ExperimentFile& file) {
  const Path path = name.path();
  const io::Stack input = name.explain([&] { return io::open_stack({path.string()}); });
  const FrameFormat format = input.recording.stored->format();
  if (format.channels != 1 || is_complex(format.type))
    name.fail(path.string(), " is ", to_text(format), ", but must hold grey values");
  file.files.insert(file.files.end(), input.files.begin(), input.files.end());
  return input.recording.stored;
}

Shape read_map(const Field& body, ExperimentFile& file) {
  const double um_per_unit = in(body["unit"].unit<Length>(), units::um);
  const Lengths pixel = body["pixel_size"].positive_lengths();
  const Field name = body["file"];
  const SharedSource source = open_frames(name, file);
  if (source->frames() != 1) name.fail("a thickness map is one frame, not ", source->frames());
  std::vector<double> values = to_doubles(source->read(0));
  const Extent extent = source->format().extent;
  for (double& value : values) {
    const std::ptrdiff_t at = &value - values.data();
    if (!std::isfinite(value))
      name.fail("the thickness at column ", at % extent.width, ", row ", at / extent.width,
                " is not a finite number");
    value *= um_per_unit;
  }
  if (const double least = std::ranges::min(values); least < 0)
    file.notes.push_back(concat(name.text(), " has negative thicknesses, down to ", least, " um"));
  return ThicknessMap{Image::from(values, extent), pixel};
}

Shape read_mesh(const Field& body, ExperimentFile& file) {
  const Length unit = body["unit"].unit<Length>() * body["scale"].or_default("1").positive_number();
  const Field name = body["file"];
  const Path path = file.files.emplace_back(name.path());
  TriangleMesh surface = name.explain([&] { return io::read_mesh(path); });
  try {
    Mesh mesh(std::move(surface), unit);
    if (mesh.triangles_turned() > 0)
      file.notes.push_back(concat("the winding of ", counted(mesh.triangles_turned(), "triangle"), " in ",
                                  path.string(), " was repaired"));
    return mesh;
  } catch (const InputError& error) {
    name.fail(path.string(), ": ", error.what());
  }
}

Shape read_voxels(const Field& body, ExperimentFile& file) {
  const Point size = read_size(body["voxel_size"]);
  const Field name = body["file"];
  const SharedSource source = open_frames(name, file);
  const Image labels(source->format().extent, PixelType::uint16, source->frames());
  if (labels.bytes() > available_host_bytes())
    throw MemoryError(name.text(), " needs ", format_bytes(static_cast<double>(labels.bytes())),
                      " of memory");
  for (int z = 0; z < labels.frames(); ++z) {
    std::ranges::transform(
        to_doubles(source->read(z)), labels.frame(z).data<std::uint16_t>(), [&](double value) {
          if (!(value >= 0 && value <= 65535 && value == std::floor(value)))
            name.fail("frame ", z, " holds ", value, ", but labels are whole numbers from 0 to 65535");
          return static_cast<std::uint16_t>(value);
        });
  }
  return Voxels{labels, size};
}

Shape read_metaballs(const Field& body, ExperimentFile& /*file*/) {
  Metaballs shape;
  for (const Field& ball : body["balls"].entries()) {
    ball.allow({"position", "radius"});
    shape.balls.push_back({read_point(ball["position"]), ball["radius"].positive<Length>()});
  }
  if (shape.balls.empty())
    body["balls"].fail("is missing; list them as {radius: 10 um, position: {x: 5 um}}");
  return shape;
}

Shape read_pack(const Field& body, ExperimentFile& /*file*/) {
  PackingSpec spec{.count = body["count"].integer(1, 10'000'000),
                   .seed = body["seed"].or_default("1").seed()};
  const Field radius = body["radius"];
  if (radius.is_map()) radius.allow({"min", "max"});
  spec.smallest_radius = (radius.is_map() ? radius["min"] : radius).positive<Length>();
  spec.largest_radius = (radius.is_map() ? radius["max"] : radius).positive<Length>();
  const Field container = body["container"];
  container.allow({"size", "radius", "length"});
  container.allow_one_of({"size", "radius"});
  container.allow_one_of({"size", "length"});
  if (!container)
    container.fail(
        "is missing; give a box {size: ...}, a cylinder {radius: ..., length: ...} or a sphere {radius: "
        "...}");
  if (container["size"]) {
    spec.container = Box{read_size(container["size"])};
  } else if (container["length"]) {
    spec.container = Cylinder{container["radius"].positive<Length>(), container["length"].positive<Length>()};
  } else {
    spec.container = Sphere{container["radius"].positive<Length>()};
  }
  return body.explain([&] { return pack_spheres(spec); });
}

Shape read_cylinder(const Field& body, ExperimentFile& /*file*/) {
  Cylinder cylinder{body["radius"].positive<Length>()};
  if (body["length"]) cylinder.length = body["length"].positive<Length>();
  return cylinder;
}

Shape read_grating(const Field& body, ExperimentFile& /*file*/) {
  Grating grating{body["period"].positive<Length>(), body["thickness"].positive<Length>(),
                  body["duty_cycle"].or_default("0.5").number(0, 1)};
  if (body["size"]) grating.size = body["size"].positive_lengths();
  return grating;
}

Shape read_aperture(const Field& body, ExperimentFile& /*file*/) {
  body.allow_one_of({"radius", "size"});
  static_cast<void>(body["material"].or_default("W"));
  const auto thickness = body["thickness"].or_default("1 mm").positive<Length>();
  if (!body["radius"]) return Aperture{body["size"].positive_lengths(), thickness, false};
  const Length diameter = 2.0 * body["radius"].positive<Length>();
  return Aperture{{diameter, diameter}, thickness, true};
}

}  // namespace

Point read_point(const Field& field) {
  Point point;
  const std::vector<Field> parts = components(field);
  for (std::size_t i = 0; i < axes.size(); ++i)
    point.*axes[i] = parts[i] && !parts[i].is("0") ? parts[i].quantity<Length>() : Length{};
  return point;
}

Point read_size(const Field& field) {
  Point size;
  const bool each = field.is_map() || field.is_list();
  for (std::size_t i = 0; i < axes.size(); ++i)
    size.*axes[i] = (each ? components(field)[i] : field).positive<Length>();
  return size;
}

const std::vector<ShapeReader>& shape_readers() {
  static const std::vector<ShapeReader> readers{
      {"sphere",
       {"radius"},
       [](const Field& body, ExperimentFile&) -> Shape { return Sphere{body["radius"].positive<Length>()}; }},
      {"ellipsoid",
       {"radii"},
       [](const Field& body, ExperimentFile&) -> Shape { return Ellipsoid{read_size(body["radii"])}; }},
      {"cylinder", {"radius", "length"}, read_cylinder},
      {"box",
       {"size"},
       [](const Field& body, ExperimentFile&) -> Shape { return Box{read_size(body["size"])}; }},
      {"thickness_map", {"file", "unit", "pixel_size"}, read_map},
      {"mesh", {"file", "unit", "scale"}, read_mesh},
      {"metaballs", {"balls"}, read_metaballs},
      {"voxels", {"file", "voxel_size", "labels"}, read_voxels},
      {"sphere_pack", {"count", "radius", "container", "seed"}, read_pack},
      {"grating", {"period", "thickness", "duty_cycle", "size"}, read_grating},
      {"siemens_star",
       {"radius", "thickness", "spokes"},
       [](const Field& body, ExperimentFile&) -> Shape {
         return SiemensStar{body["radius"].positive<Length>(), body["thickness"].positive<Length>(),
                            body["spokes"].or_default("36").integer(1, 10000)};
       }},
      {"lens",
       {"radius", "aperture", "count", "web"},
       [](const Field& body, ExperimentFile&) -> Shape {
         return Lens{body["radius"].positive<Length>(), body["aperture"].positive<Length>(),
                     body["count"].or_default("1").integer(1, 10000),
                     body["web"].or_default("0 um").not_negative<Length>()};
       }},
      {"aperture", {"size", "radius", "thickness"}, read_aperture},
  };
  return readers;
}

}  // namespace phaseline::app
