#include "apps/scans/inputs.hpp"

#include <charconv>

#include "core/text.hpp"

namespace phaseline::app {

using io::Path;

Input open_input(const std::vector<std::string>& names, const io::Hdf5Paths& paths) {
  Input input{io::open_stack(names, paths), names.size() == 1 ? experiment_of(names[0]) : Path()};
  const Path folder = input.experiment.parent_path();
  // A simulation in NXtomo holds its flats and darks; one in TIFF has a folder for each.
  if (input.experiment.empty() || !io::is_present(folder / "projections")) return input;
  const auto stack = [&](const char* name) -> SharedSource {
    if (!io::is_present(folder / name)) return nullptr;
    const io::Stack part = io::open_stack({(folder / name).string()});
    input.files.insert(input.files.end(), part.files.begin(), part.files.end());
    return part.recording.stored;
  };
  if (const SharedSource flats = stack("flats")) input.recording.scan.flats = {{flats, 0}};
  input.recording.scan.darks = stack("darks");
  return input;
}

Path experiment_of(const std::string& name) {
  return io::simulated_projections(name) ? Path(name) / "experiment.yaml" : Path();
}

std::vector<std::string> expand_distances(const std::string& name) {
  std::vector<std::string> folders;
  while (io::simulated_projections(Path(name) / concat("distance_", folders.size())))
    folders.push_back(Path(name) / concat("distance_", folders.size()));
  return folders.empty() ? std::vector{name} : folders;
}

std::string digest(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325U;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3U;
  std::string hex(16, '0');
  std::to_chars(hex.data(), hex.data() + hex.size(), hash | std::uint64_t{1} << 63U, 16);
  return hex;
}

std::string identity_of(const std::vector<Path>& files) {
  std::string text;
  for (const Path& file : files) {
    text += concat(file.filename(), " ", std::filesystem::file_size(file), " ",
                   std::filesystem::last_write_time(file).time_since_epoch().count(), "\n");
  }
  return concat(counted(std::ssize(files), "file"), ", ", digest(text));
}

std::string dataset_of(const std::string& name) {
  return name.substr(std::min(name.rfind(':'), name.size()));
}

}  // namespace phaseline::app
