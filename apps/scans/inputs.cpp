#include "apps/scans/inputs.hpp"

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
  while (io::simulated_projections(Path(name) / concat("distance_", folders.size()))) {
    folders.push_back((Path(name) / concat("distance_", folders.size())).string());
  }
  return folders.empty() ? std::vector{name} : folders;
}

}  // namespace phaseline::app
