#pragma once

#include "gpu/fused.hpp"

namespace phaseline::test {

/// The lengths that run_on_host takes: both inner radices, and outer ones with each kind of factor.
inline constexpr std::array<kernels::LineLayout, 4> host_layouts{{{4, 8}, {7, 8}, {10, 8}, {9, 16}}};

/// A gpu::PassLauncher that runs the GPU's passes on the host, a block at a time.
void run_on_host(const gpu::Pass& pass, kernels::LineLayout layout, Extent blocks);

}  // namespace phaseline::test
