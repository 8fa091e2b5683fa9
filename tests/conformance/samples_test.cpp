// The sample files, against samples/expected.csv.
#include <numeric>

#include "apps/scans/inputs.hpp"
#include "apps/settings/tables.hpp"
#include "core/io/mesh.hpp"
#include "core/io/table.hpp"
#include "tests/conformance/shared.hpp"
#include "tests/support/experiments.hpp"

namespace phaseline::test {
namespace {

enum Column { file, item, shape, dtype, lowest, highest, sum, triangles, closed, volume };

Path samples() { return shared_folder() / "samples"; }

std::vector<Words> expected_rows(std::initializer_list<std::string_view> folders) {
  std::vector<Words> rows = load_csv(samples() / "expected.csv");
  std::erase_if(rows, [&](const Words& row) {
    return std::ranges::count(folders, split(row[file], '/')[0]) == 0 || row[file].ends_with(".fits.gz");
  });
  REQUIRE(rows.size() > 5);
  return rows;
}

Spectrum spectrum_of(const std::string& name, const std::string& keys = "") {
  return experiment_from(concat("source: {spectrum: {file: ", name, keys,
                                "}}\ndetector: {distance: 1 cm, pixel_size: 1 um, width: 1, height: 1}"),
                         samples() / "tables")
      .source.spectrum;
}

}  // namespace

TEST_CASE("every TIFF, EDF and HDF5 sample has its expected values", "[samples]") {
  const TemporaryFolder folder;
  for (const Words& row : expected_rows({"radiographs", "tiff", "edf", "hdf5"})) {
    const Outcome info = succeed(folder, concat("info '", (samples() / row[file]).string(),
                                                row[item].empty() ? "" : ":/", row[item], "'"));
    Words sizes{info.text("frames"), info.text("height"), info.text("width"), info.text("channels")};
    Words expected = split(row[shape], 'x');
    std::erase(sizes, "1");
    std::erase(expected, "1");
    CAPTURE(row[file], row[item]);
    CHECK(sizes == expected);
    CHECK(info.text("dtype") == row[dtype]);
    CHECK(info.number("min") == number_in(row[lowest]));
    CHECK(info.number("max") == number_in(row[highest]));
    CHECK(std::abs(info.number("sum") / number_in(row[sum]) - 1) <=
          (row[dtype].starts_with("float") ? 1e-12 : 0));
  }
}

TEST_CASE("scans bring their flats, darks and angles", "[samples]") {
  const io::Recording tooth = app::open_input({samples() / "hdf5/tooth.h5"}).recording;
  CHECK(tooth.scan.flats.at(0).frames->frames() == 10);
  CHECK(tooth.acquisition.angles_deg.back() == Approx(179.005525));
  const io::Recording diad =
      app::open_input({samples() / "hdf5/k11-18014.nxs:/entry/imaging/data"},
                      {{"", "/entry/instrument/imaging/image_key", "/entry/imaging/gts_theta_value"}})
          .recording;
  CHECK(diad.scan.projections->frames() == 3001);
  CHECK(diad.scan.darks->frames() == 100);
  CHECK(diad.acquisition.angles_deg.size() == 3001);
  CHECK(app::open_input({samples() / "hdf5/k11-18014.nxs"}).recording.acquisition.angles_deg ==
        diad.acquisition.angles_deg);
}

TEST_CASE("a missing link is named in one line, and bitshuffle needs no plugin", "[samples][pitfall]") {
  const TemporaryFolder folder;
  CHECK_CONTAINS(
      refused(folder, concat("info '", (samples() / "hdf5/nxtomo_dangling_link.nxs").string(), "'")),
      ", which is missing or cannot be read");
  const Outcome outcome =
      Process(folder, concat("info '", (samples() / "hdf5/bitshuffle_lz4.h5").string(), "'"),
              {"HDF5_PLUGIN_PATH=" + folder.path().string()})
          .wait();
  CHECK(outcome.status == 0);
}

TEST_CASE("closed meshes project to their volumes, and the open one is named as such", "[samples][pitfall]") {
  for (const Words& row : expected_rows({"meshes"})) {
    const TriangleMesh surface = io::read_mesh(samples() / row[file]);
    CAPTURE(row[file]);
    CHECK(concat(surface.triangles.size()) == row[triangles]);
    if (row[closed] == "no") {
      CHECK_REFUSED(Mesh(surface, um), "the mesh is open");
      continue;
    }
    const Mesh mesh(surface, um);
    const auto& [low, high] = mesh.bounds();
    Body body = body_at(
        mesh, {-(low[0] + high[0]) / 2 * um, -(low[1] + high[1]) / 2 * um, -(low[2] + high[2]) / 2 * um});
    body.placements.push_back({{{}, {{1, 2, 0.5}, 40.0 * units::deg}}});
    const double step = std::hypot(high[0] - low[0], high[1] - low[1], high[2] - low[2]) / 1000;
    const Values thickness = values_of(project(
        backend(), {body}, 1, SampleGrid::centred({1024, 1024}, {step * um, step * um}), Precision::float64));
    CHECK(std::ranges::min(thickness) > -1e-8);
    CHECK((mesh.triangles_turned() > 0) == row[volume].empty());
    if (!row[volume].empty())
      CHECK(std::accumulate(thickness.begin(), thickness.end(), 0.0) * step * step ==
            Approx(number_in(row[volume])).epsilon(1e-4));
  }
}

TEST_CASE("every table has its expected columns", "[samples][pitfall]") {
  for (const Words& row : expected_rows({"tables"})) {
    const io::Table table = io::read_table(samples() / row[file]);
    const Values column = table.column(row[item] == "column 1" ? 0 : 1);
    CAPTURE(row[file], row[item]);
    CHECK(concat(table.rows.size(), "x", table.rows[0].size()) == row[shape]);
    CHECK(std::accumulate(column.begin(), column.end(), 0.0) == Approx(number_in(row[sum])).epsilon(1e-12));
  }
}

TEST_CASE("spectra are read right, or the message names the key that settles it", "[samples][pitfall]") {
  CHECK(in(mean_energy(spectrum_of("gen_spekcalc_layout.spec")), keV) ==
        Approx(32.4824));  // As its header says.
  CHECK(in(mean_energy(spectrum_of("gen_spekpy_layout.spk")), keV) == Approx(32.4824));
  const Spectrum tube = spectrum_of("tungsten_30kVp.spc");
  CHECK(in(tube.back().energy, keV) == Approx(29.5));
  CHECK(in(mean_energy(tube), keV) == Approx(19.3).margin(0.3));
  CHECK(spectrum_of("spectra_undulator.dc0")[1].photons == Approx(2.406e12 * 1000 / 1.1));
  CHECK_REFUSED(spectrum_of("xop_bending_magnet.dat"), "set energy_unit, and weights too");
  const Spectrum magnet = spectrum_of("xop_bending_magnet.dat", ", energy_unit: eV, weights: power");
  CHECK(magnet[0].photons / magnet[10].photons == Approx(2 * 0.00011744818 / 0.00018194434));
}

TEST_CASE("a CXRO table gives the constants that xraylib does", "[samples]") {
  app::Node settings =
      app::parse_yaml("table: cxro_SiO2.txt", {.name = "test.yaml", .folder = samples() / "tables"});
  const OpticalConstants table =
      app::read_material_table(app::Field(settings)["table"], app::Field(settings)).at(8.0 * keV);
  const OpticalConstants quartz = Material::named("quartz").at(8.0 * keV);
  CHECK(table.delta / quartz.delta == Approx(1).epsilon(0.005));
  CHECK(table.beta / quartz.beta == Approx(1).epsilon(0.05));
}

}  // namespace phaseline::test
