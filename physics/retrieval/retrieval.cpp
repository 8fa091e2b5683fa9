#include "physics/retrieval/retrieval.hpp"

#include <map>

#include "core/error.hpp"
#include "physics/optics/optics.hpp"
#include "physics/retrieval/background.hpp"
#include "physics/retrieval/method.hpp"

namespace phaseline {
namespace {

void require_positive(double value, std::string_view what, const std::string& shown = {}) {
  require(value > 0 && std::isfinite(value), what, " must be positive, not ",
          shown.empty() ? concat(value) : shown);
}

void require_within(const std::optional<Region>& region, Extent frame, std::string_view what) {
  if (region)
    require(region->lies_within(frame), what, " of ", *region, " does not lie within the frame of ", frame);
}

void validate_geometry(const Retrieval& retrieval) {
  require_positive(retrieval.energy.value(), "the energy", to_text(retrieval.energy));
  for (const Length& side : {retrieval.pixel_size.x, retrieval.pixel_size.y})
    require_positive(side.value(), "the pixel size", to_text(side));
  if (retrieval.geometries.empty()) throw InputError("a retrieval needs a distance");
  require(
      retrieval.geometries.size() == 1 || definition_of(retrieval.method).is_holographic, "the method ",
      name_of(retrieval.method), " takes one distance; ",
      is_differential(retrieval.method) ? "retrieve each on its own" : "for several, use ctf or nonlinear");
  for (const Geometry& geometry : retrieval.geometries) {
    if (!(geometry.distance.value() >= 0))
      throw InputError("the distance must not be negative, as ", to_text(geometry.distance), " is");
    if (const auto source = geometry.source_distance)
      require_positive(source->value(), "the source distance", to_text(*source));
  }
}

void validate_material(const Retrieval& retrieval) {
  const Quantity quantity = retrieval.output_quantity();
  if (is_differential(retrieval.method)) return;
  require_quantity(retrieval.method, quantity);
  if (retrieval.is_pure_phase() && retrieval.delta_beta > 0) {
    require(definition_of(retrieval.method).is_holographic, "the method ", name_of(retrieval.method),
            " needs a finite delta/beta; for a pure phase object, use ctf or nonlinear");
    require(quantity == Quantity::phase || quantity == Quantity::thickness || retrieval.frees_absorption(),
            "a pure phase object has no ", name_of(quantity),
            "; ask for the quantity phase, or in slices delta");
    if (retrieval.pure_phase_delta) require_positive(*retrieval.pure_phase_delta, "delta");
  } else {
    require_positive(retrieval.delta_beta, "delta/beta");
    if (retrieval.beta) require_positive(*retrieval.beta, "beta");
  }
  require(retrieval.knows_thickness() || quantity != Quantity::thickness,
          "delta/beta alone fixes no thickness; also give the material or its ",
          retrieval.is_pure_phase() ? "delta" : "beta", ", or ask for another quantity");
}

void validate_constraints(const Retrieval& retrieval, Extent frame) {
  if (!definition_of(retrieval.method).is_holographic) return;
  const Image& mask = retrieval.support.mask;
  if (!mask.empty()) {
    require(mask.extent() == frame, "the support is ", mask.extent(), ", but the frames are ", frame);
    require(std::ranges::any_of(to_doubles(mask), [](double value) { return value != 0; }),
            "the support is zero everywhere; it must be nonzero where the object may be");
  }
  const bool seeks_background = retrieval.support.is_found || retrieval.level_background.value_or(false);
  require(!seeks_background || has_room_for_background(frame), "a frame of ", frame,
          " is too small to find a support or a background in; that takes ", BackgroundLeveller::least_side,
          " pixels each way");
  require(retrieval.alignment.smoothing == 0 || (retrieval.geometries.size() > 1 && retrieval.ctf.align),
          "there are no shifts to smooth, unless several distances are aligned");
}

void validate_corrections(const Corrections& corrections, Extent frame) {
  require(corrections.mask.empty() || corrections.mask.extent() == frame, "the mask is ",
          corrections.mask.extent(), ", but the frames are ", frame);
  require(corrections.dead_pixel_fraction >= 0 && corrections.dead_pixel_fraction < 1,
          "the dead-pixel fraction must be from 0 to below 1, not ", corrections.dead_pixel_fraction);
  if (corrections.zinger_threshold) require_positive(*corrections.zinger_threshold, "the zinger threshold");
  require_within(corrections.empty_beam, frame, "the empty-beam region");
}

/// The upper bounds only catch slips in typed input, so a program may pass them.
void validate_parameters(Retrieval retrieval) {
  for (const Parameter& parameter : definition_of(retrieval.method).parameters(retrieval)) {
    const auto check = [&](double value) {
      const Bounds bounds = parameter.bounds;
      if (!std::isfinite(value) || value < bounds.low || (bounds.excludes_low && value == bounds.low))
        throw InputError(parameter.key, " must be ", bounds.excludes_low ? "above " : "at least ", bounds.low,
                         ", not ", value);
    };
    if (const auto* whole = std::get_if<int*>(&parameter.member)) check(**whole);
    if (const auto* real = std::get_if<double*>(&parameter.member)) check(**real);
    if (const auto* given = std::get_if<std::optional<double>*>(&parameter.member); given && **given)
      check((*given)->value());
  }
}

void validate_unsharp(const Unsharp& unsharp) {
  require(unsharp.sigma_px > 0 && unsharp.sigma_px <= 1000,
          "the unsharp mask's sigma must be above 0 and at most 1000 pixels, not ", unsharp.sigma_px);
  require(unsharp.coefficient >= 0 && (unsharp.form != Unsharp::Form::imagej || unsharp.coefficient < 1),
          "the unsharp mask's coefficient must be at least 0, and below 1 in ImageJ's form, not ",
          unsharp.coefficient);
}

template <class Values>
std::vector<std::string> names_of(const Values& values) {
  std::vector<std::string> names(values.size());
  std::ranges::transform(values, names.begin(), [](auto value) { return name_of(value); });
  return names;
}

}  // namespace

const std::vector<std::string>& method_names() {
  static const std::vector<std::string> names = names_of(all_methods());
  return names;
}

const std::vector<std::string>& quantity_names() {
  static const std::vector<std::string> names = names_of(all_quantities);
  return names;
}

const std::string& name_of(Method method) { return definition_of(method).name; }

const std::string& name_of(Quantity quantity) {
  static const std::map<Quantity, std::string> names{{Quantity::thickness, "thickness"},
                                                     {Quantity::transmission, "transmission"},
                                                     {Quantity::attenuation, "attenuation"},
                                                     {Quantity::phase, "phase"},
                                                     {Quantity::differential_phase, "differential-phase"},
                                                     {Quantity::refraction_x, "refraction-x"},
                                                     {Quantity::refraction_y, "refraction-y"},
                                                     {Quantity::visibility, "visibility"},
                                                     {Quantity::dark_field, "dark-field"},
                                                     {Quantity::intensity, "intensity"},
                                                     {Quantity::all, "all"}};
  return names.at(quantity);
}

std::string unit_of(Quantity quantity) {
  if (quantity == Quantity::thickness) return "um";
  if (quantity == Quantity::refraction_x || quantity == Quantity::refraction_y) return "urad";
  return quantity == Quantity::phase || quantity == Quantity::differential_phase ? "rad" : "";
}

void require_quantity(Method method, Quantity quantity) {
  require(quantity <= Quantity::phase || is_differential(method), "the method ", name_of(method),
          " has no quantity ", name_of(quantity),
          "; stepping, speckle, edge-illumination and single-grid do");
}

bool Retrieval::models_blur() const { return definition_of(method).models_blur; }

Lengths Retrieval::sample_pixel_size() const {
  const double magnification = geometries[reference_input()].magnification();
  return {pixel_size.x / magnification, pixel_size.y / magnification};
}

Lengths Retrieval::blur(int input) const {
  // At the sample, the detector's blur shrinks by M, and the source's by M/(M - 1).
  const double m = geometries[input].magnification();
  const auto both = [m](Length psf, Length source) {
    return std::hypot(psf.value() / m, source.value() * (m - 1) / m);
  };
  return {both(psf_fwhm.x, source_size.x) * units::m, both(psf_fwhm.y, source_size.y) * units::m};
}

double Retrieval::fresnel_number() const {
  const Length longest = std::ranges::max(geometries, {}, &Geometry::effective_distance).effective_distance();
  return phaseline::fresnel_number(sample_pixel_size(), energy, longest);
}

void validate(const Retrieval& retrieval, Extent frame) {
  validate_geometry(retrieval);
  validate_material(retrieval);
  validate_constraints(retrieval, frame);
  const RetrievalMethod& method = definition_of(retrieval.method);
  validate_parameters(retrieval);
  method.check(retrieval, frame);
  // An attenuation is at most 14.
  const double largest = retrieval.precision == Precision::float32 ? 1e37 : 1e306;
  require(method.differential != nullptr || std::abs(output_scale(retrieval)) < largest, "the ",
          name_of(retrieval.output_quantity()),
          " would not be finite: delta or beta is beyond the range of the arithmetic");
  if (retrieval.unsharp && !method.takes_unsharp_mask)
    throw InputError("the method ", method.name, " takes no unsharp mask");
  const Extent padded = retrieval.padded_size.value_or(frame);
  require(!retrieval.padded_size || Region{{}, frame}.lies_within(padded), "the padded size of ", padded,
          " is smaller than the frame of ", frame);
  require_within(retrieval.region, frame, "the region");
  validate_corrections(retrieval.corrections, frame);
  if (retrieval.unsharp) validate_unsharp(*retrieval.unsharp);
}

std::vector<std::string> advice_on(const Retrieval& retrieval) {
  std::vector<std::string> advice = definition_of(retrieval.method).advice(retrieval);
  const auto blurs = [](Lengths fwhm) { return fwhm.x.value() > 0 || fwhm.y.value() > 0; };
  if (!retrieval.models_blur() && (blurs(retrieval.psf_fwhm) || blurs(retrieval.source_size))) {
    advice.push_back(concat("the method ", name_of(retrieval.method),
                            " does not model blur, so the point-spread function and "
                            "the source size are not used; an unsharp mask can restore edges"));
  }
  return advice;
}

}  // namespace phaseline
