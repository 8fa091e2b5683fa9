#include "apps/settings/validation_section.hpp"

#include "apps/settings/types.hpp"

namespace phaseline::app {
namespace {

Options feature_options(Feature& feature) {
  return {{"body", feature.body, text(), "The name of the body to be seen", required},
          {"against", feature.against, text(), "The name of the one around it, or beside it", required}};
}

/// As a map, or as "tissue,ethanol".
Type<Feature> feature_type() {
  const Type<Feature> map = map_of<Feature>(feature_options);
  const auto read = [map](const Field& field) {
    const Words names = field.is_map() ? Words(2) : field.parts();
    if (names.size() != 2)
      field.fail("expected two bodies, such as tissue,ethanol or {body: tissue, against: ethanol}");
    Feature feature = field.is_map() ? map.read(field) : Feature{names[0], std::string(trim(names[1]))};
    if (feature.body == feature.against) field.fail("compares ", quote(feature.body), " with itself");
    return feature;
  };
  return {either({text("BODY,AGAINST").form, map.form}), read};
}

Options single_values(Validation& validation) {
  const auto objectives = one_of<Objective>(
      {{"rmse", Objective::rmse}, {"cnr", Objective::cnr}, {"resolution", Objective::resolution}});
  return {{"seeds", validation.seeds, whole(1, 100),
           "Repeats of a noisy experiment: 3, or 8 for a feature in projections"},
          {"feature", validation.feature, feature_type(),
           "Measure the contrast of one named body against another"},
          {"objective", validation.objective, objectives, "What makes a point the best"},
          {"resolution", validation.resolution, quantity<Length>(positive),
           "Pass over the points that resolve less: 20um"},
          {"dose", validation.dose, quantity<AbsorbedDose>(positive),
           "Give each point the photons that this mean dose in the sample allows: 2Gy"}};
}

Options validation_options(Validation& validation) {
  return Options{{"sweep", validation.sweep.axes, swept_keys(), "Dotted keys, each with a list or a range"},
                 {"optimize", validation.sweep.searched, searched_keys(),
                  "Dotted keys, each with a range to search"},
                 {"truth", validation.truth, list_of(text()), "The materials to compare with"},
                 {"in", validation.in_slices, one_of<bool>({{"projections", false}, {"slices", true}}),
                  "Where to judge a scan"}} +
         single_values(validation);
}

Validation read_validation(const Field& section) {
  Validation validation = map_of<Validation>(validation_options).read(section);
  Sweep& sweep = validation.sweep;
  for (const Span& span : sweep.searched) {
    if (std::ranges::count(sweep.axes, span.key, &Axis::key) > 0)
      section["optimize"].fail(span.key, " is in validation.sweep too; keep it in one of them");
  }
  for (const Axis& axis : sweep.axes) {
    if (axis.key.starts_with("reconstruction.") && !validation.in_slices)
      section["sweep"].fail(axis.key, " has no effect without 'in: slices'");
  }
  if (validation.in_slices && !validation.truth.empty())
    section["truth"].fail(
        "has no effect in slices, which are compared with the attenuation of the whole sample");
  if (validation.dose && sweep.varies("detector.photons"))
    section["dose"].fail("fixes detector.photons, so that cannot be varied too");
  if (!sweep.searched.empty()) sweep.axes.insert(sweep.axes.begin(), {"search step"});
  return validation;
}

}  // namespace

Type<Validation> validation_section() {
  return {map_of<Validation>(validation_options).form, read_validation};
}

Options validation_arguments(Node& given) {
  Validation defaults;
  return as_arguments(single_values(defaults), given);
}

}  // namespace phaseline::app
