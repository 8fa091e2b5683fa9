// The layouts in which a text file describes the scan.
#include <map>

#include "apps/scans/folder_scan.hpp"
#include "core/io/edf.hpp"
#include "core/io/table.hpp"

namespace phaseline::app {
namespace {

struct ScanLog {
  io::Path file;
  io::KeyValues values;
};

/// The one text of the folder with that extension and key.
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

using NumberedFiles = std::map<std::int64_t, io::Path>;

/// The images whose names are `prefix` and then only digits, by that number.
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

/// Takes the projections numbered from `first` on, each with its own of the planned `angles`, which may be
/// empty. So a file that is missing shifts no angle.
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

/// Both are measured from the source.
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

/// Raw flats are refNNNN_PPPP and their average is refHSTPPPP, where P is the projection that they were taken
/// before.
std::vector<FolderScan::Flats> esrf_flats(const std::vector<io::Path>& images) {
  std::map<std::int64_t, std::vector<io::Path>> series;
  for (const io::Path& image : images) {
    const std::vector<std::string> parts = io::words_in(image.filename().string(), "_.");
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
  for (const char* start : {"dark.edf", "darkHST", "darkend"}) {
    std::vector<io::Path> darks;
    std::ranges::copy_if(images, std::back_inserter(darks),
                         [&](const io::Path& image) { return image.filename().string().starts_with(start); });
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
  const auto step = log.values.number("angularstep");
  return step ? io::even_angles(first, *step, count) : std::vector<double>();
}

}  // namespace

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
  if (!file.filename().string().starts_with("darkend") || io::open_edf(file).stored->frames() > 1) return 1;
  for (const io::Path& text :
       std::filesystem::directory_iterator(std::filesystem::absolute(file).parent_path())) {
    if (text.extension() != ".info") continue;
    if (const auto summed = io::KeyValues::from_file(text, '=').count("dark_n"); summed > 0) return *summed;
  }
  throw InputError(file.string(),
                   " is a sum of darks, and neither its header nor an .info file says of how many; give "
                   "--darks their mean");
}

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
