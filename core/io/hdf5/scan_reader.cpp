#include "core/io/hdf5/scan_reader.hpp"

#include <cmath>
#include <map>

namespace phaseline::io::hdf5 {
namespace {

/// The mean change from one value to the next, against the values.
double roughness(const std::vector<double>& values) {
  double sum = 0;
  for (std::size_t i = 1; i < values.size(); ++i) sum += std::abs(std::log(values[i] / values[i - 1]));
  return sum;
}

}  // namespace

std::vector<std::string> ScanReader::entries() const {
  return paths.data.empty() ? file.children("/") : std::vector{paths.data};
}

std::string ScanReader::first_of(const std::string& group, Names names) const {
  for (const char* name : names) {
    if (std::string path = concat(group, "/", name); file.has_link(path)) return path;
  }
  return {};
}

std::string ScanReader::units_of(const std::string& path) const {
  const std::string units = file.text(path, "units");
  return units.empty() ? file.text(path, "unit") : units;
}

std::optional<double> ScanReader::number(const std::string& group, Names names) const {
  const std::string path = first_of(group, names);
  if (path.empty() || !file.is_dataset(path)) return std::nullopt;
  try {
    const std::vector<double> values = file.numbers(path);
    return values.empty() || !std::isfinite(values[0]) ? std::nullopt : std::optional(values[0]);
  } catch (const InputError&) {
    return to_number(file.text(path));
  }
}

template <class Quantity>
std::optional<Quantity> ScanReader::quantity(const std::string& group, Names names) {
  for (const char* name : names) {
    const std::string path = concat(group, "/", name);
    if (!file.has_link(path) || !file.is_dataset(path)) continue;
    try {
      const auto value = number(group, {name});
      require(value.has_value(), "it holds no number");
      require(!units_of(path).empty(), "it has no units attribute");
      return *value * parse_unit<Quantity>(units_of(path));
    } catch (const InputError& error) {
      result.notes.push_back(concat(file.name_of(path), " is not used: ", error.what()));
    }
  }
  return std::nullopt;
}

template std::optional<Length> ScanReader::quantity(const std::string&, Names);
template std::optional<Time> ScanReader::quantity(const std::string&, Names);
template std::optional<Energy> ScanReader::quantity(const std::string&, Names);

std::optional<Lengths> ScanReader::pixel_size(const std::string& group, Names x_names, Names y_names) {
  const auto x = quantity<Length>(group, x_names);
  if (!x) return std::nullopt;
  return Lengths{*x, quantity<Length>(group, y_names).value_or(*x)};
}

/// Empty unless there is a value for each frame. One for all changes nothing within a file, and is repeated.
std::vector<double> ScanReader::for_each_frame(const std::string& path) {
  if (path.empty() || !file.is_dataset(path)) return {};
  try {
    std::vector<double> values = file.numbers(path);
    const int frames = result.stored->frames();
    require(values.size() == 1 || std::ssize(values) >= frames, "it has ", values.size(), " values for ",
            counted(frames, "frame"));
    if (std::ssize(values) > frames) {
      result.notes.push_back(concat(file.name_of(path), " has ", values.size(), " values for ",
                                    counted(frames, "frame"), "; the first are taken to be theirs"));
    }
    values.resize(frames, values[0]);
    return values;
  } catch (const InputError& error) {
    result.notes.push_back(concat(file.name_of(path), " is not used: ", error.what()));
    return {};
  }
}

void ScanReader::read_labels(const Series& series) {
  std::vector<double> exposures = for_each_frame(series.exposures);
  std::vector<double> monitor = for_each_frame(series.monitor);
  if (exposures.empty() && monitor.empty()) return;
  try {
    const std::string unit = exposures.empty() ? "" : units_of(series.exposures);
    for (double& exposure : exposures) exposure *= unit.empty() ? 1 : parse_unit<Time>(unit).value();
  } catch (const InputError& error) {
    result.notes.push_back(concat(file.name_of(series.exposures), " is not used: ", error.what()));
    exposures.clear();
  }
  if (!exposures.empty() && !monitor.empty()) {
    // A ring current is a rate, and a monitor's counts have the exposure in them. With another unit or none,
    // the rate is the steadier.
    std::vector<double> rates(monitor.size());
    std::ranges::transform(monitor, exposures, rates.begin(), std::divides<>());
    const std::string unit = lowercase(units_of(series.monitor));
    const bool is_current = unit == "a" || unit == "ma" || unit.find("amp") != std::string::npos;
    const bool is_rate = is_current || unit.ends_with("/s") || unit.ends_with("hz");
    if (!is_rate && (unit.starts_with("count") || roughness(rates) < roughness(monitor))) monitor = rates;
  }
  result.stored = labelled(result.stored, [exposures, monitor](int index, FrameLabel& label) {
    if (!exposures.empty()) label.exposure_s = exposures[index];
    if (!monitor.empty()) label.monitor = monitor[index];
  });
}

/// Sorts the stored frames by their keys, and returns the projections' places among them.
std::vector<int> ScanReader::sort_frames(const std::string& key_path) {
  const SharedSource& stored = result.stored;
  std::vector<double> keys(stored->frames(), image_key::projection);
  if (!key_path.empty()) keys = file.numbers(key_path);
  const std::string counts =
      concat(file.name_of(key_path), " has ", keys.size(), " keys for ", counted(stored->frames(), "frame"));
  require(std::ssize(keys) >= stored->frames(), counts);
  if (std::ssize(keys) > stored->frames())
    result.notes.push_back(counts +
                           ": the scan seems to have been cut short, and the frames that are there are read");
  std::vector<int> projections;
  std::vector<int> darks;
  std::map<std::size_t, std::vector<int>> flats;  // By the number of projections before them.
  for (int index = 0; index < stored->frames(); ++index) {
    if (keys[index] == image_key::projection) projections.push_back(index);
    if (keys[index] == image_key::dark) darks.push_back(index);
    if (keys[index] == image_key::flat) flats[projections.size()].push_back(index);
  }
  const bool all = std::ssize(projections) == stored->frames();
  if (!projections.empty()) result.scan.projections = all ? stored : select_frames(stored, projections);
  if (!darks.empty()) result.scan.darks = select_frames(stored, darks);
  const double last = std::max(static_cast<double>(projections.size()) - 1, 0.0);
  for (auto& [before, indices] : flats) {
    result.scan.flats.push_back({select_frames(stored, std::move(indices)),
                                 std::clamp(static_cast<double>(before) - 0.5, 0.0, last)});
  }
  planned_frames_ = keys.size();
  return projections;
}

void ScanReader::read_series(const Series& series) {
  result.stored = frames(series.data);
  result.quantity = file.text(series.data, "quantity");
  if (!result.quantity.empty()) {
    result.unit = units_of(series.data);
    const auto recorded = [&](const std::string& key) {
      return file.text("/entry0000/phaseline/parameters/" + key) +
             file.text("/process/phaseline/parameters/" + key);
    };
    take_history(result, recorded);
    // Neither layout has a place of its own for that.
    if (const std::string voxel = recorded("voxel_size"); !voxel.empty() && recorded("axis_series").empty())
      result.acquisition.slice_spacing = parse_quantity<Length>(split(voxel, ',').back());
  }
  result.acquisition.orientation =
      orientation_from([&](const std::string& key) { return file.text(series.data, key.c_str()); });
  read_labels(series);
  read_angles(series.angles, sort_frames(paths.image_key.empty() ? series.keys : paths.image_key));
}

void ScanReader::read_angles(const std::string& own_path, const std::vector<int>& places) {
  const std::string path = paths.angles.empty() ? own_path : paths.angles;
  if (path.empty() || !result.scan.projections) return;
  try {
    const std::vector<double> values = file.numbers(path);
    const int projections = result.scan.projections->frames();
    const bool for_all = !places.empty() &&
                         (std::ssize(values) == result.stored->frames() || values.size() == planned_frames_);
    require(for_all || std::ssize(values) == projections, file.name_of(path), " has ", values.size(),
            " angles for ", projections, " projections");
    // The standards give angles in degrees unless they say otherwise.
    const double degrees = units_of(path).empty() ? 1 : in(parse_unit<Angle>(units_of(path)), units::deg);
    std::vector<double> angles(projections);
    for (int i = 0; i < projections; ++i) angles[i] = degrees * values[for_all ? places[i] : i];
    take_angles(result, angles, file.name_of(path));
  } catch (const InputError& error) {
    if (!paths.angles.empty()) throw;
    result.notes.push_back(concat("the angles are not used: ", error.what()));
  }
}

}  // namespace phaseline::io::hdf5
