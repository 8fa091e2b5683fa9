// What other methods take from Paganin's.
#pragma once

#include "physics/retrieval/filter_solver.hpp"

namespace phaseline {

/// The gain 1/(1 + πλz (δ/β) f²), given the terms of f².
Lorentzian paganin_response(const Retrieval& retrieval, FrequencySum squared_frequency);
double paganin_reach(const Retrieval& retrieval, Length pixel);
PreparedMethod prepare_paganin(Backend& backend, const Retrieval& retrieval, const FilterSpec& grid);
/// For the methods that rest on the transport-of-intensity equation.
RetrievalMethod::Advice near_field_advice(const Retrieval& retrieval);

}  // namespace phaseline
