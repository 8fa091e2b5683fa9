#include "core/error.hpp"
#include "gpu/cuda_backend.hpp"

namespace phaseline {
namespace {
constexpr std::string_view reason = "this build has no CUDA support";
}

std::vector<CudaDevice> cuda_devices() { throw DeviceError(reason); }
std::unique_ptr<Backend> make_cuda_backend(int /*device*/, int /*threads*/) { throw DeviceError(reason); }

}  // namespace phaseline
