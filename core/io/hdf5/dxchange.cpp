// Data Exchange, as APS, ALS and PSI write it: De Carlo et al., J. Synchrotron Rad. 21, 1224 (2014).
#include <cmath>

#include "core/io/hdf5/scan_reader.hpp"

namespace phaseline::io::hdf5 {
namespace {

constexpr const char* instrument = "/measurement/instrument";
constexpr const char* procedure = "/process/acquisition";

/// In seconds, which is what these files mean if they name no unit.
std::optional<double> exposure_in(ScanReader& scan, Names names) {
  const std::string path = scan.first_of("", names);
  if (path.empty() || scan.units_of(path).empty()) return scan.number("", names);
  const auto time = scan.quantity<Time>("", names);
  return time ? std::optional(time->value()) : std::nullopt;
}

SharedSource exposed_for(const SharedSource& frames, std::optional<double> seconds) {
  if (!frames || !seconds) return frames;
  return labelled(frames, [seconds](int /*index*/, FrameLabel& label) { label.exposure_s = seconds; });
}

bool is_blank(const FrameSource& frames) {
  return frames.frames() == 1 &&
         std::ranges::all_of(to_doubles(frames.read(0)), [](double value) { return value == 0; });
}

/// Flats or darks; null if the dataset only keeps their place. APS leaves a frame of zeros where a constant
/// is to be used.
SharedSource references_in(ScanReader& scan, const std::string& path, bool has_constant) {
  const Reader& file = scan.file;
  if (!file.has_link(path) || std::ranges::count(file.shape(path), 0) > 0 ||
      !file.text(path, placeholder_attribute).empty())
    return nullptr;
  try {
    const SharedSource frames = scan.frames(path, row_axis_of(file, "/exchange/data"));
    return has_constant && is_blank(*frames) ? nullptr : frames;
  } catch (const InputError& error) {
    if (has_constant && std::string_view(error.what()).ends_with("never written")) return nullptr;
    throw;
  }
}

void read_references(ScanReader& scan) {
  const Reader& file = scan.file;
  Scan& found = scan.result.scan;
  const auto constant = [&](const char* what, double value) {
    scan.result.findings.push_back(concat("a constant ", what, " of ", value));
    return constant_frame(value);
  };
  const auto exposure = exposure_in(scan, {"measurement/instrument/detector/exposure_time"});
  const std::string choice = scan.first_of("", {"process/acquisition/flat_fields/different_flat_exposure",
                                                "measurement/instrument/detector/different_flat_exposure"});
  const auto flat_exposure =
      choice.empty() || lowercase(file.text(choice)) != "different"
          ? exposure
          : exposure_in(scan, {"process/acquisition/flat_fields/flat_exposure_time",
                               "measurement/instrument/detector/exposure_time_flat",
                               "measurement/instrument/detector/brightfield_exposure_time"});
  found.projections = exposed_for(found.projections, exposure);

  const double dark_value = scan.number("", {"process/acquisition/dark_fields/dark_field_value",
                                             "measurement/instrument/detector/dark_field_value"})
                                .value_or(0);
  found.darks = exposed_for(references_in(scan, "/exchange/data_dark", dark_value > 0), exposure);
  if (!found.darks && dark_value > 0) found.darks = constant("dark", dark_value);

  const double flat_value = scan.number(procedure, {"flat_fields/flat_field_value"}).value_or(0);
  const auto add_flats = [&](const char* path, int position) {
    if (const SharedSource flats = references_in(scan, path, flat_value > 0))
      found.flats.push_back({exposed_for(flats, flat_exposure), 1.0 * position});
  };
  add_flats("/exchange/data_white", 0);
  if (found.flats.empty() && found.projections) {
    add_flats("/exchange/data_white_pre", 0);
    add_flats("/exchange/data_white_post", found.projections->frames() - 1);
  }
  if (found.flats.empty() && flat_value > 0) found.flats = {{constant("flat", flat_value), 0}};
}

void read_planned_angles(ScanReader& scan) {
  const std::string rotation = concat(procedure, "/rotation");
  const auto step = scan.number(rotation, {"rotation_step", "step"});
  if (!step || !scan.result.scan.projections) return;
  const double start = scan.number(rotation, {"rotation_start", "start"}).value_or(0);
  scan.result.acquisition.angles_deg = even_angles(start, *step, scan.result.scan.projections->frames());
  scan.result.findings.push_back("the planned angles of " + rotation);
}

void read_instrument(ScanReader& scan) {
  Acquisition& found = scan.result.acquisition;
  found.energy = scan.quantity<Energy>(instrument, {"monochromator/energy", "source/beam_energy"});
  found.distance = scan.quantity<Length>(
      instrument, {"detector/distance", "sample/detector_distance", "detector_motor_stack/setup/z",
                   "camera_motor_stack/setup/camera_distance", "sample_motor_stack/detector_distance"});
  found.source_distance = scan.quantity<Length>(instrument, {"source/distance"});
  if (found.source_distance) found.source_distance = std::abs(found.source_distance->value()) * units::m;
  found.pixel_size = scan.pixel_size(instrument,
                                     {"detector/actual_pixel_size_x", "detector/x_actual_pixel_size",
                                      "detection_system/objective/resolution", "objective/resolution"},
                                     {"detector/actual_pixel_size_y", "detector/y_actual_pixel_size"});
  // The camera's own pixel is the image's only if there is no lens.
  if (!found.pixel_size &&
      scan.first_of(instrument, {"objective", "detection_system/objective", "detector/objective"}).empty()) {
    found.pixel_size =
        scan.pixel_size(concat(instrument, "/detector"), {"pixel_size_x", "x_pixel_size", "pixel_size"},
                        {"pixel_size_y", "y_pixel_size"});
  }
}

}  // namespace

bool read_dxchange(ScanReader& scan) {
  if (!scan.file.has_link("/exchange/data") || !(scan.paths.data.empty() || scan.paths.data == "/exchange"))
    return false;
  scan.result.layout = "DXchange";
  const std::string angles = scan.first_of("/exchange", {"theta"});
  scan.read_series({.data = "/exchange/data", .angles = angles});
  if (angles.empty() && scan.paths.angles.empty()) read_planned_angles(scan);
  read_references(scan);
  read_instrument(scan);
  return true;
}

}  // namespace phaseline::io::hdf5
