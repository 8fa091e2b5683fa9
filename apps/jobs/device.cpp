#include "apps/jobs/device.hpp"

#include "core/cpu/cpu_backend.hpp"
#include "core/error.hpp"
#include "gpu/cuda_backend.hpp"

namespace phaseline::app {

Device open_device(const std::string& request, int threads, int local_rank) {
  const auto own_gpu = [&] {
    return local_rank == 0 ? 0 : local_rank % static_cast<int>(cuda_devices().size());
  };
  const auto described = [](std::unique_ptr<Backend> backend, const std::string& reason = "") {
    std::string description = backend->description() + reason;
    return Device{std::move(backend), std::move(description)};
  };
  if (request == "cpu") return described(make_cpu_backend(threads));
  if (request == "auto") {
    try {
      return described(make_cuda_backend(own_gpu(), threads));
    } catch (const Error& error) {
      return described(make_cpu_backend(threads), concat(", because ", error.what()));
    }
  }
  const auto index =
      request == "cuda" ? 0 : to_integer(request.starts_with("cuda:") ? request.substr(5) : "");
  if (!index || *index < 0 || *index > 1023)
    throw InputError("--device: ", quote(request), " is not one of auto, cpu, cuda, cuda:N");
  try {
    return described(make_cuda_backend(request == "cuda" ? own_gpu() : static_cast<int>(*index), threads));
  } catch (const DeviceError& error) {
    throw DeviceError("cannot use --device ", request, ": ", error.what(), "; --device cpu needs no GPU");
  }
}

}  // namespace phaseline::app
