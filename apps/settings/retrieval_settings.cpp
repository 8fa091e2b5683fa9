#include "apps/settings/retrieval_settings.hpp"

#include <array>

#include "apps/settings/materials.hpp"
#include "apps/settings/tables.hpp"
#include "core/io/stack.hpp"

namespace phaseline::app {
namespace {

constexpr double pi = std::numbers::pi;

std::vector<int> whole_numbers(const Field& field, const Words& words, std::size_t count,
                               std::string_view example) {
  std::vector<int> numbers;
  for (const std::string& word : words) {
    const auto value = to_integer(word);
    if (value && *value >= 0 && *value <= 1 << 20) numbers.push_back(static_cast<int>(*value));
  }
  if (words.size() != count || numbers.size() != count)
    field.fail(quote(join(words, ",")), " is not ", example);
  return numbers;
}

std::optional<Region> read_region(const Field& field) {
  if (!field) return std::nullopt;
  const std::vector<int> n =
      whole_numbers(field, field.parts(), 4, "X,Y,WIDTH,HEIGHT in pixels, such as 100,50,512,256");
  return Region{{n[0], n[1]}, {n[2], n[3]}};
}

class SettingsReader {
 public:
  SettingsReader(Field settings, Field materials, const RetrievalDefaults& defaults)
      : settings_(std::move(settings)), materials_(std::move(materials)), defaults_(&defaults) {}

  ReadRetrieval read() && {
    Retrieval& retrieval = result_.retrieval;
    if (const Field method = settings_["method"]) {
      retrieval.method = method.is("generalised-paganin")
                             ? Method::generalized_paganin
                             : static_cast<Method>(method.choice(method_names()));
    }
    if (const Field quantity = settings_["quantity"])
      retrieval.quantity = static_cast<Quantity>(quantity.choice(quantity_names()));
    read_beam();
    read_geometry();
    read_constants();
    read_host();
    read_padding();
    read_ctf();
    read_nonlinear();
    read_unsharp();
    read_corrections();
    retrieval.region = read_region(settings_["region"]);
    return std::move(result_);
  }

 private:
  [[noreturn]] void missing(std::string_view what, std::string_view example) const {
    throw InputError("the ", what, " is not known; give ", example,
                     defaults_->notes.empty() ? "" : " (" + join(defaults_->notes, "; ") + ")");
  }

  /// Notes that a value is unknown, or fails if it is needed.
  void lacks(const std::string& what, std::string_view example) {
    if (std::ranges::count(defaults_->dispensable, what) == 0) missing(what, example);
    result_.unknown.push_back(what);
  }

  /// Fails if one of the keys is given although it would have no effect.
  void forbid(const Words& keys, std::string_view unless) const {
    for (const std::string& key : keys) {
      if (settings_[key]) settings_[key].fail("has no effect without ", unless);
    }
  }

  /// As forbid(), but a file may keep the settings of a method that a flag has switched away from.
  void forbid_flags(Words keys, std::string_view unless) const {
    std::erase_if(keys,
                  [&](const std::string& key) { return !settings_[key].node().origin.starts_with("--"); });
    forbid(keys, unless);
  }

  Image read_frame(const Field& field) {
    const Path path = field.path();
    const io::GreyFrame grey = field.explain([&] { return io::read_grey_frame(path.string()); });
    result_.files.push_back(grey.file);
    return grey.frame;
  }

  void read_beam() {
    settings_.allow_one_of({"energy", "spectrum"});
    const Field spectrum = settings_["spectrum"];
    spectrum_ = defaults_->spectrum;
    if (const Field energy = settings_["energy"]) spectrum_ = {{energy.positive<Energy>()}};
    if (!spectrum || spectrum.is_map()) forbid({"energy_unit", "weights"}, "a spectrum file beside it");
    if (spectrum) {
      if (spectrum.is_map()) spectrum.allow({"file", "energy_unit", "weights"});
      const Field file = spectrum.is_map() ? spectrum["file"] : spectrum;
      spectrum_ = read_spectrum(file, spectrum.is_map() ? spectrum : settings_);
      result_.files.push_back(file.path());
    }
    if (spectrum_.empty()) {
      lacks("energy", "--energy 20keV or --spectrum FILE");
      spectrum_ = {{units::keV}};
    }
    result_.retrieval.energy = mean_energy(spectrum_);
  }

