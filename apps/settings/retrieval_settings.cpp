#include "apps/settings/retrieval_settings.hpp"

#include <cmath>
#include <map>

#include "apps/settings/pattern_settings.hpp"
#include "apps/settings/retrieval_table.hpp"
#include "apps/settings/sections.hpp"
#include "apps/settings/tables.hpp"
#include "apps/settings/types.hpp"
#include "core/io/file.hpp"
#include "physics/optics/optics.hpp"
#include "physics/retrieval/background.hpp"
#include "physics/retrieval/hardening.hpp"
#include "physics/retrieval/method.hpp"
#include "physics/simulation/gratings/fringes.hpp"

namespace phaseline::app {
namespace {

/// To be looked at, and never read into. A sweep asks for them at each point.
const Options& default_rows() {
  static GivenRetrieval defaults;
  static const Options rows = retrieval_options(defaults);
  return rows;
}

/// Reads the rows, and settles what follows from several of them and from the defaults.
class RetrievalReader : GivenRetrieval {
 public:
  RetrievalReader(Field settings, const RetrievalDefaults& defaults)
      : settings_(std::move(settings)), defaults_(&defaults), rows_(retrieval_options(*this)) {}

  RetrievalSettings read() && {
    const std::vector<Path>& files = settings_.reading().files;
    const auto earlier_files = std::ssize(files);
    spectrum = defaults_->spectrum;
    retrieval.pixel_size = defaults_->pixel_size.value_or(Lengths{units::um, units::um});
    if (defaults_->inputs.size() > 1) retrieval.method = Method::ctf;
    retrieval.method = defaults_->method.value_or(retrieval.method);
    read_rows();
    if (is_differential(retrieval.method)) take_pattern();

    if (retrieval.quantity) require_quantity(retrieval.method, *retrieval.quantity);
    settle_needs();
    settle_beam();
    fresnel_numbers.empty() ? settle_geometry() : settle_fresnel_numbers();
    settle_constants();
    if (is_differential(retrieval.method)) settle_differential();
    if (definition_of(retrieval.method).takes_host) settle_host();
    if (definition_of(retrieval.method).expects_blur) settle_blur();
    if (definition_of(retrieval.method).is_holographic) settle_holography();
    if (!settings_["padding"]) settings_["padding"].set("edge");
    settle_unsharp();
    if (retrieval.padded_size && retrieval.padding == Border::periodic)
      settings_["padded_size"].fail("cannot be combined with no padding");

    record();
    result_.retrieval = retrieval;
    result_.review = review;
    result_.spectrum = spectrum;
    result_.files.assign(files.begin() + earlier_files, files.end());
    return std::move(result_);
  }

 private:
  void read_rows() {
    check_keys(settings_, rows_);
    settings_.allow_one_of({"energy", "spectrum"});
    if (!settings_["spectrum"] || settings_["spectrum"].is_map())
      forbid(names_of(spectrum_layout_options()), "a spectrum file beside it");
    for (const Option& row : rows_) {
      const Field field = settings_[row.name];
      if (!field) continue;
      const std::string before = row.show ? row.show() : "";
      const bool must_apply = field.node().origin.is_argument() && !defaults_->is_swept;
      must_apply ? read_option(field, row) : row.read(field);
      if (!row.show || row.show() != before) changed_.insert(row.name);
    }
  }

  void record() {
    io::Parameters& list = result_.recorded;
    for (const Option& row : rows_) {
      if (row.applies && !row.applies()) continue;
      if (row.record) {
        list.emplace_back(row.record_key, row.record());
      } else if (row.presence == stated || changed_.contains(row.name)) {
        list.emplace_back(row.name, row.show ? row.show() : join(settings_[row.name].parts(), ","));
      }
    }
    const std::map<std::string, Fact> facts{{"energy", Fact::energy},
                                            {"distance", Fact::distance},
                                            {"detector_pixel_size", Fact::pixel_size},
                                            {"delta_beta", Fact::material}};
    const bool has_placeholders =
        !definition_of(retrieval.method).retrieves_phase || !fresnel_numbers.empty();
    if (retrieval.pure_phase_delta) list.emplace_back("delta", number().show(*retrieval.pure_phase_delta));
    std::erase_if(list, [&](const auto& entry) {
      return entry.second.empty() ||
             (has_placeholders && facts.contains(entry.first) && !result_.knows(facts.at(entry.first)));
    });
    // The stored format has the CTF's two regularisers on one line.
    const auto low = std::ranges::find(list, "ctf_alpha_low", &io::Parameters::value_type::first);
    if (low == list.end()) return;
    *low = {"ctf_alpha", concat(low->second, ",", std::next(low)->second)};
    list.erase(std::next(low));
  }

