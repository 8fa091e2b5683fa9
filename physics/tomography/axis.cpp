#include "physics/tomography/axis.hpp"

#include <Eigen/Dense>
#include <numeric>
#include <set>

#include "physics/tomography/mirror_match.hpp"
#include "physics/tomography/opposite_views.hpp"
#include "physics/tomography/stripe_profile.hpp"
#include "physics/tomography/stripes.hpp"

namespace phaseline {
namespace {

/// In columns. Sharp edges tell most with little blur; noise, or a sample that moves far between frames,
/// needs more.
constexpr std::array blurs{1.5, 3.0, 6.0, 12.0, 24.0};

/// A cone's views mirror each other in the fan angle, so they are resampled in even steps of that.
class FanSamples {
 public:
  explicit FanSamples(const ScanGeometry& geometry) : geometry_(&geometry) {}

  [[nodiscard]] double column_of(double sample) const {
    if (geometry_->divergence == 0) return sample;
    const double last = geometry_->detector.width - 1;
    const double angle = std::lerp(geometry_->fan_angle(0), geometry_->fan_angle(last), sample / last);
    return geometry_->beam_column + std::tan(angle) / geometry_->divergence;
  }

  [[nodiscard]] Stretch of(const Stretch& columns) const {
    Stretch samples;
    for (int sample = 0; sample < geometry_->detector.width; ++sample) {
      const double at = column_of(sample) - columns.first;
      const auto left = static_cast<int>(std::floor(at));
      if (left < 0) samples.first = sample + 1;
      if (left < 0 || left + 1 >= std::ssize(columns.values)) continue;
      samples.values.push_back(
          std::lerp(columns.values[left], columns.values[left + 1], static_cast<float>(at - left)));
    }
    return samples;
  }

 private:
  const ScanGeometry* geometry_;
};

/// Of lines that all have the same columns.
void subtract_mean(std::span<std::array<Stretch, 2>> pairs) {
  for (std::size_t x = 0; x < pairs[0][0].values.size(); ++x) {
    float sum = 0;
    for (const auto& [one, other] : pairs) sum += one.values[x] + other.values[x];
    for (auto& pair : pairs) {
      for (Stretch& line : pair) line.values[x] -= sum / static_cast<float>(2 * pairs.size());
    }
  }
}

class AxisSearch {
 public:
  AxisSearch(Backend& backend, const ScanGeometry& geometry, const BandReader& read)
      : backend_(&backend), geometry_(&geometry), fan_(geometry), pool_(backend.threads()) {
    // Under a tilted axis, opposite frames have only the sums of their columns in common.
    constexpr int most_bands = 16;
    bands_ = geometry.tilt != 0 ? 1 : std::min(geometry.detector.height, most_bands);
    // Large frames have rows enough for a few of them to tell.
    const auto affordable =
        static_cast<int>(std::clamp<std::int64_t>((1 << 26) / geometry.detector.area(), 32, 720));
    views_ = opposite_views(geometry,
                            std::max(affordable / (2 * Stencil::size), geometry.divergence != 0 ? 8 : 1));

    const std::vector<int> spread = spread_by_angle(geometry.angles, affordable);
    std::set<int> frames(spread.begin(), spread.end());
    for (const auto& pair : views_) {
      for (const ParallelView& view : pair) {
        for (const Stencil& stencil : view.stencils)
          frames.insert(stencil.frames.begin(), stencil.frames.end());
      }
    }
    places_.resize(geometry.angles.size());
    for (const int frame : spread_by_angle(geometry.angles, geometry.angles.size())) {
      places_[frame] = static_cast<int>(frames_.size());
      if (frames.contains(frame)) frames_.push_back(frame);
    }
    sinograms_ = read(frames_, bands_);
  }

