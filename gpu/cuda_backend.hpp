// The way in to the CUDA back end. A build without CUDA has these too, and they report its absence.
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

/// `threads` read and write files for it; zero means one a core. Throws DeviceError if it cannot be used.
std::unique_ptr<Backend> make_cuda_backend(int device = 0, int threads = 0);

}  // namespace phaseline
