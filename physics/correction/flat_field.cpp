#include "physics/correction/flat_field.hpp"

#include "core/error.hpp"
#include "core/runtime/threads.hpp"
#include "physics/correction/correction_kernels.hpp"
#include "physics/correction/levels.hpp"

namespace phaseline {
namespace {

constexpr double no_value = kernels::not_a_number<double>();

/// Calls body(first pixel, end) for runs of a frame, on all threads.
template <class Body>
void for_each_run(ThreadPool& pool, std::int64_t pixels, const Body& body) {
  constexpr std::int64_t run = 1 << 16;
  pool.for_each(static_cast<int>(kernels::divide_up(pixels, run)),
                [&](int index, int /*thread*/) { body(index * run, std::min((index + 1) * run, pixels)); });
}

Image mean_of(const FrameSource& source, ThreadPool& pool) {
  const FrameFormat format = source.format();
  Image result(format.extent, PixelType::float64);
  const Image used(format.extent, PixelType::int32);
  auto* sums = result.data<double>();
  auto* counts = used.data<int>();
  const Image batch(format.extent, format.type, std::min(pool.size(), source.frames()));
  for (int first = 0; first < source.frames(); first += batch.frames()) {
    const int count = std::min(batch.frames(), source.frames() - first);
    pool.for_each(count, [&](int i, int /*thread*/) { source.read_into(first + i, batch.frame(i)); });
    for_each_run(pool, format.extent.area(), [&](std::int64_t begin, std::int64_t end) {
      if (first == 0) {
        std::fill(sums + begin, sums + end, 0);
        std::fill(counts + begin, counts + end, 0);
      }
      for (int frame = 0; frame < count; ++frame) {
        kernels::with_pixels(batch.frame(frame).data(), format.type, [&](const auto* pixels) {
          for (std::int64_t i = begin; i < end; ++i) {
            const auto value = kernels::to_counts<double>(pixels[i]);
            if (!std::isfinite(value)) continue;
            sums[i] += value;
            ++counts[i];
          }
        });
      }
      if (first + count < source.frames()) return;
      for (std::int64_t i = begin; i < end; ++i) sums[i] = counts[i] > 0 ? sums[i] / counts[i] : no_value;
    });
  }
  return result;
}

Image median_of(const FrameSource& source, ThreadPool& pool) {
  const FrameFormat format = source.format();
  const std::size_t bytes = Image::bytes_for(format.extent, format.type, source.frames());
  if (bytes > available_host_bytes()) {
    throw MemoryError("the median of ", source.frames(), " frames needs ",
                      format_bytes(static_cast<double>(bytes)), " of memory; their mean needs almost none");
  }
  const Image stack(format.extent, format.type, source.frames());
  pool.for_each(stack.frames(), [&](int i, int /*thread*/) { source.read_into(i, stack.frame(i)); });
  const std::int64_t area = format.extent.area();
  Image medians(format.extent, PixelType::float64);
  for_each_run(pool, area, [&](std::int64_t begin, std::int64_t end) {
    std::vector<double> values;
    for (std::int64_t i = begin; i < end; ++i) {
      values.clear();
      kernels::with_pixels(stack.data(), format.type, [&](const auto* pixels) {
        for (int frame = 0; frame < stack.frames(); ++frame) {
          const auto value = kernels::to_counts<double>(pixels[frame * area + i]);
          if (std::isfinite(value)) values.push_back(value);
        }
      });
      medians.data<double>()[i] = median(values);
    }
  });
  return medians;
}

Image uniform(Extent extent, double value) {
  Image image(extent, PixelType::float64);
  std::ranges::fill(image.pixels<double>(), value);
  return image;
}

/// Makes the gain NaN under the mask.
void apply_mask(const Image& mask, std::vector<double>& gain) {
  if (mask.empty()) return;
  const std::vector<double> masked = to_doubles(mask.frame(0));
  gain.resize(masked.size(), 1);
  for (std::size_t i = 0; i < gain.size(); ++i) {
    if (masked[i] != 0) gain[i] = no_value;
  }
}

void subtract(const Image& flat, const Image& dark, ThreadPool& pool) {
  for_each_run(pool, flat.extent().area(), [&](std::int64_t begin, std::int64_t end) {
    std::transform(flat.data<double>() + begin, flat.data<double>() + end, dark.data<double>() + begin,
                   flat.data<double>() + begin, std::minus<>());
  });
  require(std::ranges::any_of(flat.pixels<double>(), [](double value) { return value > 0; }),
          "no pixel of the flats is brighter than the darks; are the two exchanged?");
}

/// A frame of kernels::Calibration, given each pixel's response to the empty beam.
Image calibrate(const Image& response, const Image& dark, const std::vector<double>& extra,
                double dead_fraction, Precision precision, ThreadPool& pool) {
  const Extent extent = response.extent();
  const double* responses = response.data<double>();
  Image table(extent, complex_type(precision));
  with_real(precision, [&]<class Real>(Real) {
    pool.for_each(extent.height, [&](int y, int /*thread*/) {
      for (int x = 0; x < extent.width; ++x) {
        const std::int64_t i = extent.index(x, y);
        const double own = responses[i];
        const bool dead =
            !(own > 0) ||
            (dead_fraction > 0 && own < dead_fraction * kernels::median_around(responses, extent, x, y));
        const double gain = dead ? no_value : (extra.empty() ? 1 : extra[i]) / own;
        table.data<kernels::Calibration<Real>>()[i] = {static_cast<Real>(dark.data<double>()[i]),
                                                       static_cast<Real>(gain)};
      }
    });
  });
  return table;
}

/// With interpolation off, or when they share a position, series count as one.
std::vector<FlatSeries> merged(const std::vector<FlatSeries>& series, bool interpolate) {
  std::vector<FlatSeries> result;
  for (const FlatSeries& next : series) {
    if (result.empty() || (interpolate && next.position > result.back().position)) {
      result.push_back(next);
    } else {
      result.back().frames = concatenate({result.back().frames, next.frames});
    }
  }
  return result;
}

}  // namespace

Image average_frames(const FrameSource& source, Average average, int threads) {
  ThreadPool pool(threads);
  return average == Average::mean ? mean_of(source, pool) : median_of(source, pool);
}

void require_reference(const FrameSource& source, Extent extent, std::string_view what,
                       std::string_view others) {
  const FrameFormat format = source.format();
  require((format.extent == extent || format.extent.area() == 1) && format.channels == 1, "the ", what,
          " are ", format, ", but the ", others, " are ", extent);
}

FlatField::FlatField(Backend& backend, const Scan& scan, const Corrections& corrections, Precision precision,
                     std::vector<double> extra_gain) {
  const Extent extent = scan.projections->format().extent;
  apply_mask(corrections.mask, extra_gain);
  const bool fits_flats = corrections.flat_components != 0;
  require(!fits_flats || !scan.flats.empty(), "flat components are found in the flats, and there are none");
  if (scan.flats.empty() && !scan.darks && extra_gain.empty()) return;
  const auto average = [&](const SharedSource& source, std::string_view what, double otherwise) {
    if (!source) return uniform(extent, otherwise);
    require_reference(*source, extent, what, "projections");
    const Image frame = average_frames(*source, corrections.average, backend.threads());
    return frame.extent() == extent ? frame : uniform(extent, *frame.data<double>());
  };
  flux_ = scan.flux;
  const Image dark = average(scan.darks, "darks", 0);
  std::vector<FlatSeries> series = merged(scan.flats, corrections.interpolate_flats && !fits_flats);
  if (series.empty()) series.emplace_back();
  ThreadPool pool(backend.threads());
  for (const FlatSeries& flats : series) {
    const Image response = average(flats.frames, "flats", 1);
    if (flats.frames) subtract(response, dark, pool);
    if (fits_flats) {
      const FlatComponents found(backend, *flats.frames, dark, response, corrections.flat_components);
      if (found.count() > 0) components_ = std::make_shared<FlatComponents>(found);
    }
    positions_.push_back(flats.position);
    calibrations_.push_back(upload(
        backend, calibrate(response, dark, extra_gain, corrections.dead_pixel_fraction, precision, pool)));
  }
}

Image FlatField::calibration(Backend& queue, int projection, const Image& scratch) const {
  if (calibrations_.empty()) return {};
  const auto next =
      static_cast<std::size_t>(std::ranges::lower_bound(positions_, projection) - positions_.begin());
  const std::size_t after = std::min(next, positions_.size() - 1);
  const bool is_between = next > 0 && next < positions_.size() && positions_[next] != projection;
  const double flux = flux_.empty() ? 1 : flux_.at(projection);
  if (!is_between && flux == 1) return calibrations_[after];
  const std::size_t before = is_between ? after - 1 : after;
  const double fraction =
      is_between ? (projection - positions_[before]) / (positions_[after] - positions_[before]) : 0;
  queue.launch<kernels::BlendFlats>(scratch, calibrations_[before], calibrations_[after], fraction, flux);
  return scratch;
}

void FlatField::amend(Backend& backend, const Image& gain, Precision precision) {
  if (calibrations_.empty()) {
    positions_.push_back(0);
    calibrations_.emplace_back();
  }
  for (Image& calibration : calibrations_) {
    const Image amended = backend.allocate(gain.extent(), complex_type(precision), 1);
    backend.launch<kernels::AmendGain>(amended, calibration, gain);
    backend.wait();
    calibration = amended;
  }
}

}  // namespace phaseline
