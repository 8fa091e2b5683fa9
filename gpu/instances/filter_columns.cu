#include "gpu/filter_passes.hpp"
#include "gpu/launch_pass.cuh"

namespace phaseline::gpu {
template cudaError_t launch_pass(const FilterColumns&, kernels::LineLayout, Extent, cudaStream_t);
}
