#include "gpu/fused.hpp"

namespace phaseline::gpu {
namespace {

class FusedDiffraction final : public Diffraction {
 public:
  FusedDiffraction(Backend& backend, PassLauncher launch, const DiffractionSpec& spec, GridLayout layout)
      : Diffraction(backend, spec, layout),
        launch_(std::move(launch)),
        layout_(layout),
        row_twiddles_(backend, layout.rows),
        column_twiddles_(backend, layout.columns),
        storage_(backend.allocate(spec.grid, PixelType::complex64, spec.waves())),
        waves_(Waves::across(spec.window, storage_.data<Value>(), spec.grid)) {}

  void forward(const Image& maps, const Image& intensity) override {
    spread(maps);
    for (int energy = 0; energy < spec().energies(); ++energy)
      launch_columns(DetectColumns{planes(energy, there()), intensity.data<float>()});
  }

  void adjoint(const Image& maps, const Image& weights, const Image& gradient) override {
    for (int energy = 0; energy < spec().energies(); ++energy)
      launch_columns(ReturnColumns{planes(energy, back()), weights.data<float>()});
    gather(maps, gradient);
  }

  bool try_round_trip(const Image& maps, const Image& measured, const Image& residual,
                      const Image& gradient) override {
    if (spec().energies() > 1) return false;
    spread(maps);
    launch_columns(CompareColumns{.in = planes(0, there()),
                                  .returning = back().along_y.data<Value>(),
                                  .measured = measured.data<float>(),
                                  .residual = residual.data<float>()});
    gather(maps, gradient);
    return true;
  }

 private:
  void spread(const Image& maps) {
    launch_(SpreadRows{screen(maps, there())}, layout_.rows,
            {spec().energies() * band, spec().grid.height / (2 * band)});
  }

  void gather(const Image& maps, const Image& gradient) {
    launch_(GatherRows{screen(maps, back()), gradient.data<float>()}, layout_.rows,
            {spec().grid.height / 2, 1});
  }

  [[nodiscard]] ScreenWaves screen(const Image& maps, const Propagators& by) const {
    return {.maps = {maps.data<float>(), spec().materials(), interactions<float>(0), spec().materials()},
            .waves = waves_,
            .planes = spec().planes(),
            .energies = spec().energies(),
            .factors = by.along_x.data<Value>(),
            .twiddles = row_twiddles_.get()};
  }

  [[nodiscard]] PlaneWaves planes(int energy, const Propagators& by) const {
    return {.waves = waves_,
            .window = spec().window,
            .energies = spec().energies(),
            .energy = energy,
            .weight = static_cast<float>(weight(energy)),
            .factors = by.along_y.data<Value>(),
            .twiddles = column_twiddles_.get()};
  }

  void launch_columns(const Pass& pass) {
    launch_(pass, layout_.columns, {(waves_.end - waves_.begin) / 2, spec().planes()});
  }

  PassLauncher launch_;
  GridLayout layout_;
  TwiddleTable row_twiddles_;
  TwiddleTable column_twiddles_;
  Image storage_;
  Waves waves_;
};

}  // namespace

std::unique_ptr<Diffraction> make_fused_diffraction(Backend& backend, PassLauncher launch,
                                                    const DiffractionSpec& spec, GridLayout layout) {
  return std::make_unique<FusedDiffraction>(backend, std::move(launch), spec, layout);
}

}  // namespace phaseline::gpu
