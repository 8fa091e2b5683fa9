// The CPU's transforms: FFTW's, and the fused operations.
#pragma once

#include "core/fourier/diffraction.hpp"
#include "core/fourier/fused_tables.hpp"
#include "core/runtime/threads.hpp"

namespace phaseline::cpu {

std::unique_ptr<Fft> plan_fftw(ThreadPool& pool, Extent extent, Precision precision, Fft::Domain domain);

std::unique_ptr<FourierFilter> make_fused_filter(Backend& backend, ThreadPool& pool, const FilterSpec& spec,
                                                 GridLayout layout);
std::unique_ptr<ImageFormation> make_fused_formation(Backend& backend, ThreadPool& pool,
                                                     const FormationSpec& spec, GridLayout layout);
std::unique_ptr<Diffraction> make_fused_diffraction(Backend& backend, ThreadPool& pool,
                                                    const DiffractionSpec& spec, GridLayout layout);

}  // namespace phaseline::cpu
