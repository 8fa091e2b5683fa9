// The GPU's fused operations: their memory, and the order of their passes.
#pragma once

#include "core/fourier/diffraction.hpp"
#include "core/fourier/fused_tables.hpp"
#include "gpu/diffraction_passes.hpp"
#include "gpu/filter_passes.hpp"
#include "gpu/formation_passes.hpp"

namespace phaseline::gpu {

using Pass =
    std::variant<ForwardRows, FilterColumns, InverseRows, PropagateRows, RelayRows, RelayColumns,
                 PropagateColumns, SpreadRows, DetectColumns, ReturnColumns, CompareColumns, GatherRows>;

/// Runs a pass with a grid of blocks, each on lines of the given layout.
using PassLauncher = std::function<void(const Pass& pass, kernels::LineLayout layout, Extent blocks)>;

constexpr std::size_t shared_bytes(kernels::LineLayout layout) { return layout.slots() * sizeof(Point); }

std::unique_ptr<FourierFilter> make_fused_filter(Backend& backend, PassLauncher launch,
                                                 const FilterSpec& spec, GridLayout layout);
std::unique_ptr<ImageFormation> make_fused_formation(Backend& backend, PassLauncher launch,
                                                     const FormationSpec& spec, GridLayout layout);
std::unique_ptr<Diffraction> make_fused_diffraction(Backend& backend, PassLauncher launch,
                                                    const DiffractionSpec& spec, GridLayout layout);

}  // namespace phaseline::gpu
