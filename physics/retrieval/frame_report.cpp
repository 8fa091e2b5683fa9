#include "physics/retrieval/frame_report.hpp"

#include "core/text.hpp"

namespace phaseline {
namespace {

void advise_on_patterns(const std::vector<FrameReport>& reports, std::vector<std::string>& advice) {
  const auto advise = [&](bool PatternReport::*flag, std::string_view before, std::string_view after) {
    const auto is_set = [&](const FrameReport& one) { return one.pattern && *one.pattern.*flag; };
    if (const auto count = std::ranges::count_if(reports, is_set))
      advice.push_back(concat(before, " in ", counted(count, "result"), after));
  };
  advise(
      &PatternReport::is_lost, "little of the reference's pattern is found",
      ", so the refraction is unreliable: unless the sample scatters that strongly, check that both stacks "
      "have the same positions in the same order");
  advise(&PatternReport::is_stronger, "the pattern is stronger than in the flats",
         ", so the visibility is too high: flats that drift between their repeats blur it, which a region of "
         "empty beam makes up for");
  std::int64_t ambiguous = 0;
  for (const FrameReport& report : reports) ambiguous += report.pattern ? report.pattern->ambiguous : 0;
  if (ambiguous > 0) {
    advice.push_back(concat(
        "at ", counted(ambiguous, "pixel"),
        " the pattern jumps or fades, so its phase may be wrapped or its shift lost there, and what is "
        "integrated across them is wrong; a lower sensitivity or a bath around the sample helps"));
  }
  advise(&PatternReport::has_sharp_edges,
         "the refraction is mostly noise, or rims that are finer than the grid,",
         "; by where a rim falls on the grid, what is integrated across it is up to half too small or too "
         "large");
  advise(&PatternReport::is_hardened, "the sample hardens the beam",
         ", so its refraction comes out too small, by over 10%; a filter on the source helps");
  advise(&PatternReport::covers_anchor, "the sample reaches the border",
         ", where the integration takes the beam for empty; if one end of the lines is clear, name it as the "
         "anchor");
}

}  // namespace

bool FitReport::explains_holograms() const {
  return !contrast || misfit <= std::max(2 * noise, 0.15 * *contrast);
}

std::vector<std::string> advice_on(const std::vector<FrameReport>& reports) {
  const auto count = [&](const auto& is_so) { return std::ranges::count_if(reports, is_so); };
  std::vector<std::string> advice;

  // Chosen: scripts/fits/holography.py shows the error that goes with each share.
  constexpr double tolerable_share = 0.1;
  double missed = 0;
  for (const FrameReport& report : reports) missed = std::max(missed, report.missed_share.value_or(0));
  if (missed > tolerable_share) {
    advice.push_back(concat("the result of ctf does not reproduce the holograms: it misses ",
                            missed < 1 ? concat(std::lround(100 * missed), "%") : "all",
                            " of their contrast; if the distances and the flats are right, the object is not "
                            "weak, and the method nonlinear fits such objects"));
  }
  if (const auto torn = count([](const FrameReport& one) { return one.fit && one.fit->is_torn; })) {
    advice.push_back(concat(
        "the phase of ", counted(torn, "frame"),
        " is torn, and may be wrong by radians: the object is too deep and steep for these holograms, or the "
        "distances, their order or the support are wrong; a shorter distance or a higher energy helps"));
  } else if (const auto frames =
                 count([](const FrameReport& one) { return one.fit && !one.fit->explains_holograms(); })) {
    advice.push_back(
        concat("the fit does not reproduce the holograms of ", counted(frames, "frame"),
               "; check the distances, the blur, delta/beta, the flats and the constraints, and look "
               "at the residual"));
  } else if (const auto unsettled = count([](const FrameReport& one) {
               return one.fit && one.fit->contrast && !one.fit->has_converged;
             })) {
    advice.push_back(concat("the fit of ", counted(unsettled, "frame"),
                            " was still changing after its last step; allow more iterations, and check the "
                            "distances and the constraints"));
  }
  if (const auto frames = count([](const FrameReport& one) { return one.lacks_background; })) {
    advice.push_back(concat("no empty beam could be told from the object in ", counted(frames, "frame"),
                            ", so the zero of the phase and its slowest variations are uncertain there"));
  }
  advise_on_patterns(reports, advice);
  return advice;
}

}  // namespace phaseline
