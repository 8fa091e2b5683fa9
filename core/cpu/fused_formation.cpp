// Image formation in two passes for each screen and energy, which the separable propagator allows.
//
//   1. Eight rows at a time: transmit, transform, multiply, invert.
//   2. Eight columns at a time: transform, multiply, invert, and after the last screen add the intensity.
//
// The wave lies in strips of eight columns, so that pass 2 streams through it.
#include "core/cpu/line_transform.hpp"
#include "core/cpu/transforms.hpp"
#include "core/fourier/formation_tables.hpp"

namespace phaseline::cpu {
namespace {

using kernels::wide;

/// Between eight points of eight rows, and eight points of eight columns.
void transpose_points(const Point* in, Point* out) {
  transposed([&](int i) { return in[i].re; }, [&](int i, Floats v) { out[i].re = v; });
  transposed([&](int i) { return in[i].im; }, [&](int i, Floats v) { out[i].im = v; });
}

class FusedFormation final : public ImageFormation {
 public:
  FusedFormation(Backend& backend, ThreadPool& pool, const FormationSpec& spec, GridLayout layout)
      : ImageFormation(backend, spec),
        pool_(&pool),
        tables_(backend, spec, layout),
        row_twiddles_(backend, layout.rows),
        column_twiddles_(backend, layout.columns),
        rows_{layout.rows, row_twiddles_.get()},
        columns_{layout.columns, column_twiddles_.get()},
        strips_{spec.grid.height + 1, spec.grid.width / lanes},
        wave_(allocate_points(strips_, 1)),
        lines_(allocate_points({std::max(layout.rows.slots(), layout.columns.slots()), 1}, pool.size())),
        norms_({spec.grid.height + lanes, lanes}, PixelType::float32, pool.size()) {}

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
      const int first = is_last ? window.origin.x / lanes : 0;
      const int end =
          is_last ? kernels::divide_up(window.origin.x + window.extent.width, lanes) : strips_.height;
      pool_->for_each(spec().grid.height / lanes, [&](int band, int thread) {
        auto* line = lines_.frame(thread).data<Point>();
        transmit(input, screen, band * lanes, energy, line);
        rows_.convolve(line, propagator.along_x.row<Factor>(energy));
        vectorised([&] {
          for (int strip = first; strip < end; ++strip)
            transpose_points(line + rows_.layout.slot(strip * lanes), wave_at(strip, band * lanes));
        });
      });
      pool_->for_each(end - first, [&](int index, int thread) {
        auto* line = lines_.frame(thread).data<Point>();
        const int strip = first + index;
        load_columns(strip, line);
        columns_.convolve(line, propagator.along_y.row<Factor>(energy));
        if (!is_last) return store_columns(line, strip);
        const Image norms = norms_.frame(thread);
        take_norms(line, input.profiles.row<float>(energy), norms);
        for (int frame = 0; frame < intensity.frames(); ++frame)
          write_columns(norms, strip, tables_.weights(frame)[energy], intensity.frame(frame), add);
      });
    }
  }

  [[nodiscard]] Point* wave_at(int strip, int y) const {
    return wave_.data<Point>() + strips_.index(y, strip);
  }

  void transmit(const FormationInput& input, const Screen& screen, int top, int energy, Point* line) const {
    vectorised([&] {
      const Extent grid = spec().grid;
      const int materials = screen.materials;
      const bool is_first = &screen == input.screens.data();
      const auto* interactions = tables_.interactions<float>(screen, energy);
      const float* thickness = input.thickness.data<float>() + grid.index(0, top, screen.first_material);
      for (int x = 0; x < grid.width; x += lanes) {
        Square log2_amplitude{};
        Square turns{};
        for (int material = 0; material < materials; ++material) {
          const kernels::Interaction<float> interaction = interactions[material];
          const float* first = thickness + grid.index(x, 0, material);
          kernels::unrolled<lanes>([&](int row) {
            const Floats t = load(first + wide(row, grid.width));
            log2_amplitude[row] += interaction.log2_amplitude * t;
            turns[row] += interaction.turns * t;
          });
        }
        const Point* incoming = wave_at(x / lanes, top);
        kernels::Points<Floats, lanes> wave;
        for (int row = 0; row < lanes; ++row) {
          Point u = scaled(cis_turns(turns[row]), exp2(log2_amplitude[row]));
          if (!is_first) u = u * incoming[row];
          wave[row] = {u.re, u.im};
        }
        transpose_points(wave.data(), line + rows_.layout.slot(x));
      }
    });
  }

  void load_columns(int strip, Point* line) const {
    vectorised([&, layout = columns_.layout, in = wave_at(strip, 0)] {
      for (int y = 0; y < layout.length(); y += lanes)
        kernels::scatter<1>(kernels::gather<lanes, 1>(in + y), line + layout.slot(y));
    });
  }

  void store_columns(const Point* line, int strip) const {
    vectorised([&, layout = columns_.layout, out = wave_at(strip, 0)] {
      for (int y = 0; y < layout.length(); y += lanes)
        kernels::scatter<1>(kernels::gather<lanes, 1>(line + layout.slot(y)), out + y);
    });
  }

  /// `norms` gets a row for each column. `profile` may be null.
  void take_norms(const Point* line, const float* profile, const Image& norms) const {
    vectorised([&, layout = columns_.layout, out = norms.data<float>(), stride = norms.width()] {
      for (int y = 0; y < layout.length(); y += lanes) {
        const Point* wave = line + layout.slot(y);
        const Floats factors = profile != nullptr ? load(profile + y) : splat(1);
        transposed([&](int row) { return norm(wave[row]); },
                   [&](int column, Floats v) { store(v * factors, out + wide(column, stride) + y); });
      }
    });
  }

  void write_columns(const Image& norms, int strip, float weight, const Image& intensity, bool add) const {
    vectorised([&, window = spec().window, weight, add] {
      for (int column = 0; column < lanes; ++column) {
        const int x = strip * lanes + column - window.origin.x;
        if (x < 0 || x >= window.extent.width) continue;
        const float* in = norms.row<float>(column) + window.origin.y;
        auto* out = intensity.row<float>(x);
        for (int y = 0; y < window.extent.height; ++y) out[y] = (add ? out[y] : 0) + weight * in[y];
      }
    });
  }

  ThreadPool* pool_;
  FormationTables tables_;
  TwiddleTable row_twiddles_;
  TwiddleTable column_twiddles_;
  LineTransform rows_;
  LineTransform columns_;
  /// Points in a strip (one is spare, to stagger the strips over the cache's sets), by strips.
  Extent strips_;
  Image wave_;
  /// These two have a frame for each thread.
  Image lines_;
  Image norms_;
};

}  // namespace

std::unique_ptr<ImageFormation> make_fused_formation(Backend& backend, ThreadPool& pool,
                                                     const FormationSpec& spec, GridLayout layout) {
  return std::make_unique<FusedFormation>(backend, pool, spec, layout);
}

}  // namespace phaseline::cpu
