#include "apps/scans/inputs.hpp"

#include <glob.h>

#include <array>

#include "core/error.hpp"
#include "core/io/edf.hpp"
#include "core/io/png.hpp"
#include "core/io/tiff.hpp"
#include "core/runtime/threads.hpp"

namespace phaseline::app {
namespace {

namespace fs = std::filesystem;
using io::Path;

bool exists_quietly(const Path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool has_extension(const Path& path, std::initializer_list<std::string_view> extensions) {
  const std::string name = lowercase(path.filename().string());
  return std::ranges::any_of(extensions,
                             [&](std::string_view extension) { return name.ends_with(extension); });
}

bool is_hdf5_name(const Path& path) { return has_extension(path, {".h5", ".hdf5", ".hdf", ".nx", ".nxs"}); }

io::Recording open_file(const Path& path, const io::Hdf5Paths& paths) {
  if (exists_quietly(path) && !fs::is_regular_file(path))
    throw InputError(path.string(), " is not a regular file");
  const io::File file(path, io::File::Mode::read);
  std::array<char, 8> bytes{};
  if (!file.read_at(0, bytes.data(), bytes.size())) {
    throw InputError(path.string(), ", frame 0 is damaged: the file has only ", file.size(), " bytes");
  }
  const std::string_view start(bytes.data(), bytes.size());
  const bool tiff = start.starts_with("II") || start.starts_with("MM");
  const bool edf = trim(start).starts_with('{') || start.starts_with("\x1f\x8b");
  // HDF5's signature may come after a block of anything.
  if (start.starts_with("\x89HDF") || (!tiff && !edf && is_hdf5_name(path)))
    return io::open_hdf5(path, paths);
  if (!(paths.data + paths.image_key + paths.angles).empty())
    throw InputError(path.string(), " is not HDF5, so it has no dataset paths");
  if (tiff) return io::open_tiff(path);
  if (start.starts_with("\x89PNG")) return io::open_png(path);
  if (edf && !has_extension(path, {".fits.gz"})) return io::open_edf(path);
  throw InputError(path.string(), " is damaged, or is not a TIFF, EDF, HDF5 or PNG file");
}

/// A file's name around its last number.
struct Numbered {
  std::string series;
  std::optional<std::int64_t> number;

  explicit Numbered(const Path& path) : series(path.filename().string()) {
    const std::string stem = path.stem().string();
    const std::size_t end = stem.find_last_of("0123456789");
    if (end == std::string::npos) return;
    const std::size_t begin = stem.find_last_not_of("0123456789", end) + 1;
    number = to_integer(stem.substr(begin, end + 1 - begin));
    series.replace(begin, end + 1 - begin, "*");
  }
};

/// Reports gaps in the numbers, and names that belong to different series.
void check_numbering(const std::vector<Path>& files, const std::string& name,
                     std::vector<std::string>& notes) {
  std::vector<std::string> series;
  std::vector<std::string> gaps;
  std::optional<Numbered> previous;
  for (const Path& file : files) {
    const Numbered next(file);
    if (!previous || next.series != previous->series) {
      series.push_back(next.series);
    } else if (next.number && previous->number && *next.number - 1 > *previous->number) {
      const std::int64_t first = *previous->number + 1;
      gaps.push_back(first == *next.number - 1 ? concat(first) : concat(first, " to ", *next.number - 1));
    }
    previous = next;
  }
  const auto few = [](std::vector<std::string> list) {
    if (list.size() > 5) {
      list.resize(6);
      list.back() = "...";
    }
    return join(list, ", ");
  };
  if (!gaps.empty()) notes.push_back(concat(name, " has a gap in its file numbers: missing ", few(gaps)));
  if (series.size() > 1) {
    notes.push_back(concat(name, " has several series of names (", few(series),
                           "), all read as one stack; a quoted pattern picks one"));
  }
}

std::vector<Path> list_folder(const Path& folder) {
  std::vector<Path> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const Path& path = entry.path();
    if (is_image_name(path) && !fs::is_directory(path)) files.push_back(path);
  }
  // Beside other images, PNGs are pictures of them.
  const auto is_png = [](const Path& path) { return has_extension(path, {".png"}); };
  if (!std::ranges::all_of(files, is_png)) std::erase_if(files, is_png);
  if (error) throw InputError("cannot read the folder ", folder.string(), ": ", error.message());
  if (files.empty()) throw InputError("the folder ", folder.string(), " has no TIFF, EDF, HDF5 or PNG file");
  return files;
}

std::vector<Path> match_pattern(const std::string& pattern) {
  glob_t matches{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&matches, globfree);
  if (glob(pattern.c_str(), GLOB_NOSORT, nullptr, &matches) != 0)
    throw InputError("no file matches the pattern ", pattern);
  return {matches.gl_pathv, matches.gl_pathv + matches.gl_pathc};
}

struct Named {
  Path file;
  std::string dataset;
};

void add_files(const std::string& name, std::vector<Named>& named, std::vector<std::string>& notes) {
  std::string where = name;
  std::string dataset;
  if (const std::size_t colon = name.rfind(':'); !exists_quietly(name) && colon != std::string::npos) {
    where = name.substr(0, name.find_last_not_of(':', colon) + 1);  // Some programs write "file.h5::/path".
    dataset = name.substr(colon + 1);
    if (!dataset.starts_with('/')) dataset = concat("/", dataset);
  }
  const bool exists = exists_quietly(where);
  if (!exists && where.find_first_of("*?[") == std::string::npos)
    throw InputError(dataset.empty() ? name : where, ": no such file or folder");
  std::vector<Path> files{where};
  if (!exists || fs::is_directory(where)) {
    files = exists ? list_folder(where) : match_pattern(where);
    std::ranges::sort(files,
                      [](const Path& a, const Path& b) { return natural_less(a.native(), b.native()); });
    check_numbering(files, name, notes);
  }
  for (Path& file : files) named.push_back({std::move(file), dataset});
}

/// Appends a file's frames to those before it. The first file says how they were acquired.
io::Recording joined(const std::vector<io::Recording>& parts, const std::vector<Path>& files) {
  io::Recording whole = parts.front();
  if (parts.size() == 1) return whole;
  std::vector<SharedSource> stored;
  std::vector<SharedSource> projections;
  std::vector<SharedSource> darks;
  whole.scan.flats.clear();
  whole.acquisition.angles_deg.clear();
  int before = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const io::Recording& part = parts[i];
    if (part.stored->format() != whole.stored->format()) {
      throw InputError(files[i].string(), " is ", to_text(part.stored->format()), ", but ", files[0].string(),
                       " is ", to_text(whole.stored->format()));
    }
    if (!part.has_quantity_of(whole)) whole.quantity = whole.unit = "";
    stored.push_back(part.stored);
    for (const FlatSeries& flats : part.scan.flats)
      whole.scan.flats.push_back({flats.frames, before + flats.position});
    if (part.scan.darks) darks.push_back(part.scan.darks);
    if (part.scan.projections) projections.push_back(part.scan.projections);
    before += part.scan.projections ? part.scan.projections->frames() : 0;
    std::ranges::copy(part.acquisition.angles_deg, std::back_inserter(whole.acquisition.angles_deg));
  }
  if (std::ssize(whole.acquisition.angles_deg) != before) whole.acquisition.angles_deg.clear();
  whole.stored = concatenate(std::move(stored));
  whole.scan.projections = projections.empty() ? nullptr : concatenate(std::move(projections));
  whole.scan.darks = darks.empty() ? nullptr : concatenate(std::move(darks));
  return whole;
}

SeparateInputs open_parts(const std::vector<std::string>& names, const io::Hdf5Paths& paths) {
  SeparateInputs input;
  std::vector<Named> named;
  for (const std::string& name : names) add_files(name, named, input.notes);
  for (const Named& one : named) input.files.push_back(one.file);
  // A shell puts 10 before 2 when it expands a pattern.
  const auto in_shell_order = [](const Path& a, const Path& b) { return a.native() < b.native(); };
  const auto same_series = [&](const Path& file) {
    return Numbered(file).series == Numbered(input.files[0]).series;
  };
  if (names.size() > 1 && named.size() == names.size() && std::ranges::all_of(input.files, same_series) &&
      std::ranges::is_sorted(input.files, in_shell_order)) {
    std::ranges::stable_sort(named, natural_less,
                             [](const Named& one) -> const std::string& { return one.file.native(); });
    std::ranges::transform(named, input.files.begin(), &Named::file);
    check_numbering(input.files, "the list of inputs", input.notes);
  }
  input.recordings.resize(named.size());
  ThreadPool(std::min(available_threads(), 8))
      .for_each(static_cast<int>(named.size()), [&](int i, int /*thread*/) {
        input.recordings[i] = open_file(named[i].file, {named[i].dataset, paths.image_key, paths.angles});
      });
  return input;
}

Input open_files(const std::vector<std::string>& names, const io::Hdf5Paths& paths) {
  const SeparateInputs parts = open_parts(names, paths);
  Input input{joined(parts.recordings, parts.files), parts.files};
  std::ranges::copy(parts.notes, std::back_inserter(input.recording.notes));
  return input;
}

bool is_simulation(const Path& folder) {
  return exists_quietly(folder / "experiment.yaml") &&
         (exists_quietly(folder / "projections") || exists_quietly(folder / "scan.nx"));
}

Input open_simulation(const Path& folder) {
  const bool nexus = !exists_quietly(folder / "projections");
  Input input = open_files({(folder / (nexus ? "scan.nx" : "projections")).string()}, {});
  const auto stack = [&](const char* name) -> SharedSource {
    if (!exists_quietly(folder / name)) return nullptr;
    const Input part = open_files({(folder / name).string()}, {});
    input.files.insert(input.files.end(), part.files.begin(), part.files.end());
    return part.recording.stored;
  };
  if (!nexus) {
    if (const SharedSource flats = stack("flats")) input.recording.scan.flats = {{flats, 0}};
    input.recording.scan.darks = stack("darks");
  }
  input.experiment = folder / "experiment.yaml";
  return input;
}

}  // namespace

