#include "apps/jobs/cuts.hpp"

#include <cstring>

#include "core/io/preview.hpp"
#include "core/kernels/pixels.hpp"

namespace phaseline::app {

bool has_few_rows(Extent frame, int frames) {
  constexpr int few = 16;
  return frame.height <= few && frame.width > 2 * frame.height &&
         frames >= std::max(2 * frame.height, few / 2);
}

std::vector<float> values_in(const Image& frame, Region part) {
  std::vector<float> values(part.extent.area());
  kernels::with_pixels(frame.data(), frame.type(), [&](const auto* pixels) {
    for (int y = 0; y < part.extent.height; ++y) {
      for (int x = 0; x < part.extent.width; ++x)
        values[part.extent.index(x, y)] =
            kernels::to_real<float>(pixels[frame.extent().index(part.origin.x + x, part.origin.y + y)]);
    }
  });
  return values;
}

void leave_note(const Staging& staging, int unit, const std::vector<float>& values) {
  io::write_file(staging.note_of(unit),
                 {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
}

std::vector<std::vector<float>> read_notes(const Staging& staging, int units) {
  std::vector<std::vector<float>> notes(units);
  for (int unit = 0; unit < units; ++unit) {
    if (!io::is_present(staging.note_of(unit))) return {};
    const std::string bytes = io::read_file(staging.note_of(unit), SIZE_MAX);
    notes[unit].resize(bytes.size() / sizeof(float));
    std::memcpy(notes[unit].data(), bytes.data(), notes[unit].size() * sizeof(float));
  }
  return notes;
}

Image stacked(const std::vector<std::vector<float>>& notes, int first, int width) {
  Image cut({width, static_cast<int>(notes.size())}, PixelType::float32);
  for (int y = 0; y < cut.height(); ++y) {
    for (int x = 0; x < width; ++x)
      cut.row<float>(y)[x] = first + x < std::ssize(notes[y]) ? notes[y][first + x] : 0;
  }
  return cut;
}

Image draw_sinogram(const Image& rows, int row, const std::string& quantity, const std::string& unit) {
  return io::draw_preview(rows, {concat("sinogram of row ", row, ": ", quantity), unit});
}

}  // namespace phaseline::app
