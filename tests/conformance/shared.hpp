// The reference results and sample files, which are not part of the repository.
#pragma once

#include "apps/settings/field.hpp"
#include "tests/support/program.hpp"

namespace phaseline::test {

Path shared_folder();
Image load_image(const Path& path);
/// The rows of a CSV file without its header.
std::vector<Words> load_csv(const Path& path);
inline double number_in(const std::string& text) { return to_number(text).value_or(std::nan("")); }

}  // namespace phaseline::test
