// ESRF's scans in EDF files.
#include "apps/scans/layouts/scan_log.hpp"
#include "core/io/edf.hpp"

namespace phaseline::app {
namespace {

/// Raw flats are refNNNN_PPPP and their average is refHSTPPPP, where P is the projection that they were taken
/// before.
std::vector<FolderScan::Flats> esrf_flats(const std::vector<io::Path>& images) {
  std::map<std::int64_t, std::vector<io::Path>> series;
  for (const io::Path& image : images) {
    const std::vector<std::string> parts = io::words_in(lowercase(image.filename().string()), "_.");
    if (parts.size() > 2 && parts[0].starts_with("ref") && to_integer(parts[0].substr(3)) &&
        to_integer(parts[1]))
      series[*to_integer(parts[1])].push_back(image);
  }
  for (const auto& [position, image] : numbered_after("refHST", images))
    series.try_emplace(position, std::vector{image});
  std::vector<FolderScan::Flats> flats;
  flats.reserve(series.size());
  for (const auto& [position, files] : series)
    flats.push_back({files, std::max(static_cast<double>(position) - 0.5, 0.0)});
  return flats;
}

std::vector<io::Path> esrf_darks(const std::vector<io::Path>& images) {
  for (const char* start : {"dark.edf", "darkhst", "darkend", "dark"}) {
    std::vector<io::Path> darks;
    std::ranges::copy_if(images, std::back_inserter(darks), [&](const io::Path& image) {
      return lowercase(image.filename().string()).starts_with(start);
    });
    if (!darks.empty()) return darks;
  }
  return {};
}

/// Where the stage says that it was, if each file says so and it moved.
std::vector<double> esrf_motor_angles(const std::vector<io::Path>& projections) {
  std::vector<double> angles;
  for (const io::Path& file : projections) {
    const auto angle = io::edf_reading(io::read_edf_header(file), "motor", "srot");
    if (!angle) return {};
    angles.push_back(*angle);
  }
  return std::ranges::min(angles) < std::ranges::max(angles) ? angles : std::vector<double>();
}

}  // namespace

std::optional<FolderScan> layouts::esrf(const ScanFolder& folder) {
  const auto log = find_log(folder, ".info", '=', "tomo_n");
  if (!log) return std::nullopt;
  const io::KeyValues& values = log->values;
  const int count = values.count("tomo_n").value_or(0);
  std::string prefix = log->file.stem();
  if (numbered_after(prefix, folder.images).empty() && prefix.ends_with("0000"))
    prefix.resize(prefix.size() - 4);
  const NumberedFiles files = numbered_after(prefix, folder.images);

  FolderScan scan{.layout = "ESRF",
                  .flats = esrf_flats(folder.images),
                  .darks = esrf_darks(folder.images),
                  .logs = {log->file}};
  const auto range = values.number("scanrange");
  take_projections(scan, files, 0, count,
                   range ? io::even_angles(0, *range / count, count) : std::vector<double>());
  if (const std::vector<double> angles = esrf_motor_angles(scan.projections); !angles.empty())
    scan.acquisition.angles_deg = angles;
  if (const auto extra = std::ssize(files) - std::ssize(scan.projections); extra > 0)
    scan.findings.push_back(counted(extra, "alignment image") + " after the scan, left out");
  scan.acquisition.energy = values.positive("energy", units::keV);
  scan.acquisition.distance = values.positive("distance", units::mm);
  const auto at_sample = values.positive("pixelsize", units::um);
  const auto at_detector = values.positive("optic_used", units::um);
  scan.acquisition.pixel_size = square_pixel(at_sample);
  // The two differ in a cone beam, and also with binning, so the cone cannot be worked out from them.
  if (at_sample && at_detector && *at_detector > 1.05 * *at_sample) {
    scan.acquisition.distance.reset();
    scan.notes.push_back(concat(
        "the distance in ", log->file,
        " is not used: its PixelSize is below Optic_used, as in a cone beam; give the effective distance"));
  }
  return scan;
}

int darks_summed_in(const io::Path& file) {
  if (lowercase(file.filename().string()).find(".edf") == std::string::npos) return 1;
  if (const auto summed = io::read_edf_header(file).count("no_summed"); summed > 0) return *summed;
  if (!lowercase(file.filename().string()).starts_with("darkend") || io::open_edf(file).stored->frames() > 1)
    return 1;
  for (const io::Path& text :
       std::filesystem::directory_iterator(std::filesystem::absolute(file).parent_path())) {
    if (text.extension() != ".info") continue;
    if (const auto summed = io::KeyValues::from_file(text, '=').count("dark_n"); summed > 0) return *summed;
  }
  throw InputError(file.string(),
                   " is a sum of darks, and neither its header nor an .info file says of how many; give "
                   "--darks their mean");
}

}  // namespace phaseline::app
