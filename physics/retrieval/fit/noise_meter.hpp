#pragma once

#include "core/backend.hpp"

namespace phaseline {

/// The standard deviation of photon noise in the empty beam, from the quietest parts of the frames, since the
/// finest fringes look like noise.
class NoiseMeter {
 public:
  NoiseMeter(Backend& backend, Extent frame, int frames, Precision precision);
  [[nodiscard]] double measure(const Image& frames) const;

 private:
  Backend* backend_;
  Image variances_;
};

}  // namespace phaseline
