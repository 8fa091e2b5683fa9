#include "core/fourier/image_formation.hpp"

#include "core/error.hpp"
#include "core/fourier/fourier_kernels.hpp"
#include "core/kernels/image_kernels.hpp"

namespace phaseline {
namespace {

/// Any size and precision: the back end's FFT library between pixel kernels, an energy at a time.
class GeneralFormation final : public ImageFormation {
 public:
  GeneralFormation(Backend& backend, const FormationSpec& spec)
      : ImageFormation(backend, spec),
        fft_(backend.plan_fft(spec.grid, spec.precision, Fft::Domain::complex)),
        wave_(backend.allocate(spec.grid, complex_type(spec.precision), 1)) {
    const auto normalised = [&](std::vector<std::complex<double>> factors) {
      for (auto& factor : factors) factor /= static_cast<double>(factors.size());
      return upload_factors(backend, factors, spec.precision);
    };
    for (const SpectralLine& line : spec.lines) {
      lines_.push_back({upload_interactions(backend, line.interactions, spec.precision),
                        normalised(line.propagator.along_x), normalised(line.propagator.along_y)});
    }
  }

  [[nodiscard]] bool is_fused() const override { return false; }

 private:
  struct Tables {
    Image interactions;
    Image along_x;
    Image along_y;
  };

  void form(const Image& thickness, const Image& intensity, const Image& profiles) override {
    for (int energy = 0; energy < spec().energies(); ++energy) {
      const Tables& line = lines_[energy];
      transmit(backend(), thickness, line.interactions, wave_, false);
      fft_->forward(wave_, wave_);
      backend().launch<kernels::MultiplySeparable>(wave_, line.along_x, line.along_y);
      fft_->inverse(wave_, wave_);
      backend().launch<kernels::Intensity>(intensity.frame(0), wave_, spec().window.origin,
                                           spec().lines[energy].weight, energy > 0, profiles, energy);
    }
  }

  std::unique_ptr<Fft> fft_;
  Image wave_;
  std::vector<Tables> lines_;
};

}  // namespace

void ImageFormation::run(const Image& thickness, const Image& intensity, const Image& profiles) {
  if (!profiles.empty())
    profiles.require(backend_->memory(), {spec_.grid.height, spec_.energies()}, real_type(spec_.precision));
  thickness.require(backend_->memory(), spec_.grid, real_type(spec_.precision));
  intensity.require(backend_->memory(), spec_.window.extent, real_type(spec_.precision));
  require(thickness.frames() == spec_.materials(), "expected ", counted(spec_.materials(), "thickness map"),
          ", not ", thickness.frames());
  form(thickness, intensity, profiles);
}

std::unique_ptr<ImageFormation> prepare(Backend& backend, const FormationSpec& spec) {
  require(!spec.lines.empty() && spec.materials() > 0, "forming an image takes an energy and a material");
  require(spec.window.lies_within(spec.grid), "the window lies outside the grid of ", spec.grid);
  for (const SpectralLine& line : spec.lines) {
    const auto& [along_x, along_y] = line.propagator;
    require(std::ssize(along_x) == spec.grid.width && std::ssize(along_y) == spec.grid.height,
            "the transfer function was not made for a grid of ", spec.grid);
    require(std::ssize(line.interactions) == spec.materials(), "every energy needs the same materials");
  }
  if (auto fused = spec.allow_fused ? backend.fuse(spec) : nullptr) return fused;
  return std::make_unique<GeneralFormation>(backend, spec);
}

Image upload_interactions(Backend& backend, const std::vector<kernels::Interaction<double>>& interactions,
                          Precision precision) {
  return with_real(precision, [&]<class Real>(Real) {
    std::vector<kernels::Interaction<Real>> narrowed;
    narrowed.reserve(interactions.size());
    for (const auto& one : interactions)
      narrowed.push_back({static_cast<Real>(one.log2_amplitude), static_cast<Real>(one.turns)});
    return upload_table(backend, narrowed);
  });
}

void transmit(Backend& backend, const Image& thickness, const Image& interactions, const Image& wave,
              bool multiply) {
  const Precision precision = precision_for(thickness.type());
  wave.require(backend.memory(), thickness.extent(), complex_type(precision));
  with_real(precision, [&]<class Real>(Real) {
    backend.launch(kernels::Transmit<Real>{wave, {thickness, interactions, thickness.frames()}, multiply},
                   wave.extent());
  });
}

}  // namespace phaseline
