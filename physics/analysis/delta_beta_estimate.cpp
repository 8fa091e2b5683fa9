#include "physics/analysis/delta_beta_estimate.hpp"

#include "core/fourier/lengths.hpp"
#include "core/operations.hpp"
#include "core/runtime/threads.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"
#include "physics/retrieval/filter_solver.hpp"

namespace phaseline {
namespace {

using kernels::pi;

/// The series of δ/β rises by this factor; a vote is interpolated between two of its steps.
constexpr double ratio_step = 1.15;
constexpr int bins_per_step = 10;
/// Both chosen, in standard deviations of the noise: how far a slope must have pointed the wrong way to count
/// as a fringe, and how much of it may be left crosswise when it vanishes.
constexpr float significance = 5;
constexpr float crosswise_slack = 2.5;
/// The standard deviation of the Gaussian that smooths the votes, in steps; chosen.
constexpr double smoothing = 0.7;
/// The widest filter that is tried, and so the margin on each side of the frame.
constexpr int greatest_decay_px = 256;

/// The noise in the central difference of white noise after a Gaussian of one pixel and Paganin's filter.
/// Its variance is ∫ 2πf gain² ⟨sin²(2πf cos θ)⟩ df, and (2/3) sin²(√3 πf) is that mean over θ up to f⁴.
double slope_noise(double decay_px) {
  constexpr int steps = 4000;
  double variance = 0;
  for (int i = 0; i < steps; ++i) {
    const double f = 0.5 * (i + 0.5) / steps;
    const double gain = std::exp(-2 * pi * pi * f * f) / (1 + std::pow(2 * pi * decay_px * f, 2));
    variance +=
        2 * pi * f * gain * gain * std::pow(std::sin(std::sqrt(3.0) * pi * f), 2) * 2 / 3 * 0.5 / steps;
  }
  return std::sqrt(variance);
}

/// One pixel's slope through the series, along the direction that it has when all fringes are long gone.
struct Voter {
  float along_x = 0;
  float along_y = 0;
  float lowest = 0;
  float last = 0;
  float vote = -1;

