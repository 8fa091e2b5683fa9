// The section `validation`: what to vary, and how to judge the result.
#pragma once

#include "apps/settings/sweep.hpp"

namespace phaseline::app {

/// The names of two bodies, or groups, of the sample.
struct Feature {
  std::string body;
  std::string against;
};

enum class Objective { rmse, cnr, resolution };

struct Validation {
  Sweep sweep;
  /// Empty for the retrieval's material.
  Words truth;
  std::optional<int> seeds;
  std::optional<Feature> feature;
  Objective objective = Objective::rmse;
  /// A point that resolves less is passed over.
  std::optional<Length> resolution;
  /// The mean in the sample, over the whole scan.
  std::optional<AbsorbedDose> dose;
  bool in_slices = false;
};

Type<Validation> validation_section();
/// A row for each setting that is one value, which only puts that into `given`, to be laid over those of a
/// file.
Options validation_arguments(Node& given);

}  // namespace phaseline::app
