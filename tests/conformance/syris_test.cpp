// The cases of reference/syris. Double precision is held to 1e-6 relative L2, as its cases.yaml asks.
#include "core/io/tiff.hpp"
#include "core/operations.hpp"
#include "physics/retrieval/retrieve.hpp"
#include "tests/conformance/shared.hpp"
#include "tests/support/experiments.hpp"
#include "tests/support/reference.hpp"

namespace phaseline::test {
namespace {

using app::Field;

Path folder() { return shared_folder() / "reference/syris"; }
Values stored(const std::string& name) { return read_values(folder() / name); }

Field case_named(const std::string& name) {
  static app::Node cases = app::load_yaml(folder() / "cases.yaml");
  return Field(cases)["cases"][name];
}

/// The case's wavelength, and its material as `it`.
std::string beam_of(const Field& one, const std::string& more_source = "") {
  return concat("source: {wavelength: ", one["wavelength_m"].text(), " m", more_source,
                "}\nmaterials: {it: {delta: ", one["delta"].text(), ", beta: ", one["beta"].text(), "}}\n");
}

std::string detector_of(const Field& shape, const std::string& pixel_um, const std::string& distance_m,
                        const std::string& more = ", psf_fwhm: 0 px") {
  return concat("detector: {distance: ", distance_m, " m, pixel_size: ", pixel_um,
                " um, width: ", shape.parts()[1], ", height: ", shape.parts()[0], more, "}\n");
}

constexpr const char* periodic_samples = "simulation: {supersampling: 1, padding: none}\n";

Experiment in_precision(const std::string& yaml, Precision precision = Precision::float64) {
  Experiment experiment = experiment_from(yaml, folder());
  experiment.numerics.precision = precision;
  return experiment;
}

/// A map that turns an empty beam into `intensity`/`level` at zero distance, as the material "absorber" at 20
/// keV.
std::string absorber_for(const TemporaryFolder& scratch, const std::string& name, double level,
                         double pixel_um) {
  const Image intensity = load_image(folder() / name);
  Values thickness = to_doubles(intensity);
  for (double& value : thickness) value = -std::log(value / level) * 1.239841984e-3 / 20 / (4 * pi * 1e-6);
  io::write_tiff(scratch / "map.tif", Image::from(thickness, intensity.extent()));
  return concat("sample: [{shape: thickness_map, file: '", (scratch / "map.tif").string(),
                "', unit: um, pixel_size: ", pixel_um, " um, material: absorber}]\n");
}

}  // namespace

TEST_CASE("syris a: a sphere is imaged and retrieved", "[syris]") {
  const auto precision = GENERATE(Precision::float32, Precision::float64);
  const std::string factor = GENERATE("4", "8");
  const Field one = case_named("a_paganin_ss" + factor);
  Experiment experiment = in_precision(
      concat(beam_of(one), "sample: [{shape: sphere, material: it, radius: ", one["radius_um"].text(),
             " um}]\n", detector_of(one["camera_shape"], "1", "0.05", ""),
             "simulation: {padding: none, supersampling: ", factor, "}"),
      precision);
  const Values plain = stored("a_ss" + factor + "_detector_plain.tif");
  CHECK(relative_l2(image_of(experiment), plain) < 1e-6);
  if (factor != "4") return;

  Retrieval retrieval{.energy = experiment.source.spectrum[0].energy,
                      .geometries = {{5.0 * cm}},
                      .pixel_size = {um, um},
                      .delta_beta = one["delta"].number() / one["beta"].number(),
                      .beta = one["beta"].number(),
                      .precision = precision};
  experiment.numerics.padded = true;
  const double error =
      rms_difference(values_of(retrieve(backend(), retrieval, simulate(backend(), experiment).projections)),
                     stored("a_ss4_projection_um.tif"));
  WARN("the sphere is retrieved within " << error << " um");
  CHECK(error < 0.42);
  retrieval.padding = Border::periodic;
  CHECK(relative_l2(values_of(retrieve(backend(), retrieval, load_image(folder() / "a_ss4_detector.tif"))),
                    stored("a_ss4_retrieved_um.tif")) < (precision == Precision::float64 ? 1e-6 : 1.8e-5));
}

TEST_CASE("syris b: a stored map is propagated", "[syris]") {
  const auto precision = GENERATE(Precision::float32, Precision::float64);
  const Field one = case_named(GENERATE("b_square", "b_nonsquare"));
  for (const Field& run : one["runs"].entries()) {
    const Experiment experiment = in_precision(
        concat(beam_of(one),
               "sample: [{shape: thickness_map, unit: um, pixel_size: 0.25 um, material: it, file: ",
               one["input"].text(), "}]\n", detector_of(one["shape"], "0.25", run["distance_m"].text()),
               periodic_samples),
        precision);
    CHECK(relative_l2(image_of(experiment), stored(run["plain"]["file"].text())) < 1e-6);
  }
}

TEST_CASE("syris c: a sphere in a filtered bending-magnet beam", "[syris]") {
  Experiment experiment =
      in_precision(concat("source: {bending_magnet: {electron_energy: 2.5 GeV, current: 0.2 A, field: 1.5 T, "
                          "energies: {from: 10 keV, to: 28 keV, step: 2 keV}}, "
                          "distance: 30 m, geometry: parallel, filters: [{material: Al, thickness: 200 "
                          "um}]}\nsample: [{shape: sphere, radius: 18 um, material: PMMA}]\n",
                          detector_of(case_named("c_polychromatic")["shape"], "0.4", "0.05",
                                      ", psf_fwhm: 0 px, exposure: 1 s, noise: false"),
                          "simulation: {supersampling: 1, padding: none, spectrum_tolerance: 0}"));
  std::vector<TabulatedConstants> sample;
  std::vector<TabulatedConstants> filter;
  for (const Words& row : load_csv(folder() / "c_spectrum.csv")) {
    sample.push_back({number_in(row[0]) * keV, {number_in(row[2]), number_in(row[3])}});
    filter.push_back({number_in(row[0]) * keV, {number_in(row[4]), number_in(row[5])}});
  }
  experiment.materials[0].material = Material::from_table(sample);
  experiment.source.filters[0].material = Material::from_table(filter);
  // syris rounds the critical energy to 0.665 E²B; this field gives the same one.
  Magnet& magnet = *experiment.source.magnet;
  magnet.field *= 0.665 * 6.25 * 1.5 / in(magnet.critical_energy(), keV);
  experiment.source.spectrum = magnet.spectrum(30.0 * units::m, 10.0 * keV, 28.0 * keV, 2.0 * keV);
  const Simulated result = simulate(backend(), experiment);
  CHECK(relative_l2(values_of(result.projections), stored("c_plain.tif")) < 1e-6);
  CHECK(relative_l2(values_of(result.flats), stored("c_flat.tif")) < 1e-6);
}

TEST_CASE("syris d: a point source, by the scaling theorem", "[syris]") {
  const auto precision = GENERATE(Precision::float32, Precision::float64);
  const Experiment experiment = in_precision(
      concat(beam_of(case_named("d_point_source"), ", distance: 2 m"),
             "sample: [{shape: thickness_map, file: d_thickness_um.tif, unit: um, pixel_size: 0.16 um, "
             "material: it}]\n"
             "detector: {distance: 0.5 m, pixel_size: 0.2 um, width: 1024, height: 1024, psf_fwhm: 0 px}\n",
             periodic_samples),
      precision);
  Values image = reference::crop(image_of(experiment), {1024, 1024}, {{416, 416}, {192, 192}});
  for (double& value : image) value /= 1.25 * 1.25;  // syris's beam is 1 at the sample, ours at the detector.
  CHECK(relative_l2(image, stored("d_scaling_theorem.tif")) < 1e-6);
}

TEST_CASE("syris e: decimate, bin, pad and crop", "[syris]") {
  const auto precision = GENERATE(Precision::float32, Precision::float64);
  for (const Field& step : case_named("e_image_operations")["operations"].entries()) {
    if (step["file"].is("e_decimate_not_pow2.tif")) continue;  // A fault of syris, and no target.
    const auto pair = [&](const char* key) {
      return step[key]
                 ? Offset{step[key].entries()[1].integer(0, 999), step[key].entries()[0].integer(0, 999)}
                 : Offset{};
    };
    const Image in = convert(backend(), load_image(folder() / step["input"].text()), precision);
    const Extent size{pair("shape").x, pair("shape").y};
    const Extent factor{(in.width() - pair("offset_yx").x) / size.width,
                        (in.height() - pair("offset_yx").y) / size.height};
    const Reduction reduction = step["reduce"].is("sum") ? Reduction::sum : Reduction::mean;
    Image out;
    if (step["op"].is("decimate")) {
      const std::vector<Field> sigma = step["sigma_px"].entries();
      DecimateOptions options{.reduction = reduction, .border = Border::periodic};
      if (step["file"].is("e_decimate_sigma.tif"))
        options = {sigma[1].number(), sigma[0].number(), reduction, Border::periodic};
      out = decimate(backend(), in, factor, options);
    }
    if (step["op"].is("bin")) out = bin(backend(), in, factor, reduction, pair("offset_yx"));
    if (step["op"].is("pad"))
      out = pad(backend(), in, size, {pair("origin_yx"), Border::constant, step["value"].number()});
    if (step["op"].is("crop")) out = crop(backend(), in, {pair("origin_yx"), size});
    CAPTURE(step["file"].text());
    CHECK(relative_l2(values_of(out), stored(step["file"].text())) < 1e-6);
  }
}

TEST_CASE("syris f and g: a mesh and metaballs are projected", "[syris]") {
  const auto truth = [](const std::string& body, const Field& shape) {
    return values_of(
        simulate(backend(), in_precision(concat("source: {energy: 20 keV}\nsample: [{material: PMMA, ", body,
                                                "}]\n", detector_of(shape, "1", "0"), periodic_samples)))
            .truth[0]);
  };
  const Field mesh = case_named("f_mesh");
  for (const Field& run : mesh["runs"].entries()) {
    CHECK(relative_l2(truth(concat("shape: mesh, file: f_mesh.obj, unit: um, position: {x: 0.3 um, y: -0.4 "
                                   "um}, rotation: {axis: [",
                                   join(run["axis_xyz"].parts(), ", "), "], angle: ", run["angle_deg"].text(),
                                   " deg}"),
                            mesh["shape"]),
                      stored(run["file"].text())) < 1e-6);
  }
  Words balls;
  for (const Field& ball : case_named("g_metaballs")["balls_x_y_z_r_um"].entries()) {
    const Words n = ball.parts();
    balls.push_back(
        concat("{position: [", n[0], " um, ", n[1], " um, ", n[2], " um], radius: ", n[3], " um}"));
  }
  // Its rays start at the corner of the first pixel.
  CHECK(relative_l2(truth(concat("shape: metaballs, position: {x: -63.5 um, y: -47.5 um}, balls: [",
                                 join(balls, ", "), "]"),
                          case_named("g_metaballs")["shape"]),
                    stored("g_metaballs_exact_um.tif")) < 1e-6);
}

TEST_CASE("syris h: the flux of a bending magnet and a wiggler", "[syris]") {
  const Field one = case_named("h_flux")[GENERATE("bending_magnet", "wiggler")];
  const Magnet magnet{one["electron_GeV"].number() * units::GeV, one["current_A"].number() * units::ampere,
                      one["field_T"].number() * units::tesla, one["multiplier"].integer(1, 99)};
  Values ours;
  Values syris;
  Values exact;
  for (const Words& row : load_csv(folder() / one["file"].text())) {
    ours.push_back(1e-6 *
                   magnet.angular_flux(number_in(row[0]) * keV, 1e-6 * number_in(row[1]) * units::rad));
    syris.push_back(number_in(row[3]));
    exact.push_back(number_in(row[5]));
  }
  CHECK(relative_l2(ours, exact) < 1e-6);
  CHECK(relative_l2(ours, syris) == Approx(one["departures"]["exact_Ec"]["rel_l2"].number()).epsilon(0.02));
}

TEST_CASE("syris i: a source blurs a stored intensity", "[syris]") {
  const TemporaryFolder scratch;
  Experiment experiment =
      in_precision(concat("source: {energy: 20 keV, distance: 30 m, geometry: parallel, size: {x: 503 um, y: "
                          "142 um}}\nmaterials: {absorber: {delta: 0, beta: 1e-6}}\n",
                          absorber_for(scratch, "i_input.tif", 1, 1),
                          detector_of(case_named("i_source_blur")["shape"], "1", "0.5"), periodic_samples));
  // The same angles over so short a way that nothing diffracts, and only the blur acts.
  experiment.detector.distance /= 1e6;
  *experiment.source.distance /= 1e6;
  CHECK(relative_l2(image_of(experiment), stored("i_blurred.tif")) < 1e-6);

  // A shadow that lies on the detector is sharp from any source.
  experiment.optics = std::exchange(experiment.sample, {});
  experiment.optics[0].placements[0].pose.position.z = experiment.detector.distance;
  CHECK(relative_l2(image_of(experiment), stored("i_input.tif")) < 1e-6);
}

TEST_CASE("syris j: scintillator, lens and camera", "[syris]") {
  const TemporaryFolder scratch;
  std::string emission;
  std::string efficiency;
  for (const Words& row : load_csv(folder() / "j_spectra.csv")) {
    emission += concat(row[0], " ", row[1], "\n");
    efficiency += concat(row[0], " ", row[2], "\n");
  }
  // 1e6 photons a second in each of its 0.5 µm samples. Its wavelength is 1.1e-7 shorter than ours.
  const auto counts = [&](const std::string& psf, int bits) {
    return image_of(in_precision(concat(
        "source: {energy: 20 keV, flux: 4e12 /s/mm2}\nmaterials: {absorber: {delta: 0, beta: 1e-6}}\n",
        absorber_for(scratch, "j_input.tif", 1e6, 0.5),
        "detector:\n  {distance: 0 m, width: 32, height: 32, exposure: 50 ms, noise: false, psf_fwhm: ", psf,
        ",\n  scintillator: {material: {delta: 0, beta: ",
        case_named("j_detector")["scintillator"]["beta"].text(),
        "}, thickness: 50 um, light_yield: 14, emission: '", scratch.write("emission.txt", emission).string(),
        "'},\n  objective: {magnification: 5, numerical_aperture: 0.25, transmission: 0.8},\n",
        "  camera: {pixel_size: 10 um, gain: 0.25, dark_current: 2000, bits: ", bits,
        ", quantum_efficiency: '", scratch.write("qe.txt", efficiency).string(),
        "'}}\nsimulation: {supersampling: 4, padding: none}")));
  };
  CHECK(relative_l2(counts("1 px", 24), stored("j_counts.tif")) < 1e-6);
  CHECK(relative_l2(counts("0 px", 24), stored("j_counts_bin_only.tif")) < 1e-6);
  CHECK(max_difference(counts("1 px", 12), stored("j_counts_12bit.tif")) <= 1);
}

TEST_CASE("syris k: delta and beta", "[syris]") {
  for (const Words& row : load_csv(folder() / "k_delta_beta.csv")) {
    const OpticalConstants ours =
        Material::named(row[0], number_in(row[2]) * units::g_per_cm3).at(number_in(row[3]) * keV);
    CAPTURE(row[0], row[3]);
    CHECK(ours.delta / number_in(row[6]) == Approx(1).epsilon(1e-6));
    CHECK(ours.beta / number_in(row[7]) == Approx(1).epsilon(1e-6));
    CHECK(number_in(row[4]) / ours.delta == Approx(1).epsilon(2.5e-3));
  }
}

}  // namespace phaseline::test
