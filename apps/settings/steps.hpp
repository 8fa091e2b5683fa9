// The steps of `filter`, from their keys.
#pragma once

#include "apps/settings/options.hpp"
#include "core/filters/chain.hpp"

namespace phaseline::app {

struct ChainSettings {
  Chain chain;
  /// The steps as --step spells them.
  std::string recipe;
  /// The kernels and maps that were read.
  std::vector<Path> files;
  /// For each radius-map=FILE: that file, and the chain that makes it.
  std::vector<std::pair<Path, Chain>> radius_maps;
};

/// A step is a text, "gaussian:sigma=1.5,size=9", or a map from its name to its keys.
ChainSettings read_chain(const std::vector<Node>& steps, std::optional<PixelType> output_type,
                         Precision precision);

/// What a chain that fits its input makes of the pixels and the values.
Planes after_chain(const Chain& chain, Planes planes);

/// A line for each step, with its keys.
std::string steps_help();

}  // namespace phaseline::app
