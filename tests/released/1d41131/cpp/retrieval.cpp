#include <physics/retrieval.hpp>

#include "record.hpp"

using namespace phaseline;
using units::cm, units::keV, units::um;

void use_retrieval() {
  for (const Method method :
       {Method::paganin, Method::generalized_paganin, Method::two_material, Method::ctf, Method::nonlinear}) {
    record_all(name_of(method), Retrieval{method}.models_blur());
    CHECK(method_names()[static_cast<int>(method)] == name_of(method));
  }
  for (const Quantity quantity :
       {Quantity::thickness, Quantity::transmission, Quantity::attenuation, Quantity::phase}) {
    record_all(name_of(quantity) + " " + unit_of(quantity));
    CHECK(quantity_names()[static_cast<int>(quantity)] == name_of(quantity));
  }
  DEFAULTS(Geometry, distance, source_distance);
  DEFAULTS(Host, constants, total_thickness_um);
  DEFAULTS(CtfOptions, alpha_low, alpha_high, divide_by_mean, align);
  DEFAULTS(NonlinearOptions, iterations, tv_weight, non_negative);
  DEFAULTS(Unsharp, sigma_px, coefficient, form);
  DEFAULTS(Corrections, average, interpolate_flats, mask, dead_pixel_fraction, zinger_threshold, empty_beam);
  DEFAULTS(Retrieval, method, energy, geometries, pixel_size, delta_beta, beta, hardening, quantity, padding,
           padding_value, padded_size, region, host, ctf, nonlinear, psf_fwhm, source_size, unsharp,
           corrections, precision);
  const Retrieval usual;
  CHECK(usual.method == Method::paganin && usual.padding == Border::edge &&
        usual.precision == Precision::float32);
  CHECK(usual.corrections.average == Average::mean && Unsharp{}.form == Unsharp::Form::gaussian);
  CHECK(usual.output_quantity() == Quantity::attenuation);

  const Retrieval cone{.method = Method::ctf,
                       .energy = 15.0 * keV,
                       .geometries = {{30.0 * cm, 20.0 * cm}, {40.0 * cm, 10.0 * cm}},
                       .pixel_size = {um, 2.0 * um},
                       .delta_beta = 100,
                       .psf_fwhm = {um, um},
                       .source_size = {2.0 * um, um}};
  record_all("cone", cone.geometries[0].magnification(), cone.geometries[0].effective_distance(),
             cone.reference_input(), cone.sample_pixel_size(), cone.blur(0), cone.fresnel_number());
  validate(cone, {32, 32});
  CHECK_THROWS(std::runtime_error, validate(usual, {32, 32}))
  CHECK(advice_on(cone).empty());

  const Spectrum spectrum{{12.0 * keV}, {20.0 * keV, 3}};
  const EffectiveBeam beam = effective_beam(spectrum, Material::named("Al"));
  MEMBERS(Line, spectrum[0], energy, photons);
  MEMBERS(EffectiveBeam, beam, energy, constants, hardening);
  MEMBERS(Attenuated, beam.hardening[0], share, relative_mu);
  record_all("spectrum", total_photons(spectrum), mean_energy(spectrum),
             linear_attenuation(beam.hardening, 0.5));
}
