#include "apps/settings/named_data.hpp"
#include "apps/settings/sections.hpp"
#include "apps/settings/types.hpp"

namespace phaseline::app {
namespace {

/// A table of wavelength and value, joined by straight lines and zero outside.
class Curve {
 public:
  explicit Curve(const Field& field) {
    const io::Table table = read_table(field);
    note_file(field);
    field.explain([&] {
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

class DetectorSection {
 public:
  explicit DetectorSection(bool complete) : complete_(complete) {}

  Options options() {
    const Presence needed = complete_ ? required : optional;
    const Presence usual = complete_ ? stated : optional;
    constexpr int longest_side = 1 << 15;
    Detector& detector = settings_.detector;
    const auto kinds = one_of<Sensor>({{"ideal", Sensor::ideal},
                                       {"counting", Sensor::counting},
                                       {"scintillator", Sensor::scintillator},
                                       {"flat_panel", Sensor::flat_panel}});
    const auto read_psf = [this](const Field& field) {
      settings_.detector.psf_fwhm = lengths(not_negative, pixel_size()).read(field);
    };
    const Option psf("psf_fwhm", lengths(not_negative).form, read_psf, "The blur: a length, or 1.5 px");

    const Option kind("type", sensor_, kinds, "By default it follows from the other keys", stated);
    const Options of_any{
        {"distance", settings_.distances, list_of(quantity<Length>(not_negative)), "From the sample", needed},
        {"pixel_size", settings_.pixel_size, lengths(positive), "At the detector"},
        {"width", detector.extent.width, whole(1, longest_side), "In pixels", needed},
        {"height", detector.extent.height, whole(1, longest_side), "In pixels", needed},
        complete_ ? Option(psf).or_else("1 px") : psf,
        {"psf_tail", map_of<PsfTail>(tail_options).form, [this](const Field& field) { read_tail(field); },
         "The light that spreads far: {share, length}", sensor_ == Sensor::flat_panel ? stated : optional},
        {"photons", detector.photons, number({1e-12, 1e18}), "For each pixel of the empty beam"},
        {"exposure", detector.exposure, quantity<Time>(positive), "Of each frame"},
        {"noise", detector.noise, boolean(), "False gives the mean of the counts", usual},
        {"gain_variation", detector.gain_variation, number({0, 1}),
         "The standard deviation of the pixels' gain"},
        {"dead_pixels", detector.dead_pixels, number({0, 1}), "The share that see nothing"},
        {"pattern_seed", detector.pattern_seed, seed(), "Of those two", has_pattern_ ? usual : optional}};
    const auto is = [this](Sensor sensor) { return [this, sensor] { return sensor_ == sensor; }; };
    return Options{kind} + only_if(is(Sensor::counting), "type: counting", counter_options()) +
           camera_options() + of_any;
  }

  DetectorSettings read(const Field& section) && {
    if (section["sensor"]) sensor_ = Sensor::counting;
    if (section["scintillator"]) sensor_ = Sensor::scintillator;
    if (section["type"] && plain_word(section["type"].text()) == plain_word("flat_panel")) be_flat_panel();
    has_pattern_ = section["gain_variation"] || section["dead_pixels"];
    section_ = section;
    read_options(section, options());

    if (sensor_ == Sensor::counting) settings_.detector.sensor = counter_;
    if (sensor_ == Sensor::flat_panel) camera_.numerical_aperture = camera_.refractive_index;
    if (has_screen()) settings_.detector.sensor = camera_;
    settings_.pixel_size = pixel_size();
    if (complete_ && !settings_.pixel_size) section["pixel_size"].fail("is missing");
    if (complete_ && settings_.distances.empty()) section["distance"].fail("is missing");
    settings_.detector.pixel_size = settings_.pixel_size.value_or(Lengths{});
    return std::move(settings_);
  }

 private:
  enum class Sensor { ideal, counting, scintillator, flat_panel };

  [[nodiscard]] bool has_screen() const {
    return sensor_ == Sensor::scintillator || sensor_ == Sensor::flat_panel;
  }

  /// Caesium iodide on photodiodes, which get half of its light, and count about once for 60 keV.
  void be_flat_panel() {
    sensor_ = Sensor::flat_panel;
    camera_.light_yield_per_kev = 54;
    camera_.gain = 0.001;
  }

  static Options tail_options(PsfTail& tail) {
    return {{"share", tail.share, number({0, 1}), "Of the light", stated},
            {"length", tail.length, quantity<Length>(positive), "Over which it falls to 1/e", stated}};
  }

  /// The defaults are typical of a columnar screen, and are not those of any one panel.
  void read_tail(const Field& field) {
    if (!has_screen() && !field["length"]) field["length"].fail("is missing");
    PsfTail tail{0.2, camera_.scintillator.thickness / 2.0};
    read_options(field, tail_options(tail));
    settings_.detector.psf_tail = tail;
  }

  Options counter_options() {
    return {
        {"sensor", counter_.sensor, map_of(absorber_options, no_absorber()), "By default it absorbs all"},
        {"threshold", counter_.threshold, quantity<Energy>(not_negative), "Photons below it are not counted"},
        {"bits", counter_.bits, whole(1, 32), "Of the counter"}};
  }

  Options camera_options() {
    const Options crystal{
        {"light_yield", camera_.light_yield_per_kev, number({1e-3, 500}),
         "Photons for each keV; by default 25, or 54 for a flat panel", stated},
        {"refractive_index", camera_.refractive_index, number({1, 5}), "For its own light", stated},
        {"emission", emission_, deferred(path_form()),
         "A table of wavelengths in nm, and the light at each"}};
    const auto read_aperture = [this](const Field& field) {
      camera_.numerical_aperture = field.number({1e-4, camera_.refractive_index});
    };
    const Options objective{
        Option("numerical_aperture", number().form, read_aperture, "At most the refractive index")
            .or_else(concat(camera_.numerical_aperture)),
        {"transmission", camera_.lens_transmission, number({1e-6, 1}), "Of its lenses", stated},
        {"magnification", magnification_, number(positive), "With camera.pixel_size"}};
    const auto read = [this](const Field& field) { return read_efficiency(field); };
    const Type<double> efficiency{either({number().form, path_form()}), read, number().show};
    const Options camera{
        {"pixel_size", camera_pixel_, lengths(positive), "On its chip"},
        {"quantum_efficiency", camera_.quantum_efficiency, efficiency, "A fraction, or a table over nm",
         stated},
        {"gain", camera_.gain, number(positive),
         "Counts for each electron; by default 1, or 0.001 for a flat panel", stated},
        {"dark_level", camera_.dark_level, number({0, 1e9}), "Counts in the dark", stated},
        {"dark_current", camera_.dark_current, number({0, 1e12}), "Electrons a second", stated},
        {"read_noise", camera_.read_noise, number({0, 1e6}), "In electrons", stated},
        {"full_well", camera_.full_well, number(positive), "In electrons"},
        {"bits", camera_.bits, whole(1, 24), "Of its converter", stated}};
    const auto with_screen = [this](const Option& row) {
      return only_if([this] { return has_screen(); }, "type: scintillator or flat_panel", {row});
    };
    return with_screen(nested("scintillator", absorber_options(camera_.scintillator) + crystal, "The screen",
                              required)) +
           only_if([this] { return sensor_ == Sensor::scintillator; }, "type: scintillator",
                   {nested("objective", objective, "Between the screen and the camera", stated)}) +
           with_screen(nested("camera", camera, "What records the light", stated));
  }

  [[nodiscard]] double read_efficiency(const Field& field) const {
    if (to_number(field.file_name())) {
      if (emission_) emission_->fail("has no effect unless camera.quantum_efficiency is a table");
      return field.number({1e-6, 1});
    }
    if (!emission_)
      field.fail("is neither a number nor, without scintillator.emission to weigh it by, a table");
    const double mean = Curve(*emission_).mean_of(Curve(field));
    if (!(mean > 0 && mean <= 1))
      field.fail("its mean over the emission is ", mean, "; it must be a fraction, above 0 and at most 1");
    return mean;
  }

  [[nodiscard]] std::optional<Lengths> pixel_size() const {
    if (!camera_pixel_ && !magnification_) return settings_.pixel_size;
    const Field& section = *section_;
    if (section["pixel_size"])
      section["pixel_size"].fail(
          "follows from camera.pixel_size and objective.magnification; give those or this");
    if (!camera_pixel_) section["camera"]["pixel_size"].fail("is missing");
    if (!magnification_) section["objective"]["magnification"].fail("is missing");
    return Lengths{camera_pixel_->x / *magnification_, camera_pixel_->y / *magnification_};
  }

  bool complete_;
  bool has_pattern_ = false;
  std::optional<Field> section_;
  DetectorSettings settings_;
  Sensor sensor_ = Sensor::ideal;
  CountingSensor counter_;
  ScintillatorSensor camera_{no_absorber()};
  std::optional<Field> emission_;
  std::optional<Lengths> camera_pixel_;
  std::optional<double> magnification_;
};

}  // namespace

Type<DetectorSettings> detector_section(bool complete) {
  return {{.kind = Form::Kind::map, .keys = [] { return map_form(DetectorSection(true).options()).keys(); }},
          [complete](const Field& section) { return DetectorSection(complete).read(section); }};
}

}  // namespace phaseline::app
