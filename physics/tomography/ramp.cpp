#include "physics/tomography/ramp.hpp"

#include "core/decimation.hpp"
#include "physics/tomography/ramp_kernels.hpp"

namespace phaseline {
namespace {

double window(RampFilter filter, double frequency) {
  switch (filter) {
    case RampFilter::shepp_logan: return sinc(frequency);
    case RampFilter::cosine: return std::cos(kernels::pi * frequency);
    case RampFilter::hann: return std::pow(std::cos(kernels::pi * frequency), 2);
    case RampFilter::ramp: break;
  }
  return 1;
}

/// The transform of the ramp's samples in space, 1/4 at 0 and -1/(πn)² at odd n. Samples of |f| itself would
/// shift the whole slice: Kak and Slaney, Principles of Computerized Tomographic Imaging, section 3.3.3.
std::vector<double> ramp_response(int length, int frequencies) {
  std::vector<double> cosines(length);
  for (int i = 0; i < length; ++i) cosines[i] = std::cos(2 * kernels::pi * i / length);
  std::vector<double> response(frequencies, 0.25);
  for (int n = 1; 2 * n < length; n += 2) {
    const double tap = -2 / std::pow(kernels::pi * n, 2);
    int phase = 0;
    for (double& value : response) {
      value += tap * cosines[phase];
      phase += phase + n < length ? n : n - length;
    }
  }
  return response;
}

/// Twice the field's diameter keeps a convolution from wrapping. At that distance the ramp's tail is so level
/// that a twentieth less changes nothing, and keeps a detector of 2048 columns at 4096.
int padded_length(const ScanGeometry& geometry) { return static_cast<int>(0.95 * 4 * geometry.reach()) + 1; }

}  // namespace

Ramp::Ramp(Backend& backend, const ScanGeometry& geometry, RampFilter filter, double origin, int oversampling)
    : width_(geometry.detector.width),
      lines_(backend, padded_length(geometry)),
      frequencies_(static_cast<int>(highest_frequency * length()) + 1),
      wrap_(length() / 2 + static_cast<int>(geometry.axis)),
      weights_(upload_table(backend, ray_weights(geometry))) {
  const std::vector<double> ramp = ramp_response(length(), frequencies_);
  const double spacing =
      oversampling == 0 ? 0 : static_cast<double>(length()) / LineTables::length_for(oversampling * length());
  std::vector<std::complex<double>> response(frequencies_);
  for (int k = 0; k < frequencies_; ++k) {
    const double frequency = static_cast<double>(k) / length();
    const double gain = ramp[k] * window(filter, frequency) / std::pow(sinc(frequency * spacing), 2);
    response[k] = gain / length() * std::polar(k == 0 ? 0.5 : 1.0, 2 * kernels::pi * frequency * origin);
  }
  response_ = upload_factors(backend, response, Precision::float32);
}

kernels::RowSpectra Ramp::run(Backend& queue, kernels::Planes<const float> projections, int rows,
                              int first_angle, int angles, const Image& storage) const {
  const kernels::RowSpectra spectra{storage.data(), frequencies_,
                                    kernels::divide_up(rows, reals_per_point(queue))};
  queue.launch(kernels::FilterRows{.line_plan = lines_.plan(),
                                   .projections = projections,
                                   .extent = {width_, rows},
                                   .wrap = wrap_,
                                   .weights = weights_.data<float>() + kernels::wide(first_angle, width_),
                                   .response = response_.data<kernels::Complex<float>>(),
                                   .spectra = spectra},
               angles, spectra.groups);
  return spectra;
}

}  // namespace phaseline
