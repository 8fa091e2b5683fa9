#pragma once

#include "core/backend.hpp"

namespace phaseline {

/// Zero threads means one for each core that the process may use.
std::unique_ptr<Backend> make_cpu_backend(int threads = 0);

}  // namespace phaseline
