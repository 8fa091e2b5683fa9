// The formulas are those of Weitkamp et al., Proc. SPIE 6318, 63180S (2006), and of Donath et al., J. Appl.
// Phys. 106, 054703 (2009), for a cone.
#include "physics/simulation/gratings/interferometer.hpp"

#include "core/text.hpp"
#include "physics/simulation/beam.hpp"

namespace phaseline {
namespace {

int distinct_places(const std::vector<double>& positions) {
  std::vector<double> distinct;
  for (const double position : positions) {
    const auto is_same = [&](double other) { return std::abs(std::remainder(position - other, 1)) < 1e-3; };
    if (std::ranges::none_of(distinct, is_same)) distinct.push_back(position);
  }
  return static_cast<int>(distinct.size());
}

class GratingReviewer {
 public:
  explicit GratingReviewer(const Experiment& experiment) : experiment_(&experiment), orders_(experiment) {
    review_.gratings = orders_.gratings();
    review_.sensing = sensing_of(experiment);
    const auto count = static_cast<int>(review_.gratings.size());
    const Energy mean = mean_energy(detected_spectrum(experiment.source, experiment.detector));
    const auto is_phase_grating = [&](int index) {
      const auto [bar, gap] = review_.gratings[index].transmissions(mean);
      return std::norm(bar) > 0.5 * std::norm(gap);
    };
    if (count > 2 || (count == 2 && !is_phase_grating(0) && is_phase_grating(1))) {
      review_.source_grating = 0;
      review_.splitter = 1;
    }
    if (review_.splitter < count - 1) review_.analyser = count - 1;
    review_.energy = splitter().shape.design_energy.value_or(mean);
    review_.shifts_phase = is_phase_grating(review_.splitter);
    // Around π the zeroth order is dark, and the first two make fringes of half the period.
    if (review_.shifts_phase && std::cos(splitter().phase_shift(review_.energy)) < -std::sqrt(0.5))
      order_ = 2;
    path_ = (review_.analyser >= 0 ? review_.gratings.back().z : experiment.detector.distance) - splitter().z;
    // A source grating takes the place of the source.
    if (const auto source = experiment.source.cone_distance()) curvature_ = 1.0 / (*source + splitter().z);
    if (review_.source_grating >= 0) curvature_ = 1.0 / (splitter().z - review_.gratings[0].z);
    review_.analyser_period = fringe_period() * magnification();
  }

  GratingReview run() && {
    find_talbot_distances();
    match_analyser();
    match_source();
    match_pixels();
    for (const RegularGrating& grating : review_.gratings) check_shadowing(grating);
    const std::optional<Fringes>& fringes = review_.sensing.fringes;
    if (review_.advice.empty() && (!fringes || fringes->visibility < 0.02)) {
      advise(review_.analyser < 0 ? "the detector does not resolve the fringes: add an analyser grating"
                                  : "the fringes have almost no visibility: check the gratings' thickness, "
                                    "their direction and the spectrum");
    }
    if (fringes) check_steps(*fringes);
    return std::move(review_);
  }

 private:
  [[nodiscard]] const RegularGrating& splitter() const { return review_.gratings[review_.splitter]; }
  [[nodiscard]] Length fringe_period() const { return splitter().shape.period / static_cast<double>(order_); }
  [[nodiscard]] double magnification() const { return 1 + curvature_.value() * path_.value(); }
  void advise(const auto&... parts) { review_.advice.push_back(concat(parts...)); }

  void find_talbot_distances() {
    // A phase grating's fringes peak at odd multiples of half of this, and an absorbing one's at all
    // multiples.
    const Length unit = fringe_period() * in(fringe_period(), wavelength_of(review_.energy));
    const auto in_cone = [&](double order) -> Length {
      return order * unit / (1 - order * curvature_.value() * unit.value());
    };
    for (int n = 1; n <= 3; ++n) {
      if (const Length distance = in_cone(review_.shifts_phase ? n - 0.5 : n); distance.value() > 0)
        review_.talbot_distances.push_back(distance);
    }
    const double order = in(path_, unit) / magnification();
    const double contrast =
        std::abs(review_.shifts_phase ? std::sin(kernels::pi * order) : std::cos(kernels::pi * order));
    if (contrast > 0.7) return;
    const Length nearest =
        in_cone(review_.shifts_phase ? std::floor(order) + 0.5 : std::max(std::round(order), 1.0));
    advise(review_.analyser >= 0 ? review_.gratings.back().name : "the detector", " lies ", to_text(path_, 3),
           " behind ", splitter().name, ", where its fringes have ", std::lround(100 * contrast),
           "% of their contrast at ", to_text(review_.energy, 3),
           nearest.value() > 0 ? ": the nearest Talbot distance is " + to_text(nearest, 4)
                               : ": this cone has no Talbot distance there");
  }

