// What the methods that are one Fourier filter share.
#pragma once

#include "physics/retrieval/method.hpp"

namespace phaseline {

/// A kernel that decays exponentially matters for this many of its decay lengths.
inline constexpr double decay_lengths = 10;

/// f² in 1/m², term by term.
FrequencySum squared_frequencies(Extent grid, Lengths pixel);

/// λz in m², at the equivalent distance of a plane wave.
double lambda_z(const Retrieval& retrieval, const Geometry& geometry);

/// What a filter makes of the contrast I - 1.
enum class Filtered { contrast, attenuation };

/// The filter and any unsharp mask. Without the mask, and for one energy, the calibration before the filter
/// and the conversion after it are fused into it.
PreparedMethod prepare_filter(const Retrieval& retrieval, FilterSpec grid,
                              std::variant<Lorentzian, GainTable> response, Filtered result);

// What other methods take from methods/paganin.cpp.

/// The gain 1/(1 + πλz (δ/β) f²), given the terms of f².
Lorentzian paganin_response(const Retrieval& retrieval, FrequencySum squared_frequency);
double paganin_reach(const Retrieval& retrieval, Length pixel);
PreparedMethod prepare_paganin(Backend& backend, const Retrieval& retrieval, const FilterSpec& grid);
/// For the methods that rest on the transport-of-intensity equation.
RetrievalMethod::Advice near_field_advice(const Retrieval& retrieval);

// What the nonlinear method takes from methods/ctf.cpp.

/// The filter alone, with what it needs to align the frames.
PreparedMethod prepare_ctf_filter(Backend& backend, const Retrieval& retrieval, const FilterSpec& grid);
/// Half as far as the finest fringes reach: on a periodic grid, the margins to both sides are one.
double fringe_margin(const Retrieval& retrieval, Length pixel);
/// A frame that is zero outside the given support, or empty.
Image upload_support(Backend& backend, const Retrieval& retrieval);
Parameter non_negative_parameter(Retrieval& retrieval, Presence presence);
Parameter align_parameter(Retrieval& retrieval, Presence presence);

}  // namespace phaseline
