// A Fourier filter in three passes. Device memory sees the raw frame read, the half spectrum of its unpadded
// rows written and read twice, and the output written.
#pragma once

#include "core/fourier/radiograph.hpp"
#include "gpu/block.hpp"

namespace phaseline::gpu {

/// Where a row pass leaves its result for a column pass. Each pair of columns is contiguous and holds tiles
/// of 2 x 2, so that both passes move whole 32-byte sectors. `height` is even.
PHASELINE_HD std::int64_t tile_index(int x, int y, int height) {
  return kernels::wide(x / 2, 2 * height) + (y / 2 * 4 + x % 2 * 2 + y % 2);
}

/// Row y of a pair of columns in that layout.
PHASELINE_HD Point read_tiled(const Value* column_pair, unsigned y) {
  const Value* first = column_pair + (y / 2 * 4 + y % 2);
  return side_by_side(first[0], first[2]);
}

/// The half spectra of a batch of frames.
struct Spectra {
  Value* values;
  int column_pairs;
  int height;  ///< a multiple of 4

  [[nodiscard]] PHASELINE_HD Value* column_pair(int pair, int frame) const {
    return values + kernels::wide(frame * column_pairs + pair, 2 * height);
  }
};

/// One thread for each butterfly of the middle and inner stages, in whole warps.
PHASELINE_HD constexpr int filter_threads(kernels::LineLayout layout) {
  return layout.groups() > 256 ? 256 : kernels::round_up(layout.groups(), 32);
}

/// Corrects, pads and transforms rows. Block (x, y) takes four rows of frame x, as the real and imaginary
/// parts of two lines; frames come first so that blocks running together share the calibration in L2. Threads
/// go along the row to read it (coalesced), and along the columns to write tiles (whole sectors).
struct ForwardRows {
  kernels::Radiographs<float> frames;  ///< uint16 or float32
  kernels::Padding padding;
  kernels::Twiddles twiddles;
  Spectra spectra;

  static constexpr auto threads = filter_threads;

  template <int R, int Q, class Team>
  PHASELINE_HD void run(const Team& team, Point* line, BlockIndex block) const {
    using kernels::Direction;
    constexpr kernels::LineLayout layout{R, Q};
    const int top = 4 * block.y;
    if (frames.type == PixelType::uint16) {
      read<std::uint16_t, Q>(team, line, block.x, top);
    } else {
      read<float, Q>(team, line, block.x, top);
    }
    team.sync();
    team.each(layout.length() - frames.extent.width, [&](int i) {
      const int x = i < padding.origin.x ? i : i + frames.extent.width;
      const int from = kernels::source_index(padding.border, x - padding.origin.x, frames.extent.width);
      const float level = static_cast<float>(padding.constant) - 1;
      line[layout.slot(x)] =
          from < 0 ? Point{{level, level}, {level, level}} : line[layout.slot(from + padding.origin.x)];
    });
    team.sync();
    team.template each<Q * Q>([&](int j, int) { kernels::OuterStage<R, Q>::forward(j, line, twiddles); });
    team.sync();
    team.template each<R * Q>(
        [&](int group, int) { kernels::middle_stage<Direction::forward, Q>(group, line, twiddles); });
    team.sync_warp();
    team.template each<R * Q>(
        [&](int group, int) { kernels::inner_stage<Direction::forward, Q>(group, line); });
    team.sync();
    Value* out = spectra.column_pair(0, block.x);
    team.each(layout.columns() + 1, [&](int column) {
      const int k = layout.frequency_of_column(column);
      const auto [even, odd] =
          separate_rows(line[layout.slot_of_frequency(k)], line[layout.slot_of_negative(k)]);
      auto* tile = reinterpret_cast<Values*>(out + tile_index(column, top, spectra.height));
      tile[0] = {{even.re.a, even.im.a}, {odd.re.a, odd.im.a}};
      tile[2] = {{even.re.b, even.im.b}, {odd.re.b, odd.im.b}};
    });
  }

