#include "apps/report/report.hpp"

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include "apps/report/assets.hpp"
#include "core/io/png.hpp"
#include "core/io/preview.hpp"
#include "core/operations.hpp"

namespace phaseline::app {
namespace {

std::string base64(const std::string& bytes) {
  using namespace boost::archive::iterators;
  using Digits = base64_from_binary<transform_width<const char*, 6, 8>>;
  const std::string digits(Digits(bytes.data()), Digits(bytes.data() + bytes.size()));
  return digits + std::string((3 - bytes.size() % 3) % 3, '=');
}

template <class T, class Describe>
Json listed(const std::vector<T>& items, const Describe& describe) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(describe(item));
  return list;
}

/// To as many digits as a plot can show.
Json short_list(const std::vector<double>& values) {
  return listed(values, [](double value) { return rounded_to_digits(value, 5); });
}

Json describe_plot(const Plot& plot) {
  const auto describe_line = [](const auto& line) {
    return Json{{"name", line.name}, {"y", short_list(line.y)}};
  };
  return {{"title", plot.title},
          {"xLabel", plot.x_label},
          {"yLabel", plot.y_label},
          {"log", plot.logarithmic_x},
          {"ofPoints", plot.is_of_points},
          {"x", short_list(plot.x)},
          {"lines", listed(plot.lines, describe_line)}};
}

Json describe_axis(const Axis& axis) {
  return {{"key", axis.key},
          {"labels", axis.labels},
          {"numbers", axis.numbers},
          {"unit", axis.unit},
          {"log", axis.logarithmic}};
}

Json describe_column(const Report::Column& column) {
  return {{"label", column.label},
          {"values", short_list(column.values)},
          {"spreads", short_list(column.spreads)},
          {"log", column.is_logarithmic}};
}

}  // namespace

Region region_around(Offset centre, int side, Extent frame) {
  const Extent extent{std::min(frame.width, side), std::min(frame.height, side)};
  return {{std::clamp(centre.x - extent.width / 2, 0, frame.width - extent.width),
           std::clamp(centre.y - extent.height / 2, 0, frame.height - extent.height)},
          extent};
}

Viewport::Viewport(Extent frame, Offset centre, int scenes, std::optional<Lengths> pixel)
    : frame_(frame), pixel_(std::move(pixel)) {
  constexpr double pixels_in_a_report = 7e6;
  const auto side = static_cast<int>(std::clamp(std::sqrt(pixels_in_a_report / scenes), 48.0, 512.0));
  region_ = region_around(centre, side, frame);
  row_ = centre.y - region_.origin.y;
}

std::vector<double> Viewport::values(Backend& backend, const Image& frame) const {
  return to_doubles(download(backend, crop(backend, frame, region_)));
}

Json Viewport::panel(const std::string& title, const std::string& unit, const std::vector<double>& values,
                     std::optional<std::array<double, 2>> limits, const std::vector<double>& truth) const {
  const auto [low, high] = limits && (*limits)[0] < (*limits)[1] ? *limits : io::grey_limits(values);
  const Image grey(region_.extent, PixelType::uint8);
  std::ranges::transform(
      values, grey.data<std::uint8_t>(), [black = low, gain = 255 / (high - low)](double value) {
        return static_cast<std::uint8_t>(value > black ? std::min((value - black) * gain + 0.5, 255.0) : 0);
      });
  const std::string part =
      concat(region_.extent, " of ", frame_, " pixels, from ", region_.origin.x, ", ", region_.origin.y);
  return {{"title", concat(title, unit.empty() ? "" : " (" + unit + ")")},
          {"detail", region_.extent == frame_ ? "" : part},
          {"limits", {low, high}},
          {"size", {grey.width(), grey.height()}},
          {"pixel", pixel_ ? Json{in(pixel_->x, units::um), in(pixel_->y, units::um)} : Json::array()},
          {"row", row_},
          {"profile", describe_plot(profile(values, truth))},
          {"png", base64(io::encode_png(grey))}};
}

Json Viewport::signed_panel(const std::string& title, const std::string& unit,
                            const std::vector<double>& values) const {
  const auto [low, high] = io::grey_limits(values);
  const double size = std::max(-low, high);
  Json object = panel(title, unit, values, {{-size, size}});
  object["signed"] = true;
  return object;
}

Plot Viewport::profile(const std::vector<double>& values, const std::vector<double>& truth) const {
  const auto row_of = [this](const std::vector<double>& all) {
    const auto first = all.begin() + region_.extent.index(0, row_);
    return std::vector(first, first + region_.extent.width);
  };
  Plot plot{.x_label = concat(pixel_ ? "x (µm)" : "x (px)", ", along row ", region_.origin.y + row_),
            .lines = {{"found", row_of(values)}}};
  if (!truth.empty()) plot.lines.push_back({"truth", row_of(truth)});
  for (int x = 0; x < region_.extent.width; ++x)
    plot.x.push_back((region_.origin.x + x + 0.5 - frame_.width / 2.0) *
                     (pixel_ ? in(pixel_->x, units::um) : 1));
  return plot;
}

Json borrowed_panel(int scene) { return {{"sameAs", scene}}; }

std::string Scene::to_json() const { return Json{{"panels", panels}}.dump(); }

std::string Report::to_html(const std::string& signature) const {
  const auto describe_line = [](const auto& line) {
    return Json{{"label", line.first}, {"text", line.second}};
  };
  const auto describe_mark = [](const Mark& mark) {
    return Json{{"axis", mark.axis}, {"value", mark.value}, {"label", mark.label}};
  };
  const Json data{{"title", title},
                  {"verdict", listed(verdict.lines, describe_line)},
                  {"warnings", warnings},
                  {"axes", listed(axes, describe_axis)},
                  {"best", best},
                  {"hasBest", has_best},
                  {"isSearch", is_search},
                  {"columns", listed(columns, describe_column)},
                  {"marks", listed(marks, describe_mark)},
                  {"plots", listed(plots, describe_plot)},
                  {"notes", notes}};
  const std::string json = concat("{\"scenes\": [", join(scenes, ", "), "], ", to_line(data).substr(1));
  std::string page = replace_all(std::string(assets::report_html), "@SIGNATURE@", signature);
  page = replace_all(page, "@STYLE@", assets::report_css);
  page = replace_all(page, "@SCRIPT@", concat(assets::charts_js, assets::report_js));
  // Last, so that no name is taken for a placeholder; and without '<', so that none can end the element.
  return replace_all(page, "@DATA@", replace_all(json, "<", "\\u003c"));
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
