#include "apps/scans/inputs.hpp"

#include <charconv>
#include <map>

#include "apps/scans/folder_scan.hpp"
#include "apps/settings/types.hpp"

namespace phaseline::app {

namespace {

constexpr std::string_view links_key = "linked files";

/// What the log says wins over what the images do.
void lay_over(io::Acquisition& own, const io::Acquisition& logged) {
  if (logged.energy) own.energy = logged.energy;
  if (logged.distance) own.distance = logged.distance;
  if (logged.source_distance) own.source_distance = logged.source_distance;
  if (logged.pixel_size) own.pixel_size = logged.pixel_size;
  if (!logged.angles_deg.empty()) own.angles_deg = logged.angles_deg;
}

/// Files that the user gave as flats or darks are no projections, whatever a log says.
void drop_references(FolderScan& found, const std::set<Path>& references) {
  const std::vector<Path> all = found.projections;
  io::leave_out(found.projections, references);
  std::vector<double>& angles = found.acquisition.angles_deg;
  if (angles.empty()) return;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < all.size() && kept < found.projections.size(); ++i) {
    if (all[i] == found.projections[kept]) angles[kept++] = angles[i];
  }
  angles.resize(kept);
}

Input open_folder_scan(FolderScan found, const io::Opening& opening) {
  drop_references(found, opening.references);
  Input input;
  io::Recording& whole = input.recording;
  if (!found.projections.empty()) whole = io::open_files(found.projections, opening);
  input.files = found.projections;
  const auto open = [&](const std::vector<Path>& files) -> SharedSource {
    if (files.empty()) return nullptr;
    const io::Recording part = io::open_files(files);
    std::ranges::copy(files, std::back_inserter(input.files));
    std::ranges::copy(part.linked_files, std::back_inserter(whole.linked_files));
    if (!whole.stored) whole.stored = part.stored;
    return part.stored;
  };
  Scan& scan = whole.scan;
  const int frames = scan.projections ? scan.projections->frames() : 0;
  for (const auto& [files, position] : found.flats) {
    if (!files.empty()) scan.flats.push_back({open(files), std::min(position, std::max(frames - 1.0, 0.0))});
  }
  std::ranges::stable_sort(scan.flats, {}, &FlatSeries::position);
  if (!found.darks.empty()) scan.darks = as_darks(open(found.darks), found.darks);
  input.flat_darks = open(found.flat_darks);
  if (found.white_level) {
    scan.flats = {{constant_frame(*found.white_level), 0}};
    found.findings.push_back(concat("a white level of ", *found.white_level));
  }
  if (std::ssize(found.acquisition.angles_deg) != frames) found.acquisition.angles_deg.clear();
  lay_over(whole.acquisition, found.acquisition);
  whole.layout = found.layout;
  for (const Path& log : found.logs) whole.findings.push_back(concat("the description in ", log.filename()));
  std::ranges::copy(found.logs, std::back_inserter(whole.linked_files));
  std::ranges::copy(found.findings, std::back_inserter(whole.findings));
  std::ranges::copy(found.notes, std::back_inserter(whole.notes));
  return input;
}

}  // namespace

Input open_input(const std::vector<std::string>& names, const io::Opening& opening,
                 const std::string& layout) {
  const Path experiment = names.size() == 1 ? experiment_of(names[0]) : Path();
  if (names.size() == 1 && experiment.empty() && !opening.raw) {
    if (auto found = recognise_scan(names[0], layout, opening.references))
      return open_folder_scan(std::move(*found), opening);
  }
  require(layout.empty() || layout == "plain", "--layout ", layout,
          " needs one folder, or its description file");
  Input input{io::open_stack(names, opening), experiment};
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

SharedSource as_darks(const SharedSource& frames, const std::vector<Path>& files) {
  std::vector<int> summed(files.size());
  std::ranges::transform(files, summed.begin(), darks_summed_in);
  if (std::ranges::max(summed) == 1) return frames;
  summed.resize(frames->frames(), summed.back());
  const SharedSource means = make_source(
      frames->frames(), {frames->format().extent, PixelType::float64}, [=](int index, const Image& frame) {
        std::ranges::transform(to_doubles(frames->read(index)), frame.data<double>(),
                               [&](double sum) { return sum / summed[index]; });
      });
  return labelled(means, [frames](int index, FrameLabel& label) { label = {frames->label(index).name}; });
}

std::optional<FrameFormat> read_raw_format(const std::string& text) {
  if (text.empty()) return std::nullopt;
  static const std::map<std::string, std::pair<PixelType, int>> ffmpeg_names{
      {"gray", {PixelType::uint8, 1}},        {"gray16le", {PixelType::uint16, 1}},
      {"grayf32le", {PixelType::float32, 1}}, {"rgb24", {PixelType::uint8, 3}},
      {"rgba", {PixelType::uint8, 4}},        {"rgb48le", {PixelType::uint16, 3}}};
  const Words halves = split(lowercase(text), ':');
  const Words sizes = split(halves[0], 'x');
  const auto size = [&](std::size_t i) { return to_integer(i < sizes.size() ? sizes[i] : "").value_or(0); };
  const std::int64_t width = size(0);
  const std::int64_t height = size(1);
  const std::int64_t channels = sizes.size() == 2 ? 1 : size(2);
  if (halves.size() != 2 || sizes.size() > 3 || std::min({width, height, channels}) < 1 || channels > 4)
    throw InputError("--raw: ", quote(text),
                     " is not WIDTHxHEIGHT[xCHANNELS]:TYPE, such as 2048x2048:uint16 or 640x480:rgb24");
  const Extent extent = io::checked_extent(width, height, 1, "--raw");
  if (const auto known = ffmpeg_names.find(halves[1]); known != ffmpeg_names.end())
    return FrameFormat{extent, known->second.first, known->second.second};
  Node type = Node::scalar(halves[1], {Origin::Kind::flag, "--raw"});
  return FrameFormat{extent, real_pixel_type().read(Field(type)), static_cast<int>(channels)};
}

Path experiment_of(const std::string& name) {
  Path beside = Path(name).parent_path() / "experiment.yaml";
  if (Path(name).filename() == "scan.nx" && io::is_present(beside) && io::is_own_image(name)) return beside;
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
    std::error_code gone;  // Reading it will say so.
    text += concat(file.filename(), " ", std::filesystem::file_size(file, gone), " ",
                   std::filesystem::last_write_time(file, gone).time_since_epoch().count(), "\n");
  }
  return concat(counted(std::ssize(files), "file"), ", ", digest(text));
}

void record_links(io::Parameters& record, const std::vector<Path>& linked_files) {
  if (!linked_files.empty()) record.emplace_back(links_key, identity_of(linked_files));
}

std::string without_links(const std::string& record) {
  std::vector<std::string> lines = split(record, '\n');
  std::erase_if(lines, [](const std::string& line) { return line.starts_with(links_key); });
  return join(lines, "\n");
}

std::string dataset_of(const std::string& name) {
  return name.substr(std::min(name.rfind(':'), name.size()));
}

}  // namespace phaseline::app