  template <class Pixel, int Q, class Team>
  PHASELINE_HD void read(const Team& team, Point* line, int frame, int top) const {
    const Extent extent = frames.extent;
    const Pixel* counts = static_cast<const Pixel*>(frames.pixels) + extent.index(0, 0, frame);
    std::array<int, 4> row_start;  // The last row stands in for those below the frame.
    kernels::unrolled<4>(
        [&](int i) { row_start[i] = kernels::clamp(top + i, 0, extent.height - 1) * extent.width; });
    const auto slot = [&](int x) { return kernels::LineLayout{1, Q}.slot(x + padding.origin.x); };
    const float level = frames.is_contrast ? 0 : 1;
    bool sound = true;
    const auto read_with = [&](const auto& transmission_at) {
      team.each(extent.width, [&](int x) {
        std::array<float, 4> t;
        kernels::unrolled<4>([&](int i) { t[i] = transmission_at(row_start[i] + x); });
        kernels::unrolled<4>([&](int i) { sound &= !kernels::needs_mending(t[i]); });
        line[slot(x)] = {{t[0] - level, t[2] - level}, {t[1] - level, t[3] - level}};
      });
    };
    if (frames.calibration == nullptr) {
      read_with([&](int at) { return static_cast<float>(read_only(counts + at)); });
    } else {
      read_with([&](int at) {
        const kernels::Calibration<float> pixel = read_only(frames.calibration + at);
        return (static_cast<float>(read_only(counts + at)) - pixel.dark) * pixel.gain;
      });
    }
    if (sound || frames.is_contrast) return;
    // Apart from the loop above, so that its loads can all be in flight together.
    for (int x = team.first(); x < extent.width; x += Team::threads)
      line[slot(x)] = mended(frames, x, top, frame);
  }

  PHASELINE_HD_COLD static Point mended(kernels::Radiographs<float> frames, int x, int top, int frame) {
    std::array<float, 4> t{};
    for (int i = 0; i < 4; ++i) {
      const int y = kernels::clamp(top + i, 0, frames.extent.height - 1);
      t[i] = frames.transmission(x, y, frame, y == top + i) - 1;
    }
    return {{t[0], t[2]}, {t[1], t[3]}};
  }
};

/// Pads, transforms, multiplies and inverts columns. Block (x, y) takes column pair x of frame y, and thread
/// j its rows j, j + Q², ... (coalesced). The window's rows go back in place, the two columns side by side.
struct FilterColumns {
  Spectra spectra;
  int frame_height;
  kernels::Padding padding;
  Region window;
  kernels::LineLayout rows;
  kernels::Twiddles twiddles;
  float constant_row;
  const float* column_terms;
  const float* row_terms;
  const float* gains;  ///< null for a Lorentzian
  int inputs;
  float scale;

  static constexpr auto threads = filter_threads;

  template <int R, int Q, class Team>
  PHASELINE_HD void run(const Team& team, Point* line, BlockIndex block) const {
    using Outer = kernels::OuterStage<R, Q>;
    constexpr kernels::LineLayout layout{R, Q};
    Value* column = spectra.column_pair(block.x, block.y);
    team.template each<Q * Q>([&](int j, int) {
      kernels::Points<Pair, R> v;
      const int first = j - padding.origin.y;
      if (padding.border == Border::edge) {
        kernels::unrolled<R>([&](int i) {
          v[i] = read_tiled(column, kernels::clamp(first + i * Q * Q, 0, frame_height - 1));
        });
      } else {
        const Point constant{{block.x == 0 ? constant_row : 0, 0}, {0, 0}};
        kernels::unrolled<R>([&](int i) {
          const int y = first + i * Q * Q;
          const int from = y >= 0 && y < frame_height ? y : padded_row(padding.border, y, frame_height);
          v[i] = from < 0 ? constant : read_tiled(column, from);
        });
      }
      Outer::forward(j, v, line, twiddles);
    });
    if (gains == nullptr) {
      const Pair terms = reinterpret_cast<const Pair*>(column_terms)[block.x];
      convolve_blocks<R, Q>(team, line, twiddles, [&](const Point& z, int group, int k) {
        const float term = row_terms[layout.factor_index(group, k)];
        return scaled(z, Pair{kernels::reciprocal(terms.a + term), kernels::reciprocal(terms.b + term)});
      });
    } else {
      const Extent table{layout.columns(), rows.columns()};
      const float* a = gains + table.index(0, rows.frequency_of_column(2 * block.x), block.y % inputs);
      const float* b = gains + table.index(0, rows.frequency_of_column(2 * block.x + 1), block.y % inputs);
      convolve_blocks<R, Q>(team, line, twiddles, [&](const Point& z, int group, int k) {
        const int f = kernels::folded(layout.frequency(group, k), layout.length());
        return scaled(z, Pair{a[f], b[f]} * scale);
      });
    }
    team.template each<Q * Q>([&](int j, int) {
      const kernels::Points<Pair, R> v = Outer::inverse(j, line, twiddles);
      const int first = j - padding.origin.y - window.origin.y;
      kernels::unrolled<R>([&](int i) {
        const int y = first + i * Q * Q;
        if (y >= 0 && y < window.extent.height)
          reinterpret_cast<Values*>(column)[y] = {{v[i].re.a, v[i].im.a}, {v[i].re.b, v[i].im.b}};
      });
    });
  }

