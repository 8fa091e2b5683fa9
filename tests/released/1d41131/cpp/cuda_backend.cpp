#include <gpu/cuda_backend.hpp>

#include "record.hpp"

using namespace phaseline;

void use_cuda_backend(Backend& backend) {
  DEFAULTS(CudaDevice, index, name, memory_bytes, major, minor);
  if (backend.memory() != Memory::device) return;
  const std::vector<CudaDevice> devices = cuda_devices();
  CHECK(make_cuda_backend()->device_index() == devices[0].index);
  CHECK(make_cuda_backend(0)->threads() > 0 && make_cuda_backend(0, 2)->threads() == 2);
}
