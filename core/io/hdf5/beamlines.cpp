// Layouts that one beamline has of its own.
#include <map>

#include "core/io/hdf5/scan_reader.hpp"
#include "core/io/key_values.hpp"

namespace phaseline::io::hdf5 {

bool read_als(ScanReader& scan) {
  const Reader& file = scan.file;
  const std::vector<std::string> groups = scan.entries();
  if (groups.size() != 1) return false;
  const std::string& group = groups[0];
  const std::string stem = concat(group, "/", Path(group).filename());
  if (!file.has_link(stem + "_0000_0000.tif")) return false;

  // NAME_0000_P.tif is projection P; NAMEbak_I_P.tif and NAMEdrk_I_P.tif are the flats and darks taken there.
  std::vector<std::string> paths = file.children(group);
  std::ranges::sort(paths, natural_less);
  std::vector<SharedSource> projections;
  std::vector<SharedSource> darks;
  std::map<std::int64_t, std::vector<SharedSource>> flats;
  for (const std::string& path : paths) {
    if (!path.starts_with(stem) || !path.ends_with(".tif")) continue;
    const std::vector<std::string> parts = words_in(path.substr(stem.size()), "_.");
    const std::int64_t position = parts.size() > 2 ? to_integer(parts[parts.size() - 2]).value_or(0) : 0;
    if (parts[0] == "bak") flats[parts.size() > 3 ? position : 0].push_back(scan.frames(path));
    if (parts[0] == "drk") darks.push_back(scan.frames(path));
    if (parts[0] != "0000") continue;
    require(position == std::ssize(projections), file.name_of(group), " lacks projection ",
            projections.size());
    projections.push_back(scan.frames(path));
  }
  Recording& result = scan.result;
  result.layout = "ALS";
  result.stored = result.scan.projections = concatenate(projections);
  if (!darks.empty()) result.scan.darks = concatenate(darks);
  for (const auto& [position, frames] : flats)
    result.scan.flats.push_back({concatenate(frames), static_cast<double>(position)});

  const auto attribute = [&](const char* name) { return to_number(file.text(group, name)).value_or(0); };
  if (attribute("pxsize") > 0)
    result.acquisition.pixel_size = {attribute("pxsize") * units::mm, attribute("pxsize") * units::mm};
  // Hard X-rays are thousands of eV and at most some hundred keV, so the size tells the unit.
  if (const double energy = attribute("senergy"); energy > 0)
    result.acquisition.energy = energy * (energy > 1000 ? units::eV : units::keV);
  if (attribute("nangles") > 1 && attribute("arange") != 0)
    result.acquisition.angles_deg =
        even_angles(0, attribute("arange") / (attribute("nangles") - 1), result.stored->frames());
  scan.read_angles("");
  return true;
}

bool read_fxi(ScanReader& scan) {
  const Reader& file = scan.file;
  if (!scan.paths.data.empty() || !file.has_link("/img_tomo")) return false;
  Recording& result = scan.result;
  result.layout = "FXI";
  scan.read_series({.data = "/img_tomo", .angles = scan.first_of("", {"angle"})});
  if (const std::string flats = scan.first_of("", {"img_bkg", "img_bkg_avg"}); !flats.empty())
    result.scan.flats = {{scan.frames(flats), 0}};
  if (const std::string darks = scan.first_of("", {"img_dark", "img_dark_avg"}); !darks.empty())
    result.scan.darks = scan.frames(darks);
  // Its "Pixel Size" leaves out the camera's binning, and so is not taken.
  if (const auto energy = scan.number("", {"X_eng"}); energy > 0)
    result.acquisition.energy = *energy * units::keV;
  return true;
}

}  // namespace phaseline::io::hdf5
