#include "physics/analysis/edge_kinds.hpp"

#include "core/operations.hpp"
#include "core/runtime/threads.hpp"
#include "physics/analysis/beam_level.hpp"
#include "physics/analysis/tail_balance.hpp"

namespace phaseline {
namespace {

/// Edges whose δ/β differ by less than this factor are of one kind.
constexpr double same_kind = 1.5;

/// The verdicts of many stretches of outline, as one.
struct Consensus {
  double ratio = 0;
  /// Its standard error, and the part of that which is noise.
  double error = 0;
  double noise = 0;
  double bending = 0;
};

double variance_of(const OutlineVerdict& verdict) {
  constexpr double own_scatter = 0.02;  // Chosen, so that no single stretch outweighs all others.
  return std::pow(verdict.noise, 2) + std::pow(own_scatter, 2) + std::pow(verdict.cut / 2, 2) +
         std::pow(verdict.blotch, 2);
}

/// A mean with Cauchy's weights, from the weighted median, so that edges of another kind do not pull it.
Consensus consensus_of(const std::vector<OutlineVerdict>& verdicts) {
  const auto each = [&](const auto& member) {
    Eigen::ArrayXd values(verdicts.size());
    std::ranges::transform(verdicts, values.begin(), std::identity(), member);
    return values;
  };
  const Eigen::ArrayXd ratios = each(&OutlineVerdict::ratio);
  const Eigen::ArrayXd variances = each(variance_of);
  // A search stays with the kind that it has come near, even if another has more edges.
  constexpr double least_share = 0.1;
  const Eigen::ArrayXd all = 1 / variances;
  const Eigen::ArrayXd near = ((ratios - 1).abs() < 1 - 1 / same_kind).select(all, 0);
  const Eigen::ArrayXd& counted = near.sum() > least_share * all.sum() ? near : all;
  double mean =
      *std::ranges::min_element(ratios, {}, [&](double at) { return ((ratios - at).abs() * counted).sum(); });
  Eigen::ArrayXd weights;
  for (int iteration = 0; iteration < 5; ++iteration) {
    constexpr double outlying_sigmas = 3;
    weights = 1 / (variances + ((ratios - mean) / outlying_sigmas).square());
    weights /= weights.sum();
    mean = (weights * ratios).sum();
  }
  const double count = 1 / weights.square().sum();
  const double foreseen = (weights.square() * variances).sum();
  const double seen = (weights * (ratios - mean)).square().sum() * count / std::max(count - 1, 1.0);
  return {.ratio = mean,
          .error = std::sqrt(std::max(foreseen, seen)),
          .noise = (weights * each(&OutlineVerdict::noise)).matrix().norm(),
          .bending = (weights * each(&OutlineVerdict::bending)).sum()};
}

/// `lost` is how much higher a wider margin comes out, beyond its noise. The factors were fitted to scenes
/// 1000 to 1449 of scripts/fits/radiographs.py, and scripts/fits/delta_beta.py shows how they do on those or
/// on others.
EdgeKind corrected(double delta_beta, double bending, double lost, double error) {
  constexpr double bending_gain = 1.4;  // The pixels miss the steepest part of a rim.
  constexpr double lost_share = 0.75;
  constexpr double most_lost = 0.1;
  constexpr double floor = 0.012;
  // The errors have longer tails than a Gaussian.
  constexpr double widening = 1.33;
  return {delta_beta * std::exp(lost_share * std::clamp(lost, 0.0, most_lost) - bending_gain * bending),
          widening * std::hypot(std::hypot(error, floor), bending_gain / 2 * bending, lost_share / 2 * lost)};
}

/// Finds one kind of edge after another, by the balance of their tails.
class TailSearch {
 public:
  /// Large frames are binned as far as that decay length allows, and then cut to their busiest rows.
  TailSearch(Backend& backend, const std::vector<Image>& frames, const Retrieval& beam, double decay_px,
             const Observer& observer)
      : observer_(&observer), pool_(backend.threads()), aspect_(in(beam.pixel_size.y, beam.pixel_size.x)) {
    constexpr double most_pixels = 3e5;
    constexpr double least_decay_px = 4;
    constexpr int fewest_rows = 32;
    const Extent extent = frames[0].extent();
    const double wanted = std::ceil(std::sqrt(static_cast<double>(extent.area()) / most_pixels));
    binning_ = std::max(std::min(static_cast<int>(std::min(wanted, decay_px / least_decay_px)),
                                 std::min(extent.width, extent.height) / fewest_rows),
                        1);
    const Lengths blur = beam.blur(0);
    const double given = in(std::max(blur.x, blur.y), beam.sample_pixel_size().x);
    constexpr double usual_blur_px = 2.2;
    blur_px_ = (given > 0 ? given : usual_blur_px) / binning_;
    decay_per_root_ratio_ = paganin_decay_px(beam, 1) / binning_;
    for (const Image& frame : frames) {
      const PixelMap whole = to_map(download(backend, bin(backend, frame, {binning_, binning_})));
      const auto [width, height] = extent_of(whole);
      const int rows = std::min(height, std::max(static_cast<int>(most_pixels) / width, fewest_rows));
      const Eigen::ArrayXd activity = slope_along_x(whole).square().colwise().sum();
      int top = 0;
      for (int row = 0; row + rows <= height; ++row) {
        if (activity.segment(row, rows).sum() > activity.segment(top, rows).sum()) top = row;
      }
      frames_.push_back({Segmentation(whole.middleCols(top, rows)), top});
    }
  }

