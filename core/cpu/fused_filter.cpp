// A Fourier filter in three passes, each over pieces that fit the second-level cache.
//
//   1. Sixteen rows at a time (eight lanes, real and imaginary): correct, pad, transform, separate.
//   2. Eight columns at a time: pad, transform, multiply, invert. Padded rows never exist in memory.
//   3. Sixteen rows at a time: combine, invert, crop, convert.
//
// Between the passes the half spectrum lies in strips of eight columns, so that pass 2 streams through it.
#include "core/cpu/line_transform.hpp"
#include "core/cpu/transforms.hpp"

namespace phaseline::cpu {
namespace {

using kernels::divide_up;
using kernels::round_up;

constexpr int band_rows = 2 * lanes;
/// Rows enter and leave a line through a tile this wide, which stays in the first-level cache.
constexpr int tile_width = 256;
using TileRow = std::array<float, tile_width + lanes>;
using Tile = std::array<TileRow, band_rows>;

/// Writes the contrast of `count` pixels of a row. False if any of them needs mending.
template <class Pixel>
bool correct_run(const Pixel* counts, const kernels::Calibration<float>* calibration, int count,
                 float* contrast) {
  unsigned suspect = 0;
  const auto keep = [&](int i, float transmission) {
    // Compared as bits, which vectorises: negative numbers and NaN sort above the limit.
    suspect |= static_cast<unsigned>(std::bit_cast<std::uint32_t>(transmission) >
                                     std::bit_cast<std::uint32_t>(kernels::largest_transmission));
    contrast[i] = transmission - 1;
  };
  if (calibration == nullptr) {
    for (int i = 0; i < count; ++i) keep(i, kernels::to_counts<float>(counts[i]));
  } else {
    for (int i = 0; i < count; ++i)
      keep(i, (kernels::to_counts<float>(counts[i]) - calibration[i].dark) * calibration[i].gain);
  }
  return suspect == 0;
}

void read_run(const kernels::Radiographs<float>& frames, Offset at, int count, float* contrast) {
  const std::int64_t first = frames.extent.index(at.x, at.y);
  if (frames.is_contrast) {
    std::copy_n(static_cast<const float*>(frames.pixels) + first, count, contrast);
    return;
  }
  const auto* calibration = frames.calibration != nullptr ? frames.calibration + first : nullptr;
  vectorised([&] {
    const bool sound = kernels::with_pixels(frames.pixels, frames.type, [&](const auto* pixels) {
      return correct_run(pixels + first, calibration, count, contrast);
    });
    if (sound) return;
    for (int i = 0; i < count; ++i) {
      // A tiny negative value has rounded to -1.
      if (!(contrast[i] > -1 && contrast[i] < kernels::largest_transmission))
        contrast[i] = frames.transmission(at.x + i, at.y, 0, true) - 1;
    }
  });
}

/// kernels::Conversion on a run of pixels, and their tally. It may read past the run, but not write there.
void write_run(TileRow& contrast, int count, kernels::Conversion conversion, float* out,
               kernels::Tally& tally) {
  using Kind = kernels::Conversion::Kind;
  std::fill_n(contrast.begin() + count, lanes, contrast[count - 1]);
  vectorised([&] {
    const auto scale = static_cast<float>(conversion.scale);
    const Kind kind = conversion.kind;
    Floats low = splat(kernels::Range{}.low);
    Floats high = -low;
    Ints clamped{};
    const auto convert = [&](int x) {
      Floats v = load(&contrast[x]);
      if (kind != Kind::contrast) {
        v += 1;
        clamped -= (v < kernels::smallest_transmission) & (Ints{0, 1, 2, 3, 4, 5, 6, 7} < count - x);
        v = maximum(v, splat(kernels::smallest_transmission));
      }
      v = kind == Kind::attenuation ? 0 - scale * log(v) : scale * v;
      low = minimum(low, v);
      high = maximum(high, v);
      return v;
    };
    const int whole = count / lanes * lanes;
    for (int x = 0; x < whole; x += lanes) store(convert(x), out + x);
    if (whole < count) {
      const Floats last = convert(whole);
      for (int x = whole; x < count; ++x) out[x] = last[x - whole];
    }
    kernels::Range range;
    for (int lane = 0; lane < lanes; ++lane) {
      range.include(low[lane]);
      range.include(high[lane]);
      tally.clamped += clamped[lane];
    }
    tally.include(range);
  });
}

class FusedFilter final : public FourierFilter {
 public:
  FusedFilter(Backend& backend, ThreadPool& pool, const FilterSpec& spec, GridLayout layout)
      : FourierFilter(backend, spec),
        pool_(&pool),
        tables_(backend, spec, layout),
        rows_{layout.rows, tables_.row_twiddles.get()},
        columns_{layout.columns, tables_.column_twiddles.get()},
        strips_{round_up(spec.frame.height, band_rows) + 1, divide_up(layout.rows.columns(), lanes)},
        spectra_(allocate_points(strips_, spec.inputs())),
        lines_(allocate_points({std::max(layout.rows.slots(), layout.columns.slots()) + 2 * lanes, 1},
                               pool.size())) {
    for (int column = 0; column < strips_.height * lanes; ++column) {
      const int k = layout.rows.frequency_of_column(column);
      slots_.push_back({layout.rows.slot_of_frequency(k), layout.rows.slot_of_negative(k)});
    }
    for (int x = 0; x < layout.rows.length() + lanes; ++x) row_slots_.push_back(layout.rows.slot(x));
  }

