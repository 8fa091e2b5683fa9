#include "apps/jobs/live_outputs.hpp"

#include "apps/jobs/pictures.hpp"
#include "apps/jobs/sinks.hpp"
#include "apps/scans/inputs.hpp"
#include "core/io/png.hpp"
#include "core/io/tiff.hpp"

namespace phaseline::app {
namespace {

namespace fs = std::filesystem;

constexpr const char* record_name = ".phaseline-live";

void write_whole(const Path& path, const std::function<void(const Path&)>& write) {
  const Path draft = path.parent_path() / concat(".", path.filename(), ".partial");
  std::error_code ignored;  // The write says why it cannot be done.
  fs::create_directories(path.parent_path(), ignored);
  write(draft);
  fs::rename(draft, path);
}

std::string record_in(const Path& folder) {
  return fs::exists(folder / record_name) ? io::read_file(folder / record_name, 1U << 30U) : "";
}

}  // namespace

Words recipe_of_watch(const Path& folder) {
  const std::string record = record_in(folder);
  return split(record.substr(0, record.find("\n\n")), '\n');
}

LiveOutputs::LiveOutputs(const LiveWork& work, const LiveRequest& request, const Job& job)
    : work_(&work), preview_(request.preview) {
  const auto is_preview = [&](const Path& input) { return io::is_same_file(input, preview_); };
  if (std::ranges::any_of(work.files, is_preview) || std::ranges::any_of(work.inputs, is_preview) ||
      (!preview_.empty() && io::is_image_name(preview_) &&
       io::is_same_file(fs::absolute(preview_).parent_path(), request.watch))) {
    throw InputError("the preview ", preview_, " would be among the inputs; choose another place");
  }
  require_replaceable(preview_);
  require(!fs::exists(preview_) || job.overwrite || job.resume, preview_.string(),
          " already exists; --overwrite replaces it");
  for (const Path& path : work.outputs) {
    Output& output = outputs_.emplace_back(Output{path});
    if (path == "-") continue;
    take_up(output, request, job);
    if (preview_.empty()) preview_ = path / "preview.png";
  }
  require_replaceable(preview_);
}

void LiveOutputs::take_up(Output& folder, const LiveRequest& request, const Job& job) const {
  const Path& path = folder.path;
  if (form_of(path, "") != StackForm::tiff_folder || (fs::exists(path) && !fs::is_directory(path)))
    throw InputError("live frames go to a folder, or to - for standard output, not to ", path);
  if (io::is_same_file(path, request.watch))
    throw InputError("the output folder ", path, " is the one that is watched; choose another");
  keep_apart(path, work_->files);
  const auto resolved = [](const Path& name) { return fs::weakly_canonical(fs::absolute(name)) / ""; };
  const Path source =
      request.watch.empty() ? "-" : resolved(request.watch).lexically_relative(resolved(path));
  folder.heading = concat(work_->recipe, "from ", source, "\n\n");
  const auto is_image = [](const fs::directory_entry& entry) { return io::is_image_name(entry.path()); };
  if (!fs::exists(path) || std::none_of(fs::directory_iterator(path), {}, is_image)) return;
  if (!job.resume) {
    if (job.overwrite) return;
    throw InputError(path.string(),
                     " already holds images; --resume goes on with the watch, and --overwrite replaces them "
                     "as frames come");
  }
  const std::string record = record_in(path);
  const std::string heading =
      record.starts_with(folder.heading) ? folder.heading : without_links(folder.heading);
  require(record.starts_with(heading), "cannot resume ", path,
          ": it was made with other parameters, or from another folder; --overwrite without "
          "--resume starts again");
  Words stems = split(record.substr(heading.size()), '\n');
  stems.pop_back();  // Empty, or a line that was cut short.
  folder.done_before = {stems.begin(), stems.end()};
}

bool LiveOutputs::has(const std::string& stem) const {
  return std::ranges::all_of(outputs_, [&](const Output& output) {
    return output.done_before.contains(stem) && fs::exists(output.path / name_for(stem));
  });
}

void LiveOutputs::note_done(Output& folder, const std::string& stem) {
  if (!folder.record) {
    std::string text = folder.heading;
    for (const std::string& done : folder.done_before) text += done + "\n";
    write_whole(folder.path / record_name, [&](const Path& draft) { io::write_file(draft, text); });
    folder.record = std::make_unique<io::File>(folder.path / record_name, io::File::Mode::update);
  }
  const std::string line = stem + "\n";
  folder.record->write_at(folder.record->size(), line.data(), line.size());
}

bool LiveOutputs::store(const LiveFrame& frame, const std::vector<Picture>& results) {
  for (const Output& output : outputs_) {
    if (output.path == "-") continue;
    for (const Path& file : frame.files) {
      require(!io::is_same_file(fs::weakly_canonical(file).parent_path(), output.path), file.string(),
              " is, or links to, a file in the output folder ", output.path,
              ", where a result might replace it");
    }
    require_replaceable(output.path / name_for(frame.stem));
  }
  bool is_read = true;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Picture& result = results[i];
    if (outputs_[i].path == "-") {
      is_read = write_raw(result.pixels);
      continue;
    }
    write_whole(outputs_[i].path / name_for(frame.stem), [&](const Path& draft) {
      if (work_->writes_png) return io::write_png(draft, result.pixels, "", result.channels);
      io::write_tiff(draft, result.pixels, work_->processor->describe(i, frame), result.channels);
    });
    note_done(outputs_[i], frame.stem);
  }
  return is_read;
}

void LiveOutputs::draw(const LiveFrame& frame, const std::vector<Picture>& results) const {
  if (preview_.empty()) return;
  Words names;
  for (const Output& output : outputs_) names.push_back(io::last_name(output.path));
  const Image picture = results.size() > 1 ? comparison_of(frame.picture, results, names)
                                           : preview_of(results[0], work_->processor->describe(0, frame));
  require_replaceable(preview_);
  write_whole(preview_, [&](const Path& draft) { io::write_png(draft, picture); });
}

}  // namespace phaseline::app
