#include "apps/report/report.hpp"

#include <cmath>

#include "apps/report/assets.hpp"
#include "core/io/png.hpp"
#include "core/io/preview.hpp"
#include "core/operations.hpp"

namespace phaseline::app {
namespace {

std::string base64(std::string_view bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  for (std::size_t i = 0; i < bytes.size(); i += 3) {
    const std::size_t count = std::min<std::size_t>(3, bytes.size() - i);
    unsigned group = 0;
    for (std::size_t k = 0; k < count; ++k)
      group |= unsigned{static_cast<unsigned char>(bytes[i + k])} << (16 - 8 * k);
    for (std::size_t k = 0; k <= count; ++k) text[i / 3 * 4 + k] = digits[group >> (18 - 6 * k) & 63U];
  }
  return text;
}

/// To as many digits as a plot can show.
std::string short_list(const std::vector<double>& values) {
  Words parts(values.size());
  std::ranges::transform(values, parts.begin(), [](double value) {
    return std::isfinite(value) ? format_number(value, 5) : "null";
  });
  return concat("[", join(parts, ","), "]");
}

template <class T, class Describe>
std::vector<Summary> described(const std::vector<T>& items, const Describe& describe) {
  std::vector<Summary> objects(items.size());
  for (std::size_t i = 0; i < items.size(); ++i) describe(items[i], objects[i]);
  return objects;
}

void describe_plot(const Plot& plot, Summary& object) {
  object.text("title", plot.title);
  object.text("xLabel", plot.x_label);
  object.text("yLabel", plot.y_label);
  object.flag("log", plot.logarithmic_x);
  object.raw("x", short_list(plot.x));
  object.objects("lines", described(plot.lines, [](const Plot::Line& line, Summary& own) {
                   own.text("name", line.name);
                   own.raw("y", short_list(line.y));
                 }));
}

void describe_axis(const Axis& axis, Summary& object) {
  object.text("key", axis.key);
  object.texts("labels", axis.labels);
  object.numbers("numbers", axis.numbers);
  object.text("unit", axis.unit);
  object.flag("log", axis.logarithmic);
}

}  // namespace

Viewport::Viewport(Extent frame, Offset centre, int scenes, std::optional<Lengths> pixel)
    : frame_(frame), pixel_(std::move(pixel)) {
  constexpr double pixels_in_a_report = 7e6;
  const auto side = static_cast<int>(std::clamp(std::sqrt(pixels_in_a_report / scenes), 48.0, 512.0));
  const Extent extent{std::min(frame.width, side), std::min(frame.height, side)};
  region_ = {{std::clamp(centre.x - extent.width / 2, 0, frame.width - extent.width),
              std::clamp(centre.y - extent.height / 2, 0, frame.height - extent.height)},
             extent};
  row_ = centre.y - region_.origin.y;
}

std::vector<double> Viewport::values(Backend& backend, const Image& frame) const {
  return to_doubles(download(backend, crop(backend, frame, region_)));
}

std::vector<double> Viewport::row(const std::vector<double>& values) const {
  const auto first = values.begin() + region_.extent.index(0, row_);
  return {first, first + region_.extent.width};
}

Summary Viewport::panel(const std::string& title, const std::string& unit, const std::vector<double>& values,
                        std::optional<std::array<double, 2>> limits) const {
  const auto [low, high] = limits && (*limits)[0] < (*limits)[1] ? *limits : io::grey_limits(values);
  const Image grey(region_.extent, PixelType::uint8);
  std::ranges::transform(
      values, grey.data<std::uint8_t>(), [black = low, gain = 255 / (high - low)](double value) {
        return static_cast<std::uint8_t>(value > black ? std::min((value - black) * gain + 0.5, 255.0) : 0);
      });
  Summary object;
  object.text("title", concat(title, unit.empty() ? "" : " (" + unit + ")"));
  object.text("detail", region_.extent == frame_
                            ? ""
                            : concat(to_text(region_.extent), " of ", to_text(frame_), " pixels, from ",
                                     region_.origin.x, ", ", region_.origin.y));
  object.numbers("limits", {low, high});
  object.numbers("size", {static_cast<double>(grey.width()), static_cast<double>(grey.height())});
  object.numbers("pixel", pixel_ ? std::vector{in(pixel_->x, units::um), in(pixel_->y, units::um)}
                                 : std::vector<double>{});
  object.number("row", row_);
  object.raw("png", concat("\"", base64(io::encode_png(grey)), "\""));
  return object;
}

Summary Viewport::signed_panel(const std::string& title, const std::string& unit,
                               const std::vector<double>& values) const {
  const auto [low, high] = io::grey_limits(values);
  const double size = std::max(-low, high);
  Summary object = panel(title, unit, values, {{-size, size}});
  object.flag("signed", true);
  return object;
}

Plot Viewport::profile(const std::string& y_label, std::vector<Plot::Line> lines) const {
  Plot plot{concat("Along row ", region_.origin.y + row_),
            pixel_ ? "x (µm)" : "x (px)",
            y_label,
            {},
            std::move(lines)};
  for (int x = 0; x < region_.extent.width; ++x)
    plot.x.push_back((region_.origin.x + x + 0.5 - frame_.width / 2.0) *
                     (pixel_ ? in(pixel_->x, units::um) : 1));
  return plot;
}

Summary borrowed_panel(int scene) {
  Summary object;
  object.number("sameAs", scene);
  return object;
}

std::string Scene::to_json() const {
  Summary object;
  object.objects("panels", panels);
  object.objects("plots", described(plots, describe_plot));
  return object.to_json();
}

std::string Report::to_html(const std::string& signature) const {
  Summary data;
  data.text("title", title);
  data.objects("verdict", described(verdict.lines(), [](const auto& line, Summary& object) {
                 object.text("label", line.first);
                 object.text("text", line.second);
               }));
  data.texts("warnings", warnings);
  data.objects("axes", described(axes, describe_axis));
  data.number("best", best);
  data.flag("hasBest", has_best);
  data.objects("columns", described(columns, [](const Column& column, Summary& object) {
                 object.text("label", column.label);
                 object.raw("values", short_list(column.values));
                 object.raw("spreads", short_list(column.spreads));
               }));
  data.objects("marks", described(marks, [](const Mark& mark, Summary& object) {
                 object.text("axis", mark.axis);
                 object.number("value", mark.value);
                 object.text("label", mark.label);
               }));
  data.objects("plots", described(plots, describe_plot));
  data.texts("notes", notes);
  data.raw("scenes", concat("[", join(scenes, ",\n"), "]"));
  std::string page = replace_all(std::string(assets::report_html), "@SIGNATURE@", signature);
  page = replace_all(page, "@STYLE@", assets::report_css);
  page = replace_all(page, "@SCRIPT@", concat(assets::charts_js, assets::report_js));
  // Last, so that no name is taken for a placeholder; and without '<', so that none can end the element.
  return replace_all(page, "@DATA@", replace_all(data.to_json(), "<", "\\u003c"));
}

std::string Report::to_csv() const {
  std::string table = csv_text(axes[0].key);
  for (const Column& column : columns) table += concat(",", column.key);
  for (int point = 0; point < axes[0].size(); ++point) {
    table += concat("\n", csv_text(axes[0].labels[point]));
    for (const Column& column : columns) table += concat(",", csv_number(column.values[point]));
  }
  return table + "\n";
}

std::string csv_text(const std::string& text) {
  if (to_number(text)) return text;
  std::string line = replace_all(replace_all(text, "\n", " "), "\r", " ");
  const bool is_formula = trim(line).find_first_of("=+-@") == 0;
  if (!is_formula && line.find_first_of("\",;\t") == std::string::npos) return line;
  return concat("\"", is_formula ? "'" : "", replace_all(line, "\"", "\"\""), "\"");
}

std::string csv_number(double value) { return std::isfinite(value) ? format_number(value, 9) : ""; }

}  // namespace phaseline::app