 private:
  struct Slots {
    int positive;
    int negative;
  };

  void filter(std::span<const RawFrames> stacks, const Image& out, kernels::Tally* tally) override {
    const auto each = [&](int count, const auto& pass) {
      pool_->for_each(count, [&](int index, int thread) { pass(index, lines_.frame(thread).data<Point>()); });
    };
    for (int output = 0; output < out.frames(); ++output) {
      for (int input = 0; input < spec().inputs(); ++input) {
        const auto frame = radiographs<float>(frame_of(stacks, output, input), tally);
        each(divide_up(spec().frame.height, band_rows), [&](int band, Point* line) {
          read_rows(frame, band * band_rows, line);
          rows_.forward(line);
          store_spectra(line, band * band_rows, input);
        });
        each(strips_.height, [&](int strip, Point* line) { filter_columns(strip, input, line); });
      }
      each(divide_up(out.height(), band_rows), [&](int band, Point* line) {
        load_spectra(band * band_rows, line);
        rows_.inverse(line);
        write_rows(line, band * band_rows, out.frame(output), *tally);
      });
    }
  }

  [[nodiscard]] Point* strip_of(int strip, int input) const {
    return spectra_.data<Point>() + strips_.index(0, strip, input);
  }

  void read_rows(const kernels::Radiographs<float>& frame, int top, Point* line) const {
    const kernels::Padding& padding = spec().padding;
    const int width = frame.extent.width;
    const int rows = std::min(band_rows, frame.extent.height - top);
    const int* slot = row_slots_.data() + padding.origin.x;
    alignas(Floats) Tile tile{};
    for (int left = 0; left < width; left += tile_width) {
      const int count = std::min(tile_width, width - left);
      for (int row = 0; row < rows; ++row) read_run(frame, {left, top + row}, count, tile[row].data());
      vectorised([&] {
        for (int x = 0; x < count; x += lanes) {
          const int* to = slot + left + x;
          transposed([&](int i) { return load(&tile[i][x]); }, [&](int i, Floats v) { line[to[i]].re = v; });
          transposed([&](int i) { return load(&tile[lanes + i][x]); },
                     [&](int i, Floats v) { line[to[i]].im = v; });
        }
      });
    }
    vectorised([&] {
      const Floats constant = splat(static_cast<float>(padding.constant - 1));
      const auto pad = [&](int x) {
        const int from = kernels::source_index(padding.border, x, width);
        line[slot[x]] = from < 0 ? Point{constant, constant} : line[slot[from]];
      };
      for (int x = -padding.origin.x; x < 0; ++x) pad(x);
      for (int x = width; x < padding.grid.width - padding.origin.x; ++x) pad(x);
    });
  }

  void store_spectra(const Point* line, int top, int input) const {
    vectorised([&] {
      for (int strip = 0; strip < strips_.height; ++strip) {
        const Slots* slots = slots_.data() + kernels::wide(strip, lanes);
        Point* out = strip_of(strip, input) + top;
        const auto pair = [&](int i) {
          return separate_rows(line[slots[i].positive], line[slots[i].negative]);
        };
        transposed([&](int i) { return pair(i).first.re; }, [&](int i, Floats v) { out[i].re = v; });
        transposed([&](int i) { return pair(i).first.im; }, [&](int i, Floats v) { out[i].im = v; });
        transposed([&](int i) { return pair(i).second.re; }, [&](int i, Floats v) { out[lanes + i].re = v; });
        transposed([&](int i) { return pair(i).second.im; }, [&](int i, Floats v) { out[lanes + i].im = v; });
      }
    });
  }

