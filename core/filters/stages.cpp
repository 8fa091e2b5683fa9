#include "core/filters/stages.hpp"

#include "core/error.hpp"
#include "core/filters/area_kernels.hpp"
#include "core/filters/channel_kernels.hpp"
#include "core/filters/strip_kernels.hpp"
#include "core/filters/window_kernels.hpp"
#include "core/fourier/lengths.hpp"
#include "core/kernels/image_kernels.hpp"
#include "core/statistics.hpp"

namespace phaseline::stages {
namespace {

// The stages whose cost hardly grows with their width.

using Weights = std::vector<double>;

int reach_of(const Weights& weights) { return static_cast<int>(weights.size() / 2); }

/// Normalised. Taps that reach beyond a line of `length` are added to those that fall on the same pixels.
Weights gaussian_weights(double sigma, int taps, int length, Border border) {
  if (sigma == 0) return {1};
  const int reach = taps > 0 ? taps / 2 : static_cast<int>(std::lround(4 * sigma));
  const Weights full = sampled_gaussian(sigma, reach);
  const double total = std::accumulate(full.begin(), full.end(), 0.0);
  const int kept = std::min(reach, length);
  const int mirrored = std::max(border == Border::reflect ? 2 * length - 2 : 2 * length, 1);
  const int period = border == Border::periodic ? length : mirrored;
  const bool repeats = border != Border::edge && border != Border::constant;
  Weights weights(2 * kept + 1);
  for (int i = 0; i <= reach; ++i) {
    const int at = i <= kept ? i : (repeats ? kernels::folded(i % period, period) : kept);
    weights[kept + at] += full[reach + i] / total;
    if (i > 0) weights[kept - at] += full[reach + i] / total;
  }
  return weights;
}

Stage in_two_passes(const Site& site, const Weights& along_x, const Weights& along_y, Border border) {
  const auto taps = [&](const Weights& weights) {
    return Taps{site.table(weights, {static_cast<int>(weights.size()), 1}), -reach_of(weights)};
  };
  return [backend = site.backend, x = taps(along_x), y = taps(along_y), border,
          between = site.scratch(site.in.extent, site.in.channels)](const Image& in, const Image& out) {
    correlate(*backend, in, between, true, y, 1, border);
    correlate(*backend, between, out, false, x, 1, border);
  };
}

/// Null unless kernels::StripBlur has this many taps.
template <int Radius = 8>
Stage in_strips(const Site& site, const Weights& along_x, const Weights& along_y, Border border) {
  if constexpr (Radius == 0) {
    return nullptr;
  } else {
    if (reach_of(along_x) != Radius || reach_of(along_y) != Radius)
      return in_strips<Radius - 1>(site, along_x, along_y, border);
    const Extent extent = site.in.extent;
    // Taller strips repeat fewer rows, but a small image must still give every processor some.
    const auto height = static_cast<int>(std::clamp<std::int64_t>(extent.area() >> 20U, 2, 16) * 4);
    kernels::StripBlur<Radius> blur{nullptr, nullptr, extent, height, border, {}, {}};
    std::ranges::copy(along_x, blur.along_x.begin());
    std::ranges::copy(along_y, blur.along_y.begin());
    return [backend = site.backend, blur](const Image& in, const Image& out) mutable {
      blur.in = in.data<float>();
      blur.out = out.data<float>();
      backend->launch(blur, {in.width() / 4, kernels::divide_up(in.height(), blur.strip_height)},
                      in.frames());
    };
  }
}

/// Pads each channel to `grid`, and hands its half spectrum to `multiply`, which must normalise it.
Stage in_fourier_space(const Site& site, Extent grid, Border border,
                       const std::function<void(const Image&)>& multiply) {
  const Offset origin = centred(site.in.extent, grid);
  const Image padded = site.scratch(grid, 1);
  const Image spectrum =
      site.backend->allocate({grid.width / 2 + 1, grid.height}, complex_type(site.precision), 1);
  const std::shared_ptr fft = site.backend->plan_fft(grid, site.precision, Fft::Domain::real);
  return [=](const Image& in, const Image& out) {
    for (int channel = 0; channel < in.frames(); ++channel) {
      reframe_into(*site.backend, in.frame(channel), padded, origin, border);
      fft->forward(padded, spectrum);
      multiply(spectrum);
      fft->inverse(spectrum, padded);
      reframe_into(*site.backend, padded, out.frame(channel), {-origin.x, -origin.y});
    }
  };
}

Stage by_transform(const Site& site, const Weights& along_x, const Weights& along_y, Border border) {
  const Extent grid{fast_length(site.in.extent.width + 2 * reach_of(along_x)),
                    fast_length(site.in.extent.height + 2 * reach_of(along_y))};
  const auto gains = [&](const Weights& weights, int length) {
    std::vector<double> line(length);
    for (int i = 0; i < std::ssize(weights); ++i)
      line[kernels::modulo(i - reach_of(weights), length)] = weights[i] / length;
    const Image spectrum = download(*site.backend, fft(*site.backend, Image::from(line, {length, 1})));
    const auto factors = spectrum.pixels<std::complex<double>>();
    return upload_factors(*site.backend, {factors.begin(), factors.end()}, site.precision);
  };
  return in_fourier_space(
      site, grid, border,
      [site, x = gains(along_x, grid.width), y = gains(along_y, grid.height)](const Image& spectrum) {
        site.backend->launch<kernels::MultiplySeparable>(spectrum, x, y);
      });
}

bool is_finite(Backend& backend, const Image& planes) {
  return census_of(backend, planes.reshaped({planes.width(), planes.height() * planes.frames()})).is_finite;
}

/// A transform or a running sum would spread one NaN over the whole image, so that goes the slow way.
Stage unless_not_finite(const Site& site, const Stage& fast, const std::function<Stage()>& prepare_slow) {
  return [=, slow = Stage()](const Image& in, const Image& out) mutable {
    if (is_finite(*site.backend, in)) return fast(in, out);
    if (!slow) slow = prepare_slow();
    slow(in, out);
  };
}

void make_table(Backend& backend, const Image& plane, const Image& shares, const Image& table) {
  with_real(precision_for(plane.type()), [&]<class Real>(Real) {
    backend.launch(kernels::FillTable<Real>{plane, shares, table}, table.extent());
  });
  backend.accumulate(table);
}

Stage prepare(const Site& site, const steps::Gaussian& step) {
  const Extent extent = site.in.extent;
  const Extent taps = step.size.value_or(Extent{});
  const Weights x = gaussian_weights(step.sigma_x, taps.width, extent.width, step.border);
  const Weights y = gaussian_weights(step.sigma_y, taps.height, extent.height, step.border);
  const bool on_gpu = site.backend->memory() == Memory::device;
  if (on_gpu && site.precision == Precision::float32 && extent.width % 4 == 0 &&
      step.border != Border::constant) {
    if (Stage strips = in_strips(site, x, y, step.border)) return strips;
  }
  const auto direct = [=] { return in_two_passes(site, x, y, step.border); };
  constexpr std::size_t most_direct_taps = 256;
  if (x.size() + y.size() <= most_direct_taps) return direct();
  return unless_not_finite(site, by_transform(site, x, y, step.border), direct);
}

Stage prepare(const Site& site, const steps::Box& step) {
  const Extent extent = site.in.extent;
  const int radius = step.radius;
  const auto direct = [=] {
    const auto ones = [&](int length) { return Weights(2 * std::min(radius, length - 1) + 1, 1); };
    const Stage sum = in_two_passes(site, ones(extent.width), ones(extent.height), Border::constant);
    return Stage([=](const Image& in, const Image& out) {
      sum(in, out);
      site.backend->launch<kernels::SumToMean>(out, radius);
    });
  };
  if (radius <= 8) return direct();
  const Image table = site.backend->allocate(kernels::table_extent(extent), PixelType::float64, 1);
  const Stage from_table = [=](const Image& in, const Image& out) {
    for (int channel = 0; channel < in.frames(); ++channel) {
      make_table(*site.backend, in.frame(channel), {}, table);
      site.backend->launch<kernels::SquareMean>(out.frame(channel), table.data<double>(), radius);
    }
  };
  return unless_not_finite(site, from_table, direct);
}

Stage prepare(const Site& site, const steps::Unsharp& step) {
  return [site, blur = prepare(site, step.blur), amount = step.amount](const Image& in, const Image& out) {
    blur(in, out);
    site.backend->launch<kernels::Combine>(out, 1 + amount, in, -amount, out);
  };
}

Stage prepare(const Site& site, const steps::Butterworth& step) {
  const auto padded = [&](int size) {
    // The kernel decays as exp(-2π · cutoff · sin(π/2n) · r), from the poles of the gain.
    const double decay = 1 / (2 * kernels::pi * step.cutoff * std::sin(kernels::pi / (2 * step.order)));
    const auto margin =
        static_cast<int>(std::clamp<double>(std::ceil(12 * decay), 32, std::max(2 * size, 256)));
    return step.border == Border::periodic ? size : fast_length(size + 2 * margin);
  };
  const Extent grid{padded(site.in.extent.width), padded(site.in.extent.height)};
  const Stage filter = in_fourier_space(site, grid, step.border, [=](const Image& spectrum) {
    site.backend->launch<kernels::ButterworthGain>(spectrum, grid, step.cutoff, step.order, step.high_pass);
  });
  return unless_not_finite(site, filter, []() -> Stage {
    throw InputError(
        "butterworth: the image has NaN or infinite pixels, which would spread over all of it; a median "
        "first removes single ones");
  });
}

Stage prepare(const Site& site, const steps::Adaptive& step) {
  Backend* backend = site.backend;
  const Extent extent = site.in.extent;
  const Image table = backend->allocate(kernels::table_extent(extent), PixelType::float64, 1);
  const Image shares = backend->allocate(table.extent(), PixelType::uint64, 1);
  return [=](const Image& in, const Image& out) {
    for (int channel = 0; channel < in.frames(); ++channel) {
      const Image counts = in.frame(channel);
      const Image result = out.frame(channel);  // It holds each radius until the mean replaces it.
      const Census census = census_of(*backend, counts);
      require(census.is_finite, "adaptive: the image has NaN or infinite pixels, so it has no total to keep");
      make_table(*backend, counts, {}, table);
      backend->launch(kernels::ClearTable{shares}, shares.extent());
      backend->launch<kernels::ChooseRadius>(result, table.data<double>(), step.threshold, step.max_radius,
                                             !census.has_negatives, shares.data<kernels::Share>());
      if (step.radius_map) continue;
      backend->accumulate(shares);
      make_table(*backend, counts, shares, table);
      backend->launch<kernels::SquareMean>(result, table.data<double>());
    }
  };
}

// The stages that visit every pixel of a window. They pad their input, so that no loop tests for a border.

Stage on_padded(const Site& site, Extent window, Offset centre, Border border, double value,
                const Stage& visit) {
  const Extent extent = site.in.extent;
  const Image padded =
      site.scratch({extent.width + window.width - 1, extent.height + window.height - 1}, site.in.channels);
  return [=](const Image& in, const Image& out) {
    reframe_into(*site.backend, in, padded, centre, border, value);
    visit(padded, out);
  };
}

Stage prepare(const Site& site, const steps::VariableBlur& step) {
  const std::vector<double> values = to_doubles(step.widths);
  const int margin = static_cast<int>(std::ranges::max(values) * (step.disk ? 1 : 4)) + 2;
  return on_padded(
      site, {2 * margin + 1, 2 * margin + 1}, {margin, margin}, step.border, 0,
      site.launching<kernels::VariableBlur>(margin, site.table(values, site.in.extent), step.disk));
}

Stage prepare(const Site& site, const steps::Convolve& step) {
  const Extent window = step.kernel.extent();
  std::vector<double> values = to_doubles(step.kernel.frame(0));
  Offset centre{window.width / 2, window.height / 2};
  if (step.flip) {
    std::ranges::reverse(values);
    centre = {window.width - 1 - centre.x, window.height - 1 - centre.y};
  }
  return on_padded(site, window, centre, step.border, step.value,
                   site.launching<kernels::Correlate2d>(site.table(values, window)));
}

Stage prepare(const Site& site, const steps::Median& step) {
  return on_padded(site, step.size, {step.size.width / 2, step.size.height / 2}, step.border, step.value,
                   site.launching<kernels::Median>(step.size));
}

Stage prepare(const Site& site, const steps::MaxPool& step) {
  return site.launching<kernels::MaxPool>(step.size, step.stride);
}

// The stages that move, mix or scale pixels.

Stage prepare(const Site& site, const steps::Channel& step) {
  return [=](const Image& in, const Image& out) { site.backend->copy(in.frame(step.index), out); };
}

Stage prepare(const Site& site, const steps::Gray& /*step*/) {
  if (site.in.channels < 3) return prepare(site, steps::Channel{0});
  return site.launching<kernels::Luminance>();
}

Stage prepare(const Site& site, const steps::Flip& step) {
  return site.launching<kernels::Flip>(step.along_x, step.along_y);
}

Stage prepare(const Site& site, const steps::Rescale& /*step*/) { return site.launching<kernels::Zoom>(); }

Stage prepare(const Site& site, const steps::Stretch& step) {
  return [=](const Image& in, const Image& out) {
    kernels::Range own;
    if (!step.low || !step.high) {
      const DeviceTally tally(*site.backend);
      site.backend->launch<kernels::FindRange>(in, tally.get());
      own = tally.read().range();
    }
    const double top = step.top.value_or(site.full_scale);
    const double low = step.low.value_or(own.low);
    const double span = step.high.value_or(own.high) - low;
    site.backend->launch<kernels::Stretch>(out, in, low, span > 0 ? top / span : 0, top);
  };
}

Stage prepare(const Site& site, const steps::Pad& step) {
  return [site, options = step.options](const Image& in, const Image& out) {
    reframe_into(*site.backend, in, out, options.origin.value_or(centred(in.extent(), out.extent())),
                 options.border, options.value);
  };
}

Stage prepare(const Site& site, const steps::Crop& step) {
  return [site, origin = step.region.origin](const Image& in, const Image& out) {
    reframe_into(*site.backend, in, out, {-origin.x, -origin.y});
  };
}

Stage prepare(const Site& site, const steps::Decimate& step) {
  const auto axis = [](int factor, std::optional<double> sigma) {
    return DecimationAxis{factor, 0, sigma.value_or(factor / fwhm_per_sigma)};
  };
  const DecimateOptions& options = step.options;
  Decimator decimator(
      *site.backend,
      {site.in.extent, site.out.extent, axis(step.factor.width, options.sigma_x),
       axis(step.factor.height, options.sigma_y), options.reduction, options.border, site.precision});
  return [decimator](const Image& in, const Image& out) mutable { decimator.run(in, out); };
}

Stage prepare(const Site& site, const steps::Bin& step) {
  return prepare(site, steps::Decimate{step.factor, {0, 0, step.reduction}});
}

}  // namespace

Stage stage_for(const Site& site, const Step& step) {
  return std::visit([&](const auto& one) { return prepare(site, one); }, step);
}

}  // namespace phaseline::stages
