#include "apps/jobs/ownership.hpp"

#include <map>

#include "core/error.hpp"
#include "core/io/formats.hpp"

namespace phaseline::app {
namespace {

namespace fs = std::filesystem;

bool is_marked(const io::Path& file) {
  if (!fs::is_regular_file(file)) return false;
  if (file.extension() != ".html") return io::is_own_image(file);
  return io::read_start(file, 64).starts_with("<!DOCTYPE html>\n<!-- phaseline job ");
}

bool is_vouched_for(const io::Path& text) {
  static const std::map<io::Path, std::vector<io::Path>> written_with{
      {"experiment.yaml", {"projections", "scan.nx", "distance_0/projections", "distance_0/scan.nx"}},
      {"angles.csv", {"../projections", "../scan.nx"}},
      {"shifts.csv", {"../projections", "../scan.nx"}},
      {"steps.csv", {"../projections", "../scan.nx"}},
      {"results.csv", {"report.html", "thickness.tif"}},
      {"best.yaml", {"report.html", "thickness.tif"}}};
  const auto found = written_with.find(text.filename());
  if (found == written_with.end()) return false;
  return std::ranges::any_of(found->second, [&](const io::Path& name) {
    const io::Path witness = text.parent_path() / name;
    return fs::is_directory(witness) ? std::any_of(fs::directory_iterator(witness), {}, is_marked)
                                     : is_marked(witness);
  });
}

/// `entry` is relative to `folder`.
void find_strangers(const io::Path& folder, const io::Path& entry, const Claim& claims,
                    std::vector<std::string>& strangers) {
  const io::Path path = folder / entry;
  if (fs::is_directory(fs::symlink_status(path))) {
    for (const io::Path& inner : fs::directory_iterator(path))
      find_strangers(folder, entry / inner.filename(), claims, strangers);
  } else if (!claims(entry) || !is_replaceable(path)) {
    strangers.push_back(fs::proximate(folder) / entry);
  }
}

[[noreturn]] void refuse_strangers(std::vector<std::string> names) {
  std::ranges::sort(names, natural_less);
  for (std::string& name : names) name = io::Path(name).lexically_normal();
  const bool is_one = names.size() == 1;
  throw InputError(first_few(names), is_one ? " already exists" : " already exist",
                   " where the output goes, and no run of phaseline is known to have written ",
                   is_one ? "it" : "them", ", so not even --overwrite replaces ", is_one ? "it" : "them",
                   "; move ", is_one ? "it" : "them", ", or choose another output");
}

}  // namespace

bool is_replaceable(const io::Path& file) {
  return fs::is_regular_file(file) && (fs::is_empty(file) || is_marked(file) || is_vouched_for(file));
}

void require_replaceable(const io::Path& file) {
  if (io::is_present(file) && !is_replaceable(file)) refuse_strangers({file});
}

std::vector<io::Path> claimed_entries(const io::Path& folder, const Claim& claims) {
  std::vector<io::Path> entries;
  if (!fs::is_directory(folder)) return entries;
  for (const io::Path& entry : fs::directory_iterator(folder)) {
    if (claims(entry.filename())) entries.push_back(entry);
  }
  std::ranges::sort(entries);
  return entries;
}

void require_earlier_output(const std::vector<io::Path>& entries, const Claim& claims) {
  std::vector<std::string> strangers;
  for (const io::Path& entry : entries)
    find_strangers(entry.parent_path(), entry.filename(), claims, strangers);
  if (!strangers.empty()) refuse_strangers(strangers);
}

std::string list_entries(const std::vector<io::Path>& entries) {
  // A series of frames is one item, so that every kind of entry is seen.
  std::vector<std::string> items;
  for (auto first = entries.begin(); first != entries.end();) {
    const auto series_of = [](const io::Path& entry) {
      const std::string stem = entry.stem();
      return stem.substr(0, stem.find_last_not_of("0123456789") + 1) + entry.extension().string();
    };
    const auto end = std::find_if(
        first, entries.end(), [&](const io::Path& entry) { return series_of(entry) != series_of(*first); });
    items.push_back(concat(first->filename(), fs::is_directory(*first) ? "/" : ""));
    if (end - first > 1) items.back() += concat(" to ", (end - 1)->filename(), " (", end - first, ")");
    first = end;
  }
  constexpr std::size_t most = 12;
  return items.size() > most ? concat(first_few(items), " (", entries.size(), " in all)") : join(items, ", ");
}

}  // namespace phaseline::app
