// The layouts that follow NeXus.
#include <cmath>

#include "core/io/hdf5/scan_reader.hpp"

namespace phaseline::io::hdf5 {
namespace {

/// The one of several `scans`; empty if there is none.
std::string only_scan(const ScanReader& scan, const std::vector<std::string>& scans) {
  if (scans.size() > 1) {
    throw InputError(scan.file.path().string(), " holds several scans (", join(scans, ", "),
                     "); name one, as in ", scan.file.name_of(scans[0]));
  }
  return scans.empty() ? "" : scans[0];
}

void read_geometry(ScanReader& scan, const std::string& entry, const std::string& detector) {
  Acquisition& found = scan.result.acquisition;
  found.energy =
      scan.quantity<Energy>(entry, {"instrument/beam/incident_energy", "beam/incident_energy",
                                    "sample/beam/incident_energy", "instrument/monochromator/energy"});
  found.distance = scan.quantity<Length>(detector, {"distance"});
  // Newer files give the geometry at the sample too, without the optics' and the cone's magnification.
  found.pixel_size = scan.pixel_size(entry, {"sample/x_pixel_size"}, {"sample/y_pixel_size"});
  // The source lies upstream, so NeXus writes its distance as negative.
  const Length source =
      std::abs(scan.quantity<Length>(entry, {"instrument/source/distance"}).value_or(Length{}).value()) *
      units::m;
  const bool has_source = source.value() != 0;
  if (!found.pixel_size) {
    found.pixel_size = scan.pixel_size(detector, {"x_pixel_size"}, {"y_pixel_size"});
    if (has_source) found.source_distance = source;
  } else if (const auto effective = scan.quantity<Length>(entry, {"sample/propagation_distance"})) {
    found.distance = effective;
  } else if (has_source && found.distance) {
    found.distance = *found.distance * source / (*found.distance + source);
  }
}

Orientation read_orientation(const ScanReader& scan, const std::string& entry, const std::string& detector) {
  const Reader& file = scan.file;
  const auto is_set = [&](const char* name) { return scan.number(detector, {name}).value_or(0) != 0; };
  const auto is_turned = [&](const char* name) {
    const std::string path = concat(detector, "/transformations/", name);
    const double half_turn =
        file.has_link(path) && scan.units_of(path).starts_with("rad") ? std::numbers::pi : 180;
    return std::abs(std::abs(scan.number("", {path.c_str()}).value_or(0)) / half_turn - 1) < 1e-3;
  };
  // ESRF's earlier files have the beam along x and z upright, where McStas has it along z and y upright.
  const bool is_mcstas = lowercase(file.text(entry, "NeXus_Coordinate_System")) == "mcstas";
  return {.flipped_left_right = is_turned(is_mcstas ? "ry" : "rz") || is_set("x_flipped"),
          .flipped_up_down = is_turned(is_mcstas ? "rx" : "ry") || is_set("y_flipped"),
          .half_acquisition =
              is_set("half_acquisition") || lowercase(file.text(detector + "/field_of_view")) == "half",
          .axis_offset_px =
              scan.number(detector, {"x_rotation_axis_pixel_position", "estimated_cor_from_motor"})};
}

/// Among the datasets beside a detector's frames, the one whose name has one of the words. Where the stage
/// was to be, which ends in "_set", comes second.
std::string find_beside(const ScanReader& scan, const std::string& group, Names words) {
  std::string found;
  for (const std::string& path : scan.file.children(group)) {
    const std::string name = lowercase(Path(path).filename().string());
    const bool has_word =
        std::ranges::any_of(words, [&](const char* word) { return name.find(word) != std::string::npos; });
    if (has_word && scan.file.is_dataset(path) && (found.empty() || found.ends_with("_set"))) found = path;
  }
  return found;
}

}  // namespace

bool read_nxtomo(ScanReader& scan) {
  const Reader& file = scan.file;
  const auto is_nxtomo = [&](const std::string& group) {
    return file.has_link(group + "/definition") && file.text(group + "/definition") == "NXtomo";
  };
  std::vector<std::string> entries;
  for (const std::string& entry : scan.entries()) {
    if (is_nxtomo(entry)) {
      entries.push_back(entry);
    } else {
      std::ranges::copy_if(file.children(entry), std::back_inserter(entries), is_nxtomo);
    }
  }
  const std::string entry = only_scan(scan, entries);
  if (entry.empty()) return false;
  scan.result.layout = "NXtomo";
  const std::string detector = entry + "/instrument/detector";
  const std::string data = scan.first_of(entry, {"instrument/detector/data", "data/data"});
  // image_key_control marks the alignment frames that image_key counts as projections.
  scan.read_series({.data = data.empty() ? detector + "/data" : data,
                    .keys = scan.first_of(entry, {"instrument/detector/image_key_control",
                                                  "instrument/detector/image_key", "data/image_key"}),
                    .angles = scan.first_of(entry, {"sample/rotation_angle", "data/rotation_angle"}),
                    .exposures = scan.first_of(detector, {"count_time", "exposure_time"}),
                    .monitor = scan.first_of(entry, {"control/data", "instrument/source/current"})});
  read_geometry(scan, entry, detector);
  scan.result.acquisition.orientation = read_orientation(scan, entry, detector);
  return true;
}

bool read_keyed_detector(ScanReader& scan) {
  const Reader& file = scan.file;
  // Counters have keys too, and a few values for each frame.
  const auto has_images = [&](const std::string& detector) {
    if (!file.has_link(detector + "/image_key") || !file.is_dataset(detector + "/data")) return false;
    const std::vector<hsize_t> shape = file.shape(detector + "/data");
    return shape.size() >= 3 && std::min(shape.back(), shape[shape.size() - 2]) > 1;
  };
  std::vector<std::string> detectors;
  for (const std::string& entry : scan.entries())
    std::ranges::copy_if(file.children(entry + "/instrument"), std::back_inserter(detectors), has_images);
  for (std::string& detector : detectors) detector += "/data";
  const Path data = only_scan(scan, detectors);
  if (data.empty()) return false;
  scan.result.layout = "NeXus";
  const Path detector = data.parent_path();
  const Path entry = detector.parent_path().parent_path();
  const Path plot = entry / detector.filename();
  scan.read_series({.data = data,
                    .keys = detector / "image_key",
                    .angles = find_beside(scan, plot, {"theta", "rot"}),
                    .exposures = scan.first_of(detector, {"count_time"}),
                    .monitor = find_beside(scan, plot, {"ringcurrent", "ring_current"})});
  read_geometry(scan, entry, detector);
  scan.result.findings.push_back(concat("the frames of ", detector));
  return true;
}

bool read_eiger(ScanReader& scan) {
  const Reader& file = scan.file;
  if (!scan.paths.data.empty() || !file.has_link("/entry/data/data_000001")) return false;
  std::vector<SharedSource> parts;
  for (const std::string& path : file.children("/entry/data")) {
    if (path.starts_with("/entry/data/data_")) parts.push_back(scan.frames(path));
  }
  Recording& result = scan.result;
  result.layout = "Eiger";
  result.stored = result.scan.projections = concatenate(parts);
  scan.read_angles("");
  const std::string detector = "/entry/instrument/detector";
  result.acquisition.distance = scan.quantity<Length>(detector, {"detector_distance"});
  if (result.acquisition.distance == 0.0 * units::m)
    result.acquisition.distance.reset();  // Nobody has set it.
  result.acquisition.pixel_size = scan.pixel_size(detector, {"x_pixel_size"}, {"y_pixel_size"});
  if (const auto wavelength = scan.quantity<Length>("/entry/instrument/beam", {"incident_wavelength"}))
    result.acquisition.energy = energy_of(*wavelength);
  return true;
}

}  // namespace phaseline::io::hdf5
