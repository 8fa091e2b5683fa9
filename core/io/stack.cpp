#include "core/io/stack.hpp"

#include <glob.h>

#include "core/io/arrays.hpp"
#include "core/io/file_order.hpp"
#include "core/runtime/threads.hpp"

namespace phaseline::io {
namespace {

namespace fs = std::filesystem;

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

void add_files(const std::string& name, const Opening& opening, std::vector<Named>& named,
               std::vector<std::string>& notes) {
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
    files = exists ? images_in(where, opening.raw.has_value()) : match_pattern(where);
    require(!files.empty(), "the folder ", where, " has no ",
            opening.raw ? ".raw, .bin or .dat" : format_names(), " file");
    leave_out(files, opening.references);
    sort_files(files);
    std::ranges::copy(notes_on_numbering(files, name), std::back_inserter(notes));
  }
  for (Path& file : files) named.push_back({std::move(file), dataset});
}

/// One of several whole scans, such that it takes no flat or dark from its neighbours.
Scan kept_apart(Scan scan, int number) {
  const auto mark = [number](SharedSource& frames) {
    if (frames)
      frames = labelled(frames, [number](int /*index*/, FrameLabel& label) { label.scan = number; });
  };
  mark(scan.projections);
  mark(scan.darks);
  for (FlatSeries& flats : scan.flats) mark(flats.frames);
  const double last = scan.projections->frames() - 1;
  if (scan.flats.front().position > 0) scan.flats.insert(scan.flats.begin(), {scan.flats.front().frames, 0});
  if (scan.flats.back().position < last) scan.flats.push_back({scan.flats.back().frames, last});
  return scan;
}

/// Appends a file's frames to those before it. The first file says how they were acquired.
Recording joined(const std::vector<Recording>& parts, const std::vector<Path>& files) {
  Recording whole = parts.front();
  if (parts.size() == 1) return whole;
  std::vector<SharedSource> stored;
  std::vector<SharedSource> projections;
  std::vector<SharedSource> darks;
  whole.scan.flats.clear();
  whole.notes.clear();
  whole.linked_files.clear();
  whole.acquisition.angles_deg.clear();
  constexpr std::size_t most_notes = 5;
  const bool is_of_scans = std::ranges::all_of(
      parts, [](const Recording& part) { return part.scan.projections && !part.scan.flats.empty(); });
  int before = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Recording& part = parts[i];
    require(part.stored->format() == whole.stored->format(), files[i].string(), " is ", part.stored->format(),
            ", but ", files[0].string(), " is ", whole.stored->format());
    if (!part.has_quantity_of(whole)) whole.quantity = whole.unit = "";
    if (whole.notes.size() < most_notes) std::ranges::copy(part.notes, std::back_inserter(whole.notes));
    std::ranges::copy(part.linked_files, std::back_inserter(whole.linked_files));
    stored.push_back(part.stored);
    const Scan own = is_of_scans ? kept_apart(part.scan, static_cast<int>(i)) : part.scan;
    for (const FlatSeries& flats : own.flats)
      whole.scan.flats.push_back({flats.frames, before + flats.position});
    if (own.darks) darks.push_back(own.darks);
    if (own.projections) projections.push_back(own.projections);
    before += part.scan.projections ? part.scan.projections->frames() : 0;
    std::ranges::copy(part.acquisition.angles_deg, std::back_inserter(whole.acquisition.angles_deg));
  }
  std::vector<double>& angles = whole.acquisition.angles_deg;
  if (std::ssize(angles) != before) {
    angles = std::ssize(files) == before ? angles_in_names(files) : std::vector<double>();
    if (!angles.empty()) whole.findings.emplace_back("the angles in the names of the files");
  }
  whole.stored = concatenate(std::move(stored));
  whole.scan.projections = projections.empty() ? nullptr : concatenate(std::move(projections));
  whole.scan.darks = darks.empty() ? nullptr : concatenate(std::move(darks));
  return whole;
}

