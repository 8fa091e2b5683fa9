#include "tests/conformance/shared.hpp"

#include "apps/scans/inputs.hpp"

namespace phaseline::test {

Path shared_folder() {
  const char* moved = std::getenv("PHASELINE_SHARED_DIR");
  return std::filesystem::absolute(moved != nullptr ? moved : PHASELINE_SHARED_DIR);
}

namespace {

[[maybe_unused]] const bool is_checked = [] {
  if (!std::filesystem::exists(shared_folder() / "samples")) {
    reason_to_skip() = concat("there is no reference data in ", shared_folder().string(),
                              "; the CMake option PHASELINE_SHARED_DIR says where it is");
  }
  return true;
}();

}  // namespace

Image load_image(const Path& path) { return app::open_input({path.string()}).recording.stored->read(0); }

std::vector<Words> load_csv(const Path& path) {
  std::vector<Words> rows;
  for (const std::string& line : split(trim(io::normalise_text(io::read_file(path, 1U << 20U))), '\n')) {
    rows.push_back(split(replace_all(line, ", ", " "), ','));
  }
  rows.erase(rows.begin());
  return rows;
}

}  // namespace phaseline::test
