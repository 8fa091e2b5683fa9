// What a retrieval says of itself, in its summary and in its outputs.
#include "apps/commands/retrieve/retrieve.hpp"
#include "physics/optics/optics.hpp"

namespace phaseline::app {

void describe_scan(Summary& summary, const RetrievalData& data) {
  const Scan& scan = data.scans[0];
  int flats = 0;
  for (const FlatSeries& series : scan.flats) flats += series.frames->frames();
  const int darks = scan.darks ? scan.darks->frames() : 0;
  summary.line("input", counted(scan.projections->frames(), "frame"), " of ", scan.projections->format(),
               ", ", counted(flats, "flat"), ", ", counted(darks, "dark"));
  summary.line("layout", data.layout, data.findings.empty() ? "" : ", with ", join(data.findings, "; "));
  if (!data.angles_deg.empty())
    summary.line("angles", data.angles_deg.front(), " to ", data.angles_deg.back(), " deg");
  if (!data.changes.empty()) summary.line("flat field", join(data.changes, "; "));
  summary.add({{"layout", data.layout},
               {"recognised", data.findings},
               {"flats", flats},
               {"darks", darks},
               {"flat_field", data.changes}});
}

void describe_method(Summary& summary, const RetrievalData& data, Extent padded) {
  const Retrieval& retrieval = data.settings.retrieval;
  if (is_differential(retrieval.method)) return describe_pattern_method(summary, data);
  if (!definition_of(retrieval.method).retrieves_phase) {
    summary.line("method", name_of(retrieval.method), ": corrected and converted only");
    summary["method"] = name_of(retrieval.method);
    return;
  }
  const bool knows_geometry = data.settings.knows(Fact::distance);
  Words distances;
  for (const Geometry& geometry : retrieval.geometries) distances.push_back(to_text(geometry.distance));
  const double magnification = retrieval.geometries[retrieval.reference_input()].magnification();
  const Lengths pixel = retrieval.sample_pixel_size();
  if (!knows_geometry) {
    Words numbers;
    for (const Geometry& geometry : retrieval.geometries)
      numbers.push_back(format_number(fresnel_number(pixel, retrieval.energy, geometry.distance), 4));
    summary.line("beam", "Fresnel number ", join(numbers, " and "));
  } else {
    summary.line("beam", to_text(retrieval.energy), retrieval.hardening.empty() ? "" : " mean energy",
                 ", distance ", join(distances, " and "), ", pixel ", to_text(pixel.x),
                 pixel.x == pixel.y ? "" : " by " + to_text(pixel.y),
                 magnification > 1 ? concat(" at the sample (magnification ", magnification, ")") : "");
  }
  const std::string link = data.settings.states_ratio ? " as given, for " : " from ";
  summary.line("method", name_of(retrieval.method), ", delta/beta ", retrieval.delta_beta,
               data.settings.material.empty() ? "" : link + data.settings.material,
               retrieval.padding == Border::periodic ? ", no padding" : ", padded to " + to_text(padded));
  if (!retrieval.knows_thickness() && !retrieval.quantity)
    summary.line("note", "delta/beta alone fixes no thickness, so the output is ",
                 name_of(retrieval.output_quantity()));
  summary.add({{"method", name_of(retrieval.method)},
               {"delta_beta", retrieval.delta_beta},
               {"energy_kev", in(retrieval.energy, units::keV)},
               {"distance_m", retrieval.geometries[0].distance.value()},
               {"magnification", magnification},
               {"pixel_size_m", {pixel.x.value(), pixel.y.value()}},
               {"padded_size", {padded.width, padded.height}}});
  for (const char* key : {"energy_kev", "distance_m", "magnification", "pixel_size_m"}) {
    if (!knows_geometry) summary[key] = nullptr;
  }
  describe_regime(summary, retrieval.fresnel_number());
}

void describe_pixels(Summary& summary, const kernels::Tally& tally) {
  Words parts;
  const auto add = [&](const char* key, kernels::Tally::Count count, const char* words) {
    summary[key] = count;
    if (count > 0) parts.push_back(concat(count, " ", words));
  };
  add("repaired_pixels", tally.repaired, "repaired from their neighbours");
  add("zingers", tally.zingers, "replaced as zingers");
  add("negative_pixels", tally.negative, "negative and clamped to 0");
  add("clamped_pixels", tally.clamped, "clamped to a transmission of 1e-6 after the filter");
  if (!parts.empty()) summary.line("pixels", join(parts, ", "));
}

io::Description description_of(const RetrievalData& data, Extent padded, const NamedOutput& output) {
  const Retrieval& retrieval = data.settings.retrieval;
  // The pixel is the sample's, so the geometry that goes with it is the equivalent parallel one.
  io::Description description{
      output.name,
      output.unit,
      {retrieval.energy, retrieval.geometries[retrieval.reference_input()].effective_distance(), std::nullopt,
       retrieval.sample_pixel_size(), data.angles_deg},
      data.settings.record(padded)};
  io::Acquisition& acquisition = description.acquisition;
  if (!data.settings.knows(Fact::energy)) acquisition.energy.reset();
  if (!data.settings.knows(Fact::distance)) acquisition.distance.reset();
  if (!data.settings.knows(Fact::pixel_size)) acquisition.pixel_size.reset();
  acquisition.orientation = data.orientation;
  if (auto& offset = acquisition.orientation.axis_offset_px; offset && retrieval.region) {
    const Region kept = *retrieval.region;
    *offset -= kept.origin.x + (kept.extent.width - data.scans[0].projections->format().extent.width) / 2.0;
  }
  if (!data.settings.material.empty())
    description.parameters.emplace_back("material", data.settings.material);
  return description;
}

Json describe_outputs(const RetrievalData& data) {
  Json outputs = Json::array();
  for (const NamedOutput& output : data.outputs())
    outputs.push_back(to_json(description_of(data, {}, output)));
  return outputs;
}

void describe_retrieval(Summary& summary, const RetrievalData& data, Extent padded,
                        const kernels::Tally& tally) {
  describe_method(summary, data, padded);
  describe_pixels(summary, tally);
  // A residual is not in the range.
  if (const auto outputs = data.outputs();
      outputs.size() == 1 || data.settings.retrieval.nonlinear.saves_residual)
    describe_range(summary, outputs[0].name, outputs[0].unit, tally.range());
  if (definition_of(data.settings.retrieval.method).is_iterative)
    summary["unrefined_frames"] = tally.unrefined;
}

}  // namespace phaseline::app