  [[noreturn]] void missing(std::string_view what, std::string_view example) const {
    throw InputError("the ", what, " is not known; give ", example,
                     defaults_->notes.empty() ? "" : " (" + join(defaults_->notes, "; ") + ")");
  }

  /// Notes that a value is unknown, or fails if it is needed.
  void lacks(Fact fact, std::string_view what, std::string_view example) {
    if (!dispensable_.contains(fact)) missing(what, example);
    result_.unknown.insert(fact);
  }

  /// Fails if one of the keys is given although it would have no effect.
  void forbid(const Words& keys, std::string_view unless) const {
    for (const std::string& key : keys) {
      if (settings_[key]) settings_[key].fail("has no effect without ", unless);
    }
  }

  /// A plain correction needs only what its quantity does.
  void settle_needs() {
    dispensable_ = defaults_->dispensable;
    if (!fresnel_numbers.empty()) {
      dispensable_.insert({Fact::distance, Fact::pixel_size});
      if (!material && !delta && !retrieval.beta) dispensable_.insert(Fact::energy);
    }
    if (definition_of(retrieval.method).retrieves_phase) return;
    if (!retrieval.padded_size) retrieval.padding = Border::periodic;
    if (is_differential(retrieval.method)) {
      needs_material_ = !retrieval.quantity || retrieval.quantity == Quantity::thickness ||
                        retrieval.quantity == Quantity::all;
      dispensable_.insert({Fact::distance, Fact::pixel_size, Fact::material});
      if (!material) dispensable_.insert(Fact::energy);
      return;
    }
    if (!retrieval.quantity && !material && !retrieval.beta && !delta && !defaults_->is_swept)
      retrieval.quantity = Quantity::transmission;
    dispensable_.insert({Fact::distance, Fact::pixel_size});
    needs_material_ =
        retrieval.quantity != Quantity::transmission && retrieval.quantity != Quantity::attenuation;
    if (!needs_material_ || (retrieval.beta && retrieval.quantity != Quantity::phase))
      dispensable_.insert(Fact::material);
    if (!needs_material_ && !material) dispensable_.insert(Fact::energy);
  }

  void take_pattern() {
    settings_.allow_one_of({"positions", "periods"});
    settings_.allow_one_of({"sensitivity", "analyser_period"});
    forbid({"fresnel_number"}, "a method that works by propagation");
    review.flats_are_stepped = true;
    if (!defaults_->pattern.valid()) return;
    const PatternDefaults& known = defaults_->pattern.get();
    take_pattern_defaults(known, settings_, retrieval);
    if (known.energy && !settings_["spectrum"]) spectrum = {{*known.energy}};
  }

  /// Such a method gives what it can, and asks for the rest only if its quantity needs that.
  void settle_differential() {
    Pattern& pattern = retrieval.pattern;
    retrieval.hardening.clear();
    if (settings_["spectrum"]) pattern.hardened_below = hardening_limit(spectrum, spectrum);
    const bool has_curve = retrieval.method == Method::stepping || pattern.period;
    std::optional<std::array<const char*, 2>> lacking;
    if (!result_.knows(Fact::pixel_size) && !has_curve) lacking = {"pixel size", "--pixel-size 6.5um"};
    if (!pattern.period && has_curve)
      lacking = {"analyser's period", "--analyser-period 2um, or --sensitivity"};
    if (!result_.knows(Fact::distance)) lacking = {"distance", "--distance 50cm"};
    if (pattern.sensitivity) lacking.reset();
    pattern.knows_refraction = !lacking;
    if (!lacking && !result_.knows(Fact::pixel_size)) lacking = {"pixel size", "--pixel-size 6.5um"};
    if (!lacking && result_.unused_source_distance) lacking = {"distance", "--distance 50cm"};
    pattern.knows_integral = !lacking;
    pattern.knows_energy = result_.knows(Fact::energy) || dispensable_.contains(Fact::phase_scale);
    if (!lacking && !pattern.knows_energy && retrieval.quantity == Quantity::phase)
      missing("energy", "--energy 20keV or --spectrum FILE");
    if (!lacking && !retrieval.knows_thickness()) lacking = {"material", "--material PMMA, or --delta"};

    const Quantity sideways = pattern.senses_y ? Quantity::refraction_y : Quantity::refraction_x;
    if (!retrieval.quantity && !lacking) retrieval.quantity = Quantity::thickness;
    if (!retrieval.quantity)
      retrieval.quantity = pattern.knows_refraction || retrieval.method == Method::speckle
                               ? sideways
                               : Quantity::differential_phase;
    const Quantity quantity = *retrieval.quantity;
    const bool is_refraction = quantity == Quantity::refraction_x || quantity == Quantity::refraction_y;
    if ((is_refraction && !pattern.knows_refraction) ||
        (quantity == Quantity::phase && !pattern.knows_integral) ||
        (quantity == Quantity::thickness && lacking))
      missing(lacking->front(), lacking->back());
  }

