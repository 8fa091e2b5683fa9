#include "physics/correction/screening.hpp"

#include <numeric>

#include "core/kernels/pixels.hpp"
#include "core/runtime/threads.hpp"
#include "physics/correction/levels.hpp"

namespace phaseline {
namespace {

/// On a copy, since the values stand in the order of their frames.
double middle_of(std::vector<double> values) { return median(values); }

CoarseFrame coarsen(const Image& frame) {
  constexpr int side = CoarseFrame::blocks_a_side;
  constexpr int samples_a_side = 256;
  struct Sums {
    double count = 0;
    double values = 0;
    double squared_steps = 0;
  };
  std::array<Sums, std::size_t{side} * side> blocks{};
  const Extent extent = frame.extent();
  kernels::with_pixels(frame.data(), frame.type(), [&](const auto* pixels) {
    for (int y = 0; y < extent.height; y += extent.height / samples_a_side + 1) {
      auto before = kernels::not_a_number<double>();
      for (int x = 0; x < extent.width; x += extent.width / samples_a_side + 1) {
        const auto value = kernels::to_counts<double>(pixels[extent.index(x, y)]);
        if (!std::isfinite(value)) continue;
        Sums& block = blocks[y * side / extent.height * side + x * side / extent.width];
        ++block.count;
        block.values += value;
        if (std::isfinite(before)) block.squared_steps += (value - before) * (value - before);
        before = value;
      }
    }
  });
  CoarseFrame coarse{.is_saturated = is_saturated(sample_of(frame, 10007))};
  for (const Sums& block : blocks) {
    const double count = std::max(block.count, 1.0);
    // A step between neighbours has twice the variance of a pixel.
    if (block.count > 0 || std::min(extent.width, extent.height) >= side) {
      coarse.means.push_back(block.values / count);
      coarse.errors.push_back(std::sqrt(block.squared_steps / 2) / count);
    }
  }
  return coarse;
}

/// The frames that are further from the median frame than `scale` times a few percent, and far further than
/// is usual among them. They are always a minority.
std::vector<bool> find_outliers(const std::vector<CoarseFrame>& frames, double scale) {
  constexpr double noise_errors = 6;
  constexpr double usual_distances = 8;
  std::vector<bool> is_outlier(frames.size());
  const std::size_t blocks = frames[0].means.size();
  if (frames.size() < 3 ||
      std::ranges::any_of(frames, [&](const CoarseFrame& one) { return one.means.size() != blocks; }))
    return is_outlier;
  // For each frame, by how much its worst block is further from the median than noise explains.
  std::vector<double> distances(frames.size());
  std::vector<double> means(frames.size());
  std::vector<double> errors(frames.size());
  for (std::size_t block = 0; block < blocks; ++block) {
    std::ranges::transform(frames, means.begin(), [&](const CoarseFrame& one) { return one.means[block]; });
    std::ranges::transform(frames, errors.begin(), [&](const CoarseFrame& one) { return one.errors[block]; });
    const double middle = middle_of(means);
    const double noise = noise_errors * middle_of(errors);
    for (std::size_t i = 0; i < frames.size(); ++i)
      distances[i] = std::max(distances[i], std::abs(means[i] - middle) - noise);
  }
  // A few frames say little of how much a beam flickers.
  const double least = scale * (frames.size() < 5 ? 0.1 : 0.03);
  const double limit = std::max(least, usual_distances * middle_of(distances));
  for (std::size_t i = 0; i < frames.size(); ++i) is_outlier[i] = distances[i] > limit;
  return is_outlier;
}

}  // namespace

double CoarseFrame::level() const {
  return means.empty() ? 0
                       : std::accumulate(means.begin(), means.end(), 0.0) / static_cast<double>(means.size());
}

void CoarseFrame::correct(double dark, double factor) {
  for (double& mean : means) mean = (mean - dark) * factor;
  for (double& error : errors) error *= factor;
}

std::vector<CoarseFrame> coarse_frames(const FrameSource& source, int threads) {
  std::vector<CoarseFrame> frames(source.frames());
  ThreadPool pool(std::min(threads, source.frames()));
  std::vector<Image> buffers(pool.size());
  pool.for_each(source.frames(), [&](int index, int thread) {
    Image frame = source.in_memory(index, 1);
    if (frame.empty()) {
      if (buffers[thread].empty())
        buffers[thread] = Image(source.format().stored_extent(), source.format().type);
      frame = buffers[thread];
      source.read_into(index, frame);
    }
    frames[index] = coarsen(frame);
  });
  return frames;
}

double median_level(const std::vector<CoarseFrame>& frames) {
  std::vector<double> levels(frames.size());
  std::ranges::transform(frames, levels.begin(), &CoarseFrame::level);
  return middle_of(levels);
}

std::vector<bool> odd_flats(const std::vector<CoarseFrame>& flats, double beam) {
  if (beam <= 0) return std::vector<bool>(flats.size());
  // Where most have had no beam, it is those that are odd.
  const double usual = median_level(flats);
  std::vector<bool> is_odd =
      usual < beam / 10 ? std::vector<bool>(flats.size()) : find_outliers(flats, usual);
  for (std::size_t i = 0; i < flats.size(); ++i) is_odd[i] = is_odd[i] || flats[i].level() < beam / 10;
  return is_odd;
}

std::vector<bool> odd_darks(const std::vector<CoarseFrame>& darks, double flat_level) {
  // Beside darks that have an offset, and are far from the beam, a frame of zeros is one that was never
  // filled.
  const auto has_offset = [&](const CoarseFrame& dark) {
    return dark.level() > 1 && (flat_level == 0 || dark.level() < flat_level / 2);
  };
  const bool zeros_are_odd = std::ranges::any_of(darks, has_offset);
  const auto is_unfilled = [&](const CoarseFrame& dark) {
    return zeros_are_odd && std::ranges::count(dark.means, 0) == std::ssize(dark.means);
  };
  std::vector<CoarseFrame> filled = darks;
  std::erase_if(filled, is_unfilled);

  const double darkest = std::ranges::min(filled, {}, &CoarseFrame::level).level();
  const double beam = std::max(flat_level - darkest, 0.0);
  // A dark's error counts against the beam, and shows far more behind a sample than a flat's.
  const std::vector<bool> is_outlier =
      find_outliers(filled, beam > 0 ? beam / 5 : std::max(std::abs(median_level(filled)), 1.0));
  const bool most_are_dark = beam == 0 || median_level(filled) <= darkest + beam / 2;
  std::vector<bool> is_odd;
  is_odd.reserve(darks.size());
  auto outlier = is_outlier.begin();
  for (const CoarseFrame& dark : darks)
    is_odd.push_back(is_unfilled(dark) || (*outlier++ && most_are_dark) ||
                     (beam > 0 && dark.level() > darkest + beam / 2));
  return is_odd;
}

}  // namespace phaseline
