#include <cmath>

#include "apps/settings/named_data.hpp"
#include "apps/settings/sections.hpp"
#include "apps/settings/tables.hpp"
#include "apps/settings/types.hpp"
#include "physics/sources/spot.hpp"

namespace phaseline::app {
namespace {

Options line_options(Line& line) {
  return {{"energy", line.energy, quantity<Energy>(positive), "Of the line", required},
          {"photons", line.photons, number(positive), "Relative to the other lines", stated}};
}

Type<Spectrum> lines_or_file() {
  const Type<Line> line = map_of<Line>(line_options);
  return {either({spectrum_file().form, list_form(line.form)}), [line](const Field& field) {
            return field.is_list() ? list_of(line).read(field) : spectrum_file().read(field);
          }};
}

Options vector_options(Lengths& vector) {
  return {{"x", vector.x, quantity<Length>(), "Along a row"},
          {"y", vector.y, quantity<Length>(), "Along a column"}};
}

Options drift_options(Drift& drift) {
  return {{"per_frame", drift.per_frame, map_of<Lengths>(vector_options), "How far the profile moves"},
          {"jitter", drift.jitter, map_of<Lengths>(vector_options), "The standard deviation of its place"},
          {"intensity_jitter", drift.intensity_jitter, number({0, 1}), "That of its brightness"}};
}

/// In photons/s/m².
double read_flux(const Field& flux) {
  std::string_view unit = flux.text();
  const auto value = consume_number(unit);
  const std::string plain = replace_all(replace_all(std::string(trim(unit)), "^", ""), "\u00b2", "2");
  if (!value || *value <= 0 || std::ranges::count(Words{"/s/mm2", "ph/s/mm2", "photons/s/mm2"}, plain) == 0)
    flux.fail(quote(flux.text()), " is not a flux, such as 1e12 photons/s/mm2");
  return *value * 1e6;
}

struct EnergyGrid {
  Energy from = units::keV;
  Energy to;
  Energy step = 0.1 * units::keV;
};

Options grid_options(EnergyGrid& grid) {
  return {{"from", grid.from, quantity<Energy>(positive), "The lowest", stated},
          {"to", grid.to, quantity<Energy>(positive), "The highest", stated},
          {"step", grid.step, quantity<Energy>(positive), "Between them", stated}};
}

Options tube_options(Tube& tube) {
  return {
      {"anode", tube.anode, text(), "An element; checked for W, Mo, Cu, Rh and Ag", required},
      {"voltage", tube.voltage, quantity<Voltage>(positive), "Constant, between cathode and anode", required},
      {"current", tube.current, quantity<Current>(positive), "Of the electrons", required},
      {"anode_angle", tube.anode_angle, quantity<Angle>(positive), "Of its surface to the beam", stated}};
}

Options undulator_options(Undulator& undulator) {
  return {{"electron_energy", undulator.electron_energy, quantity<Energy>(positive), "Of the ring", required},
          {"current", undulator.current, quantity<Current>(positive), "Of the ring", required},
          {"period", undulator.period, quantity<Length>(positive), "Of the magnets", required},
          {"periods", undulator.periods, whole(2, 10000), "How many", required},
          {"k", undulator.k, number({0, 20, true}), "The deflection parameter", required},
          {"harmonic", undulator.harmonic, whole(1, 99), "Keep this one alone"}};
}

Options spot_options(Lengths& pixel_size) {
  return {{"file", path_form(), nullptr, "One grey frame of the source's brightness", required},
          {"pixel_size", pixel_size, lengths(positive), "Of that frame, at the source", required}};
}

/// What makes a spot of some size; null for a Gaussian.
Type<SpotMap (*)(Lengths)> spot_shapes() {
  return one_of<SpotMap (*)(Lengths)>(
      {{"gaussian", nullptr}, {"rectangle", rectangular_spot}, {"disc", elliptical_spot}});
}

class SourceSection {
 public:
  Options options() {
    const auto read_wavelength = [](const Field& field) {
      return energy_of(field.quantity<Length>(positive));
    };
    const Type<Energy> wavelength{quantity<Length>().form, read_wavelength};
    const Type<std::vector<Length>> distances = list_of(quantity<Length>(positive));
    const auto read_distances = [this, distances](const Field& field) {
      distances_ = distances.read(field);
      if (distances_.empty()) field.fail("is empty");
      source_.distance = distances_[0];
    };
    const Options size{{"size", source_.size, lengths(not_negative),
                        "The source's FWHM; of a rectangle or a disc, its whole width. A point without it"},
                       {"spot", either({spot_shapes().form, map_of<Lengths>(spot_options).form}),
                        [this](const Field& field) { read_spot(field); },
                        "Its shape, by default gaussian; or {file, pixel_size} for a picture of it"}};
    const Options beam{
        {"distance", distances.form, read_distances,
         "To the sample, or one for each of the detector's; without it, a plane wave"},
        {"geometry", source_.cone, one_of<bool>({{"cone", true}, {"parallel", false}}),
         "A parallel beam keeps only the flux and the blur of that distance",
         has_distance_ ? stated : optional},
        {"energy", energy_, quantity<Energy>(positive), "Of a line, or of the centre of a band"},
        {"wavelength", energy_, wavelength, "In place of the energy"},
        {"bandwidth", bandwidth_, deferred(text().form), "A Gaussian band's FWHM: 2 % or 300 eV"},
        {"spectrum", source_.spectrum, lines_or_file(), "A table's file, or a list of lines"},
        nested("bending_magnet", magnet_options(false), "With a distance"),
        nested("wiggler", magnet_options(true), "With a distance"),
        {"undulator", source_.undulator, map_of<Undulator>(undulator_options),
         "On its axis; with a distance"},
        {"tube", source_.tube, map_of<Tube>(tube_options), "An X-ray tube with no window; with a distance"},
        {"flux", flux_, Type<double>{text().form, read_flux}, "At the sample: 1e12 photons/s/mm2"},
        {"filters", source_.filters, list_of(map_of(absorber_options, no_absorber())), "They fill the beam"},
        {"profile", source_.profile, lengths(not_negative),
         "The FWHM of a Gaussian beam at the sample; uniform without it"},
        {"drift", source_.drift, map_of<Drift>(drift_options), "How the beam changes from frame to frame"}};
    return beam + only_if([this] { return has_distance_; }, "source.distance", size);
  }

