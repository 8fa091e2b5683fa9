#include "apps/commands/command.hpp"
#include "apps/commands/init/from_scan.hpp"
#include "apps/report/assets.hpp"
#include "apps/settings/experiment_file.hpp"
#include "apps/settings/types.hpp"

namespace phaseline::app {
namespace {

/// Writes a commented experiment file, and beside it the JSON Schema by which an editor completes it.
class Init final : public Command {
 public:
  Options options() override {
    Options given = scan_.options(optional);
    const Words heeded{"energy", "distance", "source_distance", "pixel_size", "flats",
                       "darks",  "angles",   "layout",          "raw"};
    std::erase_if(given, [&](const Option& row) { return std::ranges::count(heeded, row.name) == 0; });
    return Options{Option("file", path_, path_as_given(""), "By default experiment.yaml").spelt("FILE"),
                   Option("from", scan_.inputs, list_of(text("SCAN")),
                          "Take the geometry, the counts and the angles of a measured scan")
                       .spelt("--from")} +
           given;
  }

  Summary run(Job& job) override {
    namespace fs = std::filesystem;
    const std::string_view first_line = assets::starter_yaml.substr(0, assets::starter_yaml.find('\n'));
    require(!scan_.inputs.empty() || scan_.arguments.children.empty(),
            "the scan's settings have no effect without --from");
    if (path_.empty()) path_ = "experiment.yaml";
    if (!path_.has_filename() || fs::is_directory(path_))
      throw InputError(quote(path_.string()), " is a folder; name a file, such as experiment.yaml");
    if (fs::exists(path_) && !fs::is_empty(path_)) {
      require(io::read_start(path_, first_line.size()) == first_line, path_.string(),
              " already exists, and did not come from init, so not even --overwrite replaces it");
    }
    require(!fs::exists(path_) || job.overwrite, path_.string(), " already exists; --overwrite replaces it");
    Summary summary;
    const std::string experiment = scan_.inputs.empty()
                                       ? std::string(assets::starter_yaml)
                                       : concat(first_line, "\n", experiment_from(scan_, job, summary));
    std::error_code ignored;  // The write says why it cannot be done.
    fs::create_directories(path_.parent_path(), ignored);
    io::write_file(path_, experiment);
    const Path schema = path_.parent_path() / "experiment.schema.json";
    if (!fs::exists(schema) ||
        (job.overwrite && io::read_start(schema, 512).find("phaseline") != std::string::npos))
      io::write_file(schema, tidy(experiment_schema()).dump(2) + "\n");
    job.describe_output(summary, path_, ", with its schema " + schema.string());
    summary.line("next", "phaseline check ", path_);
    return summary;
  }

 private:
  Path path_;
  RetrievalRequest scan_;
};

}  // namespace

CommandKind commands::init() {
  return {.name = "init",
          .purpose = "A commented experiment file to start from",
          .example = "beads.yaml",
          .make = make<Init>,
          .role = CommandKind::Role::alone,
          .heeded = Words{"overwrite"}};
}

}  // namespace phaseline::app
