#include "core/image_formation.hpp"

#include "core/error.hpp"
#include "core/kernels/pixel_kernel.hpp"

namespace phaseline {
namespace {

/// Any size and precision: the back end's FFT library between pixel kernels, an energy at a time.
class GeneralFormation final : public ImageFormation {
 public:
  GeneralFormation(Backend& backend, const FormationSpec& spec)
      : ImageFormation(backend, spec),
        propagator_(backend, spec.grid, spec.precision),
        wave_(backend.allocate(spec.grid, complex_type(spec.precision), 1)) {
    for (const SpectralLine& line : spec.lines) {
      interactions_.push_back(upload_interactions(backend, line.interactions, spec.precision));
      transfers_.push_back(propagator_.prepare(line.propagator));
    }
  }

  [[nodiscard]] bool is_fused() const override { return false; }

 private:
  void form(const Image& thickness, const Image& intensity) override {
    for (std::size_t line = 0; line < spec().lines.size(); ++line) {
      transmit(backend(), thickness, interactions_[line], wave_);
      propagator_.propagate(wave_, transfers_[line]);
      with_real(spec().precision, [&]<class Real>(Real) {
        backend().launch({kernels::Intensity<Real>{wave_.data<kernels::Complex<Real>>(), spec().grid, spec().window,
                                                   intensity.data<Real>(), static_cast<Real>(spec().lines[line].weight),
                                                   line > 0}},
                         intensity.extent(), 1);
      });
    }
  }

  WavePropagator propagator_;
  Image wave_;
  std::vector<Image> interactions_;
  std::vector<WavePropagator::Transfer> transfers_;
};

void require_grid(const SeparableTransfer& transfer, Extent grid) {
  if (std::ssize(transfer.along_x) != grid.width || std::ssize(transfer.along_y) != grid.height) {
    throw InputError("the transfer function was not made for a grid of ", to_text(grid));
  }
}

}  // namespace

void ImageFormation::run(const Image& thickness, const Image& intensity) {
  thickness.require(backend_->memory(), spec_.grid, real_type(spec_.precision));
  intensity.require(backend_->memory(), spec_.window.extent, real_type(spec_.precision));
  if (thickness.frames() != spec_.materials()) {
    throw InputError("expected ", counted(spec_.materials(), "thickness map"), ", not ", thickness.frames());
  }
  form(thickness, intensity);
}

std::unique_ptr<ImageFormation> prepare(Backend& backend, const FormationSpec& spec) {
  if (spec.lines.empty() || spec.materials() == 0) throw InputError("forming an image takes an energy and a material");
  if (!spec.window.lies_within(spec.grid)) throw InputError("the window lies outside the grid of ", to_text(spec.grid));
  for (const SpectralLine& line : spec.lines) {
    require_grid(line.propagator, spec.grid);
    if (std::ssize(line.interactions) != spec.materials()) throw InputError("every energy needs the same materials");
  }
  if (auto fused = spec.allow_fused ? backend.fuse(spec) : nullptr) return fused;
  return std::make_unique<GeneralFormation>(backend, spec);
}

Image upload_interactions(Backend& backend, const std::vector<kernels::Interaction<double>>& interactions,
                          Precision precision) {
  return with_real(precision, [&]<class Real>(Real) {
    std::vector<kernels::Interaction<Real>> narrowed;
    narrowed.reserve(interactions.size());
    for (const auto& one : interactions) {
      narrowed.push_back({static_cast<Real>(one.log2_amplitude), static_cast<Real>(one.turns)});
    }
    return upload_table(backend, narrowed);
  });
}

void transmit(Backend& backend, const Image& thickness, const Image& interactions, const Image& wave) {
  const Precision precision = precision_for(thickness.type());
  wave.require(backend.memory(), thickness.extent(), complex_type(precision));
  with_real(precision, [&]<class Real>(Real) {
    backend.launch({kernels::Transmit<Real>{thickness.data<Real>(), wave.extent(), thickness.frames(),
                                            interactions.data<kernels::Interaction<Real>>(),
                                            wave.data<kernels::Complex<Real>>()}},
                   wave.extent(), 1);
  });
}

WavePropagator::WavePropagator(Backend& backend, Extent grid, Precision precision)
    : backend_(&backend), grid_(grid), precision_(precision), fft_(backend.plan_fft(grid, precision, Fft::Domain::complex)) {}

WavePropagator::Transfer WavePropagator::prepare(const SeparableTransfer& transfer) const {
  require_grid(transfer, grid_);
  const auto normalised = [&](std::vector<std::complex<double>> factors) {
    for (auto& factor : factors) factor /= static_cast<double>(factors.size());
    return upload_factors(*backend_, factors, precision_);
  };
  return {normalised(transfer.along_x), normalised(transfer.along_y)};
}

void WavePropagator::propagate(const Image& wave, const Transfer& transfer) {
  wave.require(backend_->memory(), grid_, complex_type(precision_));
  for (int index = 0; index < wave.frames(); ++index) {
    const Image frame = wave.frame(index);
    fft_->forward(frame, frame);
    with_real(precision_, [&]<class Real>(Real) {
      using Complex = kernels::Complex<Real>;
      backend_->launch({kernels::MultiplySeparable<Real>{frame.data<Complex>(), grid_, transfer.along_x.data<Complex>(),
                                                         transfer.along_y.data<Complex>()}},
                       grid_, 1);
    });
    fft_->inverse(frame, frame);
  }
}

}  // namespace phaseline