  [[nodiscard]] AxisEstimate run() {
    // A stripe is its own mirror image, and would draw the axis to itself.
    remove_stripes(std::nullopt);
    if (views_.empty()) return from_centroids();
    // In a full turn, what moves is enough by itself, and no stripe is part of that.
    takes_motion_alone_ = views_.size() > 1 && Coverage(geometry_->angles, 2 * kernels::pi).is_whole;
    std::optional<Match> rough = search(lines_of(0, bands_));
    const auto is_of_sample = [this](Match match) { return has_motion() || is_wider_than_a_stripe(match); };
    if (takes_motion_alone_ && !(rough && rough->uncertainty < 0.5 && is_of_sample(*rough))) {
      takes_motion_alone_ = false;
      rough = search(lines_of(0, bands_));
    }
    if (!rough) return {"no column stands out as the one about which opposite views mirror each other"};
    if (!is_of_sample(*rough))
      return {"nothing in the frames moves by more than their noise as the sample turns"};

    if (!takes_motion_alone_) remove_stripes(fan_.column_of(rough->centre));
    std::vector<std::optional<Match>> matches(bands_ + 1);
    pool_.for_each(bands_ + 1, [&](int task, int /*thread*/) {
      matches[task] = task == 0 ? best_match(0, bands_, *rough) : best_match(task - 1, 1, *rough);
    });
    const Match whole = matches[0].value_or(*rough);
    matches.erase(matches.begin());
    AxisEstimate estimate{.column = fan_.column_of(whole.centre), .uncertainty_px = whole.uncertainty};
    estimate.mismatch = whole.mismatch;
    for (const auto& match : matches)
      estimate.mismatch = std::min(estimate.mismatch, match.value_or(whole).mismatch);
    estimate.views_disagree = estimate.mismatch > 0.05 + 4 * mismatch_of_neighbours(whole.blur);
    return with_tilt(estimate, matches);
  }

 private:
  void remove_stripes(std::optional<double> axis) {
    const int width = geometry_->detector.width;
    offsets_.assign(kernels::wide(width, bands_), 0);
    if (std::ssize(frames_) >= least_frames_for_stripes) {
      const Image gains = stripe_gains(*backend_, sinograms_, [axis](int /*band*/) { return axis; });
      for (int band = 0; band < bands_; ++band) {
        float offset = 0;
        for (int x = 0; x < width; ++x) {
          if (const float gain = gains.row<float>(band)[x]; gain > 0) offset = std::log(gain);
          offsets_[kernels::wide(band, width) + x] = offset;
        }
      }
    }
    values_ = download(*backend_, sinograms_.storage());
  }

  [[nodiscard]] const float* row_of(int frame, int band) const {
    return values_.data<float>() + values_.extent().index(0, places_[frame], band);
  }
  [[nodiscard]] float value(int x, int frame, int band) const {
    return row_of(frame, band)[x] - offsets_[kernels::wide(band, geometry_->detector.width) + x];
  }

  [[nodiscard]] std::vector<std::array<Stretch, 2>> lines_of(int first_band, int count) const {
    std::vector<std::array<Stretch, 2>> lines;
    for (int band = first_band; band < first_band + count; ++band) {
      for (const auto& [one, other] : views_) lines.push_back({line_of(one, band), line_of(other, band)});
      if (takes_motion_alone_) subtract_mean(std::span(lines).last(views_.size()));
    }
    return lines;
  }

  [[nodiscard]] std::optional<Match> search(const std::vector<std::array<Stretch, 2>>& lines) {
    for (const double blur : blurs) {
      if (const auto match = MirroredSlopes(lines, blur).search(geometry_->detector.width, pool_))
        return match;
    }
    return std::nullopt;
  }

  /// True if the frames' slopes differ more across the scan than from one frame to the next.
  [[nodiscard]] bool has_motion() const {
    constexpr int span = 4;
    const std::size_t count = frames_.size();
    double near = 0;
    double far = 0;
    for (std::size_t i = 0; i + 1 < count; i += 1 + count / 32) {
      for (int band = 0; band < bands_; ++band) {
        const float* own = row_of(frames_[i], band);
        const auto change_to = [&](const float* other) {
          double sum = 0;
          for (int x = 0; x + span < geometry_->detector.width; ++x)
            sum += std::abs(own[x + span] - own[x] - other[x + span] + other[x]);
          return sum;
        };
        near += change_to(row_of(frames_[i + 1], band));
        far += change_to(row_of(frames_[(i + count / 3) % count], band));
      }
    }
    return far > 1.08 * near;
  }