  void match_analyser() {
    if (review_.analyser < 0) return;
    const RegularGrating& analyser = review_.gratings.back();
    const Length pixel = experiment_->sample_pixel_size().x * analyser.magnification;
    const double moire_px =
        1 / std::abs(in(pixel, analyser.shape.period) - in(pixel, review_.analyser_period));
    // At this period, a pixel of the usual blur loses 5% of the visibility. A single exposure needs finer
    // ones.
    if (moire_px > (experiment_->scan.stepping ? 10 : 3)) return;
    advise("the period of ", analyser.name, " does not match: the fringes there have ",
           to_text(review_.analyser_period, 5), ", not ", to_text(analyser.shape.period, 5),
           ", which makes a moire of ", format_number(moire_px, 2), " px");
  }

  void match_source() {
    const auto source = experiment_->source.distance;
    if (!source || path_.value() == 0) return;
    const RegularGrating* first = review_.source_grating >= 0 ? review_.gratings.data() : nullptr;
    // Neighbouring slits must shift the fringes by one period.
    review_.source_grating_period =
        review_.analyser_period * in(splitter().z - (first != nullptr ? first->z : -*source), path_);

    std::vector<Order> ideal(review_.gratings.size());
    ideal[review_.splitter] = {order_, 0};
    if (first != nullptr) ideal[0] = {-1, 0};
    if (review_.analyser >= 0) ideal.back() = {-1, 0};
    const double coherence = std::abs(orders_.term_of(ideal).coherence);
    if (first != nullptr && coherence < 0.8) {
      advise("the period of ", first->name, " does not match: it should be ",
             to_text(*review_.source_grating_period, 5), ", not ", to_text(first->shape.period, 5),
             ", which leaves ", std::lround(100 * coherence), "% of the visibility");
    } else if (first == nullptr && coherence < 0.3) {
      advise("the source's size leaves ", std::lround(100 * coherence),
             "% of the visibility: use a smaller one, or put a source grating of ",
             to_text(*review_.source_grating_period, 4), " on it");
    }
  }

  void match_pixels();
  void check_shadowing(const RegularGrating& grating);
  void check_steps(const Fringes& fringes);

  const Experiment* experiment_;
  Orders orders_;
  GratingReview review_;
  /// The harmonic of the splitter that its fringes are.
  int order_ = 1;
  /// From the splitter to the analyser, or else to the detector.
  Length path_;
  /// Of the wave at the splitter.
  InverseLength curvature_;
};

/// For edge illumination, where each opening of a mask serves its own pixels.
void GratingReviewer::match_pixels() {
  const double pixels =
      in(splitter().shape.period, experiment_->sample_pixel_size().x) / splitter().magnification;
  if (review_.shifts_phase || review_.analyser < 0 || pixels < 0.75 || splitter().frequencies[0][0] == 0)
    return;
  const double walk = std::abs(pixels / std::round(pixels) - 1) * experiment_->detector.extent.width / 2;
  if (walk < 0.25) return;
  advise("the openings of ", splitter().name, " walk off their pixels by ", format_number(walk, 2),
         " px at the edge of the field: its period should be ",
         to_text(splitter().shape.period * (std::round(pixels) / pixels), 6));
}

void GratingReviewer::check_shadowing(const RegularGrating& grating) {
  const auto source = experiment_->source.cone_distance();
  if (!source) return;
  const double angle =
      in(experiment_->sample_pixel_size().x, *source) * experiment_->detector.extent.width / 2;
  const double share =
      angle * in(grating.shape.thickness, grating.shape.period) / (1 - grating.shape.duty_cycle);
  if (share < 0.3) return;
  advise("at the edge of the field, rays cross the bars of ", grating.name, " aslant, by ",
         format_number(share, 2),
         " of a gap; it is simulated as thin, which holds only if it is bent towards the source");
}

void GratingReviewer::check_steps(const Fringes& fringes) {
  if (fringes.is_mixed()) return advise(mixed_curve);
  if (!fringes.cross_positions.empty()) {
    if (std::min(distinct_places(fringes.positions), distinct_places(fringes.cross_positions)) >= 3) return;
    return advise(
        "two-dimensional gratings turn refraction across the steps into a false transmission: give positions "
        "in a raster of at least 3 x 3");
  }
  const int places = distinct_places(fringes.positions);
  if (places == std::ssize(fringes.positions)) return;
  advise("the ", fringes.positions.size(), " steps show only ", counted(places, "place"),
         " of the stepping curve, whose period may be half that of the stepped grating: take an odd number");
}

}  // namespace

std::optional<GratingReview> review_gratings(const Experiment& experiment) {
  if (SortedOptics(experiment).gratings.empty()) return std::nullopt;
  return GratingReviewer(experiment).run();
}

}  // namespace phaseline
