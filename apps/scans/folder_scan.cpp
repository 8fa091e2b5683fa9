#include "apps/scans/folder_scan.hpp"

namespace phaseline::app {
namespace {

struct FolderLayout {
  /// The first is its own, and the others are those of facilities that use it.
  std::vector<std::string> names;
  std::optional<FolderScan> (*recognise)(const ScanFolder&);
  /// It is tried only if no description file fits.
  bool is_last_resort = false;
};

const std::vector<FolderLayout>& folder_layouts() {
  static const std::vector<FolderLayout> all{
      {{"tomcat"}, layouts::tomcat},
      {{"esrf"}, layouts::esrf},
      {{"nikon"}, layouts::nikon},
      {{"skyscan"}, layouts::skyscan},
      {{"words", "elettra", "imbl", "aus", "kit", "anka"}, layouts::words, true}};
  return all;
}

bool may_describe_scan(const io::Path& file) {
  const std::string extension = lowercase(file.extension().string());
  return (extension == ".log" || extension == ".info" || extension == ".xtekct") &&
         !file.filename().string().starts_with('.');
}

ScanFolder list_scan_folder(const io::Path& name, const std::set<io::Path>& references) {
  namespace fs = std::filesystem;
  const bool is_folder = fs::is_directory(name);
  ScanFolder folder{.path = is_folder ? name : name.parent_path(), .references = references};
  if (folder.path.empty()) folder.path = ".";
  folder.images = io::images_in(folder.path);
  // TOMCAT keeps a scan in SAMPLE/tif.
  if (is_folder && folder.images.empty() && fs::is_directory(name / "tif"))
    return list_scan_folder(name / "tif", references);
  std::ranges::sort(folder.images, natural_less,
                    [](const io::Path& file) -> std::string_view { return file.native(); });
  if (!is_folder) folder.texts = {name};
  if (is_folder)
    std::copy_if(fs::directory_iterator(name), {}, std::back_inserter(folder.texts),
                 [](const fs::directory_entry& entry) {
                   return may_describe_scan(entry.path()) && entry.is_regular_file();
                 });
  std::ranges::sort(folder.texts);
  return folder;
}

}  // namespace

std::vector<std::string> layout_names() {
  std::vector<std::string> names{"plain"};
  for (const FolderLayout& layout : folder_layouts())
    std::ranges::copy(layout.names, std::back_inserter(names));
  return names;
}

std::optional<FolderScan> recognise_scan(const io::Path& name, const std::string& layout,
                                         const std::set<io::Path>& references) {
  if (layout == "plain") return std::nullopt;
  const bool is_folder = io::is_present(name) && std::filesystem::is_directory(name);
  if (!is_folder && !(io::is_present(name) && may_describe_scan(name))) {
    require(layout.empty(), "--layout ", layout, " needs a folder or its description file, not ", name);
    return std::nullopt;
  }
  const ScanFolder folder = list_scan_folder(name, references);
  std::optional<FolderScan> found;
  std::string found_as;
  for (const FolderLayout& one : folder_layouts()) {
    if (!layout.empty() && std::ranges::count(one.names, layout) == 0) continue;
    if (one.is_last_resort && (found || !is_folder)) continue;
    std::optional<FolderScan> scan = one.recognise(folder);
    if (!scan) continue;
    require(!found, name.string(), " may be a scan of two kinds; choose with --layout ", found_as,
            " or --layout ", one.names[0]);
    found = std::move(scan);
    found_as = one.names[0];
  }
  require(found || layout.empty(), name.string(), " does not have the layout ", layout, by_hand);
  require(found || is_folder, name.string(),
          " is not the description of a scan of TOMCAT, ESRF, Nikon or SkyScan");
  return found;
}

}  // namespace phaseline::app
