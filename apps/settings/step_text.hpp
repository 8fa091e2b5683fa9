// Steps as --step spells them: "gaussian:sigma=1.5,size=9".
#pragma once

#include "apps/settings/field.hpp"
#include "core/filters/chain.hpp"

namespace phaseline::app {

struct ReadChain {
  Chain chain;
  /// The kernels and maps that were read.
  std::vector<Path> files;
  /// For each radius-map=FILE: that file, and the chain that makes it.
  std::vector<std::pair<Path, Chain>> radius_maps;
};

/// `dtype` may be empty. In place of a file, "@0" names the first of `arrays`.
ReadChain read_chain(const Words& steps, const std::string& dtype, Precision precision,
                     const std::vector<Image>& arrays = {});

/// Any real type, by NumPy's name.
PixelType read_pixel_type(const Field& name);

/// A line for each step, with its keys.
std::string steps_help();

}  // namespace phaseline::app