  /// What noise and one step of the turn leave between frames that ought to agree.
  [[nodiscard]] double mismatch_of_neighbours(double blur) const {
    const int width = geometry_->detector.width;
    std::vector<std::array<Stretch, 2>> lines;
    for (int band = 0; band < bands_; ++band) {
      for (const auto& pair : views_) {
        const auto& frames = pair[0].stencils[0].frames;
        const float* one = row_of(frames[0], band);
        const float* other = row_of(frames[1], band);
        lines.push_back({Stretch{0, {one, one + width}}, Stretch{0, {other, other + width}}});
        std::ranges::reverse(lines.back()[1].values);
      }
    }
    const auto match = MirroredSlopes(lines, blur).refine((width - 1) / 2.0);
    return match ? match->mismatch : 1;
  }

  /// True if the views still agree on it with the columns around it bridged.
  [[nodiscard]] bool is_wider_than_a_stripe(Match match) {
    auto lines = lines_of(0, bands_);
    for (auto& pair : lines) {
      for (Stretch& line : pair) {
        const int last = line.end() - line.first - 1;
        const int left = std::max(static_cast<int>(match.centre) - widest_stripe / 2 - line.first, 0);
        const int right = std::min(left + widest_stripe, last);
        for (int x = left + 1; x < right; ++x)
          line.values[x] =
              std::lerp(line.values[left], line.values[right], static_cast<float>(x - left) / widest_stripe);
      }
    }
    const auto again = search(lines);
    return again && std::abs(again->centre - match.centre) < 1 &&
           std::max(again->uncertainty, match.uncertainty) < 0.15;
  }

  [[nodiscard]] Stretch line_of(const ParallelView& view, int band) const {
    Stretch line{view.first, std::vector<float>(view.stencils.size())};
    for (int i = 0; i < std::ssize(view.stencils); ++i) {
      const Stencil& stencil = view.stencils[i];
      for (int k = 0; k < Stencil::size; ++k)
        line.values[i] += stencil.weights[k] * value(view.first + i, stencil.frames[k], band);
    }
    return geometry_->divergence == 0 ? line : fan_.of(line);
  }

  /// From the widest blur to the finest, each from where the last one ended. The most certain wins.
  [[nodiscard]] std::optional<Match> best_match(int first_band, int count, Match rough) const {
    const auto lines = lines_of(first_band, count);
    // No axis is tilted by more than a few degrees.
    const double farthest = 2 + 4 * rough.uncertainty + 0.03 * geometry_->detector.height;
    std::optional<Match> best;
    for (std::size_t left = blurs.size(); left > 0; --left) {
      const auto match = MirroredSlopes(lines, blurs[left - 1]).refine(best.value_or(rough).centre);
      if (!match || std::abs(match->centre - rough.centre) > farthest) continue;
      if (!best || match->uncertainty < best->uncertainty) best = match;
    }
    return best;
  }

