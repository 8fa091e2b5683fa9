// The fused kernels against the naive reference, and against the FFT library at every length on the ladder.
#include "core/cpu/cpu_backend.hpp"
#include "core/operations.hpp"
#include "physics/optics/optics.hpp"
#include "physics/retrieval/filter_solver.hpp"
#include "tests/support/host_passes.hpp"
#include "tests/support/reference.hpp"

namespace phaseline::test {
namespace {

using kernels::Conversion;

/// Frequencies in cycles per pixel.
FrequencySum frequencies(Extent grid, double factor = 1) {
  const Length side = units::m / std::sqrt(factor);
  return squared_frequencies(grid, {side, side});
}

double ripple(double f2, int input) { return std::cos(30 * f2 + input) / (1 + 5 * f2); }

FilterSpec filter_spec(Backend& on, Extent frame, Extent grid, Border border, int tabulated_inputs) {
  FilterSpec spec{
      frame, {grid, centred(frame, grid), border, 0.25}, {{}, frame}, Lorentzian{frequencies(grid, 400)}};
  if (tabulated_inputs > 0) {
    spec.response = tabulate_gain(on, frequencies(grid), tabulated_inputs, Precision::float32,
                                  [](double gx, double gy, int input) { return ripple(gx + gy, input); });
  }
  spec.conversion = {Conversion::Kind::contrast, 1};
  return spec;
}

Values run(Backend& on, FourierFilter& filter, const FilterSpec& spec, const Image& frames,
           const Image& calibration = {}, kernels::Tally* tally = nullptr) {
  const int outputs = frames.frames() / spec.inputs();
  const Image out = upload(on, from_doubles(Values(spec.window.extent.area() * outputs, std::nan("")),
                                            spec.window.extent, spec.precision));
  const DeviceTally counts(on);
  const Image resident = upload(on, frames);
  const Image resident_calibration = upload(on, calibration);
  filter.run(resident, resident_calibration, out, counts);
  if (tally != nullptr) *tally = counts.read();
  return to_doubles(download(on, out));
}

Values run_general(Backend& on, FilterSpec spec, const Image& frames, const Image& calibration = {},
                   kernels::Tally* tally = nullptr) {
  spec.allow_fused = false;
  const auto filter = prepare(on, spec);
  REQUIRE_FALSE(filter->is_fused());
  return run(on, *filter, spec, frames, calibration, tally);
}

FormationSpec formation_spec(Extent grid, Region window, int energies) {
  FormationSpec spec{grid, window, {}};
  for (int line = 0; line < energies; ++line) {
    const Energy energy = (15.0 + line) * units::keV;
    spec.lines.push_back({{0.5 + line, 2.0 - line},
                          {interaction_of({1e-6, 1e-9}, energy), interaction_of({2e-6, 1e-8}, energy)},
                          fresnel_chirp(grid, {0.25 * units::um, 0.3 * units::um}, energy)});
  }
  return spec;
}

/// The two materials of formation_spec(), in one screen.
const std::vector<Screen> one_screen{{0, 2, 0.02}};

/// Both frames, no longer transposed.
Values run(Backend& on, ImageFormation& formation, const FormationSpec& spec, const Image& thickness,
           const std::vector<Screen>& screens = one_screen) {
  const Extent window = spec.window.extent;
  const Image out =
      upload(on, from_doubles(Values(2 * window.area(), std::nan("")), window.transposed(), spec.precision));
  const Image resident = convert(on, thickness, spec.precision);
  formation.run({resident, screens}, out);
  const Values columns = to_doubles(download(on, out));
  return tabulate({window.width, 2 * window.height}, [&](int x, int y) {
    return columns[window.transposed().index(y % window.height, x, y / window.height)];
  });
}

Values run_general(Backend& on, FormationSpec spec, const Image& thickness,
                   const std::vector<Screen>& screens = one_screen) {
  spec.allow_fused = false;
  spec.precision = Precision::float64;
  return run(on, *prepare(on, spec), spec, thickness, screens);
}

/// The first of some screens that have one material, both or none, and distances that differ.
std::vector<Screen> screens_of(int count) {
  const std::vector<Screen> all{{0, 2, 0.02}, {1, 1, 0.007}, {0, 1, 0}, {0, 0, 0.013}, {0, 2, -0.004}};
  return {all.begin(), all.begin() + count};
}

/// Counts of one type with a calibration, a dead pixel in a corner and a pixel below its dark.
struct RawFrames {
  RawFrames(Extent frame, PixelType type, int frames)
      : counts(frame, type, frames), calibration(frame, PixelType::complex64) {
    const Values values = random_values(counts.size(), 50, 120, 5);
    kernels::with_pixels(counts.data(), type, [&]<class Pixel>(const Pixel* /*tag*/) {
      if constexpr (!std::is_same_v<Pixel, Half>)
        std::ranges::transform(values, counts.data<Pixel>(), [](double v) { return static_cast<Pixel>(v); });
    });
    const Values noise = random_values(calibration.size(), 0, 1, 6);
    auto* table = calibration.data<kernels::Calibration<float>>();
    for (std::size_t i = 0; i < noise.size(); ++i)
      table[i] = {static_cast<float>(10 * noise[i]), static_cast<float>(0.01 + 0.001 * noise[i])};
    table[noise.size() - 1].gain = std::nanf("");
    table[frame.width + 1].dark = 500;
  }