  void settle_beam() {
    if (settings_["energy"]) spectrum = {{retrieval.energy}};
    if (spectrum.empty()) {
      lacks(Fact::energy, "energy", "--energy 20keV or --spectrum FILE");
      spectrum = {{units::keV}};
    }
    retrieval.energy = mean_energy(spectrum);
  }

  void settle_geometry() {
    const std::size_t inputs = defaults_->inputs.size();
    if (!distances.empty() && distances.size() != inputs)
      settings_["distance"].fail("there must be one distance for each input, not ", distances.size(), " for ",
                                 inputs);
    if (source_distances.size() > 1 && source_distances.size() != inputs)
      settings_["source_distance"].fail("give one, or one for each distance");
    for (std::size_t i = 0; i < inputs; ++i) {
      const RetrievalDefaults::Input& input = defaults_->inputs[i];
      if (distances.empty() && !input.distance) lacks(Fact::distance, "distance", "--distance 50cm");
      Geometry& geometry = retrieval.geometries.emplace_back();
      geometry.distance = distances.empty() ? input.distance.value_or(units::m) : distances[i];
      geometry.source_distance =
          source_distances.empty() ? input.source_distance : source_distances[i % source_distances.size()];
    }
    if (!settings_["pixel_size"] && !defaults_->pixel_size)
      lacks(Fact::pixel_size, "pixel size", "--pixel-size 1.6um");
    const bool has_no_cone =
        !definition_of(retrieval.method).retrieves_phase && !result_.knows(Fact::distance);
    if (has_no_cone)
      result_.unused_source_distance = std::exchange(retrieval.geometries[0].source_distance, {});
    if (inputs == 0) missing("distance", "--distance 50cm");
    if (!retrieval.geometries[0].source_distance) forbid({"source_size"}, "a source distance");
  }

  /// Any distance that gives a number will do, so those that are not known keep their placeholders.
  void settle_fresnel_numbers() {
    const Field numbers = settings_["fresnel_number"];
    for (const char* other : {"distance", "source_distance", "source_size"})
      settings_.allow_one_of({"fresnel_number", other});
    if (fresnel_numbers.size() != defaults_->inputs.size())
      numbers.fail("there must be one for each input, not ", fresnel_numbers.size(), " for ",
                   defaults_->inputs.size());
    // A file's pixel is the detector's, which in a cone is not the one that the number is for.
    const bool is_cone = std::ranges::any_of(
        defaults_->inputs, [](const auto& input) { return input.source_distance.has_value(); });
    if (!settings_["pixel_size"] && (!defaults_->pixel_size || is_cone)) {
      result_.unknown.insert(Fact::pixel_size);
      const Field psf = settings_["psf_fwhm"];
      if (psf &&
          !std::ranges::all_of(psf.parts(), [](const std::string& part) { return part.ends_with("px"); }))
        psf.fail("the pixel size is not known, so give it in pixels: 1.5px");
    }
    if (!result_.unknown.empty()) result_.unknown.insert(Fact::distance);
    for (const double number : fresnel_numbers)
      retrieval.geometries.push_back(
          {fresnel_number(retrieval.pixel_size, retrieval.energy, units::m) / number * units::m});
  }

  /// δ/β, if it is given as such or as another program's parameter, which `origin` then names.
  std::optional<double> given_ratio(std::string& origin) const {
    settings_.allow_one_of({"delta_beta", "alpha", "regularization_rate"});
    if (tomopy_alpha) {
      origin = "tomopy's alpha " + settings_["alpha"].text();
      return 1 / (4 * std::numbers::pi * std::numbers::pi * *tomopy_alpha);
    }
    if (ufo_rate) {
      origin = "ufo's regularization rate " + settings_["regularization_rate"].text();
      return std::pow(10, *ufo_rate);
    }
    return settings_["delta_beta"] ? std::optional(retrieval.delta_beta) : std::nullopt;
  }

