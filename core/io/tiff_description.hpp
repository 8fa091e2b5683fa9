#pragma once

#include "core/io/key_values.hpp"
#include "core/io/tiff_handle.hpp"
#include "core/units.hpp"

namespace phaseline::io {

/// What a file's first page says of the whole: in the way of ImageJ, of OME, or of tifffile.
class TiffDescription {
 public:
  explicit TiffDescription(TIFF* tiff) {
    if (const char* text = field<const char*>(tiff, TIFFTAG_IMAGEDESCRIPTION)) text_ = text;
    if (text_.starts_with("ImageJ=")) imagej_ = {text_, '='};
    resolution_ = {field<float>(tiff, TIFFTAG_XRESOLUTION), field<float>(tiff, TIFFTAG_YRESOLUTION)};
  }

  [[nodiscard]] const KeyValues& imagej() const { return imagej_; }

  /// The resolution counts only with ImageJ's unit: other programs write a printer's in the same tags.
  [[nodiscard]] std::optional<Lengths> pixel_size() const {
    if (const auto x = ome_size("X")) return Lengths{*x, ome_size("Y").value_or(*x)};
    const auto unit = imagej_unit();
    if (!unit || !(resolution_[0] > 0 && resolution_[1] > 0)) return std::nullopt;
    return Lengths{*unit / resolution_[0], *unit / resolution_[1]};
  }

  [[nodiscard]] std::optional<Length> slice_spacing() const {
    const auto unit = imagej_unit();
    const auto spacing = to_number(imagej_.text("spacing"));
    return unit && spacing > 0 ? std::optional<Length>(*spacing * *unit) : std::nullopt;
  }

  /// Zero if it does not say.
  [[nodiscard]] std::int64_t frames(const FrameFormat& format) const {
    if (!text_.starts_with('{') || text_.find("\"truncated\": true") == std::string::npos)
      return to_integer(imagej_.text("images")).value_or(0);
    double values = 1;
    for (const std::string& size : words_in(between("\"shape\": [", ']'), ", "))
      values *= to_number(size).value_or(0);
    return static_cast<std::int64_t>(
        std::clamp(values / static_cast<double>(format.stored_extent().area()), 0.0, 1e15));
  }

 private:
  static std::optional<Length> length_unit(const std::string& unit) {
    try {
      return parse_unit<Length>(unit);
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  [[nodiscard]] std::optional<Length> imagej_unit() const {
    return length_unit(replace_all(imagej_.text("unit"), "\\u00B5", "u"));
  }

  [[nodiscard]] std::string between(const std::string& start, char end) const {
    const std::size_t at = text_.find(start);
    if (at == std::string::npos) return {};
    const std::size_t begin = at + start.size();
    return text_.substr(begin, text_.find(end, begin) - begin);
  }

  [[nodiscard]] std::optional<Length> ome_size(const std::string& axis) const {
    const auto size = to_number(between(concat(" PhysicalSize", axis, "=\""), '"'));
    const std::string written =
        replace_all(between(concat(" PhysicalSize", axis, "Unit=\""), '"'), "&#181;", "u");
    const auto unit = size > 0 ? length_unit(written.empty() ? "um" : written) : std::nullopt;
    return unit ? std::optional<Length>(*size * *unit) : std::nullopt;
  }

  std::string text_;
  KeyValues imagej_;
  std::array<double, 2> resolution_{};
};

}  // namespace phaseline::io
