#include <cmath>

#include "apps/settings/sections.hpp"
#include "apps/settings/types.hpp"
#include "physics/simulation/gratings/gratings.hpp"

namespace phaseline::app {
namespace {

/// On a sunflower's spiral, where no two places are nearer than about two grains and a half.
std::vector<Lengths> spread_positions(int steps, Length grain) {
  constexpr double golden_angle = 2.399963229728653;
  std::vector<Lengths> positions;
  for (int step = 0; step < steps; ++step) {
    const Length radius = 2.5 * std::sqrt(step) * grain;
    positions.push_back({radius * std::cos(step * golden_angle), radius * std::sin(step * golden_angle)});
  }
  return positions;
}

class SteppingSection {
 public:
  Options options() {
    const Form place = either({quantity<Length>().form, point().form});
    return {{"optic", stepping_.optic, text(), "The name of the one that moves", required},
            {"steps", steps_, whole(1, 1000), "Over one period of a grating, or far apart for a membrane"},
            {"positions", list_form(place), nullptr, "In place of those: lengths across the bars, or {x, y}"},
            {"error", stepping_.error, quantity<Length>(not_negative), "The standard deviation of its place"},
            {"drift", stepping_.drift, quantity<Length>(), "How far it strays with each frame"}};
  }

  Stepping read(const Field& section, const std::vector<Body>& optics) && {
    read_options(section, options());
    section.allow_one_of({"steps", "positions"});
    const auto body = std::ranges::find_if(optics, [&](const Body& one) { return stepping_.moves(one); });
    if (body == optics.end())
      section["optic"].fail("there is no optic called ", quote(stepping_.optic), "; give it that `name`");
    const auto* grating = std::get_if<Grating>(&body->shape);
    const auto* membrane = std::get_if<Membrane>(&body->shape);
    if (grating != nullptr) stepping_.direction = across_bars(*body);

    std::vector<Lengths>& positions = stepping_.positions;
    for (const Field& place : section["positions"].items())
      positions.push_back(place.is_map() ? plane_vector(place) : along(place.quantity<Length>()));
    if (grating != nullptr && grating->pattern != GratingPattern::lines) follow_first_step();
    if (!steps_) {
      if (positions.empty()) section.fail("needs steps or positions");
    } else if (grating != nullptr) {
      for (int step = 0; step < *steps_; ++step)
        positions.push_back(along(grating->period * (1.0 * step / *steps_)));
    } else if (membrane != nullptr) {
      positions = spread_positions(*steps_, membrane->grain_size);
    } else {
      section["steps"].fail(quote(stepping_.optic), " has no period or grains to step by; give positions");
    }
    return std::move(stepping_);
  }

 private:
  static Lengths plane_vector(const Field& place) {
    const Point moved = point().read(place);
    if (moved.z.value() != 0) place["z"].fail("an optic is stepped across the beam only");
    return {moved.x, moved.y};
  }

  /// A two-dimensional grating may be stepped along either of its axes.
  void follow_first_step() {
    if (stepping_.positions.size() < 2) return;
    const auto& [from, to] = std::tie(stepping_.positions[0], stepping_.positions[1]);
    const PlaneVector step{to.x.value() - from.x.value(), to.y.value() - from.y.value()};
    if (length_of(step) > 0) stepping_.direction = 1 / length_of(step) * step;
  }

  [[nodiscard]] Lengths along(Length distance) const {
    return {stepping_.direction[0] * distance, stepping_.direction[1] * distance};
  }

  Stepping stepping_;
  std::optional<int> steps_;
};

}  // namespace

Type<Stepping> stepping_section(const std::vector<Body>& optics) {
  return {{.kind = Form::Kind::map, .keys = [] { return map_form(SteppingSection().options()).keys(); }},
          [&optics](const Field& section) { return SteppingSection().read(section, optics); }};
}

}  // namespace phaseline::app
