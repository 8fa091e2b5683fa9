#include "physics/tomography/reconstruct.hpp"

#include "core/error.hpp"
#include "core/operations.hpp"
#include "physics/correction/levels.hpp"
#include "physics/retrieval/differential/reference.hpp"
#include "physics/retrieval/shift_smoothing.hpp"
#include "physics/tomography/axis.hpp"
#include "physics/tomography/slabs.hpp"
#include "physics/tomography/stripes.hpp"

namespace phaseline {
namespace {

void validate_scans(const Retrieval& retrieval, const Tomography& tomography,
                    const std::vector<Scan>& scans) {
  const int frames = scans[0].projections->frames() / definition_of(retrieval.method).group(retrieval);
  validate(retrieval, scans[0].projections->format().extent);
  require_one_output(retrieval, "a reconstruction");
  require(!tomography.remove_stripes || !is_differential(retrieval.method) ||
              retrieval.quantity == Quantity::attenuation,
          "the stripes of the method ", name_of(retrieval.method),
          " can be removed for mu only; more flats lessen the others");
  const std::vector<double>& angles = tomography.angles_deg;
  require(std::ssize(angles) == frames, "there are ", counted(std::ssize(angles), "angle"), " for ",
          counted(frames, "projection"));
  require(std::ranges::all_of(angles, [](double angle) { return std::isfinite(angle); }),
          "an angle is no number");
  require(frames > 1 && std::ranges::count(angles, angles[0]) < frames,
          "every projection has the same angle, so there is nothing to reconstruct from");
  require(!tomography.remove_stripes || frames >= least_frames_for_stripes,
          "stripes cannot be told from the sample in ", counted(frames, "projection"), "; that takes ",
          least_frames_for_stripes);
  require(std::abs(in(tomography.tilt, units::deg)) < 89, "the tilt must be less than 89 deg, not ",
          in(tomography.tilt, units::deg));
  require(std::abs(in(tomography.axis_tilt, units::deg)) <= 10,
          "the axis's tilt must be at most 10 deg, not ", in(tomography.axis_tilt, units::deg));
}

void validate_slices(Rows rows, double axis, Extent detector) {
  require(rows.first >= 0 && rows.count > 0 && rows.step > 0 &&
              rows.first + kernels::wide(rows.count - 1, rows.step) < detector.height,
          "the slices must lie within the ", counted(detector.height, "row"));
  require(axis >= 0.5 && axis <= detector.width - 1.5, "the axis at column ", axis,
          " does not lie within the detector: it must be from 0.5 to ", detector.width - 1.5);
}

}  // namespace

ScanGeometry geometry_of(const Retrieval& retrieval, const Tomography& tomography, Extent frame) {
  const Region region = retrieval.region.value_or(Region{{}, frame});
  const Lengths pixel = retrieval.sample_pixel_size();
  const auto [column, row] = tomography.beam_centre_px.value_or(
      std::array{(frame.width - 1) / 2.0 - region.origin.x, (frame.height - 1) / 2.0 - region.origin.y});
  ScanGeometry geometry{
      .detector = region.extent,
      .beam_column = tomography.flipped_left_right ? region.extent.width - 1 - column : column,
      .beam_row = tomography.flipped_up_down ? region.extent.height - 1 - row : row,
      .row_pitch = in(pixel.y, pixel.x),
      .tilt = tomography.tilt.value()};
  for (const double angle : tomography.angles_deg) geometry.angles.push_back(angle * units::deg.value());
  if (const auto source = retrieval.geometries[retrieval.reference_input()].source_distance) {
    // A synchrotron's cone moves no voxel's shadow by a quarter of a pixel, and counts as parallel.
    const double divergence = in(pixel.x, *source);
    const double longest = std::max<double>(frame.width, frame.height * geometry.row_pitch);
    if (frame.width * longest / 4 * divergence > 0.25) geometry.divergence = divergence;
    require(frame.width * divergence < 2,
            "the cone's fan is wider than 90 deg; check the distances and the pixel size");
  }
  return geometry;
}

Quantity projected(SliceQuantity quantity) {
  switch (quantity) {
    case SliceQuantity::delta: return Quantity::phase;
    case SliceQuantity::fraction: return Quantity::thickness;
    case SliceQuantity::scattering: return Quantity::dark_field;
    case SliceQuantity::mu:
    case SliceQuantity::mu_per_pixel: break;
  }
  return Quantity::attenuation;
}

Reconstructor::Reconstructor(Backend& backend, Retrieval retrieval, Tomography tomography,
                             std::vector<Scan> scans, const RunOptions& options)
    : backend_(&backend), retrieval_(std::move(retrieval)), tomography_(std::move(tomography)) {
  retrieval_.quantity = projected(tomography_.quantity);
  retrieval_.pattern.integrates_rows = true;
  require(!scans.empty() && scans[0].projections, "a reconstruction needs a scan");
  settle_pattern(retrieval_, scans[0]);
  validate_scans(retrieval_, tomography_, scans);
  if (tomography_.dense) {
    soft_filter_ = soft_filter_for(retrieval_, *tomography_.dense, tomography_.quantity);
    retrieval_.quantity = Quantity::attenuation;
    retrieval_.delta_beta =
        interface_delta_beta(contrast_constants(retrieval_), tomography_.dense->constants);
  }
  settle_shifts(backend, retrieval_, scans, options);
  geometry_ = geometry_of(retrieval_, tomography_, scans[0].projections->format().extent);
  projections_ = std::make_unique<Projections>(backend, retrieval_, scans, tomography_);
  tomography_.rows = tomography_.rows.value_or(Rows{0, geometry_.detector.height});
  settle_axis(options);
  validate_slices(*tomography_.rows, *tomography_.axis_px, geometry_.detector);
  geometry_.axis = mirrored(*tomography_.axis_px);
  if (Pattern& pattern = retrieval_.pattern; is_differential(retrieval_.method) && !pattern.senses_y &&
                                             pattern.anchor == Anchor::both &&
                                             geometry_.is_half_acquisition()) {
    // The end that is near the axis lies in the sample.
    pattern.anchor = 2 * *tomography_.axis_px > geometry_.detector.width ? Anchor::start : Anchor::end;
    projections_ = std::make_unique<Projections>(backend, retrieval_, std::move(scans), tomography_);
  }
  tomography_.size = tomography_.size.value_or(geometry_.field_of_view());
  require(*tomography_.size > 0, "the size must be positive, not ", *tomography_.size);
  if (!tomography_.remove_stripes) return;
  const double slope = estimate_ && estimate_->is_tilted()
                           ? *estimate_->slope
                           : std::tan(tomography_.axis_tilt.value()) * geometry_.row_pitch;
  projections_->remove_stripes(*tomography_.axis_px, slope);
}

Reconstructor::~Reconstructor() = default;

double Reconstructor::mirrored(double column) const {
  return tomography_.flipped_left_right ? geometry_.detector.width - 1 - column : column;
}

void Reconstructor::settle_axis(const RunOptions& options) {
  if (tomography_.axis_px) return;
  const auto read = [&](const std::vector<int>& frames, int bands) {
    return projections_->bands(frames, bands, options);
  };
  timed(options.timings, "axis", [&] { estimate_ = find_axis(*backend_, geometry_, read); });
  // Rounded, so that every device finds the same, and the printed value gives the same slices again.
  estimate_->column = std::round(100 * mirrored(estimate_->column)) / 100;
  if (estimate_->slope && tomography_.flipped_left_right) *estimate_->slope *= -1;
  tomography_.axis_px = estimate_->is_found()
                            ? estimate_->column
                            : tomography_.expected_axis_px.value_or((geometry_.detector.width - 1) / 2.0);
}

double Reconstructor::slice_scale() const {
  const Length pixel = retrieval_.sample_pixel_size().x;
  switch (tomography_.quantity) {
    case SliceQuantity::mu:
    case SliceQuantity::scattering: return in(units::cm, pixel);
    case SliceQuantity::delta: return -in(wavelength_of(retrieval_.energy), pixel) / (2 * kernels::pi);
    case SliceQuantity::fraction: return in(units::um, pixel);
    case SliceQuantity::mu_per_pixel: break;
  }
  return 1;
}

void Reconstructor::review_levels(ReconstructionReport& report) const {
  const int group = definition_of(retrieval_.method).group(retrieval_);
  for (const int frame : report.retrieval.odd_frames.blank) report.lost_frames.insert(frame / group);
  const bool is_integrated =
      is_differential(retrieval_.method) && retrieval_.quantity != Quantity::attenuation;
  if (retrieval_.quantity == Quantity::dark_field) return;
  const std::vector<FrameLevels>& levels = projections_->levels();
  std::vector<double> betweens(levels.size());
  std::ranges::transform(levels, betweens.begin(), &FrameLevels::between);
  const double usual = median(betweens);
  double left = 0;
  double right = 0;
  for (int frame = 0; frame < std::ssize(levels); ++frame) {
    // Only an attenuation tells how much light there was.
    if (!is_integrated && levels[frame].between > usual + std::numbers::ln10) {
      report.lost_frames.insert(frame);
    } else {
      left += levels[frame].left / static_cast<double>(levels.size());
      right += levels[frame].right / static_cast<double>(levels.size());
    }
  }
  const double sign = is_integrated ? std::copysign(1, usual) : 1;
  double border = std::max(sign * left, sign * right);
  if (geometry_.is_half_acquisition())
    border = sign * (2 * geometry_.axis > geometry_.detector.width ? left : right);
  // Less than this is the drift of any beam.
  constexpr double least = 0.01;
  report.is_truncated = border > least && border > sign * usual / 5;
}

ReconstructionReport Reconstructor::run(FrameSink& sink, const SliceStorage& storage,
                                        const RunOptions& options) {
  return run(*tomography_.rows, *tomography_.axis_px, sink, storage, options);
}

ReconstructionReport Reconstructor::run(Rows rows, double axis_px, FrameSink& sink,
                                        const SliceStorage& storage, const RunOptions& options) {
  validate_slices(rows, axis_px, geometry_.detector);
  const bool is_whole = storage.type == PixelType::uint8 || storage.type == PixelType::uint16;
  require(is_whole ? storage.range.low < storage.range.high : storage.type == PixelType::float32,
          "slices are float32, or uint16 or uint8 with a range whose low is below its high");
  ReconstructionReport report;
  for (int slice = 0; slice < rows.count; ++slice) report.slices_made += sink.has(slice) ? 0 : 1;
  if (report.slices_made == 0) return report;

  ScanGeometry geometry = geometry_;
  geometry.axis = mirrored(axis_px);
  const SlabWork work{.geometry = geometry,
                      .filter = tomography_.filter,
                      .slices = rows,
                      .output = {&sink, *tomography_.size, geometry.radius(), slice_scale(), storage},
                      .memory = tomography_.memory_bytes.value_or(slab_memory(*backend_)),
                      .options = options};
  const auto make_slices = [&](const SlabWork& slabs) {
    return (is_direct() ? back_project_slabs : grid_slabs)(*backend_, *projections_, slabs);
  };
  if (soft_filter_) {
    const SoftenedSlabs made = soften_slabs(*backend_, *soft_filter_, work, make_slices);
    report.tally = made.tally;
    report.dense_share = made.dense_share;
  } else {
    report.tally = make_slices(work);
  }
  report.retrieval = projections_->report();
  review_levels(report);
  return report;
}

OneSlice Reconstructor::slice(const RunOptions& options) {
  const Image image({*tomography_.size, *tomography_.size}, PixelType::float32);
  MemoryFrames sink(image);
  return {image, run({tomography_.rows->first, 1}, *tomography_.axis_px, sink, {}, options)};
}

Image Reconstructor::sinogram(int row) {
  validate_slices({row, 1}, *tomography_.axis_px, geometry_.detector);
  const int angles = static_cast<int>(geometry_.angles.size());
  ScanGeometry unweighted = geometry_;
  unweighted.divergence = 0;
  projections_->release();
  const Image rows = projections_->load(unweighted, {row, 1}, 0, angles, {}).storage();
  projections_->release();
  const Region inside{{}, {geometry_.detector.width, angles}};
  return download(*backend_, crop(*backend_, rows.reshaped({rows.width(), angles}), inside));
}

std::size_t slab_memory(const Backend& backend) {
  // The host also holds the files that are read and written.
  return backend.available_bytes() / 10 * (backend.memory() == Memory::device ? 7 : 4);
}

Image reconstruct(Backend& backend, const Retrieval& retrieval, const Tomography& tomography,
                  const Image& radiographs) {
  Reconstructor reconstructor(backend, retrieval, tomography,
                              {{std::make_shared<MemoryFrames>(radiographs)}});
  const Tomography& settled = reconstructor.tomography();
  if (const auto& estimate = reconstructor.estimate(); estimate && !estimate->is_trusted())
    throw InputError("the axis cannot be found: ", estimate->objection(), "; give it as axis_px");
  Image slices({*settled.size, *settled.size}, PixelType::float32, settled.rows->count);
  MemoryFrames sink(slices);
  reconstructor.run(sink);
  return slices;
}

}  // namespace phaseline