  SourceSettings read(const Field& section) && {
    const Words kinds{"energy", "wavelength", "spectrum", "bending_magnet", "wiggler", "undulator", "tube"};
    section.allow_one_of(kinds);
    section.allow_one_of({"spectrum", "bending_magnet", "wiggler", "undulator", "tube", "bandwidth"});
    section.allow_one_of({"bending_magnet", "wiggler", "undulator", "tube", "flux"});
    has_distance_ = static_cast<bool>(section["distance"]);
    read_options(section, options());
    if (source_.undulator) take_spectrum(section["undulator"], *source_.undulator);
    if (source_.tube) take_spectrum(section["tube"], *source_.tube);
    if (!energy_ && !section["spectrum"] && !source_.absolute)
      section.fail("needs one of ", join(kinds, ", "), ", such as 'energy: 15 keV'");
    if (section["geometry"] && source_.cone && !has_distance_)
      section["geometry"].fail("a cone needs source.distance");

    if (energy_) source_.spectrum = bandwidth_ ? band() : Spectrum{{*energy_}};
    if (flux_) {
      const double scale = *flux_ / total_photons(source_.spectrum);
      for (Line& line : source_.spectrum) line.photons *= scale;
      source_.absolute = true;
    }
    for (std::size_t i = 0; i < source_.filters.size(); ++i) {
      if (source_.spectrum.size() > 1 && !source_.filters[i].material.varies_with_energy())
        section["filters"].items()[i].fail("delta and beta hold for one energy only");
    }
    return {std::move(source_), distances_};
  }

 private:
  Options magnet_options(bool has_poles) {
    Options rows{
        {"electron_energy", magnet_.electron_energy, quantity<Energy>(positive), "Of the ring", required},
        {"current", magnet_.current, quantity<Current>(positive), "Of the ring", required},
        {"field", magnet_.field, quantity<MagneticField>(positive), "At its peak", required}};
    if (has_poles) rows.emplace_back("poles", magnet_.poles, whole(1, 10000), "Two in each period", required);
    const auto read = [this](const Field& field) { read_energies(field); };
    rows.emplace_back("energies", map_of<EnergyGrid>(grid_options).form, read, "Where its spectrum is taken",
                      stated);
    return rows;
  }

  void take_spectrum(const Field& field, const auto& emitter) {
    if (!source_.distance) field.fail("needs source.distance, which sets its flux");
    source_.spectrum = field.explain([&] { return emitter.spectrum(*source_.distance); });
    source_.absolute = true;
  }

  void read_spot(const Field& field) {
    const bool has_size = source_.size.x.value() > 0 || source_.size.y.value() > 0;
    if (!field.is_map()) {
      if (!has_size) field.fail("needs source.size");
      if (const auto make = spot_shapes().read(field)) source_.spot = make(source_.size);
      return;
    }
    if (has_size) field.fail("a picture has its own size; leave out source.size");
    const Lengths pixel = map_of<Lengths>(spot_options).read(field);
    const SharedSource frames = open_grey_frames(field["file"]).stored;
    if (frames->frames() != 1) field["file"].fail("a source's spot is one frame, not ", frames->frames());
    source_.spot = {Image::from(to_doubles(frames->read(0)), frames->format().extent), pixel};
  }

  void read_energies(const Field& field) {
    if (!source_.distance) field.fail("a magnet needs source.distance, which sets its flux");
    // By default all that carries flux: Schwinger's spectrum falls as exp(-E/Ec).
    const double highest_kev =
        std::clamp(std::ceil(16 * in(magnet_.critical_energy(), units::keV)), 2.0, 800.0);
    EnergyGrid grid{.to = highest_kev * units::keV};
    read_options(field, grid_options(grid));
    source_.spectrum =
        field.explain([&] { return magnet_.spectrum(*source_.distance, grid.from, grid.to, grid.step); });
    source_.magnet = magnet_;
    source_.absolute = true;
  }

  [[nodiscard]] Spectrum band() const {
    const std::string_view written = trim(bandwidth_->text());
    const auto percent =
        written.ends_with('%') ? to_number(written.substr(0, written.size() - 1)) : std::nullopt;
    if (!percent && to_number(written))
      bandwidth_->fail(quote(written), " has no unit; write a full width such as 2 % or 300 eV");
    const Energy width = percent ? Energy(*percent / 100 * *energy_) : bandwidth_->quantity<Energy>(positive);
    return bandwidth_->explain([&] { return gaussian_band(*energy_, width); });
  }

  bool has_distance_ = false;
  Source source_;
  std::vector<Length> distances_;
  Magnet magnet_;
  std::optional<Energy> energy_;
  std::optional<Field> bandwidth_;
  std::optional<double> flux_;
};

}  // namespace

Type<SourceSettings> source_section() {
  return {{.kind = Form::Kind::map, .keys = [] { return map_form(SourceSection().options()).keys(); }},
          [](const Field& section) { return SourceSection().read(section); }};
}

}  // namespace phaseline::app