  void read_geometry() {
    Retrieval& retrieval = result_.retrieval;
    const std::size_t inputs = defaults_->distances.size();
    const std::vector<Field> distances = settings_["distance"].entries();
    const std::vector<Field> sources = settings_["source_distance"].entries();
    if (!distances.empty() && distances.size() != inputs) {
      distances[0].fail("there must be one distance for each input, not ", distances.size(), " for ", inputs);
    }
    if (sources.size() > 1 && sources.size() != inputs) sources[0].fail("give one, or one for each distance");
    for (std::size_t i = 0; i < inputs; ++i) {
      const auto distance = distances.empty() ? defaults_->distances[i] : distances[i].not_negative<Length>();
      if (!distance) lacks("distance", "--distance 50cm");
      Geometry geometry{distance.value_or(units::m), defaults_->source_distances[i]};
      if (!sources.empty()) {
        const Field& source = sources[i % sources.size()];
        geometry.source_distance =
            source.is("none") ? std::nullopt : std::optional(source.positive<Length>());
      }
      retrieval.geometries.push_back(geometry);
    }
    const Field pixel = settings_["pixel_size"];
    if (!pixel && !defaults_->pixel_size) lacks("pixel size", "--pixel-size 1.6um");
    retrieval.pixel_size =
        pixel ? pixel.positive_lengths() : defaults_->pixel_size.value_or(Lengths{units::um, units::um});
    if (const Field psf = settings_["psf_fwhm"]) retrieval.psf_fwhm = psf.lengths(retrieval.pixel_size);
    if (!retrieval.geometries[0].source_distance) forbid({"source_size"}, "a source distance");
    if (const Field size = settings_["source_size"]) retrieval.source_size = size.lengths();
  }

  /// δ/β, if it is given as such or as another program's parameter.
  std::optional<double> read_ratio(std::string& origin) const {
    settings_.allow_one_of({"delta_beta", "alpha", "regularization_rate"});
    if (const Field alpha = settings_["alpha"]) {
      origin = "tomopy's alpha " + alpha.text();
      return 1 / (4 * pi * pi * alpha.positive_number());
    }
    if (const Field rate = settings_["regularization_rate"]) {
      origin = "ufo's regularization rate " + rate.text();
      return std::pow(10, rate.number(-10, 10));
    }
    if (const Field ratio = settings_["delta_beta"]) return ratio.positive_number();
    return std::nullopt;
  }

  EffectiveBeam read_named(const Field& name, const Field& density) {
    const Material material =
        read_material(name, materials_, density ? std::optional(density.positive<Density>()) : std::nullopt);
    return name.explain([&] { return effective_beam(spectrum_, material); });
  }

  void read_constants() {
    Retrieval& retrieval = result_.retrieval;
    settings_.allow_one_of({"material", "delta"});
    settings_.allow_one_of({"material", "beta"});
    std::string origin;
    const std::optional<double> ratio = read_ratio(origin);
    const Field material = settings_["material"];
    std::optional<double> delta;
    if (settings_["delta"]) delta = settings_["delta"].positive_number();
    if (settings_["beta"]) retrieval.beta = settings_["beta"].positive_number();
    const Words& known = defaults_->sample_materials;
    if (!material && !delta && !retrieval.beta && known.size() == 1) material.set(known[0]);
    if (!material) forbid({"density"}, "a material");
    if (material) {
      const EffectiveBeam beam = read_named(material, settings_["density"]);
      if (!(beam.constants.beta > 0))
        material.fail("its beta is zero, so the filter has no finite strength; give delta/beta alone");
      delta = beam.constants.delta;
      retrieval.beta = beam.constants.beta;
      retrieval.hardening = beam.hardening;
      result_.material = material.is_map() ? "" : material.text();
    } else if (delta && ratio) {
      if (retrieval.beta) settings_["delta"].fail("give only two of delta, beta and their ratio");
      retrieval.beta = *delta / *ratio;
    }
    if (!ratio && !(delta && retrieval.beta)) {
      if (known.size() > 1 && defaults_->dispensable.empty())
        throw InputError("the sample has several materials (", join(known, ", "),
                         "); choose one with retrieval.material, or with --material to retrieve");
      lacks("material", "--material PMMA, or --delta and --beta, or --delta-beta");
      retrieval.delta_beta = 1;
      return;
    }
    retrieval.delta_beta = ratio ? *ratio : *delta / *retrieval.beta;
    if (!origin.empty()) result_.material += concat(result_.material.empty() ? "" : " and ", origin);
  }

  void read_host() {
    if (result_.retrieval.method != Method::two_material) {
      return forbid_flags({"host_material", "host_density", "host_delta", "host_beta", "total_thickness"},
                          "the method two-material");
    }
    settings_.allow_one_of({"host_material", "host_delta"});
    settings_.allow_one_of({"host_material", "host_beta"});
    Host host;
    if (const Field name = settings_["host_material"]) {
      host.constants = read_named(name, settings_["host_density"]).constants;
    } else if (settings_["host_delta"] && settings_["host_beta"]) {
      host.constants = {settings_["host_delta"].number(0, 1), settings_["host_beta"].number(0, 1)};
    } else {
      missing("host material", "--host-material water, or --host-delta and --host-beta");
    }
    const Field total = settings_["total_thickness"];
    if (!total) missing("total thickness", "--total-thickness 1mm, or an image of it in um");
    host.total_thickness_um =
        is_quantity(total) ? Image::from(std::vector{in(total.not_negative<Length>(), units::um)}, {1, 1})
                           : read_frame(total);
    result_.retrieval.host = host;
  }