  PHASELINE_HD_COLD static int padded_row(Border border, int y, int height) {
    return kernels::source_index(border, y, height);
  }
};

/// Sums the inputs, inverts rows, crops and converts. Block (x, y) takes rows 4x to 4x + 3 of output y.
/// Threads read along the columns (whole sectors), and thread j writes pixels j, j + Q², ... (coalesced).
struct InverseRows {
  Spectra spectra;
  int inputs;
  int left;  ///< where the window starts in the padded row
  Extent window;
  kernels::Twiddles twiddles;
  kernels::Conversion conversion;
  float* out;
  kernels::Tally* tally;

  static constexpr auto threads = filter_threads;

  template <int R, int Q, class Team>
  PHASELINE_HD void run(const Team& team, Point* line, BlockIndex block) const {
    using kernels::Direction;
    const int top = 4 * block.x;
    read<R, Q>(team, line, block.y, top);
    team.sync();
    team.template each<R * Q>(
        [&](int group, int) { kernels::inner_stage<Direction::inverse, Q>(group, line); });
    team.sync_warp();
    team.template each<R * Q>(
        [&](int group, int) { kernels::middle_stage<Direction::inverse, Q>(group, line, twiddles); });
    team.sync();
    team.template each<Q * Q>([&](int j, int) {
      using Outer = kernels::OuterStage<R, Q>;
      kernels::scatter<Outer::stride>(Outer::inverse(j, line, twiddles),
                                      line + kernels::LineLayout{R, Q}.slot(j));
    });
    team.sync();
    kernels::Range range;
    unsigned clamped = 0;
    float* first_row = out + window.index(0, top, block.y);
    const int rows = window.height - top;
    const auto write = [&](auto kind) {
      const auto scale = static_cast<float>(conversion.scale);
      team.each(window.width, [&](int x) {
        const Point z = line[kernels::LineLayout{R, Q}.slot(x + left)];
        const std::array<float, 4> contrast{z.re.a, z.im.a, z.re.b, z.im.b};
        kernels::unrolled<4>([&](int i) {
          unsigned is_clamped = 0;
          const float value = kernels::Conversion::apply(kind, scale, contrast[i], is_clamped);
          if (i >= rows) return;
          first_row[i * window.width + x] = value;
          range.include(value);
          clamped += is_clamped;
        });
      });
    };
    // The usual case gets a loop of its own, with no branch in it.
    using Kind = kernels::Conversion::Kind;
    if (conversion.kind == Kind::attenuation) {
      write(std::integral_constant<Kind, Kind::attenuation>{});
    } else {
      write(conversion.kind == Kind::contrast ? Kind::contrast : Kind::transmission);
    }
    if (clamped > 0) kernels::Tally::add(tally->clamped, clamped);
    tally->include(range);
  }

  template <int R, int Q, class Team>
  PHASELINE_HD void read(const Team& team, Point* line, int output, int top) const {
    constexpr kernels::LineLayout layout{R, Q};
    std::array<int, 4> row;  // The last row stands in for those below the window.
    kernels::unrolled<4>([&](int i) { row[i] = 2 * kernels::clamp(top + i, 0, window.height - 1); });
    const auto read_rows = [&](int column, int input) {
      const Value* in = spectra.column_pair(column / 2, output * inputs + input) + column % 2;
      return kernels::ComplexPair<Pair>{side_by_side(read_only(in + row[0]), read_only(in + row[2])),
                                        side_by_side(read_only(in + row[1]), read_only(in + row[3]))};
    };
    const auto place = [&](int column, const kernels::ComplexPair<Pair>& rows) {
      const int k = layout.frequency_of_column(column);
      const kernels::ComplexPair<Pair> both = combine_rows(rows.first, rows.second);
      line[layout.slot_of_negative(k)] = both.second;
      line[layout.slot_of_frequency(k)] = both.first;
    };
    if (inputs == 1) {
      team.each(layout.columns(), [&](int column) { place(column, read_rows(column, 0)); });
      return;
    }
    for (int column = team.first(); column < layout.columns(); column += Team::threads) {
      kernels::ComplexPair<Pair> sum{};
      for (int input = 0; input < inputs; ++input) {
        const kernels::ComplexPair<Pair> next = read_rows(column, input);
        sum = {sum.first + next.first, sum.second + next.second};
      }
      place(column, sum);
    }
  }
};

}  // namespace phaseline::gpu
