// The scanners of Nikon and of Bruker (SkyScan), which have applied their flats.
#include "apps/scans/layouts/scan_log.hpp"
#include "core/io/table.hpp"

namespace phaseline::app {
namespace {

/// Below three lines of headings, _ctdata.txt has a row for each projection: its number, its angle and its
/// time.
std::vector<double> nikon_angles(FolderScan& scan, const ScanLog& log, int count) {
  const double first = log.values.number("initialangle").value_or(0);
  for (const std::string& name : {log.file.stem().string() + "_ctdata.txt", std::string("_ctdata.txt")}) {
    const io::Path file = log.file.parent_path() / name;
    if (!io::is_present(file)) continue;
    std::vector<double> angles = io::read_table(file).column(1);
    require(std::ssize(angles) >= count, file.string(), " has ", angles.size(), " angles for ",
            counted(count, "projection"));
    for (double& angle : angles) angle += first;
    scan.logs.push_back(file);
    return angles;
  }
  // Readers disagree on the sense of its angles.
  if (const io::Path listed = io::Path(log.file).replace_extension(".ang"); io::is_present(listed))
    scan.findings.push_back(concat("the planned angles, and not those of ", listed.filename()));
  const auto step = log.values.number("angularstep");
  return step ? io::even_angles(first, *step, count) : std::vector<double>();
}

}  // namespace

std::optional<FolderScan> layouts::nikon(const ScanFolder& folder) {
  const auto log = find_log(folder, ".xtekct", '=', "srctoobject");
  if (!log) return std::nullopt;
  const io::KeyValues& values = log->values;
  require(lowercase(values.text("units", "mm")) == "mm", log->file.string(), " has its lengths in ",
          quote(values.text("units")), ", not mm", by_hand);
  const io::Path inner = folder.path / values.text("inputfoldername");
  const bool has_inner = inner.has_filename() && io::is_present(inner);
  const std::vector<io::Path> images = has_inner ? io::images_in(inner) : folder.images;
  NumberedFiles files;
  for (const std::string& name : {values.text("inputname"), values.text("name"), log->file.stem().string()}) {
    if (files.empty()) files = numbered_after(name + values.text("inputseparator", "_"), images);
  }
  FolderScan scan{.layout = "Nikon", .white_level = values.positive("whitelevel", 1.0), .logs = {log->file}};
  const int count = values.count("projections").value_or(static_cast<int>(files.size()));
  take_projections(scan, files, files.contains(0) ? 0 : 1, count, nikon_angles(scan, *log, count));
  take_cone(scan, values.positive("srctoobject", units::mm), values.positive("srctodetector", units::mm));
  if (const auto x = values.positive("detectorpixelsizex", units::mm))
    scan.acquisition.pixel_size = {*x, values.positive("detectorpixelsizey", units::mm).value_or(*x)};
  note_tube(scan, values.number("xraykv"));
  return scan;
}

std::optional<FolderScan> layouts::skyscan(const ScanFolder& folder) {
  const auto log = find_log(folder, ".log", '=', "acquisition/object to source (mm)");
  if (!log) return std::nullopt;
  const io::KeyValues& values = log->values;
  NumberedFiles files = numbered_after(log->file.stem(), folder.images);
  if (files.empty()) files = numbered_after(values.text("acquisition/filename prefix"), folder.images);
  FolderScan scan{.layout = "SkyScan",
                  .white_level = values.positive("acquisition/reference intensity", 1.0),
                  .logs = {log->file}};
  const int count = values.count("acquisition/number of files").value_or(static_cast<int>(files.size()));
  const auto step = values.number("acquisition/rotation step (deg)");
  const double first = values.number("acquisition/scanning start angle").value_or(0);
  take_projections(scan, files, files.contains(count) && !files.contains(0) ? 1 : 0, count,
                   step ? io::even_angles(first, *step, count) : std::vector<double>());
  const auto sample = values.positive("acquisition/object to source (mm)", units::mm);
  const auto detector = values.positive("acquisition/camera to source (mm)", units::mm);
  take_cone(scan, sample, detector);
  // The log has the pixel at the sample, with the binning and the scanner's calibration in it.
  if (const auto pixel = values.positive("acquisition/image pixel size (um)", units::um))
    scan.acquisition.pixel_size = square_pixel(*pixel * (sample && detector ? in(*detector, *sample) : 1));
  note_tube(scan, values.number("acquisition/source voltage (kv)"));
  return scan;
}

}  // namespace phaseline::app
