// What a reconstruction tells the user.
#include "apps/commands/reconstruct/reconstruct.hpp"

namespace phaseline::app {

double PreparedScan::axis_tilt_deg(double slope) const {
  return in(std::atan(slope / reconstructor_->geometry().row_pitch) * units::rad, units::deg);
}

Words PreparedScan::advice_on_axis() const {
  if (estimate() && estimate()->turns_other_way) {
    return {concat(estimate()->objection(), ", and in a cone that blurs the slices; ",
                   settings_.reverses_angles ? "drop" : "give", " --reverse-angles")};
  }
  if (!estimate() || is_series()) return {};
  const double axis = *settings_.tomography.axis_px;
  const std::string remedy = concat("--axis-series ", std::max(std::round(axis) - 5, 1.0), ":",
                                    std::round(axis) + 5, ":0.5 shows the choices, and --axis sets one");
  if (!estimate()->is_found()) {
    return {concat("the axis cannot be found from these data: ", estimate()->doubt, ". It is taken to be at ",
                   settings_.tomography.expected_axis_px ? "the file's column " : "the middle, column ", axis,
                   ", which may well be wrong; ", remedy)};
  }
  if (estimate()->views_disagree) {
    return {concat(estimate()->objection(), ", so the axis at column ", axis,
                   " may well be wrong; check the range of the angles and the source's distance, and whether "
                   "the sample has moved")};
  }
  Words advice;
  if (estimate()->uncertainty_px > 0.25) {
    advice.push_back(concat("the axis at column ", axis, " is uncertain by about ",
                            format_number(estimate()->uncertainty_px, 2), " pixels; ", remedy));
  }
  if (!estimate()->is_tilted()) return advice;
  const ScanGeometry& geometry = reconstructor_->geometry();
  const double undone = std::tan(settings_.tomography.axis_tilt.value()) * geometry.row_pitch;
  if (const double shift = std::abs(*estimate()->slope - undone) * (geometry.detector.height - 1) / 2;
      shift > 0.5) {
    const std::string tilt = format_number(axis_tilt_deg(*estimate()->slope), 3);
    advice.push_back(concat("the axis is tilted by ", tilt, " deg, so it is ", format_number(shift, 2),
                            " pixels off in the first and the last row; --axis-tilt=", tilt,
                            "deg turns it upright"));
  }
  return advice;
}

Words PreparedScan::advice_on_levels(const ReconstructionReport& report, const Job& job) const {
  Words advice = advice_on({.saturated = report.retrieval.odd_frames.saturated}, *data_.scans[0].projections);
  if (!report.lost_frames.empty()) {
    std::set<int> numbers = settings_.skipped;
    const int group = data_.group();
    for (const int view : report.lost_frames)
      numbers.insert(frame_numbers_.begin() + kernels::wide(view, group),
                     frame_numbers_.begin() + kernels::wide(view + 1, group));
    advice.push_back(concat("there is next to no beam in ", counted(std::ssize(report.lost_frames), "frame"),
                            ", which puts streaks through every slice; give --skip-frames ",
                            as_runs(numbers)));
  }
  if (std::ranges::max(job.team.gather(report.is_truncated ? 1 : 0)) == 0) return advice;
  const ScanGeometry& geometry = reconstructor_->geometry();
  const double seen =
      geometry.is_half_acquisition() ? geometry.reach() : geometry.detector.width - geometry.reach();
  advice.push_back(concat(
      "the projections do not fall to the empty beam at the detector's edge: the sample is wider than the "
      "field, or the beam has changed since the flats. The values have a smooth offset, and beyond ",
      std::lround(seen), " pixels from the axis shapes may be wrong too"));
  return advice;
}

void PreparedScan::describe_axis(Summary& summary) const {
  const double axis = *settings_.tomography.axis_px;
  summary.add({{"axis_px", axis},
               {"axis_found", nullptr},
               {"axis_uncertainty_px", nullptr},
               {"axis_tilt_deg", nullptr}});
  if (!estimate()) return summary.line("axis", "column ", axis, ", as given");
  summary["axis_found"] = estimate()->is_trusted();
  if (!estimate()->is_found()) return summary.line("axis", "not found; column ", axis, " is a guess");
  summary["axis_uncertainty_px"] = estimate()->uncertainty_px;
  std::string tilt = "too few rows show it to tell a tilt";
  if (const auto slope = estimate()->slope) {
    summary["axis_tilt_deg"] = axis_tilt_deg(*slope);
    tilt = concat("tilt ", format_number(axis_tilt_deg(*slope), 3), " ± ",
                  format_number(axis_tilt_deg(estimate()->slope_uncertainty), 1), " deg");
  }
  summary.line("axis", "column ", axis, " ± ", format_number(estimate()->uncertainty_px, 1), "; ", tilt);
}

void PreparedScan::describe_slices(Summary& summary) const {
  const ScanGeometry& geometry = reconstructor_->geometry();
  const std::string beam =
      geometry.tilt != 0 ? "laminography" : (geometry.divergence != 0 ? "cone" : "parallel");
  const std::string algorithm = reconstructor_->is_direct() ? "back-projection" : "Fourier method";
  summary.line("geometry", beam, geometry.is_half_acquisition() ? ", half acquisition" : "", "; ", algorithm,
               settings_.tomography.remove_stripes ? "; stripes removed" : "");
  const std::optional<Lengths> voxel = description().acquisition.pixel_size;
  summary.line("slices", slices(), " of ", format(), voxel ? ", voxel " + to_text(voxel->x) : "",
               is_series() ? concat(", all of row ", rows().first) : "");
  summary.add({{"geometry", beam},
               {"half_acquisition", geometry.is_half_acquisition()},
               {"algorithm", algorithm},
               {"size", format().extent.width},
               {"dtype", name_of(format().type)},
               {"voxel_size_m", nullptr}});
  if (voxel) {
    const Length height = data_.settings.retrieval.sample_pixel_size().y * static_cast<double>(rows().step);
    summary["voxel_size_m"] = {voxel->x.value(), voxel->y.value(), height.value()};
  }
  if (is_series()) summary["axis_series_px"] = settings_.axis_series;
  if (definition_of(data_.settings.retrieval.method).takes_host)
    summary.line("note", "the values are the material's excess over its host");
  if (format().type == PixelType::float32) return;
  const auto [low, high] = settings_.storage.range;
  summary.line("levels", "the lowest is ", low, " and the highest ", high);
  summary["value_range"] = {rounded_to_digits(low, 7), rounded_to_digits(high, 7)};
}

void PreparedScan::describe(Summary& summary, const ReconstructionReport& report, const Job& job) const {
  const kernels::Tally voxels = job.total(report.tally);
  const kernels::Tally pixels = job.total(report.retrieval.tally);
  job.warn(advice_on(pixels));
  job.warn(advice_on(report.retrieval.frames));
  job.warn(advice_on_levels(report, job));
  if (voxels.saturated > 0) {
    job.warn(counted(static_cast<std::int64_t>(voxels.saturated), "voxel"),
             " beyond the range of the levels had to be clipped; --range=", voxels.range().low, ":",
             voxels.range().high, " holds them all");
  }
  job.describe_device(summary);
  describe_scan(summary, data_);
  describe_method(summary, data_, padded_);
  describe_pixels(summary, pixels);
  describe_findings(summary, data_, report.retrieval);
  describe_axis(summary);
  describe_slices(summary);
  if (const std::optional<DenseMaterial>& dense = settings_.tomography.dense;
      dense && report.slices_made > 0) {
    const double ratio = interface_delta_beta(contrast_constants(data_.settings.retrieval), dense->constants);
    summary.line("dense", format_number(100 * report.dense_share, 2),
                 "% of the voxels keep the sharp filter, of delta/beta ", format_number(ratio, 4));
    summary.add({{"dense_share", report.dense_share}, {"dense_delta_beta", ratio}});
    if (report.dense_share == 0)
      job.warn(
          "no voxel is dense, so all have the soft material's filter; a lower --dense-threshold finds "
          "smaller or lighter grains");
  }
  if (format().type != PixelType::float32) summary["clipped_voxels"] = voxels.saturated;
  const SliceQuantity quantity = settings_.tomography.quantity;
  describe_range(summary, slice_name_of(quantity), slice_unit_of(quantity), voxels.range());
}

}  // namespace phaseline::app
