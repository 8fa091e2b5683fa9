// Filtering in Fourier space: correct, pad, transform, multiply, invert, crop, convert.
#pragma once

#include <functional>
#include <variant>

#include "core/backend.hpp"
#include "core/fourier/radiograph.hpp"

namespace phaseline {

/// gx(fx) + gy(fy), each term tabulated from zero frequency to Nyquist's: length/2 + 1 values.
struct FrequencySum {
  std::vector<double> along_x;
  std::vector<double> along_y;
};

/// The gain 1/(1 + gx + gy), which is cheaper to compute than to load.
struct Lorentzian {
  FrequencySum terms;
};

/// Any real, even gain. It lives on the back end, indexed [input][kx][|ky|].
struct GainTable {
  Image gains;
};

/// Tabulates gain(gx, gy, input) in double, on several threads.
GainTable tabulate_gain(Backend& backend, const FrequencySum& terms, int inputs, Precision precision,
                        const std::function<double(double gx, double gy, int input)>& gain);

struct FilterSpec {
  Extent frame;
  kernels::Padding padding;
  /// The part of the frame to return.
  Region window;
  std::variant<Lorentzian, GainTable> response;
  kernels::Conversion conversion;
  Precision precision = Precision::float32;
  /// The most outputs that one call will ask for.
  int batch = 1;
  /// False keeps to the FFT library, to compare the two paths.
  bool allow_fused = true;
  /// True if the frames are no transmissions, but floating-point images of either sign.
  bool takes_contrast = false;

  /// How many consecutive frames are filtered, each with its own gain, and summed to make one output.
  [[nodiscard]] int inputs() const;
};

template <class Real>
kernels::Radiographs<Real> as_radiographs(const Image& frames, const Image& calibration,
                                          kernels::Tally* tally) {
  return {frames.data(), frames.type(), frames.extent(), calibration.data<kernels::Calibration<Real>>(),
          tally};
}

/// Frames of any real type, with one frame of kernels::Calibration or none.
struct RawFrames {
  Image frames;
  Image calibration = {};
};

class FourierFilter {
 public:
  virtual ~FourierFilter() = default;

  void run(const Image& frames, const Image& calibration, const Image& out, const DeviceTally& tally) {
    run(std::array{RawFrames{frames, calibration}}, out, tally);
  }
  /// The frames lie all in one stack or, for a single output, each in its own.
  void run(std::span<const RawFrames> stacks, const Image& out, const DeviceTally& tally);
  [[nodiscard]] virtual bool is_fused() const { return true; }

 protected:
  FourierFilter(Backend& backend, FilterSpec spec) : backend_(&backend), spec_(std::move(spec)) {}
  [[nodiscard]] Backend& backend() const { return *backend_; }
  [[nodiscard]] const FilterSpec& spec() const { return spec_; }
  template <class Real>
  [[nodiscard]] kernels::Radiographs<Real> radiographs(const RawFrames& raw, kernels::Tally* tally) const {
    kernels::Radiographs<Real> result = as_radiographs<Real>(raw.frames, raw.calibration, tally);
    result.is_contrast = spec_.takes_contrast;
    return result;
  }
  [[nodiscard]] RawFrames frame_of(std::span<const RawFrames> stacks, int output, int input) const;

 private:
  virtual void filter(std::span<const RawFrames> stacks, const Image& out, kernels::Tally* tally) = 0;

  Backend* backend_;
  FilterSpec spec_;
};

std::unique_ptr<FourierFilter> prepare(Backend& backend, const FilterSpec& spec);

}  // namespace phaseline