  /// Newton's method from a guess. The edges that agree with the result take no part in later searches.
  std::optional<EdgeKind> next_kind(double guess) {
    constexpr int most_steps = 12;
    constexpr double longest_step = 2.5;
    double ratio = guess;
    double widening = 1;
    for (int steps = 1;; ++steps) {
      observer_->heed_stop();
      const double decay = decay_per_root_ratio_ * std::sqrt(ratio);
      if (decay < 0.5 || decay > 200) return std::nullopt;
      const auto [narrow, wide] = judge(decay, widening * least_margin_px(decay));
      if (narrow.empty()) return std::nullopt;
      const Consensus near = consensus_of(narrow);
      const Consensus far = wide.empty() ? near : consensus_of(wide);
      // A margin that cuts off some of the bright fringe gives too low a value, and a wide one a noisy one.
      const double drift = far.ratio - near.ratio;
      const double drift_noise = std::sqrt(std::max(far.noise * far.noise - near.noise * near.noise, 0.0));
      const bool is_cut_off = drift > std::max(2 * drift_noise, 0.025 + std::abs(near.bending)) &&
                              widening < std::pow(wider, 2.5);
      // Objects smaller than ℓ give 2 - ℓ²/ℓ₀² in place of ℓ₀²/ℓ². The shorter of the two steps never
      // overshoots.
      const double found = (is_cut_off ? far : near).ratio;
      const double step = std::clamp(found < 1 ? 1 / (2 - found) : found, 1 / longest_step, longest_step);
      ratio *= step;
      if (is_cut_off) widening *= wider;
      const bool has_settled = !is_cut_off && std::abs(std::log(step)) < std::max(0.04, near.error);
      if (!has_settled && steps < most_steps) continue;
      if (!has_settled && std::abs(found - 1) > 1 - 1 / same_kind) return std::nullopt;

      const double lost =
          std::copysign(std::sqrt(std::max(drift * drift - drift_noise * drift_noise, 0.0)), drift);
      EdgeKind kind =
          corrected(ratio, near.bending, lost,
                    std::hypot(near.error / std::min(step, 1.0), has_settled ? 0 : near.ratio - 1));
      claim_edges(near, kind);
      return kind;
    }
  }

  /// True if the tails show that δ/β to be far too high.
  bool rules_out(double delta_beta) {
    const double decay = decay_per_root_ratio_ * std::sqrt(delta_beta);
    const std::vector<OutlineVerdict> verdicts = judge(decay, least_margin_px(decay))[1];
    if (verdicts.empty()) return false;
    const Consensus found = consensus_of(verdicts);
    return found.ratio + 2 * found.error < 1 / (same_kind * same_kind);
  }

  /// From now on it looks at what is inside an upright tube. False if the frames show none.
  bool enter_container() {
    for (Frame& frame : frames_) {
      const std::optional<Segmentation> inside = frame.segmentation.inside_container();
      if (!inside) return false;
      frame.segmentation = *inside;
    }
    return true;
  }

 private:
  static constexpr double wider = 1.4;

  struct Frame {
    Segmentation segmentation;
    int top;
    /// With the margin, and with a wider one.
    std::array<std::vector<OutlineVerdict>, 2> verdicts = {};
  };

