#include "apps/scans/layouts/scan_log.hpp"

namespace phaseline::app {

std::optional<ScanLog> find_log(const ScanFolder& folder, std::string_view extension, char separator,
                                const std::string& key) {
  std::optional<ScanLog> found;
  for (const io::Path& file : folder.texts) {
    // A reconstruction's log, and the copy that TOMCAT keeps, repeat the scan's.
    const std::string stem = file.stem();
    const bool is_copy = folder.texts.size() > 1 && (stem.ends_with("_rec") || stem.ends_with("_orig"));
    if (lowercase(file.extension().string()) != extension || is_copy) continue;
    io::KeyValues values = io::KeyValues::from_file(file, separator);
    if (!values.has(key)) continue;
    if (found)
      throw InputError(folder.path.string(), " holds several scans; name the file of one, such as ",
                       found->file, " or ", file);
    found = {file, std::move(values)};
  }
  return found;
}

NumberedFiles numbered_after(const std::string& prefix, const std::vector<io::Path>& images) {
  NumberedFiles files;
  for (const io::Path& image : images) {
    const std::string name = image.filename();
    if (!lowercase(name).starts_with(lowercase(prefix))) continue;
    const std::string digits = name.substr(prefix.size(), name.find('.', prefix.size()) - prefix.size());
    if (!digits.empty() && digits.size() < 12 && std::ranges::all_of(digits, is_digit))
      files.emplace(*to_integer(digits), image);
  }
  return files;
}

std::vector<io::Path> files_from(const NumberedFiles& files, std::int64_t first, std::int64_t count) {
  std::vector<io::Path> found;
  for (auto file = files.lower_bound(first); file != files.lower_bound(first + count); ++file)
    found.push_back(file->second);
  return found;
}

void take_projections(FolderScan& scan, const NumberedFiles& files, std::int64_t first, int count,
                      const std::vector<double>& angles) {
  for (auto file = files.lower_bound(first); file != files.lower_bound(first + count); ++file) {
    scan.projections.push_back(file->second);
    if (!angles.empty()) scan.acquisition.angles_deg.push_back(angles[file->first - first]);
  }
  const io::Path& log = scan.logs[0];
  require(!scan.projections.empty(), log.string(), " describes a scan of ", scan.layout,
          ", but its projections are not beside it", by_hand);
  if (std::ssize(scan.projections) < count)
    scan.notes.push_back(concat(log, " speaks of ", counted(count, "projection"), ", but only the ",
                                scan.projections.size(), " that are read are there"));
}

std::optional<Lengths> square_pixel(std::optional<Length> side) {
  return side ? std::optional<Lengths>({*side, *side}) : std::nullopt;
}

void take_cone(FolderScan& scan, std::optional<Length> sample, std::optional<Length> detector) {
  if (!sample || !detector) return;
  require(*detector >= *sample, scan.logs[0].string(),
          " puts the detector nearer to the source than the sample");
  scan.acquisition.source_distance = sample;
  scan.acquisition.distance = *detector - *sample;
}

void note_tube(FolderScan& scan, std::optional<double> kilovolts) {
  if (kilovolts > 0)
    scan.findings.push_back(concat("a tube at ", *kilovolts, " kV, whose spectrum is not in the file"));
}

}  // namespace phaseline::app
