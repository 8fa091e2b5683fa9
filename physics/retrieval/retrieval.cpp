#include "physics/retrieval/retrieval.hpp"

#include "core/error.hpp"
#include "physics/optics/optics.hpp"

namespace phaseline {
namespace {

void require_positive(double value, std::string_view what, const std::string& shown) {
  if (!(value > 0 && std::isfinite(value))) throw InputError(what, " must be positive, not ", shown);
}

void require_positive(double value, std::string_view what) {
  require_positive(value, what, format_number(value));
}

void require_within(const std::optional<Region>& region, Extent frame, std::string_view what) {
  if (region && !region->lies_within(frame)) {
    throw InputError(what, " of ", to_text(region->extent), " at ", region->origin.x, ", ", region->origin.y,
                     " does not lie within the frame of ", to_text(frame));
  }
}

void validate_geometry(const Retrieval& retrieval) {
  require_positive(retrieval.energy.value(), "the energy", to_text(retrieval.energy));
  for (const Length& side : {retrieval.pixel_size.x, retrieval.pixel_size.y}) {
    require_positive(side.value(), "the pixel size", to_text(side));
  }
  if (retrieval.geometries.empty()) throw InputError("a retrieval needs a distance");
  if (retrieval.geometries.size() > 1 && retrieval.method != Method::ctf) {
    throw InputError("the method ", name_of(retrieval.method), " takes one distance; for several, use ctf");
  }
  for (const Geometry& geometry : retrieval.geometries) {
    if (!(geometry.distance.value() >= 0))
      throw InputError("the distance must not be negative, as ", to_text(geometry.distance), " is");
    if (const auto source = geometry.source_distance)
      require_positive(source->value(), "the source distance", to_text(*source));
  }
}

void validate_host(const Retrieval& retrieval, Extent frame) {
  if (!retrieval.host || !retrieval.beta) {
    throw InputError("two-material retrieval needs delta and beta of both the material and its host");
  }
  if (!retrieval.hardening.empty())
    throw InputError("two-material retrieval takes one energy, not a spectrum");
  const OpticalConstants host = retrieval.host->constants;
  const double ratio = (retrieval.delta_beta * *retrieval.beta - host.delta) / (*retrieval.beta - host.beta);
  if (!(ratio > 0 && std::isfinite(ratio))) {
    throw InputError(
        "two-material retrieval needs a material whose delta and beta are both above, or both below, its "
        "host's; the ratio of the differences is ",
        ratio);
  }
  const Image& total = retrieval.host->total_thickness_um;
  if (total.size() != 1 && (total.extent() != frame || total.frames() != 1)) {
    throw InputError("the total thickness must be one length, or one frame of ", to_text(frame));
  }
}

void validate_corrections(const Corrections& corrections, Extent frame) {
  if (!corrections.mask.empty() && corrections.mask.extent() != frame) {
    throw InputError("the mask is ", to_text(corrections.mask.extent()), ", but the frames are ",
                     to_text(frame));
  }
  if (!(corrections.dead_pixel_fraction >= 0 && corrections.dead_pixel_fraction < 1)) {
    throw InputError("the dead-pixel fraction must be from 0 to below 1, not ",
                     corrections.dead_pixel_fraction);
  }
  if (corrections.zinger_threshold) require_positive(*corrections.zinger_threshold, "the zinger threshold");
  require_within(corrections.empty_beam, frame, "the empty-beam region");
}

void validate_nonlinear(const Retrieval& retrieval) {
  const NonlinearOptions& options = retrieval.nonlinear;
  require_positive(options.iterations, "the number of iterations");
  if (options.tv_weight && !(*options.tv_weight >= 0 && std::isfinite(*options.tv_weight)))
    throw InputError("the weight of the total variation must not be negative, as ", *options.tv_weight,
                     " is");
  if (retrieval.unsharp)
    throw InputError("the method nonlinear undoes the blur that it is told of, and takes no unsharp mask");
}

void validate_unsharp(const Unsharp& unsharp) {
  if (!(unsharp.sigma_px > 0 && unsharp.sigma_px <= 1000)) {
    throw InputError("the unsharp mask's sigma must be above 0 and at most 1000 pixels, not ",
                     unsharp.sigma_px);
  }
  if (!(unsharp.coefficient >= 0) || (unsharp.form == Unsharp::Form::imagej && unsharp.coefficient >= 1)) {
    throw InputError("the unsharp mask's coefficient must be at least 0, and below 1 in ImageJ's form, not ",
                     unsharp.coefficient);
  }
}

}  // namespace

const std::vector<std::string>& method_names() {
  static const std::vector<std::string> names{"paganin", "generalized-paganin", "two-material", "ctf",
                                              "nonlinear"};
  return names;
}

const std::vector<std::string>& quantity_names() {
  static const std::vector<std::string> names{"thickness", "transmission", "attenuation", "phase"};
  return names;
}

const std::string& name_of(Method method) { return method_names()[static_cast<int>(method)]; }
const std::string& name_of(Quantity quantity) { return quantity_names()[static_cast<int>(quantity)]; }

std::string unit_of(Quantity quantity) {
  if (quantity == Quantity::thickness) return "um";
  return quantity == Quantity::phase ? "rad" : "";
}

int Retrieval::reference_input() const {
  return static_cast<int>(std::ranges::max_element(geometries, {}, &Geometry::magnification) -
                          geometries.begin());
}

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
  require_positive(retrieval.delta_beta, "delta/beta");
  if (retrieval.beta) require_positive(*retrieval.beta, "beta");
  if (retrieval.output_quantity() == Quantity::thickness && !retrieval.beta) {
    throw InputError(
        "delta/beta alone fixes no thickness; also give the material or its beta, or ask for another "
        "quantity");
  }
  if (retrieval.method == Method::two_material) validate_host(retrieval, frame);
  if (retrieval.method == Method::nonlinear) validate_nonlinear(retrieval);
  if (retrieval.method == Method::ctf) {
    require_positive(retrieval.ctf.alpha_low, "the CTF's low-frequency regulariser");
    require_positive(retrieval.ctf.alpha_high, "the CTF's high-frequency regulariser");
  }
  if (const auto padded = retrieval.padded_size; padded && !Region{{}, frame}.lies_within(*padded)) {
    throw InputError("the padded size of ", to_text(*padded), " is smaller than the frame of ",
                     to_text(frame));
  }
  require_within(retrieval.region, frame, "the region");
  validate_corrections(retrieval.corrections, frame);
  if (retrieval.unsharp) validate_unsharp(*retrieval.unsharp);
}