  /// Chosen: the blur must end within it, and the wider the filter, the less of the fringe may be lost.
  [[nodiscard]] double least_margin_px(double decay_px) const {
    return std::max(1.7 + 0.7 * blur_px_, std::min(2 + 0.4 * decay_px, 9.0));
  }

  /// The verdicts of all frames, with that margin and with a wider one.
  std::array<std::vector<OutlineVerdict>, 2> judge(double decay_px, double margin_px) {
    const auto count = static_cast<int>(frames_.size());
    std::vector<char> has_objects(count);
    pool_.for_each(count, [&](int i, int /*thread*/) {
      has_objects[i] = frames_[i].segmentation.update(decay_px, margin_px) ? 1 : 0;
      frames_[i].verdicts = {};
    });
    pool_.for_each(2 * count, [&](int i, int /*thread*/) {
      Frame& frame = frames_[i / 2];
      if (has_objects[i / 2] != 0)
        frame.verdicts[i % 2] =
            balance_tails(frame.segmentation, decay_px, margin_px * std::pow(wider, i % 2), aspect_);
    });
    std::array<std::vector<OutlineVerdict>, 2> all;
    for (const Frame& frame : frames_) {
      for (const int which : {0, 1}) std::ranges::copy(frame.verdicts[which], std::back_inserter(all[which]));
    }
    return all;
  }

  /// Sets aside the edges that agree, and takes the place of the surest.
  void claim_edges(const Consensus& found, EdgeKind& kind) {
    double least_variance = HUGE_VAL;
    for (int index = 0; index < std::ssize(frames_); ++index) {
      Frame& frame = frames_[index];
      for (const OutlineVerdict& verdict : frame.verdicts[0]) {
        const double variance = variance_of(verdict);
        if (std::abs(verdict.ratio - found.ratio) > 1 - 1 / same_kind + 2 * std::sqrt(variance)) continue;
        frame.segmentation.set_aside(verdict.pixels);
        if (variance >= least_variance) continue;
        least_variance = variance;
        kind.place = {binning_ * verdict.place.x, binning_ * (frame.top + verdict.place.y)};
        kind.frame = index;
      }
    }
  }

