#pragma once

#include "core/backend.hpp"
#include "core/runtime/threads.hpp"

namespace phaseline::cpu {

std::unique_ptr<Fft> plan_fftw(ThreadPool& pool, Extent extent, Precision precision, Fft::Domain domain);

}  // namespace phaseline::cpu
