#include "apps/jobs/summary.hpp"

#include "core/io/file.hpp"

namespace phaseline::app {

std::string Summary::to_lines() const {
  std::size_t width = 0;
  for (const auto& [label, text] : lines) width = std::max(width, label.size());
  std::string result;
  for (const auto& [label, text] : lines)
    result += concat(label, std::string(width + 2 - label.size(), ' '), text, "\n");
  return result;
}

Json to_json(const io::Description& description) {
  const auto& pixel = description.acquisition.pixel_size;
  const auto& slices = description.acquisition.slice_spacing;
  Json spacing{nullptr, nullptr, nullptr};
  if (slices) spacing[0] = in(*slices, units::um);
  if (pixel) spacing[1] = in(pixel->y, units::um);
  if (pixel) spacing[2] = in(pixel->x, units::um);
  return {{"quantity", description.quantity}, {"unit", description.unit}, {"spacing_um", spacing}};
}

Json tidy(Json value) {
  if (value.is_string()) return io::normalise_text(value);  // A file's name may be in any encoding.
  if (value.is_number_float()) {
    const double number = value;
    if (!std::isfinite(number)) return nullptr;
    if (number == std::trunc(number) && std::abs(number) < 0x1p53) return static_cast<std::int64_t>(number);
  } else if (value.is_structured()) {
    for (Json& part : value) part = tidy(std::move(part));
  }
  return value;
}

std::string to_line(const Json& value) {
  return replace_all(replace_all(tidy(value).dump(0), ",\n", ", "), "\n", "");
}

}  // namespace phaseline::app
