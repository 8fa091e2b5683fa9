// The way in to the CUDA back end. In a build without CUDA these report that, so callers need no
// conditionals.
#pragma once

#include "core/backend.hpp"

namespace phaseline {

struct CudaDevice {
  int index = 0;
  std::string name;
  std::size_t memory_bytes = 0;
  int major = 0;
  int minor = 0;
};

/// At least one device. Throws DeviceError, saying why, if there is none.
std::vector<CudaDevice> cuda_devices();

/// `threads` read and write files for it; zero means one for each core. Throws DeviceError if it cannot be
/// used.
std::unique_ptr<Backend> make_cuda_backend(int device = 0, int threads = 0);

}  // namespace phaseline
