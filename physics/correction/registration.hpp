// Brings holograms from several distances to one magnification and one position.
#pragma once

#include "physics/retrieval/retrieval_filter.hpp"

namespace phaseline {

/// In pixels of the output.
struct Shift {
  double x = 0;
  double y = 0;
};

/// What the cross-correlation of each input with the reference is weighted by. Holograms at two distances
/// show a frequency with opposite signs wherever their contrast transfers do, so a plain correlation has no
/// clean peak.
GainTable alignment_weights(Backend& backend, const Retrieval& retrieval, Extent frame);

class Registration {
 public:
  /// Empty weights only rescale.
  Registration(Backend& backend, const Retrieval& retrieval, Extent frame, GainTable weights);

  /// Both have a corrected frame for each input. Returns how far each input's features lay from the
  /// reference's.
  std::vector<Shift> run(const Image& in, const Image& out);

 private:
  void resample(const Image& in, const Image& out, int input, Shift shift, bool tapered);
  Shift measure(const Image& in, int input);

  Backend* backend_;
  Precision precision_;
  int reference_;
  std::vector<double> zooms_;
  GainTable weights_;
  std::unique_ptr<Fft> fft_;
  Image scratch_;
  Image spectra_;
};

}  // namespace phaseline
