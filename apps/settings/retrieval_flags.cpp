#include "apps/settings/retrieval_settings.hpp"

namespace phaseline::app {

const std::vector<SettingHelp>& retrieval_settings() {
  using enum SettingHelp::Form;
  static const std::vector<SettingHelp> settings{
      {"Beam and geometry", "energy", "ENERGY", "Photon energy: 20keV"},
      {"Beam and geometry", "spectrum", "FILE", "A table of energies and photons, for a polychromatic beam"},
      {"Beam and geometry", "energy_unit", "UNIT", "Of the spectrum, if its header does not say: eV or keV"},
      {"Beam and geometry", "weights", "KIND", "Of the spectrum: photons, per_kev, per_0.1%bw or power"},
      {"Beam and geometry", "distance", "LENGTH",
       "Sample to detector: 50cm. Repeat it, with one INPUT each, for ctf", repeatable},
      {"Beam and geometry", "source_distance", "LENGTH",
       "Source to sample, for a cone beam. Once, or once for each distance", repeatable},
      {"Beam and geometry", "pixel_size", "X[,Y]", "At the detector: 1.6um"},
      {"Beam and geometry", "psf_fwhm", "X[,Y]",
       "The detector's blur, which ctf and nonlinear model: 2um or 1.5px"},
      {"Beam and geometry", "source_size", "X[,Y]", "The source's FWHM, which they model too"},

      {"Material", "material", "NAME", "A common name (PMMA), element, NIST compound or formula"},
      {"Material", "density", "DENSITY", "Needed for a formula: 1.19g/cm3"},
      {"Material", "delta", "NUMBER", "With --beta, in place of a material"},
      {"Material", "beta", "NUMBER", "With --delta or --delta-beta"},
      {"Material", "delta_beta", "NUMBER",
       "The ratio. Alone it fixes no thickness; with a material it replaces delta"},
      {"Material", "alpha", "NUMBER", "tomopy's parameter, in place of the ratio"},
      {"Material", "regularization_rate", "NUMBER", "ufo's and tofu's parameter, in place of the ratio"},
      {"Material", "host_material", "NAME", "For two-material: what the material lies in"},
      {"Material", "host_density", "DENSITY", "Its density"},
      {"Material", "host_delta", "NUMBER", "With --host-beta, in place of its name"},
      {"Material", "host_beta", "NUMBER", "With --host-delta"},
      {"Material", "total_thickness", "LENGTH|FILE",
       "For two-material: of both together, or an image of it in um"},

      {"Method", "method", "NAME", "paganin (default), generalized-paganin, two-material, ctf or nonlinear"},
      {"Method", "quantity", "NAME", "thickness (um, default), transmission, attenuation or phase (rad)"},
      {"Method", "padding", "MODE", "edge (default), reflect, symmetric, zeros, constant=V or none"},
      {"Method", "padded_size", "WxH", "By default the next fast size that covers the filter's reach"},
      {"Method", "ctf_alpha_low", "NUMBER", "CTF's regulariser at low frequencies (1e-5)"},
      {"Method", "ctf_alpha_high", "NUMBER", "CTF's regulariser at high frequencies (0.2)"},
      {"Method", "divide_by_mean", "", "CTF: divide each padded frame by its mean", on_switch},
      {"Method", "align", "", "CTF: do not align the images of several distances", off_switch},
      {"Method", "iterations", "N", "nonlinear: the most steps of the fit (50)"},
      {"Method", "tv_weight", "NUMBER",
       "nonlinear: how strongly to smooth noise; auto is twice its variance, and 0 none"},
      {"Method", "non_negative", "", "nonlinear: keep the thickness at 0 or above", on_switch},
      {"Method", "unsharp_sigma", "PIXELS", "Apply an unsharp mask of this sigma"},
      {"Method", "unsharp_coefficient", "NUMBER", "Its strength"},
      {"Method", "unsharp_form", "NAME", "gaussian (default) or imagej"},

      {"Corrections", "flats", "INPUT",
       "Images of the empty beam. Repeat it to add more, or once for each distance", repeatable},
      {"Corrections", "flats_after", "INPUT", "Those taken after the scan; each frame's flat is interpolated",
       repeatable},
      {"Corrections", "darks", "INPUT", "Images without the beam", repeatable},
      {"Corrections", "average", "NAME", "Of flats and darks: mean (default) or median"},
      {"Corrections", "interpolate_flats", "", "Average all flats, wherever in the scan they lie",
       off_switch},
      {"Corrections", "mask", "FILE", "Pixels that are not zero here are filled from their neighbours"},
      {"Corrections", "dead_pixels", "FRACTION",
       "So are those whose flat is below this fraction of their neighbours': 0.5"},
      {"Corrections", "zingers", "THRESHOLD",
       "Replace transmissions this far from the median around them: 0.2"},
      {"Corrections", "empty_beam", "X,Y,W,H", "Divide each frame by its mean over this region"},

      {"Selection", "frames", "FIRST:END:STEP",
       "Counted from 0 and without END, as in Python; or one number"},
      {"Selection", "region", "X,Y,W,H", "The part of each frame to keep"},
      {"Selection", "image_key", "PATH",
       "The HDF5 dataset that marks projections (0), flats (1) and darks (2)"},
      {"Selection", "angles", "PATH|RANGE",
       "The HDF5 dataset of angles, or the range of an even scan: 180deg"},
  };
  return settings;
}

std::string flag_for(const SettingHelp& setting) {
  return concat(setting.form == SettingHelp::Form::off_switch ? "--no-" : "--",
                replace_all(setting.key, "_", "-"));
}

void check_retrieval_keys(const Field& settings) {
  Words keys;
  for (const SettingHelp& setting : retrieval_settings()) keys.emplace_back(setting.key);
  settings.allow(keys);
}

bool is_quantity(const Field& field) {
  std::string_view text = field.text();
  return consume_number(text) && text.find_first_of("./") == std::string_view::npos;
}

void resolve_retrieval_paths(const Field& settings) {
  for (const char* key : {"spectrum", "total_thickness", "flats", "flats_after", "darks", "mask"}) {
    for (const Field& entry : (settings[key].is_map() ? settings[key]["file"] : settings[key]).entries()) {
      if (std::string_view(key) != "total_thickness" || !is_quantity(entry)) static_cast<void>(entry.path());
    }
  }
}

void overlay(Node& settings, const Node& flags) {
  const Words ratio{"delta", "delta_beta", "alpha", "regularization_rate"};
  const auto displace = [&](const std::string& key) -> Words {
    if (key == "material") return {"density", "beta", "delta", "delta_beta", "alpha", "regularization_rate"};
    if (key == "delta") return {"material", "density", "delta_beta", "alpha", "regularization_rate"};
    if (key == "beta") return {"material", "density"};
    if (key == "energy" || key == "spectrum") return {"energy", "spectrum", "energy_unit", "weights"};
    if (key == "host_material") return {"host_density", "host_delta", "host_beta"};
    if (key == "host_delta" || key == "host_beta") return {"host_material", "host_density"};
    if (key == "flats") return {"flats_after"};
    return std::ranges::count(ratio, key) > 0 ? ratio : Words{};
  };
  for (const Node& flag : flags.children) {
    for (const std::string& key : displace(flag.key)) settings.erase(key);
  }
  for (const Node& flag : flags.children) settings.put(flag);
}

void overlay_holding_beta(Node& settings, const Node& values) {
  const Field own(settings);
  if (std::ranges::count(values.children, "delta_beta", &Node::key) > 0 && own["delta"] &&
      own["delta_beta"] && !own["beta"])
    own["beta"].set(format_exact(own["delta"].positive_number() / own["delta_beta"].positive_number()));
  overlay(settings, values);
}

}  // namespace phaseline::app
