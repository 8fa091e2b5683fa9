#include "gpu/cuda_backend.hpp"

#include "core/runtime/threads.hpp"
#include "gpu/fused.hpp"
#include "gpu/launch.hpp"
#include "gpu/runtime.hpp"

namespace phaseline {
namespace {

using gpu::check;

int device_count() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver)
    throw DeviceError("no NVIDIA driver for CUDA ", CUDART_VERSION / 1000, " is installed");
  if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0))
    throw DeviceError("no NVIDIA GPU is visible");
  check(status, "count the GPUs");
  return count;
}

CudaDevice describe_device(int index) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, index), "read a GPU's properties");
  return {index, properties.name, properties.totalGlobalMem, properties.major, properties.minor};
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(CudaDevice device, int threads) : device_(std::move(device)), threads_(threads) {
    select();
    check(cudaDeviceGetAttribute(&shared_limit_, cudaDevAttrMaxSharedMemoryPerBlockOptin, device_.index),
          "read the limit on shared memory");
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
    stream_.reset(stream);
  }

  [[nodiscard]] std::string description() const override {
    return concat(device_.name, " (cuda:", device_.index, ")");
  }
  [[nodiscard]] Memory memory() const override { return Memory::device; }
  [[nodiscard]] int threads() const override { return threads_; }

  [[nodiscard]] std::size_t available_bytes() const override {
    select();
    std::size_t available = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&available, &total), "read the free memory");
    return available;
  }

  [[nodiscard]] std::unique_ptr<Backend> fork(int threads) const override {
    return std::make_unique<CudaBackend>(device_, threads);
  }

  Image allocate(Extent extent, PixelType type, int frames) override {
    const std::size_t bytes = Image::bytes_for(extent, type, frames);
    select();
    void* memory = nullptr;
    check(cudaMalloc(&memory, bytes), "allocate " + format_bytes(static_cast<double>(bytes)));
    return {std::shared_ptr<void>(memory, cudaFree), Memory::device, extent, type, frames};
  }

  Image allocate_staging(Extent extent, PixelType type, int frames) override {
    // The driver stalls every stream while it pins, and existing huge pages pin far sooner than its own.
    constexpr int page = 4096;
    const auto count = kernels::divide_up<std::size_t>(Image::bytes_for(extent, type, frames), page);
    const Image pages({page, static_cast<int>(count + 1)}, PixelType::uint8);
    std::memset(pages.data(), 0, pages.bytes());
    void* start = pages.data();
    std::size_t room = pages.bytes();
    std::align(page, pages.bytes() - page, start, room);  // No page may be pinned twice.
    select();
    check(cudaHostRegister(start, pages.bytes() - page, cudaHostRegisterPortable),
          "pin " + format_bytes(static_cast<double>(pages.bytes())));
    return {std::shared_ptr<void>(start, [pages](void* pinned) { cudaHostUnregister(pinned); }), Memory::host,
            extent, type, frames};
  }

  void wait() override { check(cudaStreamSynchronize(stream_.get()), "finish its work"); }

  [[nodiscard]] int device_index() const override { return device_.index; }
  [[nodiscard]] std::uintptr_t stream() const override {
    return std::bit_cast<std::uintptr_t>(stream_.get());
  }

  void hand_over(std::uintptr_t other_stream) override {
    select();
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
    const std::unique_ptr<CUevent_st, cudaError_t (*)(cudaEvent_t)> owner(event, cudaEventDestroy);
    check(cudaEventRecord(event, stream_.get()), "record an event");
    check(cudaStreamWaitEvent(std::bit_cast<cudaStream_t>(other_stream), event, 0), "order two streams");
  }

  void accumulate(const Image& table) override {
    select();
    check(table.type() == PixelType::float64
              ? gpu::launch_accumulate(table.data<double>(), table.extent(), stream_.get())
              : gpu::launch_accumulate(table.data<kernels::Tally::Count>(), table.extent(), stream_.get()),
          "launch a running sum");
  }

  std::unique_ptr<Fft> plan_fft(Extent extent, Precision precision, Fft::Domain domain) override {
    select();
    return gpu::plan_cufft(extent, precision, domain, device_.index, stream_.get());
  }

  [[nodiscard]] std::size_t line_bytes() const override { return shared_limit_; }

  std::unique_ptr<FourierFilter> fuse(const FilterSpec& spec) override {
    const auto layout = fused_layout(spec.padding.grid, spec.precision);
    return layout && fits(*layout) ? gpu::make_fused_filter(*this, launcher(), spec, *layout) : nullptr;
  }

  std::unique_ptr<ImageFormation> fuse(const FormationSpec& spec) override {
    const auto layout = fused_layout(spec.grid, spec.precision);
    return layout && fits(*layout) ? gpu::make_fused_formation(*this, launcher(), spec, *layout) : nullptr;
  }

  std::unique_ptr<Diffraction> fuse(const DiffractionSpec& spec) override {
    const auto layout = fused_layout(spec.grid, spec.precision);
    return layout && fits(*layout) ? gpu::make_fused_diffraction(*this, launcher(), spec, *layout) : nullptr;
  }

 private:
  /// The current device is a property of the calling thread, which may change from call to call.
  void select() const { check(cudaSetDevice(device_.index), "select the GPU"); }

  void copy_bytes(const void* from, void* to, std::size_t bytes) override {
    select();
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_.get()), "copy an image");
  }

  void run(const kernels::Launch& launch) override {
    select();
    launch.on_cuda(launch, stream_.get());
    check(cudaGetLastError(), "launch a kernel");
  }

  QueuedSum start_sum(kernels::Launch launch) override {
    constexpr int most_blocks = 1024;
    if (!partial_sums_) {
      // The blocks write straight to the host: a copy would take longer than many a kernel.
      void* pinned = nullptr;
      select();
      check(cudaMallocHost(&pinned, sizeof(kernels::Sums) * most_blocks * most_queued_sums),
            "pin memory for sums");
      partial_sums_.reset(static_cast<kernels::Sums*>(pinned));
    }
    const std::size_t slot = sums_queued_++ % most_queued_sums;
    launch.parts =
        std::span(partial_sums_.get() + slot * most_blocks, std::clamp(launch.extent.height, 1, most_blocks));
    run(launch);
    return [this, parts = launch.parts] {
      wait();
      return total_of(parts);
    };
  }

  [[nodiscard]] bool fits(GridLayout layout) const {
    return std::max(gpu::shared_bytes(layout.rows), gpu::shared_bytes(layout.columns)) <=
           static_cast<std::size_t>(shared_limit_);
  }

  gpu::PassLauncher launcher() {
    return [this](const gpu::Pass& pass, kernels::LineLayout layout, Extent blocks) {
      select();
      const auto start = [&](const auto& one) {
        return gpu::launch_pass(one, layout, blocks, stream_.get());
      };
      check(std::visit(start, pass), "launch a fused kernel");
    };
  }

  CudaDevice device_;
  int threads_;
  int shared_limit_ = 0;
  std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)> stream_{nullptr, cudaStreamDestroy};
  std::unique_ptr<kernels::Sums, cudaError_t (*)(void*)> partial_sums_{nullptr, cudaFreeHost};
  std::size_t sums_queued_ = 0;
};

}  // namespace

std::vector<CudaDevice> cuda_devices() {
  std::vector<CudaDevice> devices(device_count());
  for (int index = 0; index < std::ssize(devices); ++index) devices[index] = describe_device(index);
  return devices;
}

std::unique_ptr<Backend> make_cuda_backend(int device, int threads) {
  const int count = device_count();
  if (device < 0 || device >= count)
    throw DeviceError("there is no cuda:", device, "; this machine has ", counted(count, "GPU"));
  const CudaDevice chosen = describe_device(device);
  auto backend = std::make_unique<CudaBackend>(chosen, threads > 0 ? threads : available_threads());
  check(gpu::probe_kernels(),
        concat("run this build on ", chosen.name, " (rebuild with -DCMAKE_CUDA_ARCHITECTURES=", chosen.major,
               chosen.minor, ")"));
  return backend;
}

}  // namespace phaseline
