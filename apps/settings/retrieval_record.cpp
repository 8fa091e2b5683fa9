// A retrieval in words, for its outputs to record.
#include "apps/settings/retrieval_settings.hpp"

namespace phaseline::app {

io::Parameters parameters_of(const Retrieval& retrieval, Extent padded) {
  io::Parameters list;
  const auto add = [&](const char* key, std::string value) { list.emplace_back(key, std::move(value)); };
  // Twelve digits: finer than any parameter is known, and coarser than the rounding of a change of unit.
  const auto exact = [](double value) { return format_number(value, 12); };
  const auto both = [](Lengths value) { return concat(to_text(value.x, 12), ",", to_text(value.y, 12)); };
  const auto box = [](Region area) {
    return concat(area.origin.x, ",", area.origin.y, ",", area.extent.width, ",", area.extent.height);
  };
  add("method", name_of(retrieval.method));
  add("energy", to_text(retrieval.energy, 12));
  Words distances;
  Words sources;
  for (const Geometry& geometry : retrieval.geometries) {
    distances.push_back(to_text(geometry.distance, 12));
    sources.push_back(geometry.source_distance ? to_text(*geometry.source_distance, 12) : "none");
  }
  add("distance", join(distances, ","));
  add("source_distance", join(sources, ","));
  add("detector_pixel_size", both(retrieval.pixel_size));
  add("delta_beta", exact(retrieval.delta_beta));
  if (retrieval.beta) add("beta", exact(*retrieval.beta));
  if (!retrieval.hardening.empty())
    add("linear_attenuation_at_1", exact(linear_attenuation(retrieval.hardening, 1)));
  add("padding", retrieval.padding == Border::constant ? "constant=" + exact(retrieval.padding_value)
                                                       : padding_names[static_cast<int>(retrieval.padding)]);
  add("padded_size", concat(padded.width, "x", padded.height));
  if (retrieval.region) add("region", box(*retrieval.region));
  if (const auto& host = retrieval.host) {
    add("host_delta", exact(host->constants.delta));
    add("host_beta", exact(host->constants.beta));
    add("total_thickness", host->total_thickness_um.size() == 1
                               ? exact(to_doubles(host->total_thickness_um)[0]) + " um"
                               : "image");
  }
  if (retrieval.method == Method::ctf) {
    add("ctf_alpha", concat(exact(retrieval.ctf.alpha_low), ",", exact(retrieval.ctf.alpha_high)));
    add("divide_by_mean", retrieval.ctf.divide_by_mean ? "true" : "false");
    add("align", retrieval.ctf.align ? "true" : "false");
  }
  if (retrieval.method == Method::nonlinear) {
    const NonlinearOptions& options = retrieval.nonlinear;
    add("iterations", concat(options.iterations));
    add("tv_weight", options.tv_weight ? exact(*options.tv_weight) : "auto");
    add("non_negative", options.non_negative ? "true" : "false");
  }
  if (retrieval.models_blur()) {
    add("psf_fwhm", both(retrieval.psf_fwhm));
    add("source_size", both(retrieval.source_size));
  }
  if (const auto mask = retrieval.unsharp) {
    add("unsharp", concat(unsharp_forms[static_cast<int>(mask->form)], ",", exact(mask->sigma_px), ",",
                          exact(mask->coefficient)));
  }
  const Corrections& corrections = retrieval.corrections;
  add("average", average_names[static_cast<int>(corrections.average)]);
  if (!corrections.interpolate_flats) add("interpolate_flats", "false");
  if (!corrections.mask.empty()) add("mask", "image");
  if (corrections.dead_pixel_fraction > 0) add("dead_pixels", exact(corrections.dead_pixel_fraction));
  if (corrections.zinger_threshold) add("zingers", exact(*corrections.zinger_threshold));
  if (corrections.empty_beam) add("empty_beam", box(*corrections.empty_beam));
  return list;
}

}  // namespace phaseline::app
