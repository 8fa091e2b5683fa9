#include "core/fourier/diffraction.hpp"

#include "core/error.hpp"
#include "core/fourier/formation_kernels.hpp"
#include "core/kernels/image_kernels.hpp"

namespace phaseline {
namespace {

/// Any size and precision: the back end's FFT library between pixel kernels, a wave at a time.
template <class Real>
class GeneralDiffraction final : public Diffraction {
 public:
  GeneralDiffraction(Backend& backend, const DiffractionSpec& spec)
      : Diffraction(backend, spec),
        fft_(backend.plan_fft(spec.grid, spec.precision, Fft::Domain::complex)),
        waves_(backend.allocate(spec.grid, complex_type(spec.precision), spec.waves())) {}

  [[nodiscard]] bool is_fused() const override { return false; }

  void forward(const Image& maps, const Image& intensity) override {
    const int energies = spec().energies();
    for (int index = 0; index < spec().waves(); ++index) {
      const Image wave = waves_.frame(index);
      backend().launch(kernels::Transmit<Real>{wave, layers(maps, index), false}, spec().grid);
      propagate(index, there());
      backend().template launch<kernels::AddIntensity>(intensity.frame(index / energies), wave,
                                                       spec().window.origin, weight(index),
                                                       index % energies > 0, Image(), 0);
    }
  }

  void adjoint(const Image& maps, const Image& weights, const Image& gradient) override {
    for (int index = 0; index < spec().waves(); ++index) {
      const Image wave = waves_.frame(index);
      backend().template launch<kernels::WeighWave>(wave, weights.frame(index / spec().energies()),
                                                    spec().window.origin, weight(index));
      propagate(index, back());
      backend().launch(kernels::AddGradient<Real>{gradient, layers(maps, index), wave, index > 0},
                       spec().grid);
    }
  }

 private:
  [[nodiscard]] kernels::Layers<Real> layers(const Image& maps, int wave) const {
    return {maps, interactions<Real>(wave), spec().materials()};
  }

  void propagate(int index, const Propagators& by) {
    const Image wave = waves_.frame(index);
    fft_->forward(wave, wave);
    backend().template launch<kernels::MultiplySeparable>(wave, by.along_x, by.along_y, index);
    fft_->inverse(wave, wave);
  }

  std::unique_ptr<Fft> fft_;
  Image waves_;
};

}  // namespace

Diffraction::Diffraction(Backend& backend, DiffractionSpec spec, GridLayout layout)
    : backend_(&backend), spec_(std::move(spec)), layout_(layout) {
  std::vector<kernels::Chirp> chirps(spec_.energies());
  std::ranges::transform(spec_.lines, chirps.begin(), &SpectralLine::chirp);
  chirps_ = upload_table(backend, chirps);
  std::vector<kernels::Interaction<double>> of_waves;
  for (int wave = 0; wave < spec_.waves(); ++wave)
    std::ranges::copy(spec_.lines[wave % spec_.energies()].interactions, std::back_inserter(of_waves));
  interactions_ = upload_interactions(backend, of_waves, spec_.precision);
  const auto table = [&](int length) {
    return backend.allocate({length, spec_.energies()}, complex_type(spec_.precision), spec_.planes())
        .reshaped({length, spec_.waves()});
  };
  there_ = {table(spec_.grid.width), table(spec_.grid.height)};
  back_ = {table(spec_.grid.width), table(spec_.grid.height)};
  for (int plane = 0; plane < spec_.planes(); ++plane) set_shift(plane, 0, 0);
}

void Diffraction::set_shift(int plane, double x, double y) {
  const auto fill = [&](const Propagators& tables, double sign) {
    const auto rows = [&](const Image& table) {
      return table.reshaped({table.width(), spec_.energies()}).frame(plane);
    };
    const double distance = sign * spec_.distances[plane];
    backend_->launch<kernels::ChirpFactors>(rows(tables.along_x), chirps_, false, distance, layout_.rows,
                                            sign * x);
    backend_->launch<kernels::ChirpFactors>(rows(tables.along_y), chirps_, true, distance, layout_.columns,
                                            sign * y);
  };
  fill(there_, 1);
  fill(back_, -1);
}

std::unique_ptr<Diffraction> prepare(Backend& backend, const DiffractionSpec& spec) {
  require(spec.waves() > 0 && spec.materials() > 0, "diffraction takes a plane, an energy and a material");
  require(spec.window.lies_within(spec.grid), "the window lies outside the grid of ", spec.grid);
  if (auto fused = spec.allow_fused ? backend.fuse(spec) : nullptr) return fused;
  return with_real(spec.precision, [&]<class Real>(Real) -> std::unique_ptr<Diffraction> {
    return std::make_unique<GeneralDiffraction<Real>>(backend, spec);
  });
}

}  // namespace phaseline
