#include "apps/jobs/pictures.hpp"

#include "core/io/preview.hpp"

namespace phaseline::app {

Image preview_of(const Picture& picture, const io::Description& description) {
  if (picture.channels == 1) return io::draw_preview(picture.pixels, description);
  const std::vector<double> values = to_doubles(picture.pixels);
  const int colours = picture.channels < 3 ? 1 : 3;
  std::vector<double> grey(values.size() / picture.channels);
  for (std::size_t i = 0; i < grey.size(); ++i) {
    for (int colour = 0; colour < colours; ++colour)
      grey[i] += values[i * picture.channels + colour] / colours;
  }
  return io::draw_preview(Image::from(grey, picture.format().extent), description);
}

Image comparison_of(const Picture& input, const std::vector<Picture>& results,
                    const std::vector<std::string>& names) {
  std::vector<Image> pictures{preview_of(input, {"input"})};
  for (std::size_t i = 0; i < results.size(); ++i) pictures.push_back(preview_of(results[i], {names[i]}));
  return io::side_by_side(pictures);
}

}  // namespace phaseline::app
