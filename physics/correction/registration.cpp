#include "physics/correction/registration.hpp"

#include "core/resampling_kernels.hpp"
#include "physics/correction/registration_kernels.hpp"

namespace phaseline {
namespace {

/// The columns within a quarter of the frame, by their runs of rows.
Extent searched(Extent frame) {
  return {frame.width / 4 * 2 + 1, kernels::divide_up(frame.height / 4 * 2 + 1, kernels::Peak::group)};
}

}  // namespace

Registration::Registration(Backend& backend, const std::vector<Geometry>& geometries, Extent frame,
                           Precision precision, GainTable weights)
    : backend_(&backend),
      reference_(most_magnified(geometries)),
      weights_(std::move(weights)),
      shifts_(upload_table(backend, std::vector<Shift>(geometries.size()))),
      between_(backend.allocate(frame, real_type(precision), 1)) {
  for (const Geometry& geometry : geometries)
    zooms_.push_back(geometry.magnification() / geometries[reference_].magnification());
  constexpr int taps = kernels::ShiftTaps<float>::count;
  along_x_ = backend.allocate({frame.width, taps}, complex_type(precision), 1);
  along_y_ = backend.allocate({frame.height, taps}, complex_type(precision), 1);
  if (weights_.gains.empty()) return;
  fft_ = backend.plan_fft(frame, precision, Fft::Domain::real);
  scratch_ = backend.allocate(frame, real_type(precision), 1);
  spectra_ = backend.allocate({frame.width / 2 + 1, frame.height}, complex_type(precision), 2);
  peaks_ = backend.allocate({static_cast<int>(searched(frame).area()), sizeof(kernels::Peak)},
                            PixelType::uint8, 2);
}

void Registration::set_shifts(const std::vector<Shift>& shifts) {
  const Image table(shifts_.extent(), shifts_.type());
  std::ranges::copy(shifts, table.data<Shift>());
  backend_->copy(table, shifts_);
}

void Registration::resample(const Image& in, const Image& out, int input, bool tapered) {
  const Shift* shift = shifts_.data<Shift>() + input;
  backend_->launch<kernels::ShiftTaps>(along_x_, zooms_[input], &shift->x, tapered);
  backend_->launch<kernels::ShiftTaps>(along_y_, zooms_[input], &shift->y, tapered);
  backend_->launch<kernels::MapRows>(between_, in, along_x_, false);
  backend_->launch<kernels::MapColumns>(out, between_, along_y_, false);
}

void Registration::transform(const Image& contrast, int input) {
  resample(contrast, scratch_, input, true);
  fft_->forward(scratch_, spectra_.frame(input == reference_ ? 0 : 1));
}

void Registration::improve_shift(int input) {
  using kernels::Peak;
  const Image spectrum = spectra_.frame(1);
  backend_->launch<kernels::CrossPower>(spectrum, spectra_.frame(0), weights_.gains.frame(input));
  fft_->inverse(spectrum, scratch_);
  with_real(precision_for(scratch_.type()), [&]<class Real>(Real) {
    const Extent runs = searched(scratch_.extent());
    Peak* peaks = peaks_.frame(0).data<Peak>();
    Peak* spare = peaks_.frame(1).data<Peak>();
    backend_->launch(kernels::ColumnPeaks<Real>{{peaks, runs}, scratch_}, runs);
    for (auto count = static_cast<int>(runs.area()); count > 1; std::swap(peaks, spare)) {
      const int groups = kernels::divide_up(count, Peak::group);
      backend_->launch(kernels::HigherPeaks{spare, peaks, std::exchange(count, groups)}, {groups, 1});
    }
    backend_->launch(kernels::AddPeak<Real>{shifts_.data<Shift>() + input, peaks, scratch_}, {1, 1});
  });
}

void Registration::apply(const Image& in, const Image& out) {
  for (int input = 0; input < in.frames(); ++input) {
    if (input == reference_) {
      backend_->copy(in.frame(input), out.frame(input));
    } else {
      resample(in.frame(input), out.frame(input), input, false);
      backend_->launch<kernels::ClampTransmission>(out.frame(input), out.frame(input), 0.0);
    }
  }
}

void Registration::run(const Image& in, const Image& out, const std::vector<Shift>& shifts) {
  set_shifts(shifts);
  apply(in, out);
}

std::vector<Shift> Registration::run(const Image& in, const Image& out) {
  set_shifts(std::vector<Shift>(zooms_.size()));
  if (fft_) {
    // The result's frames hold the contrasts meanwhile.
    for (int input = 0; input < in.frames(); ++input)
      backend_->launch<kernels::ClampTransmission>(out.frame(input), in.frame(input), 1.0);
    transform(out.frame(reference_), reference_);
    for (int input = 0; input < in.frames(); ++input) {
      // The second round starts from the first's shift, which removes the bias of the taper and of the
      // quadratic.
      for (int round = 0; round < 2 && input != reference_; ++round) {
        transform(out.frame(input), input);
        improve_shift(input);
      }
    }
  }
  apply(in, out);
  const Image found = download(*backend_, shifts_);
  return {found.data<Shift>(), found.data<Shift>() + zooms_.size()};
}

}  // namespace phaseline