  void observe(float slope_x, float slope_y, int step) {
    const float slope = slope_x * along_x + slope_y * along_y;
    if (lowest < -significance && last < 0 && slope >= 0) {
      // A fringe vanishes altogether. A slope that only swings round to a farther object does not.
      const bool vanishes =
          std::abs(slope_y * along_x - slope_x * along_y) < crosswise_slack + (slope - last);
      vote = vanishes ? static_cast<float>(step) - slope / (slope - last) : -1;
    }
    lowest = std::min(lowest, slope);
    last = slope;
  }
};

/// Adds the votes of one level of a pyramid, whose pixels are those of `beam`.
void poll(Backend& backend, const Image& level, double noise, Retrieval beam,
          const std::vector<double>& series, std::vector<double>& votes) {
  const Extent extent = level.extent();
  const Image smoothed = decimate(backend, level, {1, 1}, {1, 1});
  const Image filtered = backend.allocate(extent, PixelType::float32, 1);
  const auto padded = [](int size) { return fast_length(size + std::min(size, 2 * greatest_decay_px)); };
  const Extent grid{padded(extent.width), padded(extent.height)};
  const DeviceTally tally(backend);
  ThreadPool pool(backend.threads());
  std::vector<Voter> voters(extent.area());
  const auto for_each_slope = [&](double ratio, const auto& visit) {
    beam.delta_beta = ratio;
    const FilterSpec spec{extent,
                          {grid, centred(extent, grid), Border::symmetric},
                          {{}, extent},
                          paganin_response(beam, squared_frequencies(grid, beam.sample_pixel_size())),
                          {kernels::Conversion::Kind::contrast}};
    const std::unique_ptr<FourierFilter> filter = prepare(backend, spec);
    filter->run(smoothed, {}, filtered, tally);
    const Image host = download(backend, filtered);
    const auto scale = static_cast<float>(0.5 / (noise * slope_noise(paganin_decay_px(beam, ratio))));
    pool.for_each(extent.height - 2, [&](int above, int /*thread*/) {
      const float* row = host.row<float>(above + 1);
      for (int x = 1; x < extent.width - 1; ++x) {
        visit(voters[extent.index(x, above + 1)], scale * (row[x + 1] - row[x - 1]),
              scale * (row[x + extent.width] - row[x - extent.width]));
      }
    });
  };
  for_each_slope(series.back(), [](Voter& voter, float x, float y) {
    const float length = std::sqrt(x * x + y * y) + 1e-30F;
    voter = {x / length, y / length};
  });
  for (int step = 0; step < std::ssize(series); ++step)
    for_each_slope(series[step], [step](Voter& voter, float x, float y) { voter.observe(x, y, step); });
  for (const Voter& voter : voters) {
    if (voter.vote >= 0) ++votes[std::lround(voter.vote * bins_per_step)];
  }
}

/// Where the filter is hardly wider than a Fresnel fringe, it takes more than the true ratio to remove one.
/// scripts/fits/votes.py fits 5, 17 and 44 to spheres with a δ of 2e-7, 1e-6 and 3e-6, so this value is
/// a compromise that overcorrects weak objects. It changes a ratio of 100 or more by less than 5%.
double without_ringing(double ratio) {
  constexpr double ringing_ratio = 30;
  return ratio / std::hypot(1, ringing_ratio / ratio);
}

/// Chosen, as are the other thresholds on the votes. Noise alone casts none.
constexpr double fewest_votes = 100;

/// The peak at that bin. It is no peak of its own if the votes rise above it before they have halved.
VotePeak peak_at(const DeltaBetaEstimate& estimate, std::ptrdiff_t top) {
  constexpr double widest_peak = 4;
  const std::vector<double>& votes = estimate.votes;
  auto low = top;
  auto high = top;
  while (low > 0 && votes[low] > votes[top] / 2) --low;
  while (high + 1 < std::ssize(votes) && votes[high] > votes[top] / 2) ++high;
  const auto first = votes.begin() + low;
  const auto end = votes.begin() + high + 1;
  // Pixels on a slope vote early and none votes late, so in a broad peak the truth lies towards the far
  // side. Smoothing alone gives a half width of √(2 ln 2) · 0.7 = 0.82 steps, which is 0.9 in whole bins.
  constexpr double narrowest = 0.9 * bins_per_step;
  constexpr double late_share = 0.5;  // The script fits 0.6, for an RMS error of 6.2% against 6.4%.
  const double shift = late_share * std::max(static_cast<double>(high - top) - narrowest, 0.0);
  return {.delta_beta = without_ringing(estimate.ratios[top] * std::pow(ratio_step, shift / bins_per_step)),
          .range = {without_ringing(estimate.ratios[low]), without_ringing(estimate.ratios[high])},
          .votes = std::accumulate(first, end, 0.0),
          .is_distinct = low > 0 && estimate.ratios[high] <= widest_peak * estimate.ratios[low] &&
                         std::max_element(first, end) == votes.begin() + top};
}

void decide(DeltaBetaEstimate& estimate) {
  constexpr double least_agreement = 0.2;
  const std::vector<double>& votes = estimate.votes;
  const VotePeak peak = peak_at(estimate, std::ranges::max_element(votes) - votes.begin());
  estimate.range = peak.range;
  if (peak.votes < fewest_votes) {
    estimate.doubt =
        concat("too few edge fringes stand out from the noise of ", format_number(100 * estimate.noise, 2),
               "%; use a frame with sharp edges, or more photons");
  } else if (!peak.is_distinct ||
             peak.votes < least_agreement * std::accumulate(votes.begin(), votes.end(), 0.0)) {
    estimate.doubt =
        "the edges do not agree on a value: the frame is too noisy or too crowded, or its materials differ; "
        "--region picks a part";
  } else {
    estimate.delta_beta = peak.delta_beta;
  }
}

}  // namespace

double paganin_decay_px(const Retrieval& beam, double ratio) {
  return std::sqrt(ratio / (4 * pi * beam.fresnel_number()));
}

std::vector<VotePeak> peaks_of(const DeltaBetaEstimate& estimate) {
  constexpr double least_share = 0.1;
  const double all = std::accumulate(estimate.votes.begin(), estimate.votes.end(), 0.0);
  std::vector<VotePeak> peaks;
  for (std::ptrdiff_t bin = 0; bin < std::ssize(estimate.votes); ++bin) {
    const VotePeak peak = peak_at(estimate, bin);
    if (peak.is_distinct && peak.votes >= std::max(fewest_votes, least_share * all)) peaks.push_back(peak);
  }
  std::ranges::sort(peaks, std::greater<>(), &VotePeak::votes);
  return peaks;
}

double DeltaBetaEstimate::fringed_share(double ratio) const {
  const auto first = std::ranges::lower_bound(ratios, ratio) - ratios.begin();
  return std::accumulate(votes.begin() + first, votes.end(), 0.0) /
         std::accumulate(votes.begin(), votes.end(), 0.0);
}

DeltaBetaEstimate estimate_delta_beta(Backend& backend, const Image& transmission, const Retrieval& beam) {
  // The bounds of the search are chosen, not fitted.
  constexpr int smallest_side = 16;
  constexpr std::size_t most_levels = 5;
  constexpr double least_ratio = 3;
  constexpr double greatest_ratio = 1e5;
  constexpr double least_decay_px = 0.1;
  constexpr std::size_t fewest_steps = 8;
  const int side = std::min(transmission.width(), transmission.height());
  std::vector<Image> pyramid{convert(backend, transmission, Precision::float32)};
  while (pyramid.size() < most_levels && side >> pyramid.size() >= smallest_side / 2)
    pyramid.push_back(bin(backend, pyramid.back(), {2, 2}));
  DeltaBetaEstimate estimate{.noise = noise_level(backend, pyramid[0])};
  std::vector<double> series;
  const double longest_decay =
      std::min(std::max(transmission.width(), transmission.height()) / 2, greatest_decay_px);
  for (double ratio = least_ratio; ratio < greatest_ratio && paganin_decay_px(beam, ratio) < longest_decay;
       ratio *= ratio_step) {
    if (paganin_decay_px(beam, ratio) > least_decay_px) series.push_back(ratio);
  }
  if (side < smallest_side) return {.noise = estimate.noise, .doubt = "the frame is too small"};
  if (series.size() < fewest_steps) {
    estimate.doubt = "at this distance no delta/beta gives a filter between a pixel and the frame in width";
    return estimate;
  }

  std::vector<double> counts(series.size() * bins_per_step);
  for (std::size_t level = 0; level + 1 < pyramid.size(); ++level) {
    const double binning = 1U << level;
    // A scintillator's noise is blurred, and shows in full only on coarser pixels; but so does fine detail,
    // hence the cap. The floor keeps the ripples of a noiseless image from voting. Both are chosen.
    constexpr double least_noise = 2e-4;
    constexpr double most_over_white = 6;
    const double white = std::max(estimate.noise, least_noise) / binning;
    const double noise =
        std::clamp(2 * noise_level(backend, pyramid[level + 1]), white, most_over_white * white);
    poll(backend, pyramid[level], noise,
         {.energy = beam.energy,
          .geometries = beam.geometries,
          .pixel_size = {beam.pixel_size.x * binning, beam.pixel_size.y * binning}},
         series, counts);
  }
  constexpr int reach = 3 * bins_per_step;
  const std::vector<double> window = sampled_gaussian(smoothing * bins_per_step, reach);
  const double window_sum = std::accumulate(window.begin(), window.end(), 0.0);
  for (int i = 0; i < std::ssize(counts); ++i) {
    estimate.ratios.push_back(series[0] * std::pow(ratio_step, static_cast<double>(i) / bins_per_step));
    double& near = estimate.votes.emplace_back();
    for (int k = 0; k < std::ssize(window); ++k) {
      const int from = i + k - reach;
      if (from >= 0 && from < std::ssize(counts)) near += window[k] * counts[from] / window_sum;
    }
  }
  decide(estimate);
  return estimate;
}

}  // namespace phaseline
