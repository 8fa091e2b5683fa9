// A shape with parameters() is read from those. The others come from files or are built, and are read here.
#include <cmath>

#include "apps/settings/named_data.hpp"
#include "apps/settings/sections.hpp"
#include "apps/settings/types.hpp"

namespace phaseline::app {
namespace {

struct OnePieceReader : ShapeReader {
  virtual Shape shape_of(const Field& body) = 0;
  std::vector<Piece> make(const Field& body) final { return {{shape_of(body), body["material"]}}; }
};

template <class Described>
struct Reader final : OnePieceReader {
  Described shape;

  Options options() override {
    Options rows;
    std::ranges::transform(shape.parameters(), std::back_inserter(rows), option_for);
    return rows;
  }
  Shape shape_of(const Field& /*body*/) override { return shape; }
};

template <>
struct Reader<ThicknessMap> final : OnePieceReader {
  std::optional<Field> file;
  Length value_unit;
  Lengths pixel;

  Options options() override {
    return {{"file", file, deferred(path_form()), "One grey frame", required},
            {"unit", value_unit, unit<Length>(), "Of its values", required},
            {"pixel_size", pixel, lengths(positive), "Of that frame", required}};
  }

  Shape shape_of(const Field& body) override {
    const SharedSource source = open_grey_frames(*file).stored;
    if (source->frames() != 1) file->fail("a thickness map is one frame, not ", source->frames());
    std::vector<double> values = to_doubles(source->read(0));
    const Extent frame = source->format().extent;
    for (std::size_t at = 0; at < values.size(); ++at) {
      if (!std::isfinite(values[at]))
        file->fail("the thickness at column ", at % frame.width, ", row ", at / frame.width,
                   " is not a finite number");
      values[at] *= in(value_unit, units::um);
    }
    const double least = std::ranges::min(values);
    Words& notes = body.reading().notes;
    if (least < 0)
      notes.push_back(concat(file->file_name(), " has negative thicknesses, down to ", least, " um"));
    return ThicknessMap{Image::from(values, frame), pixel};
  }
};

template <>
struct Reader<Mesh> final : OnePieceReader {
  std::optional<Field> file;
  Length coordinate_unit;
  double scale = 1;

  Options options() override {
    return {{"file", file, deferred(path_form()), "A closed surface, in OBJ, STL or PLY", required},
            {"unit", coordinate_unit, unit<Length>(), "Of its coordinates", required},
            {"scale", scale, number(positive), "A factor on its size", stated}};
  }

  Shape shape_of(const Field& body) override {
    TriangleMesh surface = read_mesh(*file);
    note_file(*file);
    try {
      Mesh mesh(std::move(surface), coordinate_unit * scale);
      if (mesh.triangles_turned() > 0)
        body.reading().notes.push_back(concat("the winding of ", counted(mesh.triangles_turned(), "triangle"),
                                              " in ", file->file_name(), " was repaired"));
      return mesh;
    } catch (const InputError& error) {
      file->fail(file->file_name(), ": ", error.what());
    }
  }
};

Options ball_options(Ball& ball) {
  return {{"position", ball.centre, point(), "Of its centre"},
          {"radius", ball.radius, quantity<Length>(positive), "That it would have alone", required}};
}

template <>
struct Reader<Metaballs> final : OnePieceReader {
  Metaballs shape;

  Options options() override {
    return {{"balls", shape.balls, list_of(map_of<Ball>(ball_options)),
             "A list of {radius: 10 um, position: {x: 5 um}}", required}};
  }

  Shape shape_of(const Field& body) override {
    if (shape.balls.empty()) body["balls"].fail("is empty");
    return shape;
  }
};

template <>
struct Reader<Spheres> final : OnePieceReader {
  PackingSpec spec;
  std::optional<Point> size;
  std::optional<Length> radius;
  std::optional<Length> length;

  Options options() override {
    const Type<Length> extent = quantity<Length>(positive);
    const Options range{{"min", spec.smallest_radius, extent, "The least radius", required},
                        {"max", spec.largest_radius, extent, "The greatest radius", required}};
    const auto read_radii = [this, range](const Field& radii) {
      if (radii.is_map()) return read_options(radii, range);
      spec.smallest_radius = spec.largest_radius = radii.quantity<Length>(positive);
    };
    const Options container{{"size", size, box_size(), "Of a box"},
                            {"radius", radius, extent, "Of a sphere or a cylinder"},
                            {"length", length, extent, "Of a cylinder"}};
    return {{"count", spec.count, whole(1, 10'000'000), "The number of spheres", required},
            {"radius", either({extent.form, map_form(range)}), read_radii, "One, or {min, max}", required},
            nested("container", container, "A box {size}, a cylinder {radius, length} or a sphere {radius}",
                   required),
            {"seed", spec.seed, seed(), "Of their places and radii", stated}};
  }

  Shape shape_of(const Field& body) override {
    body["container"].allow_one_of({"size", "radius"});
    body["container"].allow_one_of({"size", "length"});
    if (!size && !radius) body["container"]["radius"].fail("is missing");
    if (size) {
      spec.container = Box{*size};
    } else if (length) {
      spec.container = Cylinder{*radius, length};
    } else {
      spec.container = Sphere{*radius};
    }
    return body.explain([&] { return pack_spheres(spec); });
  }
};

template <>
struct Reader<Aperture> final : OnePieceReader {
  std::optional<Lengths> size;
  std::optional<Length> radius;
  Length thickness = units::mm;

  Options options() override {
    return {{"size", size, lengths(positive), "Of a rectangular hole"},
            {"radius", radius, quantity<Length>(positive), "Of a round hole"},
            {"thickness", thickness, quantity<Length>(positive), "Of the plate", stated}};
  }

  Shape shape_of(const Field& body) override {
    body.allow_one_of({"radius", "size"});
    if (!size && !radius) body["size"].fail("is missing");
    if (radius) size = Lengths{2.0 * *radius, 2.0 * *radius};
    return Aperture{.opening = *size, .thickness = thickness, .round = radius.has_value()};
  }

  [[nodiscard]] std::string usual_material() const override { return "W"; }
};

template <class Described>
std::unique_ptr<ShapeReader> make_reader() {
  if constexpr (std::is_same_v<Described, Voxels>) {
    return make_voxel_reader();
  } else if constexpr (std::is_same_v<Described, Grating>) {
    return make_grating_reader();
  } else {
    return std::make_unique<Reader<Described>>();
  }
}

template <class... Described>
std::vector<ShapeKind> kinds_of(const std::variant<Described...>* /*tag*/) {
  return {{std::string(Described::name), make_reader<Described>}..., {"mask", make_mask_reader}};
}

}  // namespace

const std::vector<ShapeKind>& shape_kinds() {
  static const std::vector<ShapeKind> kinds = kinds_of(static_cast<const Shape*>(nullptr));
  return kinds;
}

}  // namespace phaseline::app
