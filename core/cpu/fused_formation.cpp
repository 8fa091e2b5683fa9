// Image formation in two passes for each screen and energy, which the separable propagator allows.
//
//   1. Eight rows at a time: transmit, transform, multiply, invert.
//   2. Eight columns at a time: transform, multiply, invert, and after the last screen add the intensity.
#include "core/cpu/transforms.hpp"
#include "core/cpu/wave_strips.hpp"

namespace phaseline::cpu {
namespace {

class FusedFormation final : public ImageFormation {
 public:
  FusedFormation(Backend& backend, ThreadPool& pool, const FormationSpec& spec, GridLayout layout)
      : ImageFormation(backend, spec),
        pool_(&pool),
        tables_(backend, spec, layout),
        wave_(backend, layout, 1, pool.size()),
        norms_(allocate_columns(spec.grid, pool.size())) {}

 private:
  void form(const FormationInput& input, Lines lines, const Image& intensity, bool add) override {
    using Factor = kernels::Complex<float>;
    const int energy = lines.first;
    const Region window = spec().window;
    for (const Screen& screen : input.screens) {
      if (screen.fill) screen.fill();
      const FormationTables::Propagator& propagator = tables_.propagator(screen.distance);
      // Behind the last screen, only the strips that cross the window matter.
      const bool is_last = &screen == &input.screens.back();
      const WaveStrips::Range strips = WaveStrips::across(is_last ? window : Region{{}, spec().grid});
      pool_->for_each(spec().grid.height / lanes, [&](int band, int thread) {
        Point* line = wave_.line(thread);
        transmit(input, screen, band * lanes, energy, line);
        wave_.rows().convolve(line, propagator.along_x.row<Factor>(energy));
        wave_.store_rows(line, band * lanes, strips);
      });
      pool_->for_each(strips.end - strips.first, [&](int index, int thread) {
        Point* line = wave_.line(thread);
        const int strip = strips.first + index;
        wave_.load_columns(strip, line);
        wave_.columns().convolve(line, propagator.along_y.row<Factor>(energy));
        if (!is_last) return wave_.store_columns(line, strip);
        const Image norms = norms_.frame(thread);
        take_norms(line, wave_.columns().layout, input.profiles.row<float>(energy), norms);
        for (int frame = 0; frame < intensity.frames(); ++frame)
          write_columns(norms, strip, window, tables_.weights(frame)[energy], intensity.frame(frame), add);
      });
    }
  }

  void transmit(const FormationInput& input, const Screen& screen, int top, int energy, Point* line) const {
    vectorised([&] {
      const Extent grid = spec().grid;
      const kernels::LineLayout layout = wave_.rows().layout;
      const bool is_first = &screen == input.screens.data();
      const Maps maps{input.thickness.data<float>() + grid.index(0, 0, screen.first_material), grid,
                      tables_.interactions<float>(screen, energy), screen.materials};
      for (int x = 0; x < grid.width; x += lanes) {
        Block wave = maps.transmission(x, top);
        const Point* incoming = wave_.at(x / lanes, top);
        for (int row = 0; row < lanes && !is_first; ++row) {
          const Point u = wave[row] * incoming[row];
          wave[row] = {u.re, u.im};
        }
        transpose_points(wave.data(), line + layout.slot(x));
      }
    });
  }

  ThreadPool* pool_;
  FormationTables tables_;
  WaveStrips wave_;
  Image norms_;
};

}  // namespace

std::unique_ptr<ImageFormation> make_fused_formation(Backend& backend, ThreadPool& pool,
                                                     const FormationSpec& spec, GridLayout layout) {
  return std::make_unique<FusedFormation>(backend, pool, spec, layout);
}

}  // namespace phaseline::cpu
