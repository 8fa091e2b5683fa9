#include "apps/settings/retrieval_table.hpp"

#include "apps/settings/named_data.hpp"
#include "apps/settings/pattern_settings.hpp"
#include "apps/settings/sections.hpp"
#include "apps/settings/tables.hpp"
#include "apps/settings/tomography_settings.hpp"
#include "apps/settings/types.hpp"
#include "physics/retrieval/method.hpp"

namespace phaseline::app {
namespace {

Type<Method> method_type() {
  std::vector<Choice<Method>> choices;
  for (const Method method : all_methods()) choices.push_back({name_of(method), method});
  choices.push_back({"generalised-paganin", Method::generalized_paganin});
  return one_of(choices);
}

Words and_spectrum_layout(const char* key) {
  Words keys = names_of(spectrum_layout_options());
  keys.emplace_back(key);
  return keys;
}

Options geometry_options(GivenRetrieval& given) {
  Retrieval& retrieval = given.retrieval;
  const auto of_each_input = [&retrieval](std::optional<Length> (*length)(const Geometry&)) {
    return [&retrieval, length] {
      Words values;
      for (const Geometry& geometry : retrieval.geometries)
        values.push_back(length(geometry) ? to_text(*length(geometry), shown_digits) : "none");
      return join(values, ",");
    };
  };
  return {
      Option("energy", retrieval.energy, quantity<Energy>(positive), "Photon energy: 20keV", stated)
          .displacing(and_spectrum_layout("spectrum")),
      Option("distance", given.distances, list_of(quantity<Length>(not_negative)),
             "Sample to detector: 50cm. Repeat it, with one INPUT each, for ctf and nonlinear")
          .displacing({"fresnel_number"})
          .recorded_as("distance",
                       of_each_input([](const Geometry& one) { return std::optional(one.distance); })),
      Option("source_distance", given.source_distances, list_of(or_word("none", quantity<Length>(positive))),
             "Source to sample, for a cone beam. Once, or once for each distance")
          .recorded_as("source_distance",
                       of_each_input([](const Geometry& one) { return one.source_distance; })),
      Option("pixel_size", retrieval.pixel_size, lengths(positive), "At the detector: 1.6um")
          .recorded_as("detector_pixel_size",
                       [&retrieval] { return lengths(positive).show(retrieval.pixel_size); }),
      Option("fresnel_number", given.fresnel_numbers, list_of(number(positive)),
             "pixel^2/(wavelength x distance), in place of those three. Repeat it as the distance")
          .displacing({"distance", "source_distance"})};
}

Type<double> ratio_type() {
  const Type<double> finite = number(positive);
  const auto read = [finite](const Field& field) {
    // YAML spells it with a dot.
    return field.is("inf") || field.is(".inf") ? std::numeric_limits<double>::infinity() : finite.read(field);
  };
  return {either({finite.form, {.kind = Form::Kind::word, .words = {"inf"}}}), read, finite.show};
}

Options material_options(GivenRetrieval& given) {
  Retrieval& retrieval = given.retrieval;
  const Words ratio{"delta", "delta_beta", "alpha", "regularization_rate"};
  const Options substance{
      Option("material", given.material, deferred(material().form),
             "A common name (PMMA), element, NIST compound or formula")
          .displacing({"density", "beta", "delta", "delta_beta", "alpha", "regularization_rate"}),
      {"density", given.density, quantity<Density>(positive), "Needed for a formula: 1.19g/cm3"},
      Option("delta", given.delta, number(positive), "With beta, in place of a material")
          .displacing({"material", "density", "delta_beta", "alpha", "regularization_rate"})};
  const Options constants{Option("delta_beta", retrieval.delta_beta, ratio_type(),
                                 "The ratio; inf for a pure phase object. Alone it fixes no thickness; with "
                                 "a material it replaces delta",
                                 stated)
                              .displacing(ratio),
                          Option("beta", retrieval.beta, number(positive), "With delta or the ratio", stated)
                              .displacing({"material", "density"})};
  const Options of_other_programs{
      Option("alpha", given.tomopy_alpha, number(positive), "tomopy's parameter, in place of the ratio")
          .displacing(ratio),
      Option("regularization_rate", given.ufo_rate, number({-10, 10}),
             "ufo's and tofu's parameter, in place of the ratio")
          .displacing(ratio)};
  return unrecorded(substance) + constants + unrecorded(of_other_programs);
}

Options spectrum_options(GivenRetrieval& given) {
  const auto read = [&given](const Field& field) {
    const Field settings = field.root()["retrieval"];
    given.spectrum = field.is_map() ? spectrum_file().read(field) : read_spectrum(field, settings);
  };
  const auto hardening = [&lines = given.retrieval.hardening] {
    return lines.empty() ? "" : number().show(linear_attenuation(lines, 1));
  };
  const Options rows{Option("spectrum", spectrum_file().form, read,
                            "A table of energies and photons, for a polychromatic beam")
                         .recorded_as("linear_attenuation_at_1", hardening)
                         .displacing(and_spectrum_layout("energy"))};
  return rows + unrecorded(spectrum_layout_options());
}

Options padding_options(Retrieval& retrieval) {
  const auto modes = one_of<Border>({{"edge", Border::edge},
                                     {"reflect", Border::reflect},
                                     {"symmetric", Border::symmetric},
                                     {"zeros", Border::constant},
                                     {"none", Border::periodic}});
  const auto read = [&retrieval, modes](const Field& field) {
    const Words parts = split(lowercase(field.text()), '=');
    const bool is_constant = trim(parts[0]) == "constant";
    retrieval.padding = is_constant ? Border::constant : modes.read(field);
    if (!is_constant) return;
    const auto value = parts.size() == 2 ? to_number(parts[1]) : std::nullopt;
    if (!value || *value < 0 || *value > 1e18)
      field.fail("write a transmission after the '=', as in constant=1");
    retrieval.padding_value = *value;
  };
  const auto show = [&retrieval, modes] {
    return retrieval.padding == Border::constant ? "constant=" + number().show(retrieval.padding_value)
                                                 : modes.show(retrieval.padding);
  };
  const Form form = either({modes.form, {.kind = Form::Kind::text, .pattern = "^constant="}});
  return {Option("padding", form, read, "edge (default), reflect, symmetric, zeros, constant=V or none")
              .recorded_as("padding", show),
          Option("padded_size", retrieval.padded_size, extent(false),
                 "By default the next fast size that covers the filter's reach")
              .recorded_as("padded_size", [] { return "unknown"; })};
}

Options host_options(GivenRetrieval& given) {
  Image& total = given.host.total_thickness_um;
  const auto read_total = [&given, &total](const Field& field) {
    if (!definition_of(given.retrieval.method).takes_host) return;
    total = is_quantity(field)
                ? Image::from(std::vector{in(field.quantity<Length>(not_negative), units::um)}, {1, 1})
                : read_grey_frame(field);
  };
  const auto show_total = [&total] {
    return total.size() == 1 ? number().show(to_doubles(total)[0]) + " um" : "image";
  };
  Form length_or_file = either({quantity<Length>().form, path_form()});
  length_or_file.placeholder = "LENGTH|FILE";
  const Words name{"host_material", "host_density"};
  OpticalConstants& constants = given.host.constants;
  const Options substance{
      Option("host_material", given.host_material, deferred(material().form), "What the material lies in")
          .displacing({"host_density", "host_delta", "host_beta"}),
      {"host_density", given.host_density, quantity<Density>(positive), "Its density"}};
  const Options recorded{
      Option("host_delta", constants.delta, number({0, 1}), "With its beta, in place of its name", stated)
          .displacing(name),
      Option("host_beta", constants.beta, number({0, 1}), "With its delta", stated).displacing(name),
      Option("total_thickness", length_or_file, read_total, "Of both together, or an image of it in um")
          .recorded_as("total_thickness", show_total)};
  return unrecorded(substance) + recorded;
}

std::optional<Presence> presence_in(const RetrievalMethod& method, Retrieval& retrieval,
                                    const std::string& key) {
  const std::vector<Parameter> parameters = method.parameters(retrieval);
  const auto found = std::ranges::find(parameters, key, &Parameter::key);
  return found != parameters.end() ? std::optional(found->presence) : std::nullopt;
}

/// Methods that share a key bind it to the same member. Its row goes with the one that states its default,
/// and the others record it only if it is changed.
Options method_options(Retrieval& retrieval) {
  Options rows;
  for (const Method method : all_methods()) {
    for (const Parameter& parameter : definition_of(method).parameters(retrieval)) {
      const auto presence = [&retrieval, key = parameter.key](const RetrievalMethod& other) {
        return presence_in(other, retrieval, key);
      };
      const auto states = [presence](Method other) { return presence(definition_of(other)) == stated; };
      if (!states(method) && std::ranges::any_of(all_methods(), states)) continue;
      if (std::ranges::count(rows, parameter.key, &Key::name) > 0) continue;
      Option row = option_for(parameter);
      const auto record = [&retrieval, states, show = row.show, usual = row.show()] {
        return states(retrieval.method) || show() != usual ? show() : "";
      };
      const auto takes = [presence](const RetrievalMethod& other) { return presence(other).has_value(); };
      rows = std::move(rows) +
             for_methods(retrieval, takes, {std::move(row).recorded_as(parameter.key, record)});
    }
  }
  return rows;
}

Options holography_options(Retrieval& retrieval) {
  Support& support = retrieval.support;
  const auto read_support = [&support](const Field& field) {
    support.is_found = field.is("auto");
    if (!support.is_found) support.mask = read_grey_frame(field);
  };
  const auto show_support = [&support] {
    return support.is_found ? "auto" : (support.is_used() ? "image" : "");
  };
  Form file_or_auto = either({path_form(), {.kind = Form::Kind::word, .words = {"auto"}}});
  file_or_auto.placeholder = "FILE|auto";
  const auto show_levelling = [&retrieval] {
    return retrieval.level_background.value_or(false) ? "true" : "";
  };
  return {Option("support", file_or_auto, read_support,
                 "An image that is zero where there is no object, or auto to find that")
              .recorded_as("support", show_support),
          Option("level_background", retrieval.level_background, boolean(),
                 "Bring the empty beam around the object to zero phase; the default for holograms")
              .recorded_as("level_background", show_levelling),
          {"smooth_shifts", retrieval.alignment.smoothing, whole(3, 1000000),
           "Smooth the shifts between the distances over this many frames of a scan"}};
}

Options blur_options(Retrieval& retrieval) {
  const auto if_modelled = [&retrieval](const Lengths& fwhm) {
    return [&retrieval, &fwhm] { return retrieval.models_blur() ? lengths(not_negative).show(fwhm) : ""; };
  };
  const auto read_psf = [&retrieval](const Field& field) {
    retrieval.psf_fwhm = lengths(not_negative, retrieval.pixel_size).read(field);
  };
  return {Option("psf_fwhm", lengths(not_negative).form, read_psf,
                 "The detector's blur, for ctf, nonlinear, speckle, single-grid and tune: 2um or 1.5px")
              .recorded_as("psf_fwhm", if_modelled(retrieval.psf_fwhm)),
          Option("source_size", retrieval.source_size, lengths(not_negative),
                 "The source's FWHM, which they model too")
              .recorded_as("source_size", if_modelled(retrieval.source_size))};
}

Options unsharp_options(GivenRetrieval& given) {
  Unsharp& mask = given.unsharp;
  const auto forms =
      one_of<Unsharp::Form>({{"gaussian", Unsharp::Form::gaussian}, {"imagej", Unsharp::Form::imagej}});
  const auto show = [&given, &mask, forms] {
    const Words parts{forms.show(mask.form), number().show(mask.sigma_px), number().show(mask.coefficient)};
    return given.retrieval.unsharp ? join(parts, ",") : "";
  };
  Option sigma("unsharp_sigma", mask.sigma_px, number(positive),
               "Apply an unsharp mask of this sigma, in pixels");
  const Options details{{"unsharp_coefficient", mask.coefficient, number({0, 1e6}), "Its strength"},
                        {"unsharp_form", mask.form, forms, "Its form"}};
  return Options{std::move(sigma).recorded_as("unsharp", show)} + unrecorded(details);
}

Options correction_options(Corrections& corrections) {
  const Type<Image> mask{path_form(), read_grey_frame,
                         [](const Image& image) { return image.empty() ? "" : "image"; }};
  const auto averages = one_of<Average>({{"mean", Average::mean}, {"median", Average::median}});
  return {{"average", corrections.average, averages, "Of flats and darks", stated},
          {"interpolate_flats", corrections.interpolate_flats, boolean(),
           "Interpolate between flats from several points of the scan"},
          {"mask", corrections.mask, mask, "Pixels that are not zero here are filled from their neighbours"},
          {"dead_pixels", corrections.dead_pixel_fraction, number({0, 0.99}),
           "So are those whose flat is below this fraction of their neighbours': 0.5"},
          {"zingers", corrections.zinger_threshold, number(positive),
           "Replace transmissions this far from the median around them: 0.2"},
          {"empty_beam", corrections.empty_beam, region(), "Divide each frame by its mean over this region"},
          {"flat_components", corrections.flat_components, or_word("auto", whole(0, 16)),
           "For a beam that moves: fit each frame's flat from this many principal components of the flats"}};
}

/// A job records what these have changed.
Options review_options(ReviewOptions& review) {
  return {{"normalize", review.normalize, boolean(), "Scale by the exposure time and the beam monitor"},
          {"screen", review.screen, boolean(), "Leave out a flat or dark that disagrees with its fellows"}};
}

/// These say which frames to take, so they are read where those are opened. A job records the files and the
/// frames that they stand for.
Options scan_options() {
  const Form inputs = one_or_many(either({path_form("INPUT|COUNTS"), number().form}));
  return {
      Option("flats", inputs, nullptr,
             "Images of the empty beam, or one level. Repeat it to add more, or once for each distance")
          .displacing({"flats_after"}),
      {"flats_after", inputs, nullptr, "Those taken after the scan; each frame's flat is interpolated"},
      {"darks", inputs, nullptr, "Images without the beam, or one level"},
      {"flat_darks", inputs, nullptr, "The darks of the flats, if those have their own"},
      {"frames", selection_form(), nullptr, "Counted from 0 and without END, as in Python; or one number"},
      {"image_key", text("PATH").form, nullptr,
       "The HDF5 dataset that marks projections (0), flats (1) and darks (2)"},
      {"angles",
       either({text("FILE|PATH|RANGE").form, list_form(either({number().form, quantity<Angle>().form}))}),
       nullptr, "A text file of degrees, the HDF5 dataset of angles, or the range of an even scan: 180deg"}};
}

}  // namespace

Options for_methods(const Retrieval& retrieval, const std::function<bool(const RetrievalMethod&)>& takes,
                    Options rows) {
  Words names;
  for (const Method method : all_methods()) {
    if (takes(definition_of(method))) names.push_back(name_of(method));
  }
  for (Option& row : rows) row.help = concat(alternatives(names), ": ", row.help);
  return only_if([&retrieval, takes] { return takes(definition_of(retrieval.method)); },
                 "the method " + alternatives(names), std::move(rows));
}

Options retrieval_options(GivenRetrieval& given) {
  Retrieval& retrieval = given.retrieval;
  const Option method("method", retrieval.method, method_type(), "How to retrieve", stated);
  const Option output("quantity", retrieval.quantity, one_named<Quantity>(all_quantities),
                      "What to give; by default thickness in um, with phases in rad and refraction in urad");
  const Option window("region", retrieval.region, region(), "The part of each frame to keep");
  return grouped("Method", Options{method} + unrecorded({output})) +
         grouped("Beam and geometry", geometry_options(given)) +
         grouped("Material", material_options(given)) +
         grouped("Beam and geometry", spectrum_options(given)) +
         grouped("Method", padding_options(retrieval)) + grouped("Frames", {window}) +
         grouped("Material", for_methods(retrieval, &RetrievalMethod::takes_host, host_options(given))) +
         grouped("Method", method_options(retrieval)) +
         grouped("Method",
                 for_methods(retrieval, &RetrievalMethod::is_holographic, holography_options(retrieval))) +
         grouped("Gratings, masks and speckle", pattern_options(retrieval)) +
         grouped("Beam and geometry", blur_options(retrieval)) + grouped("Method", unsharp_options(given)) +
         grouped("Corrections", correction_options(retrieval.corrections)) +
         grouped("Corrections", unrecorded(review_options(given.review))) +
         grouped("Frames", unrecorded(scan_options()));
}

}  // namespace phaseline::app
