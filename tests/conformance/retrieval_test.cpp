// The cases of reference/retrieval, and the measured radiographs, through the command line.
#include "tests/conformance/shared.hpp"
#include "tests/support/reference.hpp"

namespace phaseline::test {
namespace {

using app::Field;

std::string quoted_path(const std::string& name) {
  return concat("'", (shared_folder() / name).string(), "'");
}

std::string flags_for(const Field& one) {
  const Field p = one["parameters"];
  const std::string formula = one["formula"].text();
  if (formula.starts_with("unsharp")) {
    return concat(
        "--energy 20keV --distance 0m --pixel-size 1um --delta-beta 1 --quantity transmission "
        "--unsharp-form ",
        formula.substr(8), " --unsharp-sigma ", p["sigma_px"].text(), " --unsharp-coefficient ",
        p["c"].text());
  }
  const std::string quantity =
      one["quantity"].is("minus_log") ? "attenuation" : split(one["quantity"].text(), '_')[0];
  std::string flags =
      concat("--method ", formula, " --quantity ", quantity, " --energy ", p["energy_kev"].text(),
             "keV --distance ", p["distance_m"].text(), "m --pixel-size ", p["pixel_size_m"].text(),
             "m --padding ", p["pad_mode"].text());
  if (!p["pad_mode"].is("none"))
    flags += concat(" --padded-size ", p["padded_shape"].parts()[1], "x", p["padded_shape"].parts()[0]);
  flags += p["delta_beta"] ? " --delta-beta " + p["delta_beta"].text()
                           : concat(" --delta ", p["delta"].text(), " --beta ", p["beta"].text());
  if (p["source_distance_m"]) flags += concat(" --source-distance ", p["source_distance_m"].text(), "m");
  if (p["alpha_low"])
    flags += concat(" --ctf-alpha-low ", p["alpha_low"].text(), " --ctf-alpha-high ", p["alpha_high"].text());
  return p["divide_by_mean"].is("true") ? flags + " --divide-by-mean" : flags;
}

}  // namespace

TEST_CASE("every retrieval case agrees, or differs by as much as is known", "[retrieval]") {
  const std::string precision = GENERATE("single", "double");
  app::Node cases = app::load_yaml(shared_folder() / "reference/retrieval/cases.yaml");
  int matches = 0;
  for (const Field& one : Field(cases)["cases"].entries()) {
    const bool match = one["role"].is("match");
    if (!match && precision == "double") continue;
    const TemporaryFolder folder;
    succeed(folder, concat("retrieve ", quoted_path("reference/retrieval/" + one["input"].text()),
                           " -o out.tif --precision ", precision, " ",
                           replace_all(flags_for(one), "generalised_", "generalized-")));
    Values result = read_values(folder / "out.tif");
    for (double& value : result) value *= one["quantity"].is("thickness_m") ? 1e-6 : 1;
    const double difference =
        max_difference(result, read_values(shared_folder() / "reference/retrieval" / one["output"].text()));
    CAPTURE(one["name"].text(), precision);
    if (match) {
      CHECK(difference <= one["tolerance_max_abs"].number());
      ++matches;
    } else {
      CHECK(difference == Approx(one["vs_formula"]["max_abs"].number()).epsilon(0.02));
    }
  }
  CHECK(matches == 10);
}

TEST_CASE("the smooth one of the four rods has an attenuation of 0.139", "[samples]") {
  const TemporaryFolder folder;
  succeed(folder, concat("retrieve ", quoted_path("samples/radiographs/four_rods_sample.tif"), " --flats ",
                         quoted_path("samples/radiographs/four_rods_reference.tif"),
                         " -o out.tif --energy 25keV --distance 0.7m --pixel-size 6.5um --delta-beta 2335"));
  const double centre =
      std::ranges::max(reference::crop(read_values(folder / "out.tif"), {2220, 430}, {{700, 215}, {300, 1}}));
  WARN("the rod's attenuation is " << centre);
  CHECK(centre == Approx(0.139).margin(0.001));
}

TEST_CASE("the spider hair is sharpest at its stated distance", "[samples]") {
  // In focus, the phase is flat beside the hair, and so its gradient is sparse.
  const auto sparseness = [](double share) {
    const TemporaryFolder folder;
    succeed(
        folder,
        concat("retrieve ", quoted_path("samples/radiographs/spider_hair_hologram.tiff"),
               " -o out.tif --method ctf --quantity phase --energy 11keV ",
               "--pixel-size 104.735263nm --delta-beta 500 --ctf-alpha-low 1e-3 --divide-by-mean --distance ",
               0.07888096 * share, "m"));
    const Values phase = read_values(folder / "out.tif");
    const Values slopes = tabulate({510, 510}, [&](std::size_t x, std::size_t y) {
      return std::hypot(phase[512 * y + x + 2] - phase[512 * y + x],
                        phase[512 * (y + 2) + x] - phase[512 * y + x]);
    });
    return std::sqrt(variance_of(slopes)) / mean_of(slopes);
  };
  const double focused = sparseness(1);
  CHECK(focused > sparseness(0.7));
  CHECK(focused > sparseness(1.3));
}

TEST_CASE("the Savu projection's 0/0 pixel is repaired, from TIFF, EDF and HDF5 alike",
          "[samples][pitfall]") {
  const TemporaryFolder folder;
  const std::string settings =
      " --frames 0 --energy 20keV --distance 10cm --pixel-size 5um --source-distance none --delta-beta 100";
  const std::string references = concat(" --flats ", quoted_path("samples/radiographs/savu_flat.tiff"),
                                        " --darks ", quoted_path("samples/radiographs/savu_dark.tiff"));
  const Outcome outcome =
      succeed(folder, concat("retrieve ", quoted_path("samples/radiographs/savu_raw_00000.tiff"), references,
                             settings, " -o a.tif"));
  CHECK(outcome.number("repaired_pixels") == 1);
  for (const std::string& input :
       {quoted_path("samples/edf/gen_u16_4frames.edf") + references,
        quoted_path("samples/hdf5/gen_nxtomo.nx"), quoted_path("samples/hdf5/gen_dxchange_lzf.h5")}) {
    succeed(folder, concat("retrieve ", input, settings, " -o b.tif --overwrite"));
    CHECK(read_values(folder / "b.tif") == read_values(folder / "a.tif"));
  }
}

}  // namespace phaseline::test