  /// Leaves the rows of the window at the top of the first input's strip, summed over the inputs so far.
  void filter_columns(int strip, int input, Point* line) const {
    const kernels::Padding& padding = spec().padding;
    const kernels::LineLayout layout = columns_.layout;
    vectorised([&] {
      const Point* in = strip_of(strip, input);
      const Point constant{Floats{strip == 0 ? tables_.constant_row : 0}, Floats{}};
      for (int y = 0; y < layout.length(); ++y) {
        const int from = kernels::source_index(padding.border, y - padding.origin.y, spec().frame.height);
        const Point& value = from < 0 ? constant : in[from];
        line[layout.slot(y)] = {value.re, value.im};
      }
    });
    if (tables_.gains.empty()) {
      columns_.convolve_lorentzian(line, tables_.column_terms.data<float>() + kernels::wide(strip, lanes),
                                   tables_.row_terms.data<float>());
    } else {
      std::array<const float*, lanes> gains{};
      for (int lane = 0; lane < lanes; ++lane) {
        const int k = rows_.layout.frequency_of_column(strip * lanes + lane);
        gains[lane] = tables_.gains.data<float>() + tables_.gains.extent().index(0, k, input);
      }
      columns_.convolve_tabulated(line, gains, tables_.scale);
    }
    vectorised([&] {
      const Region window = spec().window;
      Point* out = strip_of(strip, 0);
      for (int y = 0; y < window.extent.height; ++y) {
        const Point& value = line[layout.slot(padding.origin.y + window.origin.y + y)];
        out[y] = input == 0 ? Point{value.re, value.im} : out[y] + value;
      }
      // Whatever shares a transform with the last rows adds its rounding error to them.
      std::fill(out + window.extent.height, out + round_up(window.extent.height, band_rows), Point{});
    });
  }

  void load_spectra(int top, Point* line) const {
    vectorised([&] {
      for (int strip = 0; strip < strips_.height; ++strip) {
        const Point* in = strip_of(strip, 0) + top;
        kernels::Points<Floats, lanes> a;
        kernels::Points<Floats, lanes> b;
        transposed([&](int i) { return in[i].re; }, [&](int i, Floats v) { a[i].re = v; });
        transposed([&](int i) { return in[i].im; }, [&](int i, Floats v) { a[i].im = v; });
        transposed([&](int i) { return in[lanes + i].re; }, [&](int i, Floats v) { b[i].re = v; });
        transposed([&](int i) { return in[lanes + i].im; }, [&](int i, Floats v) { b[i].im = v; });
        const Slots* slots = slots_.data() + kernels::wide(strip, lanes);
        kernels::unrolled<lanes>([&](int i) {
          const auto pair = combine_rows(a[i], b[i]);
          line[slots[i].negative] = {pair.second.re, pair.second.im};
          line[slots[i].positive] = {pair.first.re, pair.first.im};
        });
      }
    });
  }

  void write_rows(const Point* line, int top, const Image& out, kernels::Tally& total) const {
    const int rows = std::min(band_rows, out.height() - top);
    const int* slot = row_slots_.data() + spec().padding.origin.x + spec().window.origin.x;
    alignas(Floats) Tile tile;
    kernels::Tally tally;
    for (int left = 0; left < out.width(); left += tile_width) {
      const int count = std::min(tile_width, out.width() - left);
      vectorised([&] {
        for (int x = 0; x < count; x += lanes) {
          const int* from = slot + left + x;
          transposed([&](int i) { return line[from[i]].re; },
                     [&](int i, Floats v) { store(v, &tile[i][x]); });
          transposed([&](int i) { return line[from[i]].im; },
                     [&](int i, Floats v) { store(v, &tile[lanes + i][x]); });
        }
      });
      for (int row = 0; row < rows; ++row) {
        write_run(tile[row], count, spec().conversion,
                  out.data<float>() + out.extent().index(left, top + row), tally);
      }
    }
    total.include(tally);
  }

  ThreadPool* pool_;
  FilterTables tables_;
  LineTransform rows_;
  LineTransform columns_;
  /// Points in a strip (one is spare, to stagger the strips over the cache's sets), by strips.
  Extent strips_;
  Image spectra_;
  Image lines_;
  std::vector<Slots> slots_;
  std::vector<int> row_slots_;
};

}  // namespace

std::unique_ptr<FourierFilter> make_fused_filter(Backend& backend, ThreadPool& pool, const FilterSpec& spec,
                                                 GridLayout layout) {
  return std::make_unique<FusedFilter>(backend, pool, spec, layout);
}

}  // namespace phaseline::cpu
