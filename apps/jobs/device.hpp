#pragma once

#include "core/backend.hpp"

namespace phaseline::app {

struct Device {
  std::unique_ptr<Backend> backend;
  /// The back end's description and, if it was chosen for want of a GPU, why.
  std::string description;
};

/// `request` is "auto", "cpu", "cuda" or "cuda:N". Only "auto" falls back to the CPU. Zero threads means all
/// cores. Where no GPU is named, the ranks on a host take its GPUs in turn.
Device open_device(const std::string& request, int threads, int local_rank = 0);

}  // namespace phaseline::app
