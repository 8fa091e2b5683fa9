#include "core/error.hpp"
#include "core/io/hdf5.hpp"
#include "core/io/hdf5/reader.hpp"

namespace phaseline::io {
namespace {

using hdf5::Handle;

class Writer {
 public:
  explicit Writer(Path path) : path_(std::move(path)) {
    file_ = checked(H5Fcreate(path_.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    text_type_ = checked(H5Tcopy(H5T_C_S1));
    checked(H5Tset_size(text_type_, H5T_VARIABLE));
    checked(H5Tset_cset(text_type_, H5T_CSET_UTF8));
    with_parents_ = checked(H5Pcreate(H5P_LINK_CREATE));
    checked(H5Pset_create_intermediate_group(with_parents_, 1));
  }

  void attribute(const std::string& path, const char* name, const std::string& value) const {
    const Handle space = checked(H5Screate(H5S_SCALAR));
    const Handle handle = checked(H5Acreate_by_name(file_, path.c_str(), name, text_type_, space, H5P_DEFAULT,
                                                    H5P_DEFAULT, H5P_DEFAULT));
    const char* text = value.c_str();
    checked(H5Awrite(handle, text_type_, &text));
  }

  void group(const std::string& path, const char* nexus_class) const {
    const Handle handle = checked(H5Gcreate2(file_, path.c_str(), with_parents_, H5P_DEFAULT, H5P_DEFAULT));
    attribute(path, "NX_class", nexus_class);
  }

  void link(const std::string& path, const std::string& target) const {
    checked(H5Lcreate_soft(target.c_str(), file_, path.c_str(), with_parents_, H5P_DEFAULT));
  }

  void text(const std::string& path, const std::string& value) const {
    const char* text = value.c_str();
    write(path, text_type_, checked(H5Screate(H5S_SCALAR)), &text);
  }

  void attribute(const std::string& path, const char* name, const std::vector<double>& values) const {
    const hsize_t size = values.size();
    const Handle space = checked(size == 1 ? H5Screate(H5S_SCALAR) : H5Screate_simple(1, &size, nullptr));
    const Handle handle = checked(H5Acreate_by_name(file_, path.c_str(), name, H5T_NATIVE_DOUBLE, space,
                                                    H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    checked(H5Awrite(handle, H5T_NATIVE_DOUBLE, values.data()));
  }

  /// As h5py stores a bool.
  void flag(const std::string& path, bool value) const {
    const Handle type = checked(H5Tenum_create(H5T_NATIVE_INT8));
    for (const std::int8_t member : {0, 1})
      checked(H5Tenum_insert(type, member == 0 ? "FALSE" : "TRUE", &member));
    const std::int8_t stored = value ? 1 : 0;
    write(path, type, checked(H5Screate(H5S_SCALAR)), &stored);
  }

  /// One frame with the same value in every pixel, which takes no room. `rank` is 2, or 3 for a stack of one.
  void placeholder(const std::string& path, const FrameFormat& format, double value, int rank) const {
    const std::array<hsize_t, 3> sizes{1, static_cast<hsize_t>(format.extent.height),
                                       static_cast<hsize_t>(format.extent.width)};
    const Handle properties = checked(H5Pcreate(H5P_DATASET_CREATE));
    checked(H5Pset_fill_value(properties, H5T_NATIVE_DOUBLE, &value));
    const Handle space = checked(H5Screate_simple(rank, sizes.end() - rank, nullptr));
    const Handle dataset = checked(H5Dcreate2(file_, path.c_str(), hdf5::native_type(format.type), space,
                                              with_parents_, properties, H5P_DEFAULT));
    attribute(path, placeholder_attribute, "the frames need no correction");
  }

  void number(const std::string& path, double value, const char* unit) const {
    write(path, H5T_NATIVE_DOUBLE, checked(H5Screate(H5S_SCALAR)), &value);
    attribute(path, "units", unit);
  }

  void length(const std::string& path, std::optional<Length> value) const {
    if (value) number(path, in(*value, units::m), "m");
  }

  void energy(const std::string& path, std::optional<Energy> value) const {
    if (value) number(path, in(*value, units::keV), "keV");
  }

  template <class T>
  void list(const std::string& path, const std::vector<T>& values) const {
    const hsize_t size = values.size();
    write(path, std::is_same_v<T, int> ? H5T_NATIVE_INT : H5T_NATIVE_DOUBLE,
          checked(H5Screate_simple(1, &size, nullptr)), values.data());
  }

  /// Reserves a contiguous stack, and appends the places of its frames.
  void stack(const std::string& path, const FrameFormat& format, int frames, const Description& description) {
    const std::array<hsize_t, 3> sizes{static_cast<hsize_t>(frames),
                                       static_cast<hsize_t>(format.extent.height),
                                       static_cast<hsize_t>(format.extent.width)};
    const Handle properties = checked(H5Pcreate(H5P_DATASET_CREATE));
    checked(H5Pset_alloc_time(properties, H5D_ALLOC_TIME_EARLY));
    checked(H5Pset_fill_time(properties, H5D_FILL_TIME_NEVER));
    const Handle space = checked(H5Screate_simple(3, sizes.data(), nullptr));
    const Handle dataset = checked(H5Dcreate2(file_, path.c_str(), hdf5::native_type(format.type), space,
                                              with_parents_, properties, H5P_DEFAULT));
    const haddr_t start = H5Dget_offset(dataset);
    if (start == HADDR_UNDEF) checked(-1);
    for (int frame = 0; frame < frames; ++frame)
      offsets_.push_back(start + frame * Image::bytes_for(format.extent, format.type, 1));
    attribute(path, "interpretation", "image");
    attribute(path, "quantity", description.quantity);
    if (!description.unit.empty()) attribute(path, "units", description.unit);
  }

  void provenance(const std::string& path, const Description& description) const {
    group(path, "NXprocess");
    text(path + "/program", "phaseline");
    text(path + "/format_version", concat(output_format_version));
    group(path + "/parameters", "NXparameters");
    for (const auto& [key, value] : description.parameters) text(concat(path, "/parameters/", key), value);
  }

  FrameOffsets finish() {
    checked(H5Fclose(file_.release()));
    return std::move(offsets_);
  }

 private:
  hid_t checked(hid_t result) const {
    if (result < 0) throw OutputError("cannot write ", path_.string(), ": ", hdf5::last_error());
    return result;
  }

  void write(const std::string& path, hid_t type, const Handle& space, const void* data) const {
    const Handle dataset =
        checked(H5Dcreate2(file_, path.c_str(), type, space, with_parents_, H5P_DEFAULT, H5P_DEFAULT));
    checked(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data));
  }

  std::unique_lock<std::recursive_mutex> held_ = hdf5::lock();
  Path path_;
  Handle file_;
  Handle text_type_;
  Handle with_parents_;
  FrameOffsets offsets_;
};

/// A flip is half a turn of the detector, in McStas's axes: about x, which is level, or about y, which is
/// upright.
void write_orientation(const Writer& file, const std::string& detector, const Orientation& orientation) {
  file.flag(detector + "/half_acquisition", orientation.half_acquisition);
  file.text(detector + "/field_of_view", orientation.half_acquisition ? "Half" : "Full");
  if (orientation.axis_offset_px)
    file.number(detector + "/x_rotation_axis_pixel_position", *orientation.axis_offset_px, "pixel");
  // NeXus has no underscore in this name, but tomoscan, and so nabu, knows the group by no other.
  file.group(detector + "/transformations", "NX_transformations");
  const auto turn = [&](const char* name, bool is_flipped, const std::vector<double>& axis) {
    const std::string path = concat(detector, "/transformations/", name);
    file.number(path, is_flipped ? 180 : 0, "deg");
    file.attribute(path, "transformation_type", "rotation");
    file.attribute(path, "vector", axis);
    file.attribute(path, "offset", std::vector<double>{0, 0, 0});
  };
  turn("rx", orientation.flipped_up_down, {1, 0, 0});
  turn("ry", orientation.flipped_left_right, {0, 1, 0});
}

}  // namespace

bool is_own_hdf5(const Path& path) {
  const hdf5::Reader file(path);
  return file.text("/entry0000/phaseline/program") == "phaseline" ||
         file.text("/process/phaseline/program") == "phaseline";
}

FrameOffsets lay_out_nxtomo(const Path& path, const StackLayout& layout, const Description& description) {
  const Acquisition& acquisition = description.acquisition;
  const std::string entry = "/entry0000";
  const std::string detector = entry + "/instrument/detector";
  Writer file(path);
  file.attribute("/", "default", entry.substr(1));
  file.group(entry, "NXentry");
  file.attribute(entry, "definition", "NXtomo");
  file.attribute(entry, "default", "data");
  // The version of ESRF's nxtomo whose names and axes these are.
  file.attribute(entry, "version", std::vector{2.1});
  file.attribute(entry, "NeXus_Coordinate_System", "McStas");
  file.text(entry + "/definition", "NXtomo");
  file.text(entry + "/title", description.quantity);
  file.group(entry + "/instrument", "NXinstrument");
  file.group(entry + "/instrument/beam", "NXbeam");
  file.energy(entry + "/instrument/beam/incident_energy", acquisition.energy);
  file.link(entry + "/beam", entry + "/instrument/beam");
  file.group(entry + "/instrument/source", "NXsource");
  file.text(entry + "/instrument/source/probe", "x-ray");
  if (const auto source = acquisition.source_distance)
    file.length(entry + "/instrument/source/distance", -*source);

  file.group(detector, "NXdetector");
  file.stack(detector + "/data", layout.format, layout.frames(), description);
  std::vector<int> keys(layout.darks, image_key::dark);
  keys.insert(keys.end(), layout.flats, image_key::flat);
  keys.insert(keys.end(), layout.projections, image_key::projection);
  file.list(detector + "/image_key", keys);
  file.list(detector + "/image_key_control", keys);
  file.length(detector + "/distance", acquisition.distance);
  if (const auto pixel = acquisition.pixel_size) {
    file.length(detector + "/x_pixel_size", pixel->x);
    file.length(detector + "/y_pixel_size", pixel->y);
  }

  write_orientation(file, detector, acquisition.orientation);

  file.group(entry + "/sample", "NXsample");
  file.text(entry + "/sample/name", "sample");
  file.group(entry + "/data", "NXdata");
  file.attribute(entry + "/data", "signal", "data");
  file.link(entry + "/data/data", detector + "/data");
  file.link(entry + "/data/image_key", detector + "/image_key");
  if (std::vector<double> angles = acquisition.angles_deg; !angles.empty()) {
    angles.insert(angles.begin(), layout.darks + layout.flats, acquisition.angles_deg.front());
    file.list(entry + "/sample/rotation_angle", angles);
    file.attribute(entry + "/sample/rotation_angle", "units", "degree");
    file.link(entry + "/data/rotation_angle", entry + "/sample/rotation_angle");
  }
  file.provenance(entry + "/phaseline", description);
  return file.finish();
}

std::array<Path, 2> reduced_frame_files(const Path& nxtomo) {
  return {nxtomo.parent_path() / concat(nxtomo.stem(), "_darks.hdf5"),
          nxtomo.parent_path() / concat(nxtomo.stem(), "_flats.hdf5")};
}

void write_neutral_reduced_frames(const Path& nxtomo, const FrameFormat& format) {
  const auto write = [&](const Path& path, const char* dataset, double value) {
    Writer file(path);
    file.placeholder(dataset, format, value, 2);
    file.provenance("/entry0000/phaseline", {});
    file.finish();
  };
  const auto [darks, flats] = reduced_frame_files(nxtomo);
  write(darks, "/entry0000/darks/0", 0);
  write(flats, "/entry0000/flats/0", 1);
}

FrameOffsets lay_out_dxchange(const Path& path, const StackLayout& layout, const Description& description) {
  const Acquisition& acquisition = description.acquisition;
  const std::string instrument = "/measurement/instrument";
  Writer file(path);
  file.text("/implements", "exchange:measurement:process");
  if (layout.darks > 0) file.stack("/exchange/data_dark", layout.format, layout.darks, description);
  if (layout.flats > 0) file.stack("/exchange/data_white", layout.format, layout.flats, description);
  if (layout.darks + layout.flats == 0) {
    // Programs that read DXchange insist on both.
    file.placeholder("/exchange/data_dark", layout.format, 0, 3);
    file.placeholder("/exchange/data_white", layout.format, 1, 3);
  }
  file.stack("/exchange/data", layout.format, layout.projections, description);
  file.attribute("/exchange/data", "axes", "theta:y:x");
  if (!acquisition.angles_deg.empty()) {
    file.list("/exchange/theta", acquisition.angles_deg);
    file.attribute("/exchange/theta", "units", "deg");
  }
  file.energy(instrument + "/monochromator/energy", acquisition.energy);
  file.length(instrument + "/detector/distance", acquisition.distance);
  file.length(instrument + "/source/distance", acquisition.source_distance);
  if (const auto pixel = acquisition.pixel_size) {
    file.length(instrument + "/detector/actual_pixel_size_x", pixel->x);
    file.length(instrument + "/detector/actual_pixel_size_y", pixel->y);
  }
  for (const auto& [key, value] : to_parameters(acquisition.orientation))
    file.attribute("/exchange/data", key.c_str(), value);
  file.provenance("/process/phaseline", description);
  return file.finish();
}

}  // namespace phaseline::io