  void read_padding() {
    Retrieval& retrieval = result_.retrieval;
    const Field padding = settings_["padding"].or_default("edge");
    if (padding.text().starts_with("constant")) {
      const auto value =
          padding.text().starts_with("constant=") ? to_number(padding.text().substr(9)) : std::nullopt;
      if (!value || *value < 0 || *value > 1e18)
        padding.fail("write a transmission after the '=', as in constant=1");
      retrieval.padding = Border::constant;
      retrieval.padding_value = *value;
    } else {
      Words names = padding_names;
      names.emplace_back("constant=V");
      retrieval.padding = static_cast<Border>(padding.choice(names));
    }
    const Field size = settings_["padded_size"];
    if (!size) return;
    if (retrieval.padding == Border::periodic) size.fail("cannot be combined with no padding");
    const Words words = size.is_list() ? size.parts() : split(lowercase(size.text()), 'x');
    const std::vector<int> n = whole_numbers(size, words, 2, "WIDTHxHEIGHT, such as 2560x2560");
    retrieval.padded_size = Extent{n[0], n[1]};
  }

  void read_ctf() {
    CtfOptions& ctf = result_.retrieval.ctf;
    if (result_.retrieval.method != Method::ctf)
      forbid_flags({"ctf_alpha_low", "ctf_alpha_high", "divide_by_mean", "align"}, "the method ctf");
    if (const Field low = settings_["ctf_alpha_low"]) ctf.alpha_low = low.positive_number();
    if (const Field high = settings_["ctf_alpha_high"]) ctf.alpha_high = high.positive_number();
    if (const Field divide = settings_["divide_by_mean"]) ctf.divide_by_mean = divide.boolean();
    if (const Field align = settings_["align"]) ctf.align = align.boolean();
  }

  void read_nonlinear() {
    Retrieval& retrieval = result_.retrieval;
    if (retrieval.method != Method::nonlinear)
      forbid_flags({"iterations", "tv_weight", "non_negative"}, "the method nonlinear");
    NonlinearOptions& options = retrieval.nonlinear;
    if (const Field iterations = settings_["iterations"]) options.iterations = iterations.integer(1, 100000);
    if (const Field weight = settings_["tv_weight"]; weight && !weight.is("auto"))
      options.tv_weight = weight.number(0, 1e6);
    if (const Field bound = settings_["non_negative"]) options.non_negative = bound.boolean();
    if (retrieval.method != Method::nonlinear) return;
    Lengths& psf = retrieval.psf_fwhm;
    if (!settings_["psf_fwhm"]) psf = defaults_->psf_fwhm.value_or(retrieval.pixel_size);
    if (settings_["source_size"]) return;
    const double distance = retrieval.geometries[0].distance.value();
    psf = {std::hypot(psf.x.value(), defaults_->source_angle[0] * distance) * units::m,
           std::hypot(psf.y.value(), defaults_->source_angle[1] * distance) * units::m};
  }

  void read_unsharp() {
    const Field sigma = settings_["unsharp_sigma"];
    if (!sigma) return forbid({"unsharp_coefficient", "unsharp_form"}, "the unsharp mask's sigma");
    if (!settings_["unsharp_coefficient"]) sigma.fail("an unsharp mask needs its coefficient too");
    result_.retrieval.unsharp = Unsharp{
        sigma.positive_number(), settings_["unsharp_coefficient"].number(0, 1e6),
        static_cast<Unsharp::Form>(settings_["unsharp_form"].or_default("gaussian").choice(unsharp_forms))};
  }

  void read_corrections() {
    Corrections& corrections = result_.retrieval.corrections;
    if (const Field average = settings_["average"])
      corrections.average = static_cast<Average>(average.choice(average_names));
    if (const Field interpolate = settings_["interpolate_flats"])
      corrections.interpolate_flats = interpolate.boolean();
    if (const Field mask = settings_["mask"]) corrections.mask = read_frame(mask);
    if (const Field dead = settings_["dead_pixels"]) corrections.dead_pixel_fraction = dead.number(0, 0.99);
    if (const Field zingers = settings_["zingers"]) corrections.zinger_threshold = zingers.positive_number();
    corrections.empty_beam = read_region(settings_["empty_beam"]);
  }

  Field settings_;
  Field materials_;
  const RetrievalDefaults* defaults_;
  Spectrum spectrum_;
  ReadRetrieval result_;
};

}  // namespace

ReadRetrieval read_retrieval(const Field& settings, const Field& materials,
                             const RetrievalDefaults& defaults) {
  return SettingsReader(settings, materials, defaults).read();
}

}  // namespace phaseline::app
