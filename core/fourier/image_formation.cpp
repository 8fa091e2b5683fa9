#include "core/fourier/image_formation.hpp"

#include "core/error.hpp"
#include "core/fourier/formation_kernels.hpp"
#include "core/fourier/formation_tables.hpp"
#include "core/kernels/image_kernels.hpp"

namespace phaseline {
namespace {

/// Any size and precision: the back end's FFT library between pixel kernels, an energy at a time.
class GeneralFormation final : public ImageFormation {
 public:
  GeneralFormation(Backend& backend, const FormationSpec& spec)
      : ImageFormation(backend, spec),
        tables_(backend, spec, std::nullopt),
        fft_(backend.plan_fft(spec.grid, spec.precision, Fft::Domain::complex)),
        wave_(backend.allocate(spec.grid, complex_type(spec.precision), 1)) {}

  [[nodiscard]] bool is_fused() const override { return false; }
  [[nodiscard]] Image wave() const override { return wave_; }

 private:
  void form(const FormationInput& input, Lines lines, const Image& intensity, bool add) override {
    const int line = lines.first;
    for (const Screen& screen : input.screens) {
      if (screen.fill) screen.fill();
      with_real(spec().precision, [&]<class Real>(Real) {
        const kernels::Layers<Real> layers{input.thickness.frame(screen.first_material),
                                           tables_.interactions<Real>(screen, line), screen.materials};
        backend().launch(kernels::Transmit<Real>{wave_, layers, &screen != input.screens.data()},
                         wave_.extent());
      });
      if (screen.distance != 0) propagate(line, screen.distance);
    }
    for (int frame = 0; frame < intensity.frames(); ++frame) {
      backend().launch<kernels::AddIntensity>(intensity.frame(frame), wave_, spec().window.origin,
                                              spec().lines[line].weights[frame], add, input.profiles, line);
    }
  }

  void propagate(int line, double distance) {
    fft_->forward(wave_, wave_);
    if (spec().other_propagator) {
      spec().other_propagator(wave_, line, distance);
    } else {
      const FormationTables::Propagator& propagator = tables_.propagator(distance);
      backend().launch<kernels::MultiplySeparable>(wave_, propagator.along_x, propagator.along_y, line);
    }
    fft_->inverse(wave_, wave_);
  }

  FormationTables tables_;
  std::unique_ptr<Fft> fft_;
  Image wave_;
};

}  // namespace

void ImageFormation::run(const FormationInput& input, const Image& intensity) {
  const PixelType real = real_type(spec_.precision);
  if (!input.profiles.empty())
    input.profiles.require(backend_->memory(), {spec_.grid.height, spec_.energies()}, real);
  input.thickness.require(backend_->memory(), spec_.grid, real);
  intensity.require(backend_->memory(), spec_.window.extent.transposed(), real);
  require(input.thickness.frames() == spec_.materials(), "expected ",
          counted(spec_.materials(), "thickness map"), ", not ", input.thickness.frames());
  require(!input.screens.empty() && intensity.frames() <= 2,
          "an image takes a screen, and one or two frames");
  const int first = input.only_line.value_or(0);
  const int end = input.only_line ? first + 1 : spec_.energies();
  for (int line = first; line < end; line += lines_at_once())
    form(input, {line, std::min(lines_at_once(), end - line)}, intensity, line > first);
}

std::unique_ptr<ImageFormation> prepare(Backend& backend, const FormationSpec& spec) {
  require(!spec.lines.empty() && spec.materials() > 0, "forming an image takes an energy and a material");
  require(spec.window.lies_within(spec.grid), "the window lies outside the grid of ", spec.grid);
  for (const SpectralLine& line : spec.lines)
    require(std::ssize(line.interactions) == spec.materials(), "every energy needs the same materials");
  if (auto fused = spec.allow_fused && !spec.other_propagator ? backend.fuse(spec) : nullptr) return fused;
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

}  // namespace phaseline
