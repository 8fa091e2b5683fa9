#include "apps/scans/references.hpp"

#include "apps/settings/named_data.hpp"
#include "apps/settings/retrieval_settings.hpp"
#include "core/io/table.hpp"

namespace phaseline::app {

References open_references(const Field& field, std::size_t distance, std::size_t distances,
                           const io::Opening& opening) {
  std::vector<Field> entries = field.entries();
  if (entries.empty()) return {};
  if (distances > 1 && entries.size() > 1) {
    if (entries.size() != distances) entries[0].fail("give it once for all distances, or once for each");
    entries = {entries[distance]};
  }
  const std::string& key = field.node().key;
  const bool wants_darks = key.ends_with("darks");
  if (const auto level = constant_in(entries[0]); level && entries.size() == 1) {
    if (!wants_darks && *level <= 0) entries[0].fail("a constant flat must be positive, not ", *level);
    return {constant_frame(*level), {{key, "constant " + format_exact(*level)}}};
  }
  if (std::ranges::all_of(entries, &Field::is_array)) {
    std::vector<SharedSource> arrays;
    arrays.reserve(entries.size());
    for (const Field& entry : entries) arrays.push_back(open_grey_frames(entry).stored);
    return {entries[0].explain([&] { return concatenate(arrays); }), {{key, "array"}}};
  }
  Words names;
  std::string datasets;
  for (const Field& entry : entries) datasets += dataset_of(names.emplace_back(entry.path().string()));
  const Input input = entries[0].explain([&] { return open_input(names, opening); });
  const io::Recording& recording = input.recording;
  References found{.record = {{key, identity_of(input.files) + datasets}}, .files = input.files};
  record_links(found.record, recording.linked_files);
  std::ranges::copy(recording.linked_files, std::back_inserter(found.files));
  // They are averaged, so a number that is missing among them shifts nothing.
  std::ranges::copy_if(recording.notes, std::back_inserter(found.notes), [](const std::string& note) {
    return note.find("gap in its file numbers") == std::string::npos;
  });

  std::vector<SharedSource> own;
  for (const FlatSeries& series : recording.scan.flats) own.push_back(series.frames);
  if (wants_darks) own.assign(recording.scan.darks ? 1 : 0, recording.scan.darks);
  if (!own.empty()) {
    found.frames = concatenate(own);
  } else {
    if (recording.layout == "names")
      entries[0].fail(names[0], " holds a scan, but no ", wants_darks ? "darks" : "flats");
    found.frames = wants_darks ? entries[0].explain([&] { return as_darks(recording.stored, input.files); })
                               : recording.stored;
    if (datasets.empty()) found.plain_files = input.files;
  }
  return found;
}

std::vector<double> given_angles(const Field& field, int frames, int steps) {
  if (!field) return {};
  std::vector<double> angles;
  if (field.is_list()) {
    for (const Field& entry : field.entries())
      angles.push_back(to_number(entry.text()) ? entry.number() : in(entry.quantity<Angle>(), units::deg));
  } else if (const auto file = angle_file_in(field)) {
    angles = field.explain([&] { return io::read_list(*file); });
  } else if (is_quantity(field)) {
    const double range = in(field.quantity<Angle>(), units::deg);
    const int views = frames / steps;
    for (int i = 0; i < views; ++i) angles.push_back(range * i / views);
  } else {
    return {};
  }
  if (steps > 1 && std::ssize(angles) * steps == frames) {
    for (const double angle : std::exchange(angles, {})) angles.insert(angles.end(), steps, angle);
  }
  if (std::ssize(angles) != frames)
    field.fail("there are ", angles.size(), " angles for ", counted(frames, "projection"));
  return angles;
}

}  // namespace phaseline::app
