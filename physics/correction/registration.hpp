// Brings holograms from several distances to one magnification and one position.
#pragma once

#include "core/fourier/fourier_filter.hpp"
#include "physics/correction/shift.hpp"
#include "physics/optics/geometry.hpp"

namespace phaseline {

class Registration {
 public:
  /// `weights` are on each input's cross-correlation with the most magnified. With none it only rescales.
  Registration(Backend& backend, const std::vector<Geometry>& geometries, Extent frame, Precision precision,
               GainTable weights);

  /// Both have a corrected frame for each input. Returns how far each input lay from the reference.
  std::vector<Shift> run(const Image& in, const Image& out);
  /// The same with shifts that are known.
  void run(const Image& in, const Image& out, const std::vector<Shift>& shifts);

 private:
  void set_shifts(const std::vector<Shift>& shifts);
  void resample(const Image& in, const Image& out, int input, bool tapered);
  /// Leaves the spectrum of an input, shifted as far as is known, in spectra_.
  void transform(const Image& contrast, int input);
  void improve_shift(int input);
  void apply(const Image& in, const Image& out);

  Backend* backend_;
  int reference_;
  std::vector<double> zooms_;
  GainTable weights_;
  Image shifts_;
  Image along_x_;
  Image along_y_;
  Image between_;
  std::unique_ptr<Fft> fft_;
  Image scratch_;
  /// The reference's, and another's.
  Image spectra_;
  Image peaks_;
};

}  // namespace phaseline
