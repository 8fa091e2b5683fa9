// The scenes of the report.
#include "apps/commands/tune/tuning.hpp"
#include "apps/settings/tomography_settings.hpp"
#include "core/io/preview.hpp"
#include "core/operations.hpp"
#include "core/statistics.hpp"
#include "physics/analysis/pixel_maps.hpp"
#include "physics/tomography/reconstruct.hpp"

namespace phaseline::app {
namespace {

/// Where a blurred copy of the frame departs most from its mean.
Offset strongest_feature(Backend& backend, const Image& frame) {
  const Extent block{std::min(frame.width(), 4), std::min(frame.height(), 4)};
  const Image coarse = download(backend, bin(backend, frame, block));
  const std::vector<double> values = to_doubles(coarse);
  const double mean = census_of(backend, frame).sum / static_cast<double>(frame.size());
  const auto departure = [&](double value) { return std::abs(value - mean); };
  const auto at = static_cast<int>(std::ranges::max_element(values, {}, departure) - values.begin());
  return {at % coarse.width() * block.width, at / coarse.width() * block.height};
}

/// The row that absorbs most. Those near the middle are preferred, since a holder is at the top or the
/// bottom.
int fullest_row(Backend& backend, const Image& frame) {
  constexpr double sigma_px = 4;  // It evens out the fringes.
  const PixelMap means = blurred(to_map(download(backend, frame)).colwise().mean().transpose(), sigma_px);
  const Eigen::ArrayXd heights = Eigen::ArrayXd::LinSpaced(frame.height(), -1, 1);
  Eigen::Index row = 0;
  ((means.maxCoeff() - means.col(0) + 1e-6) * (1 - heights.square()).square()).maxCoeff(&row);
  return static_cast<int>(row);
}

Report::Column noise_column() { return {"Noise from pixel to pixel", "noise"}; }

/// As `reconstruct` would take them from the experiment and the files, but for one row.
Tomography slicing_of(const RetrievalData& data, int stored_row) {
  const Extent window = data.window().extent;
  Node document = data.document;
  const TomographySettings settings = read_tomography(
      Field(document)["reconstruction"], window,
      data.first_frame + data.frame_step * data.scans[0].projections->frames(), data.settings.spectrum);
  Tomography tomography = settings.tomography;
  data.orient(tomography);
  for (double& angle : tomography.angles_deg) angle *= settings.reverses_angles ? -1 : 1;
  const int row = tomography.flipped_up_down ? window.height - 1 - stored_row : stored_row;
  const Rows rows = tomography.rows.value_or(Rows{row, 1});
  tomography.rows = {rows.at(rows.count / 2), 1};
  tomography.quantity = SliceQuantity::mu;
  tomography.dense.reset();
  return tomography;
}

}  // namespace

void draw_frames(Job& job, const RetrievalData& data, const Image& frame, Tuning& tuning) {
  Backend& backend = job.backend();
  Report& report = tuning.report;
  const std::optional<Lengths> pixel = data.settings.knows(Fact::pixel_size)
                                           ? std::optional(tuning.shown[0].sample_pixel_size())
                                           : std::nullopt;
  const Viewport view(frame.extent(), strongest_feature(backend, frame), report.axes[0].size(), pixel);
  const Image result = backend.allocate(frame.extent(), PixelType::float32, 1);
  Report::Column noise = noise_column();
  for (const Retrieval& retrieval : tuning.shown) {
    job.heed_stop();
    const RetrievalPlan plan(backend, retrieval, frame.extent());
    Retriever retriever(backend, plan, 1);
    retriever.run({frame}, 0, result);
    noise.values.push_back(noise_level(backend, result));
    const Quantity quantity = retrieval.output_quantity();
    const Scene scene{{report.scenes.empty() ? view.panel("Radiograph", "", view.values(backend, frame))
                                             : borrowed_panel(0),
                       view.panel("Retrieved " + name_of(quantity),
                                  replace_all(unit_of(quantity), "um", "µm"), view.values(backend, result))}};
    report.scenes.push_back(scene.to_json());
  }
  if (report.axes[0].key == "delta_beta") report.columns.push_back(noise);
}

void draw_slices(Job& job, const RetrievalData& data, const Image& frame, Tuning& tuning) {
  Backend& backend = job.backend();
  Report& report = tuning.report;
  Tomography tomography = slicing_of(data, fullest_row(backend, frame));
  Retrieval retrieval = data.settings.retrieval;
  std::vector<Image> slices;
  const int count = report.axes[0].size();
  for (const double ratio : report.axes[0].numbers) {
    retrieval.delta_beta = ratio;
    PartOfProgress progress(job.run.observer, static_cast<double>(slices.size()),
                            static_cast<double>(slices.size() + 1), count);
    Reconstructor reconstructor(backend, retrieval, tomography, data.scans, {&progress});
    if (const auto& axis = reconstructor.estimate(); axis && !axis->is_trusted()) {
      report.warnings.push_back(concat("the slices' axis is a guess, since ", axis->objection(),
                                       "; --set reconstruction.axis=COLUMN gives it"));
      job.warn(report.warnings.back());
    }
    tomography = reconstructor.tomography();
    slices.push_back(reconstructor.slice({&progress}).image);
  }
  report.verdict.line("slice", "of row ", tomography.rows->first, ", about the axis at column ",
                      *tomography.axis_px, "; --set reconstruction.rows=N picks another");

  // All share the grey levels of the best, so that a fringe shows as one.
  const Image best = upload(backend, slices[report.best]);
  const int size = best.width();
  const Length voxel = retrieval.sample_pixel_size().x;
  const Viewport detail(best.extent(), strongest_feature(backend, best), count, Lengths{voxel, voxel});
  const int factor = kernels::divide_up(size, detail.extent().width);
  const Length coarse = voxel * static_cast<double>(factor);
  const Viewport whole({size / factor, size / factor}, {size / factor / 2, size / factor / 2}, count,
                       Lengths{coarse, coarse});
  const auto [low, high] = io::grey_limits(to_doubles(slices[report.best]));
  const std::array limits{low - 0.2 * (high - low), high + 0.2 * (high - low)};
  Report::Column noise = noise_column();
  for (const Image& slice : slices) {
    Scene scene{{detail.panel("Slice", "1/cm", detail.values(backend, slice), limits)}};
    if (factor > 1)
      scene.panels.push_back(whole.panel(
          "The whole slice", "1/cm", whole.values(backend, bin(backend, slice, {factor, factor})), limits));
    report.scenes.push_back(scene.to_json());
    // The corners lie outside the field of view.
    noise.values.push_back(noise_level(
        backend,
        crop(backend, slice, region_around({size / 2, size / 2}, 2 * size / 3 + 1, slice.extent()))));
  }
  report.columns.push_back(noise);
}

}  // namespace phaseline::app
