#include "physics/analysis/segmentation.hpp"

#include "core/cpu/cpu_backend.hpp"
#include "core/statistics.hpp"
#include "physics/analysis/beam_level.hpp"
#include "physics/correction/levels.hpp"

namespace phaseline {
namespace {

/// From the differences between neighbouring blocks, in which a scintillator's blurred noise shows in full.
double noise_of_blocks(const PixelMap& map, const PixelMask& mask) {
  constexpr int side = 4;
  const auto [width, height] = extent_of(map);
  std::vector<double> differences;
  for (int y = 0; y + side <= height; y += side) {
    for (int x = 0; x + 2 * side <= width; x += side) {
      if (!mask.block<2 * side, side>(x, y).all()) continue;
      differences.push_back(
          std::abs(map.block<side, side>(x, y).mean() - map.block<side, side>(x + side, y).mean()));
    }
  }
  return differences.size() < 20 ? 0 : median(differences) / median_over_sigma * side / std::numbers::sqrt2;
}

/// The standard deviation of the smooth part of a map within the mask, beyond what its white noise explains.
double blotchiness(const PixelMap& map, const PixelMask& mask, double noise) {
  constexpr double sigma_px = 5;
  const PixelMap cover = blurred(mask.cast<double>(), sigma_px);
  const PixelMap local = blurred(mask.select(map, 0), sigma_px) / cover;
  const PixelMask known = mask && cover > 0.5;
  if (!known.any()) return 0;
  // Half as much again, since few patches make this estimate noisy itself.
  const double white = 1.5 * noise * noise / (4 * kernels::pi * sigma_px * sigma_px);
  return std::sqrt(std::max(mean_within(local.square() - white / cover, known), 0.0));
}

/// What Paganin's filter leaves of white noise: the root of ∫ d²k/(2π)² / (1 + ℓ²k²)².
double noise_gain(double decay_px) { return std::min(1 / (std::sqrt(4 * kernels::pi) * decay_px), 1.0); }

/// The height of a map, but for a few outliers.
double height_of(const PixelMap& map) { return quantile_of(map, 0.999); }

}  // namespace

Segmentation::Segmentation(PixelMap transmission)
    : transmission_(std::move(transmission)),
      aside_(PixelMask::Zero(transmission_.rows(), transmission_.cols())) {
  if (has_stripes(transmission_)) stripes_ = level_rows(transmission_);
  const double noise = noise_level(*make_cpu_backend(1), to_image(transmission_));
  constexpr double sigma_px = 2;
  level_ = first_level(blurred(transmission_, sigma_px), noise / (std::sqrt(4 * kernels::pi) * sigma_px));
  // The floor is the rounding of a noiseless image.
  noise_ = white_noise_ = std::max(noise / level_.mean(), 1e-5);
  // Fringes are as bright as they are dark, so only a wide filter shows which way the objects go.
  const PixelMap coarse = low_passed(1 - transmission_ / level_, 16);
  if (height_of(-coarse) > 2 * height_of(coarse)) sign_ = -1;
}

PixelMask Segmentation::find_objects(double decay_px) const {
  // All of these are chosen. A filter that is somewhat too weak leaves no tail that would swell the objects,
  // and a narrow one does not carry the errors of the frame's border inwards.
  constexpr double widest_px = 6;
  constexpr double outline_sigmas = 2.5;
  constexpr double peak_sigmas = 5.5;
  constexpr double outline_share = 0.03;
  constexpr double interior_share = 0.25;
  const PixelMap contrast = aside_.select(0, sign_ * (1 - transmission_ / level_));
  const double weak = 0.95 * decay_px;
  const PixelMap sharp = low_passed(contrast, std::min(weak, widest_px));
  const double noise = std::hypot(noise_ * noise_gain(std::min(weak, widest_px)), blotches_);
  const double floor = outline_share * height_of(sharp);
  const auto stands_out = [&](Eigen::Index pixel) {
    return sharp(pixel) > std::max(peak_sigmas * noise, 2 * floor);
  };
  PixelMask objects = PixelMask::Zero(contrast.rows(), contrast.cols());
  for (const auto& part : connected_parts(sharp > std::max(outline_sigmas * noise, floor))) {
    if (std::ranges::none_of(part, stands_out)) continue;
    for (const Eigen::Index pixel : part) objects(pixel) = true;
  }
  if (weak <= widest_px) return objects;
  const PixelMap full = low_passed(contrast, weak);
  return objects || full > std::max(interior_share * height_of(full),
                                    peak_sigmas * std::hypot(noise_ * noise_gain(weak), blotches_));
}

void Segmentation::level_rows_by(const PixelMask& empty) {
  Eigen::Index unlevelled = 0;
  for (int y = 0; y < transmission_.cols(); ++y) {
    if (empty.col(y).count() >= transmission_.rows() / 16) {
      transmission_.col(y) /= mean_within(transmission_.col(y) / level_.col(y), empty.col(y));
    } else {
      unlevelled += (!empty.col(y)).count();
    }
  }
  stripes_left_ = stripes_ * static_cast<double>(unlevelled) / static_cast<double>((!empty).count());
}

bool Segmentation::update(double decay_px, double margin_px) {
  // Against the first level, any darker patch of the beam is an object.
  const int rounds = distance_.size() == 0 ? 4 : 1;
  for (int round = 0; round < rounds; ++round) {
    const PixelMask objects = find_objects(decay_px);
    distance_ = distance_to(objects || aside_);
    const PixelMask empty = distance_ > margin_px;
    if (!(objects && !aside_).any() || empty.count() < fewest_level_pixels) return false;
    for (int x = 0; has_container_ && x < transmission_.rows(); ++x) {
      // The objects have pulled the median their way.
      if (empty.row(x).count() >= transmission_.cols() / 8)
        transmission_.row(x) /= mean_within(transmission_.row(x), empty.row(x));
    }
    level_ = quadratic_through(transmission_, empty);
    if (stripes_ > 0) level_rows_by(empty);
    const PixelMap residue = transmission_ / level_ - 1;
    noise_ = std::max({white_noise_, noise_of_blocks(residue, empty),
                       noise_of_blocks(residue.transpose(), empty.transpose())});
    blotches_ = blotchiness(residue, empty, noise_);
  }
  return level_.minCoeff() > 0;
}

std::optional<Segmentation> Segmentation::inside_container() const {
  const auto [width, height] = extent_of(transmission_);
  PixelMap profile(width, 1);
  for (int x = 0; x < width; ++x) profile(x) = quantile_of(transmission_.row(x), 0.5);
  const PixelMap container = profile.replicate(1, height);
  const auto variance = [](const PixelMap& map) { return (map - map.mean()).square().mean(); };
  if (variance(container) < variance(transmission_) / 2) return std::nullopt;
  Segmentation inside(transmission_ / container);
  inside.has_container_ = true;
  inside.level_.setOnes();
  // Its walls are never quite straight, so something of their fringes is left.
  const PixelMap fringes = (profile - blurred(profile, 3)).abs();
  const double noise = noise_ / std::sqrt(height);
  inside.aside_ =
      (distance_to(fringes > std::max(0.2 * fringes.maxCoeff(), 6 * noise)) <= 3).replicate(1, height);
  return inside;
}

void Segmentation::set_aside(const std::vector<Eigen::Index>& pixels) {
  for (const Eigen::Index pixel : pixels) aside_(pixel) = true;
}

}  // namespace phaseline