std::vector<std::string> advice_on(const Retrieval& retrieval) {
  const double number = retrieval.fresnel_number();
  const std::string stated = concat("the pixel Fresnel number is ", format_number(number, 3));
  const bool ctf = retrieval.method == Method::ctf;
  std::vector<std::string> advice;
  if (!ctf && number < holographic_limit) {
    advice.push_back(concat(stated, ", below ", holographic_limit, ": detail finer than about ",
                            format_number(1 / std::sqrt(number), 2),
                            " pixels is holographic, outside the range of ", name_of(retrieval.method),
                            "; the method ctf fits this regime"));
  }
  if (ctf && number > 1) {
    advice.push_back(
        concat(stated,
               ", above 1: there is a single fringe at most, and ctf assumes a weak object; the method "
               "paganin fits this regime"));
  }
  const auto blurs = [](Lengths fwhm) { return fwhm.x.value() > 0 || fwhm.y.value() > 0; };
  if (!retrieval.models_blur() && (blurs(retrieval.psf_fwhm) || blurs(retrieval.source_size))) {
    advice.push_back(concat("the method ", name_of(retrieval.method),
                            " does not model blur, so the point-spread function and "
                            "the source size are not used; an unsharp mask can restore edges"));
  }
  return advice;
}

}  // namespace phaseline
