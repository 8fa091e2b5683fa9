// Single passes over floating-point images that are on the back end. They are queued, and check nothing.
#pragma once

#include <optional>

#include "core/backend.hpp"

namespace phaseline {

struct PasteOptions {
  /// By default the whole of each frame.
  std::optional<Region> from = {};
  Offset to = {};
  double weight = 1;
  /// True adds to what is there.
  bool add = false;
};

/// Of real or complex frames.
void paste(Backend& backend, const Image& in, const Image& out, const PasteOptions& options);

/// wave(x, y) *= along_x[x] · along_y[y], with factors from upload_factors().
void multiply_separable(Backend& backend, const Image& wave, const Image& along_x, const Image& along_y);

}  // namespace phaseline
