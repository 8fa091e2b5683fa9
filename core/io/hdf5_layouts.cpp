// Finds the frames and their acquisition in NXtomo, DXchange and plain HDF5 files.
#include <cmath>
#include <map>

#include "core/error.hpp"
#include "core/io/hdf5.hpp"
#include "core/io/hdf5_file.hpp"

namespace phaseline::io {
namespace {

using Names = std::initializer_list<const char*>;

class LayoutReader {
 public:
  LayoutReader(const Path& path, Hdf5Paths paths) : path_(path), file_(path), paths_(std::move(paths)) {}

  Recording read() && {
    if (!paths_.data.empty() && !file_.is_group(paths_.data)) {
      read_dataset(paths_.data);
    } else if (const std::string entry = find_nxtomo(); !entry.empty()) {
      read_nxtomo(entry);
    } else if (file_.has_link("/exchange/data") && (paths_.data.empty() || paths_.data == "/exchange")) {
      read_dxchange();
    } else {
      read_dataset(only_stack());
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::string find_nxtomo() const {
    const auto is_nxtomo = [&](const std::string& group) {
      return file_.text(group + "/definition") == "NXtomo";
    };
    std::vector<std::string> entries;
    for (const std::string& entry : paths_.data.empty() ? file_.children("/") : std::vector{paths_.data}) {
      if (is_nxtomo(entry)) {
        entries.push_back(entry);
      } else {
        std::ranges::copy_if(file_.children(entry), std::back_inserter(entries), is_nxtomo);
      }
    }
    if (entries.size() > 1) {
      throw InputError(path_.string(), " holds several scans (", join(entries, ", "), "); name one, as in ",
                       file_.name_of(entries[0]));
    }
    return entries.empty() ? "" : entries[0];
  }

  [[nodiscard]] std::string only_stack() const {
    const std::vector<std::string> stacks = file_.find_stacks();
    if (stacks.size() == 1 && paths_.data.empty()) return stacks[0];
    require(!stacks.empty(), path_.string(),
            " is neither NXtomo nor DXchange, and holds no dataset of frames");
    throw InputError(paths_.data.empty() ? path_.string() : file_.name_of(paths_.data),
                     " is neither NXtomo nor DXchange; name the dataset of frames, as in ",
                     file_.name_of(stacks[0]), " (it has ", join(stacks, ", "), ")");
  }

  /// The first of the names below `group` that the file has, or empty.
  [[nodiscard]] std::string first_of(const std::string& group, Names names) const {
    for (const char* name : names) {
      if (std::string path = concat(group, "/", name); file_.has_link(path)) return path;
    }
    return {};
  }

  [[nodiscard]] std::string units_of(const std::string& path) const {
    const std::string units = file_.text(path, "units");
    return units.empty() ? file_.text(path, "unit") : units;
  }

  /// The first usable value among the names. A unit is never guessed.
  template <class Quantity>
  std::optional<Quantity> quantity(const std::string& group, Names names) {
    for (const char* name : names) {
      const std::string path = concat(group, "/", name);
      if (!file_.is_dataset(path)) continue;
      try {
        const std::vector<double> values = file_.numbers(path);
        if (values.empty() || !std::isfinite(values[0])) throw InputError("it holds no number");
        if (units_of(path).empty()) throw InputError("it has no units attribute");
        return values[0] * parse_unit<Quantity>(units_of(path));
      } catch (const InputError& error) {
        result_.notes.push_back(concat(file_.name_of(path), " is not used: ", error.what()));
      }
    }
    return std::nullopt;
  }

  std::optional<Lengths> pixel_size(const std::string& group, Names x_names, Names y_names) {
    const auto x = quantity<Length>(group, x_names);
    if (!x) return std::nullopt;
    return Lengths{*x, quantity<Length>(group, y_names).value_or(*x)};
  }

  /// Sorts the stored frames by their keys, and returns the projections' places among them.
  std::vector<int> sort_frames(const std::string& key_path) {
    const SharedSource& stored = result_.stored;
    std::vector<double> keys(stored->frames(), image_key::projection);
    if (!key_path.empty()) keys = file_.numbers(key_path);
    require(std::ssize(keys) == stored->frames(), file_.name_of(key_path), " has ", keys.size(), " keys for ",
            counted(stored->frames(), "frame"));
    std::vector<int> projections;
    std::vector<int> darks;
    std::map<std::size_t, std::vector<int>> flats;  // By the number of projections before them.
    for (int index = 0; index < stored->frames(); ++index) {
      if (keys[index] == image_key::projection) projections.push_back(index);
      if (keys[index] == image_key::dark) darks.push_back(index);
      if (keys[index] == image_key::flat) flats[projections.size()].push_back(index);
    }
    const bool all = std::ssize(projections) == stored->frames();
    if (!projections.empty()) result_.scan.projections = all ? stored : select_frames(stored, projections);
    if (!darks.empty()) result_.scan.darks = select_frames(stored, darks);
    const double last = std::max(static_cast<double>(projections.size()) - 1, 0.0);
    for (auto& [before, indices] : flats) {
      result_.scan.flats.push_back({select_frames(stored, std::move(indices)),
                                    std::clamp(static_cast<double>(before) - 0.5, 0.0, last)});
    }
    return projections;
  }

  /// Opens the frames. The paths that the user gave win over those of the layout.
  void read_frames(const std::string& data, const std::string& keys, const std::string& angles) {
    result_.stored = file_.frames(data);
    result_.quantity = file_.text(data, "quantity");
    if (!result_.quantity.empty()) result_.unit = units_of(data);
    const std::vector<int> projections = sort_frames(paths_.image_key.empty() ? keys : paths_.image_key);
    const std::string path = paths_.angles.empty() ? angles : paths_.angles;
    if (path.empty()) return;
    try {
      read_angles(path, projections);
    } catch (const InputError& error) {
      if (!paths_.angles.empty()) throw;
      result_.notes.push_back(concat("the angles are not used: ", error.what()));
    }
  }

  void read_angles(const std::string& path, const std::vector<int>& projections) {
    const std::vector<double> values = file_.numbers(path);
    const bool for_all = std::ssize(values) == result_.stored->frames();
    require(for_all || values.size() == projections.size(), file_.name_of(path), " has ", values.size(),
            " angles for ", projections.size(), " projections");
    // Both standards give angles in degrees unless they say otherwise.
    const double degrees = units_of(path).empty() ? 1 : in(parse_unit<Angle>(units_of(path)), units::deg);
    for (std::size_t i = 0; i < projections.size(); ++i)
      result_.acquisition.angles_deg.push_back(degrees * values[for_all ? projections[i] : i]);
  }

  void read_dataset(const std::string& path) {
    result_.layout = "HDF5";
    const std::string group = path.substr(0, path.rfind('/'));
    read_frames(path, path.ends_with("/data") ? first_of(group, {"image_key"}) : "", "");
  }

  void read_nxtomo(const std::string& entry) {
    result_.layout = "NXtomo";
    const std::string data = first_of(entry, {"instrument/detector/data", "data/data"});
    // image_key_control marks the alignment frames that image_key counts as projections.
    read_frames(data.empty() ? entry + "/instrument/detector/data" : data,
                first_of(entry, {"instrument/detector/image_key_control", "instrument/detector/image_key",
                                 "data/image_key"}),
                first_of(entry, {"sample/rotation_angle", "data/rotation_angle"}));
    Acquisition& found = result_.acquisition;
    found.energy =
        quantity<Energy>(entry, {"instrument/beam/incident_energy", "beam/incident_energy",
                                 "sample/beam/incident_energy", "instrument/monochromator/energy"});
    found.distance = quantity<Length>(entry, {"instrument/detector/distance"});
    // Newer files give the geometry at the sample too, without the optics' and the cone's magnification.
    found.pixel_size = pixel_size(entry, {"sample/x_pixel_size"}, {"sample/y_pixel_size"});
    // The source lies upstream, so NeXus writes its distance as negative.
    auto source = quantity<Length>(entry, {"instrument/source/distance"});
    if (source) source = std::abs(source->value()) * units::m;
    if (source && source->value() == 0) source.reset();
    if (!found.pixel_size) {
      found.pixel_size = pixel_size(entry + "/instrument/detector", {"x_pixel_size"}, {"y_pixel_size"});
      found.source_distance = source;
    } else if (const auto effective = quantity<Length>(entry, {"sample/propagation_distance"})) {
      found.distance = effective;
    } else if (source && found.distance) {
      found.distance = *found.distance * *source / (*found.distance + *source);
    }
  }

  void read_dxchange() {
    result_.layout = "DXchange";
    const std::string axes = file_.text("/exchange/data", "axes");
    require(!axes.starts_with("y:"), file_.name_of("/exchange/data"), " holds sinograms (its axes are ", axes,
            "), not projections");
    read_frames("/exchange/data", "", first_of("/exchange", {"theta"}));
    Scan& scan = result_.scan;
    if (file_.has_link("/exchange/data_white")) scan.flats = {{file_.frames("/exchange/data_white"), 0}};
    if (file_.has_link("/exchange/data_dark")) scan.darks = file_.frames("/exchange/data_dark");
    const std::string instrument = "/measurement/instrument";
    Acquisition& found = result_.acquisition;
    found.energy = quantity<Energy>(instrument, {"monochromator/energy", "source/beam_energy"});
    found.distance = quantity<Length>(
        instrument, {"detector/distance", "sample/detector_distance", "detector_motor_stack/setup/z",
                     "camera_motor_stack/setup/camera_distance"});
    found.source_distance = quantity<Length>(instrument, {"source/distance"});
    if (found.source_distance) found.source_distance = std::abs(found.source_distance->value()) * units::m;
    found.pixel_size = pixel_size(instrument,
                                  {"detector/actual_pixel_size_x", "detector/x_actual_pixel_size",
                                   "detection_system/objective/resolution", "objective/resolution"},
                                  {"detector/actual_pixel_size_y", "detector/y_actual_pixel_size"});
    // The camera's own pixel is the image's only if there is no lens.
    if (!found.pixel_size &&
        first_of(instrument, {"objective", "detection_system/objective", "detector/objective"}).empty()) {
      found.pixel_size = pixel_size(instrument + "/detector", {"pixel_size_x", "x_pixel_size", "pixel_size"},
                                    {"pixel_size_y", "y_pixel_size"});
    }
  }

  Path path_;
  hdf5::Reader file_;
  Hdf5Paths paths_;
  Recording result_;
};

}  // namespace

Recording open_hdf5(const Path& path, const Hdf5Paths& paths) { return LayoutReader(path, paths).read(); }

}  // namespace phaseline::io
