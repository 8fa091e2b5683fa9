// Diffraction in the two passes of image formation, and its adjoint in the same two, backwards.
#include "core/cpu/transforms.hpp"
#include "core/cpu/wave_strips.hpp"

namespace phaseline::cpu {
namespace {

class FusedDiffraction final : public Diffraction {
 public:
  FusedDiffraction(Backend& backend, ThreadPool& pool, const DiffractionSpec& spec, GridLayout layout)
      : Diffraction(backend, spec, layout),
        pool_(&pool),
        waves_(backend, layout, spec.waves(), pool.size()),
        strips_(WaveStrips::across(spec.window)),
        transmitted_(allocate_points({spec.grid.width, 1}, pool.size())),
        columns_(allocate_columns(spec.grid, pool.size())) {}

  void forward(const Image& maps, const Image& intensity) override {
    for_each_row_of_waves(maps, [&](int top, int wave, const Point* transmitted, Point* line) {
      const LineTransform rows = waves_.rows();
      vectorised([&, width = spec().grid.width] {
        for (int x = 0; x < width; x += lanes) transpose_points(transmitted + x, line + rows.layout.slot(x));
      });
      rows.convolve(line, there().along_x.row<Factor>(wave));
      waves_.store_rows(line, top, strips_, wave);
    });
    for_each_strip_of_waves([&](int strip, int wave, const Image& norms, Point* line) {
      waves_.load_columns(strip, line, wave);
      waves_.columns().convolve(line, there().along_y.row<Factor>(wave));
      waves_.store_columns(line, strip, wave);
      take_norms(line, waves_.columns().layout, nullptr, norms);
      write_columns(norms, strip, spec().window, static_cast<float>(weight(wave)),
                    intensity.frame(wave / spec().energies()), wave % spec().energies() > 0);
    });
  }

  void adjoint(const Image& maps, const Image& weights, const Image& gradient) override {
    for_each_strip_of_waves([&](int strip, int wave, const Image& factors, Point* line) {
      read_columns(weights.frame(wave / spec().energies()), strip, factors);
      load_weighted(strip, wave, factors, line);
      waves_.columns().convolve(line, back().along_y.row<Factor>(wave));
      waves_.store_columns(line, strip, wave);
    });
    for_each_row_of_waves(maps, [&](int top, int wave, const Point* transmitted, Point* line) {
      load_rows(top, wave, line);
      waves_.rows().convolve(line, back().along_x.row<Factor>(wave));
      add_gradient(line, transmitted, top, wave, gradient);
    });
  }

 private:
  using Factor = kernels::Complex<float>;

  /// Calls body(top, wave, transmission, line) for eight rows at a time. The planes share a transmission.
  template <class Body>
  void for_each_row_of_waves(const Image& maps, const Body& body) {
    const Extent grid = spec().grid;
    pool_->for_each(grid.height / lanes, [&](int band, int thread) {
      auto* transmitted = transmitted_.frame(thread).data<Point>();
      for (int energy = 0; energy < spec().energies(); ++energy) {
        const Maps screen{maps.data<float>(), grid, interactions<float>(energy), spec().materials()};
        vectorised([&] {
          for (int x = 0; x < grid.width; x += lanes)
            kernels::scatter<1>(screen.transmission(x, band * lanes), transmitted + x);
        });
        for (int wave = energy; wave < spec().waves(); wave += spec().energies())
          body(band * lanes, wave, transmitted, waves_.line(thread));
      }
    });
  }

  /// Calls body(strip, wave, scratch for its columns, line) for the strips that cross the window.
  template <class Body>
  void for_each_strip_of_waves(const Body& body) {
    pool_->for_each(strips_.end - strips_.first, [&](int index, int thread) {
      for (int wave = 0; wave < spec().waves(); ++wave)
        body(strips_.first + index, wave, columns_.frame(thread), waves_.line(thread));
    });
  }

  /// The way back from write_columns(), with zeros outside the window.
  void read_columns(const Image& image, int strip, const Image& columns) const {
    const Region window = spec().window;
    std::ranges::fill(columns.pixels<float>(), 0);
    for (int column = 0; column < lanes; ++column) {
      const int x = strip * lanes + column - window.origin.x;
      if (x >= 0 && x < window.extent.width)
        std::copy_n(image.row<float>(x), window.extent.height, columns.row<float>(column) + window.origin.y);
    }
  }

  void load_weighted(int strip, int wave, const Image& factors, Point* line) const {
    vectorised([&, layout = waves_.columns().layout, in = waves_.at(strip, 0, wave),
                first = factors.data<float>(), stride = factors.width(),
                scale = static_cast<float>(weight(wave))] {
      for (int y = 0; y < layout.length(); y += lanes) {
        Point* out = line + layout.slot(y);
        transposed([&](int column) { return load(first + kernels::wide(column, stride) + y); },
                   [&](int row, Floats factor) { out[row] = scaled(in[y + row], factor * scale); });
      }
    });
  }

  void load_rows(int top, int wave, Point* line) const {
    vectorised([&, layout = waves_.rows().layout] {
      for (int strip = 0; strip < layout.length() / lanes; ++strip) {
        Point* out = line + layout.slot(strip * lanes);
        if (strip >= strips_.first && strip < strips_.end) {
          transpose_points(waves_.at(strip, top, wave), out);
        } else {
          kernels::scatter<1>(Block{}, out);
        }
      }
    });
  }

  void add_gradient(const Point* line, const Point* transmitted, int top, int wave,
                    const Image& gradient) const {
    vectorised([&, layout = waves_.rows().layout, grid = spec().grid, materials = spec().materials(),
                of_materials = interactions<float>(wave), out = gradient.data<float>()] {
      for (int x = 0; x < grid.width; x += lanes) {
        Block returned;
        transpose_points(line + layout.slot(x), returned.data());
        for (int row = 0; row < lanes; ++row) {
          const Point overlap = transmitted[x + row] * conjugate(returned[row]);
          for (int material = 0; material < materials; ++material) {
            float* sum = out + grid.index(x, top + row, material);
            const Floats slope = kernels::intensity_slope(of_materials[material], overlap);
            store(wave > 0 ? load(sum) + slope : slope, sum);
          }
        }
      }
    });
  }

  ThreadPool* pool_;
  WaveStrips waves_;
  WaveStrips::Range strips_;
  /// These two have a frame for each thread.
  Image transmitted_;
  Image columns_;
};

}  // namespace

std::unique_ptr<Diffraction> make_fused_diffraction(Backend& backend, ThreadPool& pool,
                                                    const DiffractionSpec& spec, GridLayout layout) {
  return std::make_unique<FusedDiffraction>(backend, pool, spec, layout);
}

}  // namespace phaseline::cpu