  const Observer* observer_;
  ThreadPool pool_;
  double aspect_;
  int binning_;
  /// In binned pixels.
  double blur_px_;
  double decay_per_root_ratio_;
  std::vector<Frame> frames_;
};

/// On those scenes the votes scatter by 7%, and are the lower the narrower the filter is.
EdgeKind kind_of_votes(const DeltaBetaEstimate& votes, const Retrieval& beam) {
  const double half_width = std::log(votes.range[1] / votes.range[0]) / 2;
  return {*votes.delta_beta,
          std::hypot(0.07, 0.5 / paganin_decay_px(beam, *votes.delta_beta), half_width / 5)};
}

/// Fringes grow against the contact image as the square of the decay length. True if the frame has too few.
bool is_too_smooth_for(const PixelMap& frame, double noise, double decay_px) {
  // On the same scenes, this lets about nine true peaks in ten pass, and hardly a false one.
  constexpr double equal_at_px = 9.5;
  // That band has 1/(4π) (1/a² + 1/b² - 4/(a² + b²)) of the variance of white noise.
  const double fringes = (blurred(frame, 1.5) - blurred(frame, 5)).square().mean() - 0.027 * noise * noise;
  const PixelMap contact = low_passed(frame, decay_px);
  return fringes < std::pow(decay_px / equal_at_px, 4) *
                       (contact - quadratic_through(contact, contact.isFinite())).square().mean();
}

double log_distance(const EdgeKind& a, const EdgeKind& b) {
  return std::abs(std::log(a.delta_beta / b.delta_beta));
}

bool are_alike(const EdgeKind& a, const EdgeKind& b) {
  return log_distance(a, b) < std::log(same_kind) + std::hypot(a.uncertainty, b.uncertainty);
}

/// The weighted mean. It is no surer than the better of the two, since they see the same fringes, and less
/// sure if they disagree.
void merge_into(EdgeKind& kind, const EdgeKind& other) {
  const double both = std::hypot(kind.uncertainty, other.uncertainty);
  const double disagreement = std::max(log_distance(kind, other) / both, 1.0);
  kind.delta_beta *= std::pow(other.delta_beta / kind.delta_beta, std::pow(kind.uncertainty / both, 2));
  kind.uncertainty = std::min(kind.uncertainty, other.uncertainty) * disagreement;
}

}  // namespace

std::array<double, 2> EdgeKind::interval() const {
  constexpr double sigmas = 1.645;
  return {delta_beta * std::exp(-sigmas * uncertainty), delta_beta * std::exp(sigmas * uncertainty)};
}

std::vector<std::string> advice_on(const EdgeKind& kind) {
  const std::string harm = ", so this value may be far out; judge by the report's slider";
  if (!kind.place) return {"no empty beam beside an edge confirms what the fringes say" + harm};
  if (const auto [low, high] = kind.interval(); high > 2 * low)
    return {"the absorption hardly shows against the noise and the beam's unevenness" + harm +
            ", or give more frames"};
  return {};
}

EdgeSurvey survey_edges(Backend& backend, const std::vector<Image>& frames, const Retrieval& beam,
                        const Observer& observer) {
  // Chosen. A further kind has to be surer than the first, since any odd edge may pass for one.
  constexpr double most_uncertainty = 0.4;
  constexpr double most_for_further_kinds = 0.15;
  constexpr int most_searches = 4;
  constexpr double usual_decay_px = 4;
  EdgeSurvey survey{.votes = estimate_delta_beta(backend, frames[0], beam)};
  survey.doubt = survey.votes.doubt;
  if (survey.votes.votes.empty()) return survey;
  std::vector<EdgeKind>& kinds = survey.kinds;
  const auto alike = [&](const EdgeKind& kind) {
    return std::ranges::find_if(kinds, [&](const EdgeKind& known) { return are_alike(kind, known); });
  };
  const auto take_if_new = [&](const EdgeKind& kind) {
    if (alike(kind) == kinds.end() &&
        kind.uncertainty < (kinds.empty() ? most_uncertainty : most_for_further_kinds))
      kinds.push_back(kind);
  };

  const std::vector<VotePeak> peaks = peaks_of(survey.votes);
  const double usual = std::pow(usual_decay_px / paganin_decay_px(beam, 1), 2);
  const auto guess = [&](int search) {
    return search < std::ssize(peaks) ? peaks[search].delta_beta : usual;
  };
  TailSearch tails(backend, frames, beam, paganin_decay_px(beam, guess(0)), observer);
  for (int search = 0; search < most_searches; ++search) {
    const std::optional<EdgeKind> kind = tails.next_kind(guess(search));
    if (kind) take_if_new(*kind);
    if (search >= std::ssize(peaks) && (!kind || kind->uncertainty > most_for_further_kinds)) break;
  }
  if (tails.enter_container()) {
    if (const std::optional<EdgeKind> kind = tails.next_kind(usual)) take_if_new(*kind);
  }
  if (survey.votes.delta_beta) {
    const EdgeKind voted = kind_of_votes(survey.votes, beam);
    const double decay = paganin_decay_px(beam, voted.delta_beta);
    // The curve of a body or of the beam, or its stripes, give a peak of votes too, which is far too high.
    const auto is_credible = [&] {
      const PixelMap frame = to_map(download(backend, frames[0]));
      return !has_stripes(frame) && !is_too_smooth_for(frame, survey.votes.noise, decay) &&
             !TailSearch(backend, frames, beam, decay, observer).rules_out(voted.delta_beta);
    };
    const auto is_sure = [](const EdgeKind& kind) { return kind.uncertainty < most_for_further_kinds; };
    if (const auto known = alike(voted); known != kinds.end()) {
      merge_into(*known, voted);
    } else if (std::ranges::none_of(kinds, is_sure) && voted.uncertainty < most_uncertainty &&
               is_credible()) {
      kinds = {voted};
    }
  }
  std::ranges::stable_sort(kinds, {}, &EdgeKind::uncertainty);
  if (kinds.size() > 1 && kinds.back().uncertainty > 2 * most_for_further_kinds) kinds.pop_back();
  if (!kinds.empty()) survey.doubt.clear();
  if (kinds.empty() && survey.doubt.empty())
    survey.doubt =
        "the fringes are too narrow, or the absorption too faint against the noise and the unevenness of the "
        "beam; use a longer distance, more photons or better flats";
  return survey;
}

}  // namespace phaseline
