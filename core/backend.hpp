#pragma once

#include <cstring>
#include <functional>

#include "core/image.hpp"
#include "core/kernels/family.hpp"
#include "core/kernels/tally.hpp"

namespace phaseline {

struct DiffractionSpec;
struct FilterSpec;
struct FormationSpec;
class Diffraction;
class FourierFilter;
class ImageFormation;

/// A planned 2-D transform of one frame. Neither direction is normalised.
class Fft {
 public:
  enum class Domain {
    complex,  ///< may run in place
    real,     ///< to and from width/2 + 1 columns; the inverse destroys its input
  };

  virtual ~Fft() = default;
  virtual void forward(const Image& in, const Image& out) = 0;
  virtual void inverse(const Image& in, const Image& out) = 0;
};

/// A processor, and one queue of work on it. Work runs in order, and may still run when a call returns. One
/// thread uses it at a time; others fork their own. It must outlive what was prepared on it.
class Backend {
 public:
  virtual ~Backend() = default;

  /// "NVIDIA H200 (cuda:0)" or "CPU (16 threads)".
  [[nodiscard]] virtual std::string description() const = 0;
  /// Where the images that it computes on live.
  [[nodiscard]] virtual Memory memory() const = 0;
  [[nodiscard]] virtual std::size_t available_bytes() const = 0;
  /// The host threads that it may use, for computing or for feeding the device.
  [[nodiscard]] virtual int threads() const = 0;
  /// Another queue on the same processor. Images are shared between them once this one has been waited for.
  [[nodiscard]] virtual std::unique_ptr<Backend> fork(int threads) const = 0;

  virtual Image allocate(Extent extent, PixelType type, int frames) = 0;
  /// Host memory that the processor copies to and from at full speed, and without blocking.
  virtual Image allocate_staging(Extent extent, PixelType type, int frames) = 0;
  /// Between images of one size and type, each on the host or on this processor.
  void copy(const Image& from, const Image& to);
  virtual void wait() = 0;

  /// For sharing a GPU's memory with other libraries: its index and its cudaStream_t; -1 and 0 on the CPU.
  [[nodiscard]] virtual int device_index() const { return -1; }
  [[nodiscard]] virtual std::uintptr_t stream() const { return 0; }
  /// Makes the work that is queued on another CUDA stream from now on wait for what this queue holds.
  virtual void hand_over(std::uintptr_t /*other_stream*/) {}

  template <kernels::PixelKernel Kernel>
  void launch(const Kernel& kernel, Extent extent, int frames = 1) {
    run(kernels::Launch::of(kernel, extent, frames));
  }
  template <kernels::LineKernel Kernel>
  void launch(const Kernel& kernel, int lines, int groups) {
    run(kernels::Launch::of(kernel, {kernel.line_plan.parts, lines}, groups));
  }
  /// Launches Kernel<Real>{image, fields...} over all of the image, in its precision.
  template <template <class> class Kernel, class... Fields>
  void launch(const Image& image, const Fields&... fields) {
    with_real(precision_for(image.type()), [&]<class Real>(Real) {
      launch(Kernel<Real>{image, AsField<Fields>{fields}...}, image.extent(), image.frames());
    });
  }
  /// The call waits for the result, and must be made before most_queued_sums more are queued.
  using QueuedSum = std::function<kernels::Sums()>;
  static constexpr int most_queued_sums = 8;
  template <kernels::SumKernel Kernel>
  [[nodiscard]] QueuedSum queue_sum(const Kernel& kernel, Extent extent) {
    return start_sum(kernels::Launch::of(kernel, extent, 1));
  }
  /// Of Kernel<Real>{image, fields...}, in the image's precision.
  template <template <class> class Kernel, class... Fields>
  [[nodiscard]] QueuedSum queue_sum(Extent extent, const Image& image, const Fields&... fields) {
    return with_real(precision_for(image.type()), [&]<class Real>(Real) {
      return queue_sum(Kernel<Real>{image, AsField<Fields>{fields}...}, extent);
    });
  }
  /// Likewise, but these wait for the result.
  template <kernels::SumKernel Kernel>
  kernels::Sums sum(const Kernel& kernel, Extent extent) {
    return queue_sum(kernel, extent)();
  }
  template <template <class> class Kernel, class... Fields>
  kernels::Sums sum(Extent extent, const Image& image, const Fields&... fields) {
    return queue_sum<Kernel>(extent, image, fields...)();
  }
  /// Replaces each entry of a float64 or uint64 frame by the sum of those up to its column and its row.
  virtual void accumulate(const Image& table) = 0;
  virtual std::unique_ptr<Fft> plan_fft(Extent extent, Precision precision, Fft::Domain domain) = 0;

  /// The shared memory that a line kernel may take.
  [[nodiscard]] virtual std::size_t line_bytes() const { return SIZE_MAX; }

  /// The fused forms of the heavy operations, or null for sizes and precisions that have none.
  /// prepare() in their headers falls back to a general form.
  virtual std::unique_ptr<FourierFilter> fuse(const FilterSpec& spec) = 0;
  virtual std::unique_ptr<ImageFormation> fuse(const FormationSpec& spec) = 0;
  virtual std::unique_ptr<Diffraction> fuse(const DiffractionSpec& spec) = 0;

 protected:
  static kernels::Sums total_of(std::span<const kernels::Sums> parts);

 private:
  /// A double that takes the precision of the field that it fills.
  struct Narrowing {
    template <std::floating_point Real>
    operator Real() const {
      return static_cast<Real>(value);
    }
    double value;
  };
  template <class T>
  using AsField = std::conditional_t<std::is_same_v<T, double>, Narrowing, const T&>;

  virtual void copy_bytes(const void* from, void* to, std::size_t bytes) = 0;
  virtual void run(const kernels::Launch& launch) = 0;
  virtual QueuedSum start_sum(kernels::Launch launch) = 0;
};

/// The image where the back end computes: a finished copy, or the image itself if it is there already.
Image upload(Backend& backend, const Image& image);
/// The image on the host, once all queued work has run.
Image download(Backend& backend, const Image& image);

/// Plain structs as an image of bytes, to be read back with data<T>(). Empty for no values.
template <class T>
Image upload_table(Backend& backend, const std::vector<T>& values) {
  static_assert(std::is_trivially_copyable_v<T>);
  if (values.empty()) return {};
  const Image table({static_cast<int>(values.size()), sizeof(T)}, PixelType::uint8);
  std::memcpy(table.data(), values.data(), table.bytes());
  return upload(backend, table);
}

/// Complex numbers, narrowed to a precision.
Image upload_factors(Backend& backend, const std::vector<std::complex<double>>& factors, Precision precision);

/// A Tally that the kernels of a back end can reach.
class DeviceTally {
 public:
  explicit DeviceTally(Backend& backend)
      : backend_(&backend), storage_(upload_table(backend, std::vector<kernels::Tally>(1))) {}

  [[nodiscard]] kernels::Tally* get() const { return storage_.data<kernels::Tally>(); }
  /// Everything that has been tallied so far. Waits for the back end.
  [[nodiscard]] kernels::Tally read() const;

 private:
  Backend* backend_;
  Image storage_;
};

}  // namespace phaseline
