#pragma once

#include "apps/bench/bench.hpp"
#include "physics/retrieval/retrieve.hpp"

namespace phaseline::bench {

/// R1 and R2: random uint16 counts with a flat and a dark; Paganin at 20 keV, 0.5 m, 1 µm and δ/β 250.
struct RetrievalWorkload {
  RetrievalWorkload(Backend& backend, Extent frame, int frames);

  /// Checks the result for one frame against double precision, and its padding against twice the frame's
  /// size.
  [[nodiscard]] std::string check(Backend& backend, int frame, const Image& result, bool fused) const;

  Retrieval retrieval;
  Image counts;
  Scan scan;
};

}  // namespace phaseline::bench
