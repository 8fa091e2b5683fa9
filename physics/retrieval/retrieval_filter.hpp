// The Fourier filter that each retrieval method amounts to.
#pragma once

#include "core/fourier/fourier_filter.hpp"
#include "physics/retrieval/retrieval.hpp"

namespace phaseline {

/// f² in 1/m², term by term.
FrequencySum squared_frequencies(Extent grid, Lengths pixel);

/// The grid that frames are padded to.
Extent padded_size(const Retrieval& retrieval, Extent frame);

/// For the Paganin family its output is a contrast; for CTF, an attenuation.
std::variant<Lorentzian, GainTable> frequency_response(Backend& backend, const Retrieval& retrieval,
                                                       Extent grid);

/// s(f) = (sin χ + (β/δ) cos χ) · blur for one input: its contrast is 2s times the phase.
class ContrastTransfer {
 public:
  ContrastTransfer(const Retrieval& retrieval, int input);
  double operator()(double fx2, double fy2) const;

 private:
  double chirp_;
  double beta_delta_;
  double blur_x_;
  double blur_y_;
};

/// The output quantity for each unit of attenuation; for a transmission, 1.
double output_scale(const Retrieval& retrieval);

}  // namespace phaseline
