#include "physics/correction/registration.hpp"

#include "physics/correction/correction_kernels.hpp"

namespace phaseline {
namespace {

/// The peak of a periodic correlation within a quarter of the frame, refined by the quadratic around it.
Shift find_peak(const Image& correlation) {
  const Extent extent = correlation.extent();
  const std::vector<double> values = to_doubles(correlation);
  const auto at = [&](int x, int y) {
    return values[extent.index(kernels::modulo(x, extent.width), kernels::modulo(y, extent.height))];
  };
  Offset peak;
  double highest = at(0, 0);
  for (int y = -extent.height / 4; y <= extent.height / 4; ++y) {
    for (int x = -extent.width / 4; x <= extent.width / 4; ++x) {
      if (at(x, y) > highest) {
        highest = at(x, y);
        peak = {x, y};
      }
    }
  }
  const auto near = [&](int dx, int dy) { return at(peak.x + dx, peak.y + dy); };
  const double gx = (near(1, 0) - near(-1, 0)) / 2;
  const double gy = (near(0, 1) - near(0, -1)) / 2;
  // The small extra curvature keeps the step finite along a ridge, which a straight fibre gives.
  const double damping = 1e-4 * std::abs(highest) + std::numeric_limits<float>::min();
  const double xx = 2 * highest - near(1, 0) - near(-1, 0) + damping;
  const double yy = 2 * highest - near(0, 1) - near(0, -1) + damping;
  const double xy = (near(1, -1) + near(-1, 1) - near(1, 1) - near(-1, -1)) / 4;
  const double determinant = xx * yy - xy * xy;
  if (!(determinant > 0)) return {static_cast<double>(peak.x), static_cast<double>(peak.y)};
  return {peak.x + std::clamp((yy * gx - xy * gy) / determinant, -1.0, 1.0),
          peak.y + std::clamp((xx * gy - xy * gx) / determinant, -1.0, 1.0)};
}

}  // namespace

Registration::Registration(Backend& backend, const std::vector<Geometry>& geometries, Extent frame,
                           Precision precision, GainTable weights)
    : backend_(&backend), reference_(most_magnified(geometries)), weights_(std::move(weights)) {
  for (const Geometry& geometry : geometries)
    zooms_.push_back(geometry.magnification() / geometries[reference_].magnification());
  if (weights_.gains.empty()) return;
  fft_ = backend.plan_fft(frame, precision, Fft::Domain::real);
  scratch_ = backend.allocate(frame, real_type(precision), 1);
  spectra_ = backend.allocate({frame.width / 2 + 1, frame.height}, complex_type(precision), 2);
}

void Registration::resample(const Image& in, const Image& out, int input, Shift shift, bool tapered) {
  const double zoom = zooms_[input];
  backend_->launch<kernels::Resample>(out, in.frame(input), zoom, zoom * shift.x, zoom * shift.y, tapered);
}

Shift Registration::measure(const Image& in, int input) {
  // The second round starts from the first's shift, which removes the bias of the taper and of the quadratic.
  Shift shift;
  for (int round = 0; round < 2; ++round) {
    const Image spectrum = spectra_.frame(1);
    resample(in, scratch_, input, shift, true);
    fft_->forward(scratch_, spectrum);
    backend_->launch<kernels::CrossPower>(spectrum, spectra_.frame(0), weights_.gains.frame(input));
    fft_->inverse(spectrum, scratch_);
    const Shift rest = find_peak(download(*backend_, scratch_));
    shift = {shift.x + rest.x, shift.y + rest.y};
  }
  return shift;
}

std::vector<Shift> Registration::run(const Image& in, const Image& out) {
  std::vector<Shift> shifts(zooms_.size());
  if (fft_) {
    resample(in, scratch_, reference_, {}, true);
    fft_->forward(scratch_, spectra_.frame(0));
  }
  for (int input = 0; input < std::ssize(shifts); ++input) {
    if (fft_ && input != reference_) shifts[input] = measure(in, input);
    resample(in, out.frame(input), input, shifts[input], false);
  }
  return shifts;
}

}  // namespace phaseline