Input open_input(const std::vector<std::string>& names, const io::Hdf5Paths& paths) {
  if (names.empty()) throw InputError("no input was named");
  return names.size() == 1 && is_simulation(names[0]) ? open_simulation(names[0]) : open_files(names, paths);
}

SeparateInputs open_separately(std::vector<std::string> names) {
  if (names.empty()) throw InputError("no input was named");
  for (std::string& name : names) {
    if (is_simulation(name))
      name = (Path(name) / (exists_quietly(Path(name) / "projections") ? "projections" : "scan.nx")).string();
  }
  return open_parts(names, {});
}

bool is_image_name(const Path& path) {
  const std::string name = path.filename().string();
  const bool is_preview =
      name == "preview.png" || has_extension(path, {".tif.png", ".tiff.png", ".nx.png", ".h5.png"});
  return !name.starts_with('.') && !is_preview &&
         (has_extension(path, {".tif", ".tiff", ".btf", ".tf8", ".edf", ".edf.gz", ".png"}) ||
          is_hdf5_name(path));
}

Path experiment_of(const std::string& name) {
  return is_simulation(name) ? Path(name) / "experiment.yaml" : Path();
}

std::vector<std::string> expand_distances(const std::string& name) {
  std::vector<std::string> folders;
  while (is_simulation(Path(name) / concat("distance_", folders.size()))) {
    folders.push_back((Path(name) / concat("distance_", folders.size())).string());
  }
  return folders.empty() ? std::vector{name} : folders;
}

}  // namespace phaseline::app