  [[nodiscard]] EffectiveBeam beam_in(const Field& name, std::optional<Density> own_density) const {
    const Material found = app::material(own_density).read(name);
    return name.explain([&] { return effective_beam(spectrum, found); });
  }

  void settle_constants() {
    settings_.allow_one_of({"material", "delta"});
    settings_.allow_one_of({"material", "beta"});
    std::string origin;
    std::optional<double> ratio = given_ratio(origin);
    result_.states_ratio = ratio && origin.empty();
    const Words& known = defaults_->sample_materials;
    if (needs_material_ && !material && !delta && !retrieval.beta && known.size() == 1)
      material.emplace(settings_["material"]).set(known[0]);
    if (!material) forbid({"density"}, "a material");
    const bool needs_no_beta = retrieval.frees_absorption() || (delta && is_differential(retrieval.method));
    if (!ratio && !material && !retrieval.beta && needs_no_beta)
      ratio = std::numeric_limits<double>::infinity();
    if (ratio && std::isinf(*ratio)) return settle_pure_phase();
    if (material) {
      const EffectiveBeam beam = beam_in(*material, density);
      if (!(beam.constants.beta > 0))
        material->fail("its beta is zero, so the filter has no finite strength; give delta/beta alone");
      delta = beam.constants.delta;
      retrieval.beta = beam.constants.beta;
      retrieval.hardening = beam.hardening;
      result_.material = material->is_map() ? "" : material->text();
    } else if (delta && ratio) {
      if (retrieval.beta) settings_["delta"].fail("give only two of delta, beta and their ratio");
      retrieval.beta = *delta / *ratio;
    }
    if (!ratio && !(delta && retrieval.beta)) {
      if (known.size() > 1 &&
          std::ranges::all_of(dispensable_, [](Fact fact) { return fact == Fact::phase_scale; }))
        throw InputError("the sample has several materials (", join(known, ", "),
                         "); choose one with retrieval.material, or with --material to retrieve");
      lacks(Fact::material, "material", "--material PMMA, or --delta and --beta, or --delta-beta");
      retrieval.delta_beta = 1;
      return;
    }
    retrieval.delta_beta = ratio ? *ratio : *delta / *retrieval.beta;
    if (!origin.empty()) result_.material += concat(result_.material.empty() ? "" : " and ", origin);
  }

  void settle_pure_phase() {
    if (retrieval.beta) settings_["beta"].fail("a pure phase object has none; give its delta instead");
    retrieval.delta_beta = std::numeric_limits<double>::infinity();
    retrieval.pure_phase_delta = delta;
    if (!material) return;
    const EffectiveBeam beam = beam_in(*material, density);
    retrieval.pure_phase_delta = beam.constants.delta;
    if (retrieval.method == Method::nonlinear) retrieval.hardening = beam.hardening;
    result_.material = material->is_map() ? "" : material->text();
  }

  /// Holograms have defaults of their own. A regulariser or a normalisation that is given asks for the plain
  /// formula.
  void settle_holography() {
    const bool is_fit = retrieval.method == Method::nonlinear;
    if (is_fit && !fits_holograms(retrieval)) {
      if (retrieval.level_background.value_or(false))
        settings_["level_background"].fail(
            "the fit of one image in the near field has no background to level");
      return;
    }
    constexpr int steps_for_holograms = 300;
    if (is_fit && !settings_["iterations"]) retrieval.nonlinear.iterations = steps_for_holograms;
    const bool is_plain = settings_["ctf_alpha_low"] || retrieval.ctf.divide_by_mean;
    const bool has_background = !defaults_->frame || has_room_for_background(*defaults_->frame);
    if (!retrieval.level_background)
      retrieval.level_background =
          has_background && (is_fit || (!is_plain && retrieval.fresnel_number() < holographic_limit));
    if (is_fit || !*retrieval.level_background || settings_["padding"]) return;
    // The fringes at the border must not be drawn out into stripes.
    settings_["padding"].set("constant=1");
    retrieval.padding = Border::constant;
    retrieval.padding_value = 1;
  }

  void settle_host() {
    settings_.allow_one_of({"host_material", "host_delta"});
    settings_.allow_one_of({"host_material", "host_beta"});
    if (host_material) {
      const EffectiveBeam beam = beam_in(*host_material, host_density);
      host.constants = beam.constants;
      host.hardening = beam.hardening;
    } else if (!settings_["host_delta"] || !settings_["host_beta"]) {
      missing("host material", "--host-material water, or --host-delta and --host-beta");
    }
    if (host.total_thickness_um.empty())
      missing("total thickness", "--total-thickness 1mm, or an image of it in um");
    if (!retrieval.hardening.empty())
      host.typical_thickness_um = typical_thickness_um(host.total_thickness_um);
    retrieval.host = host;
  }

