// Which distance fits a hologram.
#include "apps/commands/tune/tuning.hpp"
#include "physics/analysis/fresnel_number_estimate.hpp"
#include "physics/optics/optics.hpp"

namespace phaseline::app {
namespace {

/// In a cone beam F = p²R/(λz(R + z)), with the detector's pixel.
double distance_for(const Retrieval& found, double number) {
  const double plane = fresnel_number(found.pixel_size, found.energy, units::m) / number;
  const double source = found.geometries[0].source_distance.value_or(Length{}).value();
  return source > 0 ? 2 * plane / (1 + std::sqrt(1 + 4 * plane / source)) : plane;
}

/// With R + z = L, that is F = p²R/(λL(L - R)).
Length source_within(const Retrieval& found, Length length, double number) {
  return length / (1 + fresnel_number(found.pixel_size, found.energy, length) / number);
}

/// Without the whole length, this is the other answer: the source distance if the given distance holds.
void describe_source(Report& report, const RetrievalSettings& settings, const Retrieval& found, double number,
                     bool has_found_source) {
  const Geometry& geometry = found.geometries[0];
  const double plane = fresnel_number(found.pixel_size, found.energy, geometry.distance);
  // Magnification only lowers the number, so a plane wave's must be above it.
  if (!has_found_source && !(settings.knows(Fact::distance) && plane > 2 * number)) return;
  const Length source =
      has_found_source ? *geometry.source_distance : geometry.distance / (plane / number - 1);
  report.verdict.line("source distance", to_text(source, 4),
                      has_found_source ? "" : ", if instead the given distance is right");
  report.verdict["source_distance_m"] = source.value();
}

void add_spectrum(Report& report, const FresnelNumberEstimate& survey) {
  const double period = survey.fresnel_number.value_or(unknown);
  const char* x_label =
      survey.fresnel_number ? "f²/F: the contrast vanishes at whole numbers" : "f² (cycles²/px²)";
  Plot spectrum{"Power spectrum, averaged over rings", x_label, "log₁₀ power", {}, {{"measured"}}};
  for (std::size_t i = 0; i < survey.log_power.size(); ++i) {
    if (survey.squared_frequency[i] > 16 * period) break;
    spectrum.x.push_back(survey.squared_frequency[i] / survey.fresnel_number.value_or(1));
    spectrum.lines[0].y.push_back(survey.log_power[i]);
  }
  Plot match{"Match of the rings at every Fresnel number", "Fresnel number", "Score", survey.candidates};
  match.lines = {{"score", survey.scores}};
  match.logarithmic_x = true;
  report.plots = {spectrum, match};
}

}  // namespace

Tuning tune_distance(Job& job, const RetrievalData& data, const Image& frame, std::optional<Length> length) {
  const RetrievalSettings& settings = data.settings;
  Retrieval found = without_corrections(data);
  Tuning tuning;
  Report& report = tuning.report;
  const FresnelNumberEstimate survey =
      estimate_fresnel_number(job.backend(), frame, in(found.pixel_size.y, found.pixel_size.x));
  const double number = survey.fresnel_number.value_or(unknown);
  const bool has_scale = settings.knows(Fact::energy) && settings.knows(Fact::pixel_size);
  require(has_scale || !length, "--source-to-detector needs --energy and --pixel-size");
  if (length && survey.fresnel_number)
    found.geometries[0].source_distance = source_within(found, *length, number);
  const double distance = has_scale ? distance_for(found, number) : unknown;
  Summary& verdict = report.verdict;
  if (survey.fresnel_number) {
    const char* why_not = has_scale ? "none gives this number with that source distance and pixel"
                                    : "needs --energy and --pixel-size";
    verdict.line("Fresnel number", format_number(number, 4), ", from ", std::lround(survey.rings), " rings");
    verdict.line("distance", std::isfinite(distance) ? to_text(distance * units::m, 4) : why_not);
  } else {
    verdict.line("Fresnel number", "cannot tell: ", survey.doubt);
  }
  if (settings.knows(Fact::distance)) verdict.line("given", to_text(found.geometries[0].distance));
  verdict.add({{"fresnel_number", number}, {"distance_m", distance}});
  if (has_scale && survey.fresnel_number)
    describe_source(report, settings, found, number, length.has_value());
  tuning.conclude(survey.doubt);
  found.method = Method::ctf;
  if (!settings.knows(Fact::material)) found.delta_beta = 1000;
  if (!found.beta) found.quantity = Quantity::phase;
  const double centre = survey.fresnel_number.value_or(0.005);
  const double span = survey.fresnel_number ? 1.5 : 10;
  tuning.set_series("fresnel_number", concat(centre / span, ":", centre * span, ":21:log"), centre);
  Report::Column& match = report.columns.emplace_back(Report::Column{"Match of the rings", "ring_score"});
  for (const double tried : report.axes[0].numbers) {
    const auto nearest = static_cast<std::size_t>(
        std::ranges::lower_bound(survey.candidates, tried * 0.9995) - survey.candidates.begin());
    match.values.push_back(nearest < survey.scores.size() ? survey.scores[nearest] : unknown);
    Retrieval& at = tuning.shown.emplace_back(found);
    // These pictures are for judging the focus, which a cloudy background would hide.
    at.ctf = {.alpha_low = 1e-2, .divide_by_mean = true};
    at.padding = Border::symmetric;
    at.level_background = at.nonlinear.non_negative = false;
    at.alignment = {};
    at.pixel_size = found.sample_pixel_size();
    at.geometries = {{fresnel_number(at.pixel_size, at.energy, units::m) / tried * units::m}};
  }
  if (std::isfinite(distance)) {
    const Field estimate(tuning.estimate);
    estimate["distance"].set(to_text(distance * units::m, length ? 7 : 4));
    if (length) estimate["source_distance"].set(to_text(*found.geometries[0].source_distance, 5));
  }
  if (!survey.scores.empty()) add_spectrum(report, survey);
  return tuning;
}

}  // namespace phaseline::app
