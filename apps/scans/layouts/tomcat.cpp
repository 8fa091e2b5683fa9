// PSI's TOMCAT: one series of TIFF files, which a log divides.
#include "apps/scans/layouts/scan_log.hpp"

namespace phaseline::app {

std::optional<FolderScan> layouts::tomcat(const ScanFolder& folder) {
  const auto log = find_log(folder, ".log", ':', "number of darks");
  if (!log) return std::nullopt;
  const io::KeyValues& values = log->values;
  const auto count = [&](const char* key) {
    const auto value = values.count(key);
    require(value.has_value(), log->file.string(), " does not give the ", key, by_hand);
    return *value;
  };
  const int darks = count("number of darks");
  const int flats = count("number of flats");
  const int projections = count("number of projections");
  NumberedFiles files = numbered_after(log->file.stem(), folder.images);
  if (files.empty()) files = numbered_after(values.text("file prefix"), folder.images);
  // Darks, flats, projections, and as many flats again.
  const int first = files.contains(0) ? 0 : 1;
  const int end = first + darks + 2 * flats + projections;
  require(values.count("number of inter-flats").value_or(0) == 0 ||
              values.count("flat frequency").value_or(0) == 0,
          log->file.string(), " speaks of flats between the projections, whose places are not known",
          by_hand);
  require(files.empty() || files.rbegin()->first < end, folder.path.string(), " has more images than the ",
          end - first, " that ", log->file, " accounts for", by_hand);

  FolderScan scan{.layout = "TOMCAT", .darks = files_from(files, first, darks), .logs = {log->file}};
  scan.flats = {{files_from(files, first + darks, flats), 0},
                {files_from(files, end - flats, flats), FolderScan::after_last}};
  // The range has both its ends, and the step is logged to only three decimals.
  const auto low = values.number("rot y min position [deg]");
  const auto high = values.number("rot y max position [deg]");
  const auto step = low && high && projections > 1 ? (*high - *low) / (projections - 1)
                                                   : values.number("angular step [deg]");
  take_projections(scan, files, first + darks + flats, projections,
                   step ? io::even_angles(low.value_or(0), *step, projections) : std::vector<double>());
  scan.acquisition.energy = values.positive("beam energy [kev]", units::keV);
  scan.acquisition.pixel_size = square_pixel(values.positive("actual pixel size [um]", units::um));
  return scan;
}

}  // namespace phaseline::app