  Image counts;
  Image calibration;
};

}  // namespace

TEST_CASE("every butterfly is the DFT of its size", "[fused]") {
  kernels::unrolled<kernels::ladder.size()>([](auto rung) {
    constexpr int size = kernels::ladder[decltype(rung)::value].outer;
    const Values parts = random_values(std::size_t{2} * size, -1, 1, size);
    kernels::Points<float, size> points{};
    reference::Wave wave(size);
    for (std::size_t i = 0; i < size; ++i) {
      points[i] = {static_cast<float>(parts[2 * i]), static_cast<float>(parts[2 * i + 1])};
      wave[i] = {points[i].re, points[i].im};
    }
    kernels::dft(points);
    Values result;
    for (const auto& point : points) result.insert(result.end(), {point.re, point.im});
    CAPTURE(size);
    CHECK(relative_l2(result, reference::interleaved(reference::dft(wave, {size, 1}, -1))) < 2e-7);
  });
}

TEST_CASE("padding lands on a fast length with under a quarter to spare", "[fused]") {
  for (int needed = 205; needed <= 20000; ++needed) {
    const int length = fast_length(needed);
    const bool fused = fused_layout({length, length}, Precision::float32).has_value();
    if (length < needed || 4 * length >= 5 * needed || fused != (needed <= 8192))
      FAIL(needed << " is padded to " << length);
  }
  CHECK(fast_length(2048 + 2 * 249) == 2560);
}

TEST_CASE("the filter follows its formula with every padding", "[fused][sanitize]") {
  const auto border =
      GENERATE(Border::edge, Border::reflect, Border::symmetric, Border::periodic, Border::constant);
  const auto grid = GENERATE(Extent{256, 320}, Extent{101, 90});
  constexpr Extent frame{75, 41};
  const Image image = random_image(frame, 0.5, 1.5, 1);
  FilterSpec spec = filter_spec(backend(), frame, grid, border, 0);
  spec.conversion = {Conversion::Kind::transmission, 1};
  const auto filter = prepare(backend(), spec);
  CHECK(filter->is_fused() == (grid.width == 256));
  const auto gain = [](double fx, double fy) { return 1 / (1 + 400 * (fx * fx + fy * fy)); };
  CAPTURE(border, grid.width);
  CHECK(max_difference(run(backend(), *filter, spec, image),
                       reference::filter(to_doubles(image), frame, grid, border, gain, 0.25)) < 5e-7);
}

TEST_CASE("the filter sums several inputs, each with its own gain", "[fused][sanitize]") {
  const auto grid = GENERATE(Extent{320, 256}, Extent{60, 45});
  constexpr Extent frame{50, 37};
  const Image images = random_image(frame, 0.5, 1.5, 2, Precision::float32, 6);
  FilterSpec spec = filter_spec(backend(), frame, grid, Border::edge, 3);
  spec.window = {{3, 5}, {41, 30}};
  spec.batch = 2;
  const Values result = run(backend(), *prepare(backend(), spec), spec, images);
  Values sum(frame.area());
  for (int input = 0; input < 3; ++input) {
    Values contrast = to_doubles(images.frame(3 + input));
    for (double& value : contrast) value -= 1;
    const Values part = reference::filter(contrast, frame, grid, Border::edge, [&](double fx, double fy) {
      return ripple(fx * fx + fy * fy, input);
    });
    std::ranges::transform(sum, part, sum.begin(), std::plus<>());
  }
  CHECK(relative_l2({result.begin() + spec.window.extent.area(), result.end()},
                    reference::crop(sum, frame, spec.window)) < 1e-6);
}

TEST_CASE("the fused filter corrects, mends and tallies every pixel type as the general one does",
          "[fused][sanitize]") {
  const auto type = GENERATE(PixelType::uint8, PixelType::int16, PixelType::uint16, PixelType::int32,
                             PixelType::uint64, PixelType::float32, PixelType::float64);
  constexpr Extent frame{301, 171};
  const RawFrames raw(frame, type, 3);
  FilterSpec spec = filter_spec(backend(), frame, {384, 256}, Border::edge, 0);
  spec.conversion = {Conversion::Kind::attenuation, 3};
  spec.batch = 2;
  kernels::Tally fused;
  kernels::Tally general;
  const Values result = run(backend(), *prepare(backend(), spec), spec, raw.counts, raw.calibration, &fused);
  CHECK(relative_l2(result, run_general(backend(), spec, raw.counts, raw.calibration, &general)) < 1e-6);
  for (const kernels::Tally& tally : {fused, general}) {
    CHECK(tally.repaired == 3);
    CHECK(tally.negative == 3);
    CHECK(tally.clamped == 0);
  }
  CHECK(fused.range().low == std::ranges::min(result));
  CHECK(fused.range().high == std::ranges::max(result));
}

TEST_CASE("the fused filter matches the FFT library at every length on the ladder", "[fused][ladder]") {
  for (const kernels::LineLayout& layout : kernels::ladder) {
    for (const Extent grid : {Extent{layout.length(), 256}, Extent{256, layout.length()}}) {
      const Extent frame = grid.width == 256 ? Extent{23, grid.height - 19} : Extent{grid.width - 19, 23};
      const Image image = random_image(frame, 0.5, 1.5, grid.width);
      for (const int tabulated : {0, 1}) {
        const FilterSpec spec =
            filter_spec(backend(), frame, grid, tabulated == 1 ? Border::reflect : Border::edge, tabulated);
        const auto filter = prepare(backend(), spec);
        // Every GPU from 7.5 up has the shared memory for these.
        if (layout.length() <= 3584 || device_name() == "cpu") REQUIRE(filter->is_fused());
        if (!filter->is_fused())
          WARN("skipped: this GPU has too little shared memory for " << layout.length());
        CAPTURE(grid.width, grid.height, tabulated);
        CHECK(relative_l2(run(backend(), *filter, spec, image), run_general(backend(), spec, image)) < 2e-6);
      }
    }
  }
}

TEST_CASE("image formation follows its formula", "[fused][sanitize]") {
  const auto grid = GENERATE(Extent{320, 256}, Extent{75, 41});
  const Image thickness = random_image(grid, 0, 100, 3, Precision::float32, 2);
  const Values t = to_doubles(thickness);
  const Region window{{7, 3}, {grid.width - 12, grid.height - 5}};
  const std::vector<Screen> screens = screens_of(GENERATE(1, 2, 3, 4, 5));
  const std::array constants{std::complex(1e-9, 1e-6), std::complex(1e-8, 2e-6)};
  const FormationSpec spec = formation_spec(grid, window, 2);
  Values expected(2 * window.extent.area());
  for (int line = 0; line < 2; ++line) {
    const double lambda_um = 1.239841984e-3 / (15 + line);
    reference::Wave wave(grid.area(), 1);
    for (const Screen& screen : screens) {
      for (int m = screen.first_material; m < screen.first_material + screen.materials; ++m) {
        for (std::size_t i = 0; i < wave.size(); ++i)
          wave[i] *= std::exp(-2 * pi / lambda_um * constants[m] * t[i + m * wave.size()]);
      }
      wave = reference::multiply_spectrum(wave, grid, [&](double fx, double fy) {
        return std::polar(
            1.0, -pi * lambda_um * 1e6 * screen.distance * (std::pow(fx / 0.25, 2) + std::pow(fy / 0.3, 2)));
      });
    }
    const Values part = reference::crop(reference::intensity(wave), grid, window);
    for (std::size_t i = 0; i < expected.size(); ++i)
      expected[i] += spec.lines[line].weights[i / part.size()] * part[i % part.size()];
  }
  const auto formation = prepare(backend(), spec);
  CAPTURE(grid.width, screens.size());
  CHECK(formation->is_fused() == (grid.width == 320));
  CHECK(relative_l2(run(backend(), *formation, spec, thickness, screens), expected) < 2e-6);
  CHECK(relative_l2(run_general(backend(), spec, thickness, screens), expected) < 1e-12);
}

TEST_CASE("fused image formation matches the FFT library at every length on the ladder", "[fused][ladder]") {
  for (const kernels::LineLayout& layout : kernels::ladder) {
    for (const Extent grid : {Extent{layout.length(), 256}, Extent{256, layout.length()}}) {
      const Image thickness = random_image(grid, 0, 100, grid.width, Precision::float32, 2);
      const FormationSpec spec = formation_spec(grid, {{}, grid}, 2);
      CAPTURE(grid.width, grid.height);
      CHECK(relative_l2(run(backend(), *prepare(backend(), spec), spec, thickness, screens_of(3)),
                        run_general(backend(), spec, thickness, screens_of(3))) < 2e-6);
    }
  }
}

TEST_CASE("the GPU's passes give the general path's results when run on the host", "[fused]") {
  const auto cpu = make_cpu_backend();
  const std::size_t rung = GENERATE(0, 1, 2, 3);
  const GridLayout layout{host_layouts[rung], host_layouts[(rung + 1) % host_layouts.size()]};
  const Extent grid{layout.rows.length(), layout.columns.length()};
  const Extent frame{grid.width - 45, grid.height - 30};
  const Region window{{3, 2}, {frame.width - 8, frame.height - 5}};
  CAPTURE(grid.width, grid.height);

  const std::array borders{Border::edge, Border::constant, Border::reflect, Border::symmetric};
  FilterSpec spec = filter_spec(*cpu, frame, grid, borders[rung], static_cast<int>(rung % 3));
  spec.window = window;
  spec.batch = 2;
  const RawFrames raw(frame, rung % 2 == 0 ? PixelType::uint16 : PixelType::int32, 2 * spec.inputs());
  kernels::Tally tally;
  const Values filtered = run(*cpu, *gpu::make_fused_filter(*cpu, run_on_host, spec, layout), spec,
                              raw.counts, raw.calibration, &tally);
  CHECK(relative_l2(filtered, run_general(*cpu, spec, raw.counts, raw.calibration)) < 2e-6);
  CHECK(tally.repaired == static_cast<unsigned>(raw.counts.frames()));

  const FormationSpec formation = formation_spec(grid, rung % 2 == 0 ? window : Region{{}, grid}, 2);
  const std::vector<Screen> screens = screens_of(4 - static_cast<int>(rung));
  const Image thickness = random_image(grid, 0, 100, 4, Precision::float32, 2);
  CHECK(relative_l2(run(*cpu, *gpu::make_fused_formation(*cpu, run_on_host, formation, layout), formation,
                        thickness, screens),
                    run_general(*cpu, formation, thickness, screens)) < 2e-6);
}

}  // namespace phaseline::test
