
#include <cufft.h>
#include <dlfcn.h>

#include "gpu/runtime.hpp"

namespace phaseline::gpu {
namespace {

class Library {
 public:
  static const Library& get() {
    static const Library library;
    return library;
  }

 private:
  /// Never closed: cuFFT keeps state until the process ends.
  static void* open() {
    const std::string name = concat("libcufft.so.", CUFFT_VER_MAJOR);
    for (const std::string& path : {name, concat(PHASELINE_CUDA_LIBRARY_DIR, "/", name)}) {
      if (void* handle = dlopen(path.c_str(), RTLD_NOW)) return handle;
    }
    throw DeviceError("cannot load ", name,
                      ", which this size or precision needs on the GPU; install cuFFT, add its "
                      "folder to LD_LIBRARY_PATH, or use --device cpu");
  }

  template <class Function>
  Function* find(const char* name) const {
    void* symbol = dlsym(handle_, name);
    if (symbol == nullptr) throw DeviceError("cuFFT has no function ", name);
    return reinterpret_cast<Function*>(symbol);
  }

  void* handle_ = open();

 public:
  decltype(&cufftPlan2d) plan = find<decltype(cufftPlan2d)>("cufftPlan2d");
  decltype(&cufftSetStream) set_stream = find<decltype(cufftSetStream)>("cufftSetStream");
  decltype(&cufftDestroy) destroy = find<decltype(cufftDestroy)>("cufftDestroy");
  /// cufftXtExec, which takes every type of plan.
  cufftResult (*execute)(cufftHandle, void*, void*,
                         int) = find<cufftResult(cufftHandle, void*, void*, int)>("cufftXtExec");
};

void check_cufft(cufftResult status, std::string_view action) {
  if (status == CUFFT_ALLOC_FAILED) throw MemoryError("out of GPU memory: cuFFT cannot ", action);
  if (status != CUFFT_SUCCESS)
    throw DeviceError("cuFFT cannot ", action, " (error ", static_cast<int>(status), ")");
}

class Plan {
 public:
  Plan(Extent extent, cufftType type) : library_(&Library::get()) {
    check_cufft(library_->plan(&handle_, extent.height, extent.width, type),
                "plan a transform of " + to_text(extent));
  }
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan() { library_->destroy(handle_); }

  void run(void* in, void* out, int direction, cudaStream_t stream) const {
    check_cufft(library_->set_stream(handle_, stream), "choose a stream");
    check_cufft(library_->execute(handle_, in, out, direction), "run a transform");
  }

 private:
  const Library* library_;
  cufftHandle handle_ = 0;
};

class Cufft final : public Fft {
 public:
  Cufft(Extent extent, Precision precision, Domain domain, int device, cudaStream_t stream)
      : device_(device), stream_(stream) {
    const bool single = precision == Precision::float32;
    if (domain == Domain::complex) {
      forward_ = inverse_ = std::make_shared<Plan>(extent, single ? CUFFT_C2C : CUFFT_Z2Z);
    } else {
      forward_ = std::make_shared<Plan>(extent, single ? CUFFT_R2C : CUFFT_D2Z);
      inverse_ = std::make_shared<Plan>(extent, single ? CUFFT_C2R : CUFFT_Z2D);
    }
  }

  void forward(const Image& in, const Image& out) override { run(*forward_, in, out, CUFFT_FORWARD); }
  void inverse(const Image& in, const Image& out) override { run(*inverse_, in, out, CUFFT_INVERSE); }

 private:
  void run(const Plan& plan, const Image& in, const Image& out, int direction) const {
    check(cudaSetDevice(device_), "select the GPU");
    plan.run(in.data(), out.data(), direction, stream_);
  }

  int device_;
  cudaStream_t stream_;
  std::shared_ptr<Plan> forward_;
  std::shared_ptr<Plan> inverse_;
};

}  // namespace

std::unique_ptr<Fft> plan_cufft(Extent extent, Precision precision, Fft::Domain domain, int device,
                                cudaStream_t stream) {
  return std::make_unique<Cufft>(extent, precision, domain, device, stream);
}

}  // namespace phaseline::gpu
