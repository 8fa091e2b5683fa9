// The preview of a volume, and the report of a series of axes.
#include <numeric>

#include "apps/commands/reconstruct/reconstruct.hpp"
#include "apps/jobs/cuts.hpp"
#include "apps/report/report.hpp"
#include "core/cpu/cpu_backend.hpp"
#include "core/io/preview.hpp"
#include "core/operations.hpp"

namespace phaseline::app {
namespace {

/// A note is the slice's middle row and column, and then for some the whole slice.
Image slice_in(const std::vector<float>& note, int size) {
  return stacked({note}, 2 * size, size * size).reshaped({size, size});
}

/// Of the histogram between those limits, in bits. The arcs of a wrong axis spread it: Donath et al., J. Opt.
/// Soc. Am. A 23, 1048 (2006).
double entropy_of(const Image& slice, std::array<double, 2> limits) {
  constexpr int bins = 256;
  std::array<double, bins> shares{};
  for (const float value : slice.pixels<float>()) {
    const double bin = std::clamp(bins * (value - limits[0]) / (limits[1] - limits[0]), 0.0, bins - 1.0);
    shares[static_cast<int>(bin)] += 1 / static_cast<double>(slice.size());
  }
  return std::accumulate(shares.begin(), shares.end(), 0.0, [](double sum, double share) {
    return share > 0 ? sum - share * std::log2(share) : sum;
  });
}

}  // namespace

std::vector<float> note_on(const PreparedScan& scan, int index, const Image& slice) {
  const int size = slice.width();
  std::vector<Region> parts{{{0, size / 2}, {size, 1}}, {{size / 2, 0}, {1, size}}};
  if (scan.is_series() || index == scan.slices() / 2) parts.push_back({{}, slice.extent()});
  std::vector<float> note;
  for (const Region& part : parts) std::ranges::copy(scan.values_of(slice, part), std::back_inserter(note));
  return note;
}

Image draw_volume(PreparedScan& scan, const std::vector<std::vector<float>>& notes) {
  const int size = scan.format().extent.width;
  const int middle = scan.slices() / 2;
  const int row = scan.rows().at(scan.rows().count / 2);
  io::Description shown = scan.description();
  const std::string quantity = shown.quantity;
  shown.quantity = scan.is_series() ? concat("axis ", scan.settings().axis_series[middle], ": ", quantity)
                                    : concat("slice ", row, ": ", quantity);
  std::vector pictures{io::draw_preview(slice_in(notes[middle], size), shown)};

  const RetrievalData& data = scan.data();
  if (has_few_rows(data.window().extent, static_cast<int>(data.angles_deg.size()))) {
    const NamedOutput projected = data.outputs()[0];
    pictures.push_back(
        draw_sinogram(scan.reconstructor().sinogram(row), row, projected.name, projected.unit));
  } else if (!scan.is_series() && scan.slices() > 2) {
    if (auto& pixel = shown.acquisition.pixel_size) pixel->y = *shown.acquisition.slice_spacing;
    for (const bool is_column : {false, true}) {
      shown.quantity = concat(is_column ? "column " : "row ", size / 2, " of each slice");
      pictures.push_back(io::draw_preview(stacked(notes, is_column ? size : 0, size), shown));
    }
  }
  return io::side_by_side(pictures);
}

std::string series_report(const PreparedScan& scan, const std::vector<std::vector<float>>& notes,
                          const std::string& signature) {
  const std::vector<double>& columns = scan.settings().axis_series;
  const int size = scan.format().extent.width;
  const io::Description description = scan.description();
  const double axis = *scan.settings().tomography.axis_px;
  Report report{.title = concat("The axis, in row ", scan.rows().first),
                .axes = {{.key = "axis", .numbers = columns}},
                .columns = {{"Entropy of the slice (bits)", "entropy"}}};
  const auto distance = [axis](double column) { return std::abs(column - axis); };
  report.best = static_cast<int>(std::ranges::min_element(columns, {}, distance) - columns.begin());
  report.has_best = scan.estimate() && scan.estimate()->is_trusted();
  if (report.has_best) report.marks = {{"axis", axis, "found"}};
  if (scan.estimate())
    report.verdict.line("axis", report.has_best ? concat("found at column ", axis)
                                                : "not found: " + scan.estimate()->objection());
  report.verdict.line(
      "look for", "the slice in which small features are points, and not arcs or rings; its entropy is low");

  // The middle is shown voxel for voxel, and beside it the whole slice, binned if it is larger.
  const std::unique_ptr<Backend> host = make_cpu_backend(1);
  const int count = scan.slices();
  const Viewport detail({size, size}, {size / 2, size / 2}, count, description.acquisition.pixel_size);
  const int factor = kernels::divide_up(size, detail.extent().width);
  const Viewport whole({size / factor, size / factor}, {size / factor / 2, size / factor / 2}, count,
                       std::nullopt);
  const std::array limits = io::grey_limits(to_doubles(slice_in(notes[report.best], size)));
  for (int i = 0; i < count; ++i) {
    const Image slice = slice_in(notes[i], size);
    const std::vector<double> values = detail.values(*host, slice);
    Scene scene{{detail.panel(description.quantity, description.unit, values, limits)}};
    if (factor > 1) {
      const Image binned = bin(*host, slice, {factor, factor});
      scene.panels.push_back(
          whole.panel("The whole slice", description.unit, whole.values(*host, binned), limits));
    }
    report.scenes.push_back(scene.to_json());
    report.axes[0].labels.push_back(format_number(columns[i], 7));
    report.columns[0].values.push_back(entropy_of(slice, limits));
  }
  return report.to_html(signature);
}

}  // namespace phaseline::app
