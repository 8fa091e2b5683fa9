// Image formation in two passes for each energy, which the separable propagator allows.
//
//   1. Eight rows at a time: transmit, transform, multiply, invert.
//   2. Eight columns at a time: transform, multiply, invert, add the intensity.
//
// The wave and the sum of intensities lie in strips of eight columns, so that pass 2 streams through both.
#include "core/cpu/line_transform.hpp"
#include "core/cpu/transforms.hpp"

namespace phaseline::cpu {
namespace {

using kernels::wide;

class FusedFormation final : public ImageFormation {
 public:
  FusedFormation(Backend& backend, ThreadPool& pool, const FormationSpec& spec, GridLayout layout)
      : ImageFormation(backend, spec),
        pool_(&pool),
        tables_(backend, spec, layout),
        rows_{layout.rows, tables_.row_twiddles.get()},
        columns_{layout.columns, tables_.column_twiddles.get()},
        first_strip_(spec.window.origin.x / lanes),
        strips_{spec.grid.height + 1,
                kernels::divide_up(spec.window.origin.x + spec.window.extent.width, lanes) - first_strip_},
        wave_(allocate_points(strips_, 1)),
        sums_({strips_.width * lanes, strips_.height}, PixelType::float32),
        lines_(allocate_points({std::max(layout.rows.slots(), layout.columns.slots()), 1}, pool.size())) {}

 private:
  void form(const Image& thickness, const Image& intensity, const Image& profiles) override {
    const Extent grid = spec().grid;
    for (int energy = 0; energy < spec().energies(); ++energy) {
      pool_->for_each(grid.height / lanes, [&](int band, int thread) {
        auto* line = lines_.frame(thread).data<Point>();
        transmit(thickness, band * lanes, energy, line);
        rows_.convolve(line, tables_.row_factors.data<kernels::Complex<float>>() + wide(energy, grid.width));
        store_rows(line, band * lanes);
      });
      pool_->for_each(strips_.height, [&](int strip, int thread) {
        add_columns(strip, energy, profiles.row<float>(energy), lines_.frame(thread).data<Point>());
      });
    }
    pool_->for_each(kernels::divide_up(intensity.height(), lanes),
                    [&](int band, int /*thread*/) { write_rows(band * lanes, intensity); });
  }

  void transmit(const Image& thickness, int top, int energy, Point* line) const {
    vectorised([&] {
      const Extent grid = spec().grid;
      const int materials = spec().materials();
      const auto* interactions =
          tables_.interactions.data<kernels::Interaction<float>>() + wide(energy, materials);
      for (int x = 0; x < grid.width; x += lanes) {
        Square log2_amplitude{};
        Square turns{};
        for (int material = 0; material < materials; ++material) {
          const kernels::Interaction<float> interaction = interactions[material];
          const float* first = thickness.data<float>() + grid.index(x, top, material);
          kernels::unrolled<lanes>([&](int row) {
            const Floats t = load(first + wide(row, grid.width));
            log2_amplitude[row] += interaction.log2_amplitude * t;
            turns[row] += interaction.turns * t;
          });
        }
        kernels::Points<Floats, lanes> wave;
        for (int row = 0; row < lanes; ++row) {
          const Point u = scaled(cis_turns(turns[row]), exp2(log2_amplitude[row]));
          wave[row] = {u.re, u.im};
        }
        Point* out = line + rows_.layout.slot(x);
        transposed([&](int i) { return wave[i].re; }, [&](int i, Floats v) { out[i].re = v; });
        transposed([&](int i) { return wave[i].im; }, [&](int i, Floats v) { out[i].im = v; });
      }
    });
  }

  void store_rows(const Point* line, int top) const {
    vectorised([&] {
      for (int strip = 0; strip < strips_.height; ++strip) {
        const Point* in = line + rows_.layout.slot((first_strip_ + strip) * lanes);
        Point* out = wave_.data<Point>() + strips_.index(top, strip);
        transposed([&](int i) { return in[i].re; }, [&](int i, Floats v) { out[i].re = v; });
        transposed([&](int i) { return in[i].im; }, [&](int i, Floats v) { out[i].im = v; });
      }
    });
  }

  void add_columns(int strip, int energy, const float* profile, Point* line) const {
    const kernels::LineLayout layout = columns_.layout;
    vectorised([&] {
      const Point* in = wave_.data<Point>() + strips_.index(0, strip);
      for (int y = 0; y < layout.length(); y += lanes)
        kernels::scatter<1>(kernels::gather<lanes, 1>(in + y), line + layout.slot(y));
    });
    columns_.convolve(line,
                      tables_.column_factors.data<kernels::Complex<float>>() + wide(energy, layout.length()));
    vectorised([&] {
      const float weight = tables_.weights.data<float>()[energy];
      Floats* sums = sums_.data<Floats>() + strips_.index(0, strip);
      for (int y = 0; y < layout.length(); y += lanes) {
        const Point* wave = line + layout.slot(y);
        for (int i = 0; i < lanes; ++i) {
          const float factor = profile != nullptr ? weight * profile[y + i] : weight;
          sums[y + i] = (energy == 0 ? Floats{} : sums[y + i]) + factor * norm(wave[i]);
        }
      }
    });
  }

  void write_rows(int top, const Image& intensity) const {
    const Region window = spec().window;
    for (int strip = 0; strip < strips_.height; ++strip) {
      const int left = (first_strip_ + strip) * lanes - window.origin.x;
      const int begin = std::max(left, 0);
      const int end = std::min(left + lanes, window.extent.width);
      for (int y = top; y < std::min(top + lanes, window.extent.height); ++y) {
        const float* sums = sums_.data<float>() + strips_.index(window.origin.y + y, strip) * lanes;
        float* row = intensity.data<float>() + window.extent.index(0, y);
        for (int x = begin; x < end; ++x) row[x] = sums[x - left];
      }
    }
  }

  ThreadPool* pool_;
  FormationTables tables_;
  LineTransform rows_;
  LineTransform columns_;
  /// Only the strips that cross the window are kept.
  int first_strip_;
  /// Points in a strip (one is spare, to stagger the strips over the cache's sets), by strips.
  Extent strips_;
  Image wave_;
  Image sums_;
  Image lines_;
};

}  // namespace

std::unique_ptr<ImageFormation> make_fused_formation(Backend& backend, ThreadPool& pool,
                                                     const FormationSpec& spec, GridLayout layout) {
  return std::make_unique<FusedFormation>(backend, pool, spec, layout);
}

}  // namespace phaseline::cpu
