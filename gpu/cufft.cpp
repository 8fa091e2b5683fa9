#include <cufft.h>
#include <dlfcn.h>

#include "gpu/runtime.hpp"

namespace phaseline::gpu {
namespace {

/// Never closed: cuFFT keeps state until the process ends.
void* open_cufft() {
  const std::string name = concat("libcufft.so.", CUFFT_VER_MAJOR);
  for (const std::string& path : {name, concat(PHASELINE_CUDA_LIBRARY_DIR, "/", name)}) {
    if (void* handle = dlopen(path.c_str(), RTLD_NOW)) return handle;
  }
  throw DeviceError("cannot load ", name,
                    ", which this size or precision needs on the GPU; install cuFFT, add its "
                    "folder to LD_LIBRARY_PATH, or use --device cpu");
}

template <class Function>
Function* cufft_function(const char* name) {
  static void* const library = open_cufft();
  void* symbol = dlsym(library, name);
  if (symbol == nullptr) throw DeviceError("cuFFT has no function ", name);
  return reinterpret_cast<Function*>(symbol);
}

void check_cufft(cufftResult status, std::string_view action) {
  if (status == CUFFT_ALLOC_FAILED) throw MemoryError("out of GPU memory: cuFFT cannot ", action);
  if (status != CUFFT_SUCCESS)
    throw DeviceError("cuFFT cannot ", action, " (error ", static_cast<int>(status), ")");
}

class Plan {
 public:
  Plan(Extent extent, cufftType type, int device, cudaStream_t stream) : device_(device), stream_(stream) {
    check_cufft(plan_(&handle_, extent.height, extent.width, type), "plan a transform of " + to_text(extent));
  }
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan() { destroy_(handle_); }

  void run(const Image& in, const Image& out, int direction) const {
    check(cudaSetDevice(device_), "select the GPU");
    check_cufft(set_stream_(handle_, stream_), "choose a stream");
    check_cufft(execute_(handle_, in.data(), out.data(), direction), "run a transform");
  }

 private:
  /// Of cufftXtExec, which takes every type of plan.
  using Execute = cufftResult(cufftHandle, void*, void*, int);

  decltype(&cufftPlan2d) plan_ = cufft_function<decltype(cufftPlan2d)>("cufftPlan2d");
  decltype(&cufftSetStream) set_stream_ = cufft_function<decltype(cufftSetStream)>("cufftSetStream");
  decltype(&cufftDestroy) destroy_ = cufft_function<decltype(cufftDestroy)>("cufftDestroy");
  Execute* execute_ = cufft_function<Execute>("cufftXtExec");
  int device_;
  cudaStream_t stream_;
  cufftHandle handle_ = 0;
};

class Cufft final : public Fft {
 public:
  Cufft(Extent extent, Precision precision, Domain domain, int device, cudaStream_t stream) {
    const auto plan = [&](cufftType in_single, cufftType in_double) {
      const cufftType type = precision == Precision::float32 ? in_single : in_double;
      return std::make_shared<Plan>(extent, type, device, stream);
    };
    forward_ = domain == Domain::complex ? plan(CUFFT_C2C, CUFFT_Z2Z) : plan(CUFFT_R2C, CUFFT_D2Z);
    inverse_ = domain == Domain::complex ? forward_ : plan(CUFFT_C2R, CUFFT_Z2D);
  }

  void forward(const Image& in, const Image& out) override { forward_->run(in, out, CUFFT_FORWARD); }
  void inverse(const Image& in, const Image& out) override { inverse_->run(in, out, CUFFT_INVERSE); }

 private:
  std::shared_ptr<Plan> forward_;
  std::shared_ptr<Plan> inverse_;
};

}  // namespace

std::unique_ptr<Fft> plan_cufft(Extent extent, Precision precision, Fft::Domain domain, int device,
                                cudaStream_t stream) {
  return std::make_unique<Cufft>(extent, precision, domain, device, stream);
}

}  // namespace phaseline::gpu
