// Finds the layout of an HDF5 file, or else its one stack.
#include "core/io/hdf5/scan_reader.hpp"

namespace phaseline::io {
namespace {

using hdf5::ScanReader;

std::string only_stack(const ScanReader& scan) {
  const hdf5::Reader& file = scan.file;
  const auto [stacks, dangling] = file.find_stacks();
  // What is left beside a broken link may be a mask or a gain map, and must not pass for the frames.
  const bool has_stack =
      std::ranges::any_of(stacks, [&](const std::string& path) { return file.shape(path).size() > 2; });
  for (const std::string& link : dangling) {
    if (!has_stack || (stacks.size() == 1 && Path(link).filename().string().starts_with("data")))
      static_cast<void>(file.open_dataset(link));
  }
  if (stacks.size() == 1 && scan.paths.data.empty()) return stacks[0];
  require(!stacks.empty(), file.path().string(),
          " is neither NXtomo nor DXchange, and holds no dataset of frames");
  throw InputError(scan.paths.data.empty() ? file.path().string() : file.name_of(scan.paths.data),
                   " is neither NXtomo nor DXchange; name the dataset of frames, as in ",
                   file.name_of(stacks[0]), " (it has ", join(stacks, ", "), ")");
}

void read_dataset(ScanReader& scan, const std::string& path) {
  scan.result.layout = "HDF5";
  if (!path.ends_with("/data")) return scan.read_series({path});
  const std::string group = path.substr(0, path.rfind('/'));
  const std::string keys = scan.first_of(group, {"image_key"});
  scan.read_series(
      {.data = path, .keys = keys, .exposures = keys.empty() ? "" : scan.first_of(group, {"count_time"})});
}

}  // namespace

Recording open_hdf5(const Path& path, const Hdf5Paths& paths) {
  ScanReader scan(path, paths);
  constexpr std::array layouts{hdf5::read_als,      hdf5::read_nxtomo,
                               hdf5::read_dxchange, hdf5::read_keyed_detector,
                               hdf5::read_eiger,    hdf5::read_fxi};
  if (!paths.data.empty() && !scan.file.is_group(paths.data)) {
    read_dataset(scan, paths.data);
  } else if (std::ranges::none_of(layouts, [&](const auto& read) { return read(scan); })) {
    read_dataset(scan, only_stack(scan));
  }
  Recording& result = scan.result;
  std::ranges::copy_if(scan.file.files(), std::back_inserter(result.linked_files),
                       [&](const Path& file) { return !is_same_file(file, path); });
  if (scan.file.is_being_written())
    result.notes.push_back(concat(
        path, " is still being written, or is locked by another program; it is read as it now stands, with ",
        counted(result.stored->frames(), "frame")));
  return std::move(result);
}

}  // namespace phaseline::io