/// Files that were named one by one, most likely by a shell that expanded a pattern.
void tidy_list(std::vector<Named>& named, const Opening& opening, std::vector<std::string>& notes) {
  std::vector<Path> files(named.size());
  std::ranges::transform(named, files.begin(), &Named::file);
  const std::string dataset = named[0].dataset;
  if (std::ranges::count(named, dataset, &Named::dataset) < std::ssize(named)) return;
  leave_out(files, opening.references);
  // A shell puts 10 before 2.
  if (is_one_series(files) &&
      std::ranges::is_sorted(files, {}, [](const Path& file) { return file.string(); })) {
    sort_files(files);
    std::ranges::copy(notes_on_numbering(files, "the list of inputs"), std::back_inserter(notes));
  }
  named.clear();
  for (const Path& file : files) named.push_back({file, dataset});
}

SeparateStacks open_named(const std::vector<Named>& named, const Opening& opening) {
  SeparateStacks input{.recordings = std::vector<Recording>(named.size())};
  for (const Named& one : named) input.files.push_back(one.file);
  ThreadPool(std::min({available_threads(), 8, static_cast<int>(named.size())}))
      .for_each(static_cast<int>(named.size()), [&](int i, int /*thread*/) {
        const auto& [file, dataset] = named[i];
        input.recordings[i] = opening.raw && !is_image_name(file)
                                  ? open_raw(file, *opening.raw)
                                  : open_file(file, {dataset, opening.paths.image_key, opening.paths.angles});
      });
  return input;
}

SeparateStacks open_parts(const std::vector<std::string>& names, const Opening& opening) {
  if (names.empty()) throw InputError("no input was named");
  std::vector<Named> named;
  std::vector<std::string> notes;
  for (const std::string& name : names) add_files(name, opening, named, notes);
  if (names.size() > 1 && named.size() == names.size()) tidy_list(named, opening, notes);
  SeparateStacks input = open_named(named, opening);
  input.notes = notes;
  return input;
}

}  // namespace

std::vector<Path> images_in(const Path& folder, bool are_raw) {
  std::vector<Path> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const Path& path = entry.path();
    const std::string extension = lowercase(path.extension().string());
    const bool is_raw = (extension == ".raw" || extension == ".bin" || extension == ".dat") &&
                        !path.filename().string().starts_with('.');
    if ((are_raw ? is_raw : is_image_name(path)) && !entry.is_directory()) files.push_back(path);
  }
  if (error) throw InputError("cannot read the folder ", folder.string(), ": ", error.message());
  for (const auto& comes_last : {is_secondary_name, is_picture_name}) {
    if (!std::ranges::all_of(files, comes_last)) std::erase_if(files, comes_last);
  }
  return files;
}

void leave_out(std::vector<Path>& files, const std::set<Path>& references) {
  if (references.empty()) return;
  std::vector<Path> rest;
  std::ranges::copy_if(files, std::back_inserter(rest),
                       [&](const Path& file) { return !references.contains(fs::weakly_canonical(file)); });
  if (!rest.empty()) files = rest;
}

Stack open_stack(const std::vector<std::string>& names, const Opening& opening) {
  const auto simulated = names.size() == 1 ? simulated_projections(names[0]) : std::nullopt;
  const SeparateStacks parts = simulated ? open_parts({simulated->string()}, {}) : open_parts(names, opening);
  Stack stack{joined(parts.recordings, parts.files), parts.files};
  std::ranges::copy(parts.notes, std::back_inserter(stack.recording.notes));
  return stack;
}

Recording open_files(const std::vector<Path>& files, const Opening& opening) {
  std::vector<Named> named(files.size());
  std::ranges::transform(files, named.begin(), [](const Path& file) { return Named{file, ""}; });
  return joined(open_named(named, opening).recordings, files);
}

SeparateStacks open_separately(std::vector<std::string> names, const Opening& opening) {
  for (std::string& name : names) name = simulated_projections(name).value_or(name).string();
  return open_parts(names, opening);
}

GreyFrame read_grey_frame(const std::string& name) {
  const Stack stack = open_stack({name});
  const FrameSource& source = *stack.recording.stored;
  require(source.frames() == 1 && source.format().channels == 1, name, " must be one grey frame");
  return {source.read(0), stack.files.front(), stack.recording.linked_files};
}

std::optional<Path> simulated_projections(const Path& folder) {
  for (const char* entry : {"projections", "scan.nx"}) {
    if (is_present(folder / entry) && is_present(folder / "experiment.yaml")) return folder / entry;
  }
  return std::nullopt;
}

}  // namespace phaseline::io
