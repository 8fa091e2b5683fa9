// The page that `validate` and `tune` write. This gathers its data as JSON, and report.js draws that.
#pragma once

#include <array>

#include "apps/jobs/summary.hpp"
#include "apps/settings/sweep.hpp"
#include "core/backend.hpp"
#include "core/io/file.hpp"

namespace phaseline::app {

inline constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

struct Plot {
  struct Line {
    std::string name;
    std::vector<double> y;
  };

  std::string title;
  std::string x_label;
  std::string y_label;
  std::vector<double> x;
  std::vector<Line> lines;
  bool logarithmic_x = false;
  /// True if its entries are the report's points: the first line is then drawn as dots that can be chosen.
  bool is_of_points = false;
};

/// A square around a pixel, as far as the frame allows.
Region region_around(Offset centre, int side, Extent frame);

/// The part of a frame that the report shows, pixel for pixel, and the row of its line profiles.
class Viewport {
 public:
  /// It lies around `centre`, and shrinks as the `scenes` of a report grow many.
  Viewport(Extent frame, Offset centre, int scenes, std::optional<Lengths> pixel);

  [[nodiscard]] Extent extent() const { return region_.extent; }
  [[nodiscard]] std::vector<double> values(Backend& backend, const Image& frame) const;
  /// A picture from black to white, by default over all but the outliers; or in two colours about zero. Under
  /// it is its profile along the row, with that of any `truth`.
  [[nodiscard]] Json panel(const std::string& title, const std::string& unit,
                           const std::vector<double>& values,
                           std::optional<std::array<double, 2>> limits = {},
                           const std::vector<double>& truth = {}) const;
  [[nodiscard]] Json signed_panel(const std::string& title, const std::string& unit,
                                  const std::vector<double>& values) const;

 private:
  [[nodiscard]] Plot profile(const std::vector<double>& values, const std::vector<double>& truth) const;

  Extent frame_;
  Region region_;
  int row_;
  std::optional<Lengths> pixel_;
};

/// Stands for the panel in the same place of another scene.
Json borrowed_panel(int scene);

/// What the sliders show for one point.
struct Scene {
  std::vector<Json> panels;

  /// One line. Its pictures are most of a report, so it is not parsed again.
  [[nodiscard]] std::string to_json() const;
};

struct Report {
  /// A measure, for each point.
  struct Column {
    std::string label;
    std::string key = {};
    std::vector<double> values = {};
    std::vector<double> spreads = {};
    bool is_logarithmic = false;
  };

  /// A value to point out on the axis with that key.
  struct Mark {
    std::string axis;
    double value;
    std::string label;
  };

  std::string title;
  Summary verdict;
  Words warnings;
  std::vector<Axis> axes;
  /// Where the sliders start.
  int best = 0;
  bool has_best = true;
  std::vector<Column> columns;
  std::vector<Mark> marks;
  /// For the report as a whole.
  std::vector<Plot> plots;
  /// True if the first axis is the steps of a search, along which a curve would mean nothing.
  bool is_search = false;
  /// For each point: its Scene, and any remark.
  Words scenes;
  Words notes;

  [[nodiscard]] std::string to_html(const std::string& signature) const;
  /// Of a report with one axis.
  [[nodiscard]] std::string to_csv() const;
};

/// A cell that a spreadsheet takes for text, never for a formula.
std::string csv_text(const std::string& text);
/// Empty if it is not finite.
std::string csv_number(double value);

}  // namespace phaseline::app
