#include "physics/tomography/back_projector.hpp"

#include "physics/tomography/back_projection_kernels.hpp"
#include "physics/tomography/ramp_kernels.hpp"

namespace phaseline {
namespace {

/// Rows are interpolated linearly between this many samples a column, which comes close to the Fourier
/// method.
constexpr int least_oversampling = 2;

/// In a cone, the circle that one edge touches has a wider shadow on the other side.
double filtered_reach(const ScanGeometry& geometry) {
  return geometry.reach() * (geometry.divergence != 0 ? 1.5 : 1) + 1;
}

kernels::Complex<float> unit_vector(double angle) {
  return {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))};
}

}  // namespace

BackProjector::BackProjector(Backend& backend, ScanGeometry geometry, int size, RampFilter filter)
    : backend_(&backend),
      geometry_(std::move(geometry)),
      size_(size),
      origin_(geometry_.axis - filtered_reach(geometry_)),
      ramp_(backend, geometry_, filter, origin_, least_oversampling),
      fine_lines_(backend, least_oversampling * ramp_.length()) {
  std::vector<kernels::Complex<float>> turns(geometry_.angles.size());
  std::ranges::transform(geometry_.angles, turns.begin(), unit_vector);
  turns_ = upload_table(backend, turns);
}

Rows BackProjector::begin(Rows slices, std::size_t work_bytes) {
  slab_ = spectra_ = {};
  filtered_ = {};
  slices_ = slices;
  rows_ = geometry_.rows_behind(slices, size_);
  slab_ = backend_->allocate({size_, size_}, PixelType::float32, slices.count);
  backend_->launch(kernels::ClearSlices{slab_}, slab_.extent(), slab_.frames());

  const Extent spectra{ramp_.floats_per_row(), kernels::round_up(rows_.count, reals_per_point(*backend_))};
  const auto samples =
      static_cast<int>(2 * filtered_reach(geometry_) * fine_lines_.length() / ramp_.length());
  const std::size_t bytes_each =
      Image::bytes_for(spectra, PixelType::float32, 1) + RowStack::bytes_for({samples, rows_.count}, 1);
  // With this many, reading and writing the slab no longer counts.
  constexpr std::size_t enough = 64;
  const auto batch = static_cast<int>(std::clamp<std::size_t>(work_bytes / bytes_each, 1, enough));
  spectra_ = backend_->allocate(spectra, PixelType::float32, batch);
  filtered_ = RowStack(*backend_, {samples, rows_.count}, batch);
  return rows_;
}

void BackProjector::add(const RowStack& projections, int first_plane, int first_angle, int count) {
  const kernels::RowSpectra spectra = ramp_.run(*backend_, projections.from<const float>(0, first_plane),
                                                rows_.count, first_angle, count, spectra_);
  backend_->launch(kernels::RestoreRows{fine_lines_.plan(), spectra, filtered_.from(), filtered_.extent()},
                   count, spectra.groups);

  const double samples_per_column = static_cast<double>(fine_lines_.length()) / ramp_.length();
  const kernels::BackProject kernel{
      .slices = slab_,
      .radius = static_cast<float>(geometry_.radius()),
      .first_slice = slices_.first,
      .slice_step = slices_.step,
      .filtered = filtered_.from<const float>(),
      .extent = filtered_.extent(),
      .first_row = rows_.first,
      .turns = turns_.data<kernels::Complex<float>>() + first_angle,
      .angles = count,
      .tilt = unit_vector(geometry_.tilt),
      .divergence = static_cast<float>(geometry_.divergence),
      .axis_offset = static_cast<float>(geometry_.axis - geometry_.beam_column),
      .beam_sample = static_cast<float>((geometry_.beam_column - origin_) * samples_per_column),
      .samples_per_column = static_cast<float>(samples_per_column),
      .beam_row = static_cast<float>(geometry_.beam_row),
      .row_pitch = static_cast<float>(geometry_.row_pitch)};
  backend_->launch(kernel, slab_.extent(), slab_.frames());
}

}  // namespace phaseline
