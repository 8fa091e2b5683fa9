// Brings holograms from several distances to one magnification and one position.
#pragma once

#include "core/fourier/fourier_filter.hpp"
#include "physics/optics/geometry.hpp"

namespace phaseline {

/// In pixels of the output.
struct Shift {
  double x = 0;
  double y = 0;
};

class Registration {
 public:
  /// `weights` are on each input's cross-correlation with the most magnified. With none it only rescales.
  Registration(Backend& backend, const std::vector<Geometry>& geometries, Extent frame, Precision precision,
               GainTable weights);

  /// Both have a corrected frame for each input. Returns how far each input lay from the reference.
  std::vector<Shift> run(const Image& in, const Image& out);

 private:
  void resample(const Image& in, const Image& out, int input, Shift shift, bool tapered);
  Shift measure(const Image& in, int input);

  Backend* backend_;
  int reference_;
  std::vector<double> zooms_;
  GainTable weights_;
  std::unique_ptr<Fft> fft_;
  Image scratch_;
  Image spectra_;
};

}  // namespace phaseline
