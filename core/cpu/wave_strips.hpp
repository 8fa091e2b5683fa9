// What the CPU's passes over a wave share. A wave lies in strips of eight columns, so that a pass along
// columns streams through it.
#pragma once

#include "core/cpu/line_transform.hpp"
#include "core/fourier/fused_tables.hpp"

namespace phaseline::cpu {

/// Eight points of eight rows, or of eight columns.
using Block = kernels::Points<Floats, lanes>;

/// Between eight points of eight rows, and eight points of eight columns.
inline void transpose_points(const Point* in, Point* out) {
  transposed([&](int i) { return in[i].re; }, [&](int i, Floats v) { out[i].re = v; });
  transposed([&](int i) { return in[i].im; }, [&](int i, Floats v) { out[i].im = v; });
}

/// Maps of thickness, one for each material, at one energy.
struct Maps {
  const float* thickness;
  Extent grid;
  const kernels::Interaction<float>* interactions;
  int materials;

  /// The wave behind eight columns of eight rows, row by row.
  [[nodiscard]] Block transmission(int x, int top) const {
    Square log2_amplitude{};
    Square turns{};
    for (int material = 0; material < materials; ++material) {
      const kernels::Interaction<float> interaction = interactions[material];
      const float* first = thickness + grid.index(x, top, material);
      kernels::unrolled<lanes>([&](int row) {
        const Floats t = load(first + kernels::wide(row, grid.width));
        log2_amplitude[row] += interaction.log2_amplitude * t;
        turns[row] += interaction.turns * t;
      });
    }
    Block wave;
    for (int row = 0; row < lanes; ++row) {
      const Point u = scaled(cis_turns(turns[row]), exp2(log2_amplitude[row]));
      wave[row] = {u.re, u.im};
    }
    return wave;
  }
};

/// Waves on a grid, with its transforms and a line for each thread.
class WaveStrips {
 public:
  struct Range {
    int first;
    int end;
  };

  WaveStrips(Backend& backend, GridLayout layout, int waves, int threads)
      : row_twiddles_(backend, layout.rows),
        column_twiddles_(backend, layout.columns),
        layout_(layout),
        strips_{layout.columns.length() + 1, layout.rows.length() / lanes},
        waves_(allocate_points(strips_, waves)),
        lines_(allocate_points({std::max(layout.rows.slots(), layout.columns.slots()), 1}, threads)) {}

  /// The strips that cross a window.
  static Range across(Region window) {
    return {window.origin.x / lanes, kernels::divide_up(window.origin.x + window.extent.width, lanes)};
  }

  [[nodiscard]] LineTransform rows() const { return {layout_.rows, row_twiddles_.get()}; }
  [[nodiscard]] LineTransform columns() const { return {layout_.columns, column_twiddles_.get()}; }
  [[nodiscard]] Point* line(int thread) const { return lines_.frame(thread).data<Point>(); }
  [[nodiscard]] Point* at(int strip, int y, int wave = 0) const {
    return waves_.data<Point>() + strips_.index(y, strip, wave);
  }

  void store_rows(const Point* line, int top, Range strips, int wave = 0) const {
    vectorised([&] {
      for (int strip = strips.first; strip < strips.end; ++strip)
        transpose_points(line + layout_.rows.slot(strip * lanes), at(strip, top, wave));
    });
  }

  void load_columns(int strip, Point* line, int wave = 0) const {
    vectorised([&, layout = layout_.columns, in = at(strip, 0, wave)] {
      for (int y = 0; y < layout.length(); y += lanes)
        kernels::scatter<1>(kernels::gather<lanes, 1>(in + y), line + layout.slot(y));
    });
  }

  void store_columns(const Point* line, int strip, int wave = 0) const {
    vectorised([&, layout = layout_.columns, out = at(strip, 0, wave)] {
      for (int y = 0; y < layout.length(); y += lanes)
        kernels::scatter<1>(kernels::gather<lanes, 1>(line + layout.slot(y)), out + y);
    });
  }

 private:
  TwiddleTable row_twiddles_;
  TwiddleTable column_twiddles_;
  GridLayout layout_;
  /// Points in a strip (one is spare, to stagger the strips over the cache's sets), by strips.
  Extent strips_;
  Image waves_;
  Image lines_;
};

/// A frame for each thread, with a row for each column of a strip.
inline Image allocate_columns(Extent grid, int threads) {
  return {{grid.height + lanes, lanes}, PixelType::float32, threads};
}

/// `norms` gets a row for each column of a line. `profile` may be null.
inline void take_norms(const Point* line, kernels::LineLayout layout, const float* profile,
                       const Image& norms) {
  vectorised([&, layout, out = norms.data<float>(), stride = norms.width()] {
    for (int y = 0; y < layout.length(); y += lanes) {
      const Point* wave = line + layout.slot(y);
      const Floats factors = profile != nullptr ? load(profile + y) : splat(1);
      transposed([&](int row) { return norm(wave[row]); },
                 [&](int column, Floats v) { store(v * factors, out + kernels::wide(column, stride) + y); });
    }
  });
}

/// Writes or adds a strip's norms to the transposed image of a window.
inline void write_columns(const Image& norms, int strip, Region window, float weight, const Image& intensity,
                          bool add) {
  vectorised([&, window, weight, add] {
    for (int column = 0; column < lanes; ++column) {
      const int x = strip * lanes + column - window.origin.x;
      if (x < 0 || x >= window.extent.width) continue;
      const float* in = norms.row<float>(column) + window.origin.y;
      auto* out = intensity.row<float>(x);
      for (int y = 0; y < window.extent.height; ++y) out[y] = (add ? out[y] : 0) + weight * in[y];
    }
  });
}

}  // namespace phaseline::cpu