  /// A weighted line through the bands. Their scatter widens its errors, if it is more than their own
  /// explain.
  [[nodiscard]] AxisEstimate with_tilt(AxisEstimate estimate,
                                       const std::vector<std::optional<Match>>& matches) const {
    const auto count = std::ranges::count_if(matches, &std::optional<Match>::has_value);
    if (count < 3) return estimate;
    const int height = geometry_->detector.height;
    Eigen::MatrixX2d design = Eigen::MatrixX2d::Zero(bands_, 2);
    Eigen::VectorXd columns = Eigen::VectorXd::Zero(bands_);
    for (int band = 0; band < bands_; ++band) {
      if (!matches[band]) continue;
      const int twice_row = band * height / bands_ + (band + 1) * height / bands_ - height;
      const double weight = 1 / matches[band]->uncertainty;
      design.row(band) << weight, weight * twice_row / 2;
      columns[band] = weight * fan_.column_of(matches[band]->centre);
    }
    const Eigen::Matrix2d covariance = (design.transpose() * design).inverse();
    const Eigen::Vector2d line = covariance * (design.transpose() * columns);
    const double scatter =
        std::max((design * line - columns).squaredNorm() / static_cast<double>(count - 2), 1.0);
    estimate.slope = line[1];
    estimate.slope_uncertainty = std::sqrt(scatter * covariance(1, 1));
    if (estimate.is_tilted()) {
      estimate.column = line[0];
      estimate.uncertainty_px = std::sqrt(scatter * covariance(0, 0));
    }
    return estimate;
  }

  /// The centroid of a sample that stays in the field runs along axis + x cos θ + y sin θ.
  [[nodiscard]] AxisEstimate from_centroids() const {
    const auto count = std::ssize(frames_);
    AxisEstimate unknown{"the scan has no views from opposite sides"};
    if (geometry_->divergence != 0 || count < 6) return unknown;
    Eigen::MatrixX3d design(count, 3);
    Eigen::ArrayXd masses = Eigen::ArrayXd::Zero(count);
    Eigen::ArrayXd moments = masses;
    for (int i = 0; i < count; ++i) {
      const double angle = geometry_->angles[frames_[i]];
      design.row(i) << 1, std::cos(angle), std::sin(angle);
      for (int band = 0; band < bands_; ++band) {
        const int last = geometry_->detector.width - 1;
        const double empty = (value(0, frames_[i], band) + value(last, frames_[i], band)) / 2;
        for (int x = 0; x <= last; ++x) {
          masses[i] += value(x, frames_[i], band) - empty;
          moments[i] += (value(x, frames_[i], band) - empty) * x;
        }
      }
    }
    const Eigen::VectorXd centroids = moments / masses;
    const Eigen::Matrix3d covariance = (design.transpose() * design).inverse();
    const Eigen::Vector3d fit = covariance * (design.transpose() * centroids);
    const double variance = (design * fit - centroids).squaredNorm() / static_cast<double>(count - 3);
    // Whatever leaves the field changes the mass, and moves the centroid by as large a share of the field.
    const double lost = std::sqrt((masses / masses.mean() - 1).square().mean());
    const double uncertainty =
        std::hypot(std::sqrt(variance * covariance(0, 0)), lost * geometry_->detector.width / 4);
    if (!(uncertainty < 2 && fit[0] > 0 && fit[0] < geometry_->detector.width - 1)) return unknown;
    return {.column = fit[0], .uncertainty_px = uncertainty};
  }

  Backend* backend_;
  const ScanGeometry* geometry_;
  FanSamples fan_;
  ThreadPool pool_;
  int bands_;
  bool takes_motion_alone_ = false;
  std::vector<std::array<ParallelView, 2>> views_;
  /// Those that were read, in the order of their angles; and where each is in that list.
  std::vector<int> frames_;
  std::vector<int> places_;
  RowStack sinograms_;
  /// The sinograms on the host, and the stripes of each.
  Image values_;
  std::vector<float> offsets_;
};

}  // namespace

AxisEstimate find_axis(Backend& backend, const ScanGeometry& geometry, const BandReader& read) {
  AxisEstimate estimate = AxisSearch(backend, geometry, read).run();
  if (geometry.divergence == 0 || estimate.mismatch <= 1e-3) return estimate;
  // Makers of scanners do not agree on the sense of the angles. In a parallel beam it only mirrors the
  // slices.
  ScanGeometry reversed = geometry;
  for (double& angle : reversed.angles) angle = -angle;
  const AxisEstimate other = AxisSearch(backend, reversed, read).run();
  estimate.turns_other_way = other.is_found() && other.mismatch < estimate.mismatch / 2;
  return estimate;
}

}  // namespace phaseline
