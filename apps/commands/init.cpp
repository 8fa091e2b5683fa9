#include "apps/commands/command.hpp"
#include "apps/report/assets.hpp"
#include "apps/settings/experiment_file.hpp"
#include "apps/settings/types.hpp"

namespace phaseline::app {
namespace {

/// Writes a commented experiment file, and beside it the JSON Schema by which an editor completes it.
class Init final : public Command {
 public:
  Options options() override {
    return {Option("file", path_, path_as_given(""), "By default experiment.yaml").spelt("FILE")};
  }

  Summary run(Job& job) override {
    namespace fs = std::filesystem;
    if (path_.empty()) path_ = "experiment.yaml";
    if (!path_.has_filename() || fs::is_directory(path_))
      throw InputError(quote(path_.string()), " is a folder; name a file, such as experiment.yaml");
    if (fs::exists(path_) && !fs::is_empty(path_)) {
      const std::string_view first_line = assets::starter_yaml.substr(0, assets::starter_yaml.find('\n'));
      require(io::read_start(path_, first_line.size()) == first_line, path_.string(),
              " already exists, and did not come from init, so not even --overwrite replaces it");
    }
    require(!fs::exists(path_) || job.overwrite, path_.string(), " already exists; --overwrite replaces it");
    std::error_code ignored;  // The write says why it cannot be done.
    fs::create_directories(path_.parent_path(), ignored);
    io::write_file(path_, assets::starter_yaml);
    const Path schema = path_.parent_path() / "experiment.schema.json";
    if (!fs::exists(schema) ||
        (job.overwrite && io::read_start(schema, 512).find("phaseline") != std::string::npos))
      io::write_file(schema, tidy(experiment_schema()).dump(2) + "\n");
    Summary summary;
    job.describe_output(summary, path_, ", with its schema " + schema.string());
    summary.line("next", "phaseline check ", path_);
    return summary;
  }

 private:
  Path path_;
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
