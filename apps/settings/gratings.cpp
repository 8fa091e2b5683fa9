// Gratings and masks, with what fills their gaps and what carries them.
#include "apps/settings/sections.hpp"
#include "apps/settings/types.hpp"

namespace phaseline::app {
namespace {

class PeriodicReader : public ShapeReader {
 protected:
  Options layer_options() {
    const auto patterns = one_of<GratingPattern>({{"lines", GratingPattern::lines},
                                                  {"mesh", GratingPattern::mesh},
                                                  {"pillars", GratingPattern::pillars},
                                                  {"checkerboard", GratingPattern::checkerboard}});
    const Options plate{{"material", text().form, nullptr, "A name", required},
                        {"thickness", substrate_, quantity<Length>(positive), "Along the beam", required}};
    return {{"pattern", grating_.pattern, patterns, "All but lines repeat along y too"},
            {"fill", text().form, nullptr, "The material between the bars"},
            nested("substrate", plate, "The plate that carries it: {material, thickness}")};
  }

  [[nodiscard]] std::vector<Piece> pieces_of(const Field& body) const {
    std::vector<Piece> pieces{{grating_, body["material"]}};
    if (body["fill"]) {
      pieces.push_back({grating_, body["fill"]});
      std::get<Grating>(pieces.back().shape).is_inverse = true;
    }
    if (body["substrate"]) {
      const Grating plate{
          .period = grating_.period, .thickness = substrate_, .duty_cycle = 1, .size = grating_.size};
      pieces.push_back({plate, body["substrate"]["material"]});
    }
    return pieces;
  }

  Grating& grating() { return grating_; }

 private:
  Grating grating_;
  Length substrate_;
};

class GratingReader final : public PeriodicReader {
 public:
  Options options() override {
    Options rows;
    std::ranges::transform(grating().parameters(), std::back_inserter(rows), option_for);
    const Options by_phase{
        {"phase_shift", phase_shift_, quantity<Angle>(positive), "Of a bar, in place of the thickness"},
        {"design_energy", grating().design_energy, quantity<Energy>(positive), "At which it shifts by that"}};
    return rows + by_phase + layer_options();
  }

  std::vector<Piece> make(const Field& body) override {
    body.allow_one_of({"thickness", "phase_shift"});
    if (phase_shift_) {
      grating().thickness = thickness_for_shift(body);
    } else if (!body["thickness"]) {
      body["thickness"].fail("is missing; give it, or phase_shift and design_energy");
    }
    return pieces_of(body);
  }

 private:
  Length thickness_for_shift(const Field& body) {
    if (!grating().design_energy) body["phase_shift"].fail("needs design_energy");
    const Energy energy = *grating().design_energy;
    const auto delta_of = [&](const Field& name) {
      const Material found = material().read(name);
      return name.explain([&] { return found.at(energy).delta; });
    };
    const double contrast = delta_of(body["material"]) - (body["fill"] ? delta_of(body["fill"]) : 0);
    if (contrast == 0)
      body["phase_shift"].fail("cannot be reached: the bars and the gaps have the same delta");
    return wavelength_of(energy) * (phase_shift_->value() / (2 * kernels::pi * std::abs(contrast)));
  }

  std::optional<Angle> phase_shift_;
};

/// A bar lies on the axis, so that on a detector of even width the openings face the pixels' centres.
class MaskReader final : public PeriodicReader {
 public:
  Options options() override {
    const Type<Length> length = quantity<Length>(positive);
    return Options{{"period", grating().period, length, "From one opening to the next", required},
                   {"aperture", aperture_, length, "The width of an opening", required},
                   {"thickness", grating().thickness, length, "Of a bar, along the beam", required}} +
           layer_options();
  }

  std::vector<Piece> make(const Field& body) override {
    if (aperture_ >= grating().period) body["aperture"].fail("must be narrower than the period");
    grating().duty_cycle = 1 - in(aperture_, grating().period);
    return pieces_of(body);
  }

  [[nodiscard]] std::string usual_material() const override { return "Au"; }

 private:
  Length aperture_;
};

}  // namespace

std::unique_ptr<ShapeReader> make_grating_reader() { return std::make_unique<GratingReader>(); }
std::unique_ptr<ShapeReader> make_mask_reader() { return std::make_unique<MaskReader>(); }

}  // namespace phaseline::app
