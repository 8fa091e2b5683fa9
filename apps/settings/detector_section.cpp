#include "apps/settings/sections.hpp"
#include "core/io/table.hpp"

namespace phaseline::app {
namespace {

/// A table of wavelength and value, joined by straight lines and zero outside.
class Curve {
 public:
  Curve(const Field& field, std::vector<Path>& files) {
    const Path path = files.emplace_back(field.path());
    field.explain([&] {
      const io::Table table = io::read_table(path);
      const std::vector<double> x = table.column(0);
      const std::vector<double> y = table.column(1);
      for (std::size_t i = 0; i < x.size(); ++i) points_.emplace_back(x[i], y[i]);
    });
    std::ranges::sort(points_);
    if (points_.size() < 2 || points_.front().first < 100 || points_.back().first > 3000)
      field.fail("expected wavelengths in nm, and a value for each");
  }

  [[nodiscard]] double at(double nanometres) const {
    if (nanometres < points_.front().first || nanometres > points_.back().first) return 0;
    const auto above = std::lower_bound(points_.begin() + 1, points_.end(), std::pair(nanometres, -HUGE_VAL));
    const auto& [x0, y0] = *(above - 1);
    return above->first == x0 ? y0 : y0 + (above->second - y0) * (nanometres - x0) / (above->first - x0);
  }

  /// The mean of another curve, weighted by this one.
  [[nodiscard]] double mean_of(const Curve& other) const {
    double sum = 0;
    double weights = 0;
    for (std::size_t i = 0; i < points_.size(); ++i) {
      const std::size_t below = i > 0 ? i - 1 : i;
      const std::size_t above = std::min(i + 1, points_.size() - 1);
      const double weight = points_[i].second * (points_[above].first - points_[below].first) /
                            static_cast<double>(above - below);
      sum += weight * other.at(points_[i].first);
      weights += weight;
    }
    return sum / weights;
  }