  void settle_blur() {
    Lengths& psf = retrieval.psf_fwhm;
    if (!settings_["psf_fwhm"])
      psf = defaults_->psf_fwhm.value_or(fits_holograms(retrieval) ? Lengths{} : retrieval.pixel_size);
    if (settings_["source_size"] || !fresnel_numbers.empty()) return;
    if (const auto source = retrieval.geometries[0].source_distance;
        source && retrieval.geometries.size() > 1) {
      retrieval.source_size = {defaults_->source_angle_x * *source, defaults_->source_angle_y * *source};
      return;
    }
    const double distance = retrieval.geometries[0].distance.value();
    psf = {std::hypot(psf.x.value(), defaults_->source_angle_x * distance) * units::m,
           std::hypot(psf.y.value(), defaults_->source_angle_y * distance) * units::m};
  }

  void settle_unsharp() {
    const Field sigma = settings_["unsharp_sigma"];
    if (!sigma) return forbid({"unsharp_coefficient", "unsharp_form"}, "the unsharp mask's sigma");
    if (!settings_["unsharp_coefficient"]) sigma.fail("an unsharp mask needs its coefficient too");
    retrieval.unsharp = unsharp;
  }

  Field settings_;
  const RetrievalDefaults* defaults_;
  Options rows_;
  std::set<std::string> changed_;
  std::set<Fact> dispensable_;
  bool needs_material_ = true;
  RetrievalSettings result_;
};

/// Makes the path that a value of this form is, or holds, absolute.
void anchor(const Field& field, const Form& form) {
  const auto admits = [&](Form::Kind kind) {
    return std::ranges::count(alternatives_of(form), kind, &Form::kind) > 0;
  };
  if (!admits(Form::Kind::path)) return;
  for (const Field& entry : (field.is_map() ? field["file"] : field).entries()) {
    if (entry.is_array() || (admits(Form::Kind::word) && entry.is("auto"))) continue;
    if (!constant_in(entry) && (!admits(Form::Kind::text) || !is_quantity(entry))) entry.path();
  }
}

}  // namespace

io::Parameters RetrievalSettings::record(Extent padded) const {
  io::Parameters list = recorded;
  std::ranges::find(list, "padded_size", &io::Parameters::value_type::first)->second =
      extent(false).show(padded);
  return list;
}

void check_retrieval_keys(const Field& settings) { check_keys(settings, default_rows()); }

RetrievalSettings read_retrieval(const Field& settings, const RetrievalDefaults& defaults) {
  return RetrievalReader(settings, defaults).read();
}

Options retrieval_arguments(Node& given) { return as_arguments(default_rows(), given); }

void overlay(Node& settings, const Node& arguments) {
  for (const Option& row : default_rows()) {
    if (std::ranges::count(arguments.children, row.name, &Node::key) == 0) continue;
    for (const std::string& key : row.displaces) settings.erase(key);
  }
  for (const Node& argument : arguments.children) settings.put(argument);
}

void overlay_holding_beta(Node& settings, const Node& values) {
  const Field own(settings);
  if (std::ranges::count(values.children, "delta_beta", &Node::key) > 0 && own["delta"] &&
      own["delta_beta"] && !own["beta"])
    own["beta"].set(format_exact(own["delta"].number(positive) / own["delta_beta"].number(positive)));
  overlay(settings, values);
}

void anchor_retrieval_paths(const Field& settings) {
  for (const Option& row : default_rows()) anchor(settings[row.name], row.form);
  angle_file_in(settings["angles"]);
}

std::optional<double> constant_in(const Field& field) {
  if (field.is_array()) return std::nullopt;
  return io::is_present(field.node().origin.folder / field.text()) ? std::nullopt : to_number(field.text());
}

std::optional<Path> angle_file_in(const Field& field) {
  if (!field || field.is_list() || is_quantity(field)) return std::nullopt;
  const Path file = field.node().origin.folder / field.text();
  return io::is_present(file) && !std::filesystem::is_directory(file) ? std::optional(field.path())
                                                                      : std::nullopt;
}

bool is_quantity(const Field& field) {
  std::string_view written = field.file_name();
  return consume_number(written) && written.find_first_of("./") == std::string_view::npos &&
         !io::is_present(field.node().origin.folder / field.file_name());  // Such as 1.tif.
}

}  // namespace phaseline::app
