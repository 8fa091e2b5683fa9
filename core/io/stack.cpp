#include "core/io/stack.hpp"

#include <glob.h>

#include "core/error.hpp"
#include "core/runtime/threads.hpp"

namespace phaseline::io {
namespace {

namespace fs = std::filesystem;

std::string_view native_name(const Path& path) { return path.native(); }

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
    if (list.size() <= 5) return join(list, ", ");
    list.resize(5);
    return join(list, ", ") + ", ...";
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
  // Beside other images, pictures only show them.
  if (!std::ranges::all_of(files, is_picture_name)) std::erase_if(files, is_picture_name);
  if (error) throw InputError("cannot read the folder ", folder.string(), ": ", error.message());
  if (files.empty()) throw InputError("the folder ", folder.string(), " has no ", format_names(), " file");
  return files;
}

std::vector<Path> match_pattern(const std::string& pattern) {
  glob_t matches{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&matches, globfree);
  require(glob(pattern.c_str(), GLOB_NOSORT, nullptr, &matches) == 0, "no file matches the pattern ",
          pattern);
  return {matches.gl_pathv, matches.gl_pathv + matches.gl_pathc};
}

struct Named {
  Path file;
  std::string dataset;
};

void add_files(const std::string& name, std::vector<Named>& named, std::vector<std::string>& notes) {
  std::string where = name;
  std::string dataset;
  if (const std::size_t colon = name.rfind(':'); !is_present(name) && colon != std::string::npos) {
    where = name.substr(0, name.find_last_not_of(':', colon) + 1);  // Some programs write "file.h5::/path".
    dataset = name.substr(colon + 1);
    if (!dataset.starts_with('/')) dataset = concat("/", dataset);
  }
  const bool exists = is_present(where);
  if (!exists && where.find_first_of("*?[") == std::string::npos)
    throw InputError(dataset.empty() ? name : where, ": no such file or folder");
  std::vector<Path> files{where};
  if (!exists || fs::is_directory(where)) {
    files = exists ? list_folder(where) : match_pattern(where);
    std::ranges::sort(files, natural_less, native_name);
    check_numbering(files, name, notes);
  }
  for (Path& file : files) named.push_back({std::move(file), dataset});
}

/// Appends a file's frames to those before it. The first file says how they were acquired.
Recording joined(const std::vector<Recording>& parts, const std::vector<Path>& files) {
  Recording whole = parts.front();
  if (parts.size() == 1) return whole;
  std::vector<SharedSource> stored;
  std::vector<SharedSource> projections;
  std::vector<SharedSource> darks;
  whole.scan.flats.clear();
  whole.acquisition.angles_deg.clear();
  int before = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Recording& part = parts[i];
    require(part.stored->format() == whole.stored->format(), files[i].string(), " is ", part.stored->format(),
            ", but ", files[0].string(), " is ", whole.stored->format());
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

SeparateStacks open_parts(const std::vector<std::string>& names, const Hdf5Paths& paths) {
  if (names.empty()) throw InputError("no input was named");
  SeparateStacks input;
  std::vector<Named> named;
  for (const std::string& name : names) add_files(name, named, input.notes);
  for (const Named& one : named) input.files.push_back(one.file);
  // A shell puts 10 before 2 when it expands a pattern.
  const auto same_series = [&](const Path& file) {
    return Numbered(file).series == Numbered(input.files[0]).series;
  };
  if (names.size() > 1 && named.size() == names.size() && std::ranges::all_of(input.files, same_series) &&
      std::ranges::is_sorted(input.files, {}, native_name)) {
    std::ranges::stable_sort(named, natural_less, [](const Named& one) { return native_name(one.file); });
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

}  // namespace

Stack open_stack(const std::vector<std::string>& names, const Hdf5Paths& paths) {
  const auto simulated = names.size() == 1 ? simulated_projections(names[0]) : std::nullopt;
  const SeparateStacks parts = simulated ? open_parts({simulated->string()}, {}) : open_parts(names, paths);
  Stack stack{joined(parts.recordings, parts.files), parts.files};
  std::ranges::copy(parts.notes, std::back_inserter(stack.recording.notes));
  return stack;
}

SeparateStacks open_separately(std::vector<std::string> names) {
  for (std::string& name : names) name = simulated_projections(name).value_or(name).string();
  return open_parts(names, {});
}

GreyFrame read_grey_frame(const std::string& name) {
  const Stack stack = open_stack({name});
  const FrameSource& source = *stack.recording.stored;
  require(source.frames() == 1 && source.format().channels == 1, name, " must be one grey frame");
  return {source.read(0), stack.files.front()};
}

std::optional<Path> simulated_projections(const Path& folder) {
  for (const char* entry : {"projections", "scan.nx"}) {
    if (is_present(folder / entry) && is_present(folder / "experiment.yaml")) return folder / entry;
  }
  return std::nullopt;
}

}  // namespace phaseline::io
