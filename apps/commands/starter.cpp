#include "apps/commands/starter.hpp"

#include "apps/report/assets.hpp"
#include "core/error.hpp"

namespace phaseline::app {

Summary write_starter(const io::Path& path, const JobOptions& options) {
  namespace fs = std::filesystem;
  if (!path.has_filename() || fs::is_directory(path))
    throw InputError(quote(path.string()), " is a folder; name a file, such as experiment.yaml");
  if (fs::exists(path) && !options.overwrite)
    throw InputError(path.string(), " already exists; --overwrite replaces it");
  std::error_code ignored;  // The write says why it cannot be done.
  fs::create_directories(path.parent_path(), ignored);
  io::write_file(path, assets::starter_yaml);
  const io::Path schema = path.parent_path() / "experiment.schema.json";
  if (options.overwrite || !fs::exists(schema)) io::write_file(schema, assets::experiment_schema_json);
  Summary summary;
  describe_output(summary, path, ", with its schema " + schema.string(), true);
  summary.line("next", concat("phaseline check ", path.string()));
  return summary;
}

}  // namespace phaseline::app
