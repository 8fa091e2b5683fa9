// Each step, prepared: a function that holds its tables and scratch memory. Its images have a frame for each
// channel, and are two different ones.
#pragma once

#include <functional>

#include "core/filters/steps.hpp"

namespace phaseline::stages {

using Stage = std::function<void(const Image& in, const Image& out)>;

struct Site {
  Backend* backend;
  Precision precision;
  Planes in;
  Planes out;
  /// The value that stands for white in the output.
  double full_scale = 1;

  [[nodiscard]] Image scratch(Extent extent, int frames) const {
    return backend->allocate(extent, real_type(precision), frames);
  }
  [[nodiscard]] Image table(const std::vector<double>& values, Extent extent) const {
    return upload(*backend, from_doubles(values, extent, precision));
  }
  /// A stage that launches Kernel{out, in, fields...}.
  template <template <class> class Kernel, class... Fields>
  [[nodiscard]] Stage launching(Fields... fields) const {
    return [=, queue = backend](const Image& from, const Image& to) {
      queue->launch<Kernel>(to, from, fields...);
    };
  }
};

Stage stage_for(const Site& site, const Step& step);

}  // namespace phaseline::stages