 private:
  std::vector<std::pair<double, double>> points_;
};

double read_quantum_efficiency(const Field& efficiency, const Field& emission, std::vector<Path>& files) {
  if (to_number(efficiency.or_default("0.6").text())) {
    if (emission) emission.fail("has no effect unless camera.quantum_efficiency is a table");
    return efficiency.number(1e-6, 1);
  }
  if (!emission)
    efficiency.fail("is neither a number nor, without scintillator.emission to weigh it by, a table");
  const double mean = Curve(emission, files).mean_of(Curve(efficiency, files));
  if (!(mean > 0 && mean <= 1))
    efficiency.fail("its mean over the emission is ", mean, "; it must be a fraction, above 0 and at most 1");
  return mean;
}

ScintillatorSensor read_scintillator(const Field& section, const Field& materials, std::vector<Path>& files) {
  const Field crystal = section["scintillator"];
  const Field objective = section["objective"];
  const Field camera = section["camera"];
  objective.allow({"numerical_aperture", "transmission", "magnification"});
  camera.allow({"pixel_size", "quantum_efficiency", "gain", "dark_level", "dark_current", "read_noise",
                "full_well", "bits"});
  ScintillatorSensor sensor{
      read_absorber(crystal, materials, {"light_yield", "refractive_index", "emission"})};
  sensor.light_yield_per_kev = crystal["light_yield"].or_default("25").number(1e-3, 500);
  sensor.refractive_index = crystal["refractive_index"].or_default("1.84").number(1, 5);
  sensor.numerical_aperture =
      objective["numerical_aperture"].or_default("0.25").number(1e-4, sensor.refractive_index);
  sensor.lens_transmission = objective["transmission"].or_default("1").number(1e-6, 1);
  sensor.quantum_efficiency =
      read_quantum_efficiency(camera["quantum_efficiency"], crystal["emission"], files);
  sensor.gain = camera["gain"].or_default("1").positive_number();
  sensor.dark_level = camera["dark_level"].or_default("0").number(0, 1e9);
  sensor.dark_current = camera["dark_current"].or_default("0").number(0, 1e12);
  sensor.read_noise = camera["read_noise"].or_default("0").number(0, 1e6);
  if (camera["full_well"]) sensor.full_well = camera["full_well"].positive_number();
  sensor.bits = camera["bits"].or_default("16").integer(1, 24);
  return sensor;
}

}  // namespace

void read_sensor(const Field& section, const Field& materials, Detector& detector, std::vector<Path>& files) {
  section.allow({"distance", "pixel_size", "width", "height", "psf_fwhm", "photons", "exposure", "noise",
                 "type", "sensor", "threshold", "bits", "scintillator", "objective", "camera",
                 "gain_variation", "dead_pixels", "pattern_seed"});
  const Words types{"ideal", "counting", "scintillator"};
  const std::vector<Words> own_keys{
      {}, {"sensor", "threshold", "bits"}, {"scintillator", "objective", "camera"}};
  const int type =
      section["type"]
          .or_default(section["scintillator"] ? "scintillator" : (section["sensor"] ? "counting" : "ideal"))
          .choice(types);
  for (int other = 0; other < std::ssize(types); ++other) {
    for (const std::string& key : own_keys[other]) {
      if (other != type && section[key])
        section[key].fail("belongs to a detector of type ", types[other], ", and this one is ", types[type]);
    }
  }
  if (type == 2) detector.sensor = read_scintillator(section, materials, files);
  if (type != 1) return;
  CountingSensor counter;
  if (section["sensor"]) counter.sensor = read_absorber(section["sensor"], materials);
  if (section["threshold"]) counter.threshold = section["threshold"].not_negative<Energy>();
  if (section["bits"]) counter.bits = section["bits"].integer(1, 32);
  detector.sensor = counter;
}

std::optional<Lengths> read_pixel_size(const Field& section) {
  const Field camera = section["camera"]["pixel_size"];
  const Field magnification = section["objective"]["magnification"];
  if (!camera && !magnification)
    return section["pixel_size"] ? std::optional(section["pixel_size"].positive_lengths()) : std::nullopt;
  if (section["pixel_size"])
    section["pixel_size"].fail(
        "follows from camera.pixel_size and objective.magnification; give those or this");
  const Lengths size = camera.positive_lengths();
  return Lengths{size.x / magnification.positive_number(), size.y / magnification.positive_number()};
}

std::vector<Length> read_distances(const Field& section) {
  std::vector<Length> distances;
  if (section["distance"].is_map()) section["distance"].fail("expected a length, or a list of them");
  for (const Field& entry : section["distance"].entries()) distances.push_back(entry.not_negative<Length>());
  return distances;
}

Detector read_detector(const Field& section, const Field& materials, std::vector<Path>& files) {
  if (!section) section.fail("is missing; it needs a distance, pixel_size, width and height");
  Detector detector;
  read_sensor(section, materials, detector, files);
  const std::optional<Lengths> pixel = read_pixel_size(section);
  if (!pixel) section["pixel_size"].fail("is missing");
  detector.pixel_size = *pixel;
  constexpr int longest_side = 1 << 15;
  detector.extent = {section["width"].integer(1, longest_side), section["height"].integer(1, longest_side)};
  detector.psf_fwhm = section["psf_fwhm"].or_default("1 px").lengths(pixel);
  if (section["photons"]) detector.photons = section["photons"].number(1e-12, 1e18);
  if (section["exposure"]) detector.exposure = section["exposure"].positive<Time>();
  detector.noise = section["noise"].or_default("true").boolean();
  if (section["gain_variation"]) detector.gain_variation = section["gain_variation"].number(0, 1);
  if (section["dead_pixels"]) detector.dead_pixels = section["dead_pixels"].number(0, 1);
  if (section["gain_variation"] || section["dead_pixels"] || section["pattern_seed"])
    detector.pattern_seed = section["pattern_seed"].or_default("1").seed();
  return detector;
}

}  // namespace phaseline::app
