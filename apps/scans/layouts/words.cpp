// Flats and darks that are told from the projections by a word: in their names, as at Elettra and the
// Australian Synchrotron, or in that of their subfolder, as at KIT.
#include <map>

#include "apps/scans/folder_scan.hpp"
#include "core/io/file_order.hpp"
#include "core/io/key_values.hpp"

namespace phaseline::app {
namespace {

using NameWords = std::vector<std::string>;

enum class Role { projection, flat, flat_after, dark, flat_dark };

/// Its runs of letters, in lower case. A capital after a small letter starts a new one.
NameWords words_of_name(const std::string& name) {
  std::string spaced;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const auto own = static_cast<unsigned char>(name[i]);
    if (i > 0 && std::isupper(own) != 0 && std::islower(static_cast<unsigned char>(name[i - 1])) != 0)
      spaced += ' ';
    spaced += std::isalpha(own) != 0 || own > 0x7f ? name[i] : ' ';
  }
  return io::words_in(lowercase(spaced));
}

bool has_any(const NameWords& words, std::string_view list) {
  return std::ranges::find_first_of(words, io::words_in(list)) != words.end();
}

constexpr std::string_view late_words = "after post end";
constexpr std::string_view early_words = "before pre start begin";

Role role_of(const NameWords& words) {
  const bool is_flat = has_any(words, "flat flats flatfield flatfields white whites ref refs bg ob");
  const bool is_dark = has_any(words, "dark darks darkfield darkfields darkend df dc");
  if ((is_flat && is_dark) || has_any(words, "dg")) return Role::flat_dark;
  if (is_flat) return has_any(words, late_words) ? Role::flat_after : Role::flat;
  return is_dark ? Role::dark : Role::projection;
}

std::string series_of(NameWords words) {
  std::erase_if(
      words, [](const std::string& word) { return has_any({word}, concat(late_words, " ", early_words)); });
  return join(words, "_");
}

/// The files of each role, by what their names have besides numbers and words for the time.
using Sorted = std::map<Role, std::map<std::string, std::vector<io::Path>>>;

Sorted sort_by_name(const std::vector<io::Path>& images) {
  std::vector<NameWords> names;
  std::map<std::string, std::size_t> names_with;
  for (const io::Path& image : images) {
    const NameWords& words = names.emplace_back(words_of_name(image.stem()));
    for (const std::string& word : std::set(words.begin(), words.end())) ++names_with[word];
  }
  Sorted sorted;
  for (std::size_t i = 0; i < images.size(); ++i) {
    // A word that all have is the sample's, as in white_oak_0001, unless a name has it twice.
    NameWords& words = names[i];
    for (const std::string& word : std::set(words.begin(), words.end())) {
      if (names_with[word] == images.size()) words.erase(std::ranges::find(words, word));
    }
    const Role role = role_of(words);
    sorted[role][series_of(words)].push_back(images[i]);
  }
  return sorted;
}

void add_subfolders(const ScanFolder& folder, Sorted& sorted) {
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(folder.path)) {
    const std::string name = entry.path().filename();
    if (!entry.is_directory() || name.starts_with('.') || name.ends_with(".partial")) continue;
    const NameWords words = words_of_name(name);
    const Role role = lowercase(name) == "flats2" ? Role::flat_after : role_of(words);
    const bool holds_projections =
        words.size() == 1 && has_any(words, "radios radiographs projections proj tomo sample data raw");
    // Only a folder that is named for its role alone counts: flat_corrected and white_beam hold no flats.
    const auto is_plain = [](const std::string& word) {
      return role_of({word}) != Role::projection ||
             has_any({word},
                     concat("field fields current frames images imgs ms s ", late_words, " ", early_words));
    };
    if (role == Role::projection ? !holds_projections : !std::ranges::all_of(words, is_plain)) continue;
    std::vector<io::Path> images = io::images_in(entry.path());
    if (images.empty()) continue;
    std::vector<io::Path>& series = sorted[role][series_of(words) + "/"];
    series.insert(series.end(), images.begin(), images.end());
  }
}

}  // namespace

std::optional<FolderScan> layouts::words(const ScanFolder& folder) {
  std::vector<io::Path> images = folder.images;
  io::leave_out(images, folder.references);
  Sorted sorted = sort_by_name(images);
  add_subfolders(folder, sorted);
  const bool only_flats =
      sorted.size() == 2 && sorted.contains(Role::flat) && sorted.contains(Role::flat_after);
  if (sorted.size() < 2 || only_flats) return std::nullopt;

  if (!sorted.contains(Role::dark) && sorted.contains(Role::flat_dark)) {
    sorted[Role::dark] = sorted[Role::flat_dark];
    sorted.erase(Role::flat_dark);
  }

  FolderScan scan{.layout = "names"};
  const auto files_of = [&](Role role, const char* what) -> std::vector<io::Path> {
    if (!sorted.contains(role)) return {};
    // What an earlier run has written beside the scan is no part of it.
    const auto is_result = [](const auto& series) { return io::is_own_image(series.second[0]); };
    if (!std::ranges::all_of(sorted[role], is_result)) std::erase_if(sorted[role], is_result);
    std::vector<std::string> firsts;
    for (auto& [series, files] : sorted[role]) {
      io::sort_files(files);
      firsts.push_back(files[0].lexically_relative(folder.path));
    }
    require(firsts.size() == 1, folder.path.string(), " has several series that may be its ", what, " (",
            first_few(firsts), ")", by_hand);
    scan.findings.push_back(concat(what, " from ", firsts[0], " on"));
    return sorted[role].begin()->second;
  };
  scan.projections = files_of(Role::projection, "projections");
  scan.flats = {{files_of(Role::flat, "flats"), 0},
                {files_of(Role::flat_after, "flats after the scan"), FolderScan::after_last}};
  scan.darks = files_of(Role::dark, "darks");
  scan.flat_darks = files_of(Role::flat_dark, "darks for the flats");
  scan.notes = io::notes_on_numbering(scan.projections, folder.path);
  return scan;
}

}  // namespace phaseline::app
