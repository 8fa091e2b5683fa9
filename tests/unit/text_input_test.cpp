// Experiment files, tables and meshes, as people write and save them.
#include <random>

#include "apps/settings/tables.hpp"
#include "core/io/mesh.hpp"
#include "core/io/table.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/support/experiments.hpp"

namespace phaseline::test {
namespace {

const std::string minimal = R"(source:
  energy: 15 keV
sample:
  - {shape: sphere, radius: 40 um, material: PMMA}
detector:
  distance: 5 cm
  pixel_size: 1 um
  width: 256
  height: 256
)";

Experiment changed(std::string_view from, std::string_view to) {
  return experiment_from(replace_all(minimal, from, to));
}

std::string as_utf16(const std::string& ascii) {
  std::string bytes = "\xff\xfe";
  for (const char c : ascii) bytes += {c, '\0'};
  return bytes;
}

/// The text in UTF-8, then in each other form that is read. Its characters are all below U+0100.
std::vector<std::string> in_every_encoding(const std::string& latin1) {
  std::string utf8;
  std::string little;
  std::string big;
  for (const char c : latin1) {
    const auto code = static_cast<unsigned char>(c);
    if (code >= 0x80) utf8 += static_cast<char>(0xc0U | code >> 6U);
    utf8 += static_cast<char>(code >= 0x80 ? code & 0xbfU : code);
    little += {c, '\0'};
    big += {'\0', c};
  }
  return {utf8, "\xef\xbb\xbf" + utf8, little, "\xff\xfe" + little, big, "\xfe\xff" + big, latin1};
}

/// keV and photons, line after line.
Values spectrum_in(const std::string& table, const std::string& keys = "") {
  const TemporaryFolder folder;
  folder.write("s.txt", table);
  app::Node settings =
      app::parse_yaml("{file: s.txt, " + keys + "}", {.name = "test.yaml", .folder = folder.path()});
  Values values;
  for (const Line& line : app::read_spectrum(app::Field(settings)["file"], app::Field(settings)))
    values.insert(values.end(), {in(line.energy, keV), line.photons});
  return values;
}

}  // namespace

TEST_CASE("an experiment file reads the same however it was saved", "[text]") {
  for (const std::string& text :
       {replace_all(minimal, "\n", "\r\n"), replace_all(minimal, "\n", "\r"), "\xef\xbb\xbf" + minimal,
        as_utf16(minimal), replace_all(minimal, " um", "\u00b5m"), replace_all(minimal, " um", " \u03bcm"),
        replace_all(minimal, " um", " \xb5m"), replace_all(minimal, "keV", "KeV"),
        replace_all(minimal, "1 um", "1e-6 m"), "---\n" + minimal + "...\n",
        replace_all(minimal, "sphere", "Sphere"),
        replace_all(minimal, "- {shape: sphere,", "- {<<: &ball {shape: sphere, radius: 1 um},")}) {
    CAPTURE(text);
    const Experiment experiment = experiment_from(text);
    CHECK(to_text(std::get<Sphere>(experiment.sample.at(0).shape).radius) == "40 um");
    CHECK(to_text(experiment.detector.pixel_size.y) == "1 um");
    CHECK(to_text(experiment.source.spectrum.at(0).energy) == "15 keV");
  }
}

TEST_CASE("one character beyond ASCII survives every encoding, however short the file", "[text][property]") {
  std::mt19937 random(1);
  for (const std::string& ascii : std::vector<std::string>{
           minimal, "1 2\n", "keV n\n10.5 1500\n20 0.25\n", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n",
           "# the spectrum of the tube at the end of the window\n10 1\n"}) {
    // Micro, degree, Ångström and the no-break space, which statistical detectors take for other letters.
    for (const char sign : {'\xb5', '\xb0', '\xc5', '\xa0'}) {
      const auto forms = in_every_encoding(std::string(ascii).insert(random() % ascii.size(), 1, sign));
      for (const std::string& bytes : forms) CHECK(io::normalise_text(bytes) == forms.front());
    }
  }
}

TEST_CASE("a mistake in an experiment file is named with its line and its remedy", "[text]") {
  CHECK_REFUSED(changed("pixel_size", "pixelsize"),
                "test.yaml:7: unknown key 'pixelsize' in detector; did you mean 'pixel_size'?");
  CHECK_REFUSED(changed("radius", "radious"),
                "test.yaml:4: unknown key 'radious' in sample.0; did you mean 'radius'?");
  CHECK_REFUSED(changed("shape", "shap"), "did you mean 'shape'?");
  CHECK_REFUSED(changed("5 cm", "5"), "test.yaml:6: detector.distance: '5' has no unit");
  CHECK_REFUSED(changed("5 cm", "-5 cm"), "must not be negative, as '-5 cm' is");
  CHECK_REFUSED(changed("1 um", "0,5 um"), "decimal point");
  CHECK_REFUSED(changed("40 um", "0 um"), "must be positive");
  CHECK_REFUSED(changed("  height: 256\n", ""), "detector.height: is missing");
  CHECK_REFUSED(changed("height", "width"), "test.yaml:9: the key 'width' appears twice");
  CHECK_REFUSED(changed("PMMA", "PMAA"), "did you mean 'PMMA'?");
  CHECK_REFUSED(changed("PMMA", "PMMA, inside: tube"), "no body of one material called 'tube'");
  CHECK_REFUSED(changed("PMMA", "PMMA, name: a, inside: a"), "inside each other");
  CHECK_REFUSED(changed("15 keV", "15 keV\n  wavelength: 1 A"), "cannot be combined with energy");
  CHECK_REFUSED(changed("PMMA}", "PMMA"), "not valid YAML");
  CHECK_REFUSED(changed("source:", "format_version: 2\nsource:"), "later release");
  CHECK_REFUSED(changed("source:", "materials: {PMMA: {delta: 1e-6, beta: 1e-9}}\nsource:\n  bandwidth: 1 %"),
                "one energy only");
  CHECK_REFUSED(experiment_from(""), "is empty");
}

TEST_CASE("YAML that is huge, deep or multiplied by aliases is refused", "[text]") {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n";
  for (int level = 1; level < 12; ++level)
    bomb +=
        concat("a", level, ": &a", level, " [", join(app::Words(10, concat("*a", level - 1)), ", "), "]\n");
  CHECK_REFUSED(app::parse_yaml(bomb, {.name = "f"}), "too many values");
  CHECK_REFUSED(app::parse_yaml("a: &a [*a]", {.name = "f"}), "contains it");
  CHECK_REFUSED(app::parse_yaml(std::string(1'000'000, '['), {.name = "f"}), "nested too deeply");
  CHECK_REFUSED(app::parse_yaml(join(app::Words(100'000, "-"), " "), {.name = "f"}), "nested too deeply");
  CHECK_REFUSED(app::parse_yaml(std::string(5U << 20U, '#'), {.name = "f"}), "limit of 4 MiB");
  CHECK_REFUSED(app::parse_yaml(",", {.name = "f"}), "not valid YAML");
}

TEST_CASE("overrides reach keys, list entries and named bodies", "[text]") {
  app::Node document = app::parse_yaml(replace_all(minimal, "{shape", "{name: ball, shape"), {.name = "f"});
  for (const char* assignment :
       {"sample.0.radius=3um", "sample.ball.position={x: 1 um}", "simulation.seed=7"})
    app::assign(document, app::parse_assignment(assignment, "--set"));
  const Experiment experiment = experiment_from(app::to_yaml(document));
  CHECK(to_text(std::get<Sphere>(experiment.sample[0].shape).radius) == "3 um");
  CHECK(to_text(experiment.sample[0].placements[0].pose.position.x) == "1 um");
  CHECK(experiment.numerics.seed == 7);
  CHECK_REFUSED(app::assign(document, app::parse_assignment("sample.3.radius=1um", "--set")),
                "has no entry '3'");
  CHECK_REFUSED(app::parse_assignment("detector.distance", "--set"), "KEY=VALUE");
}

TEST_CASE("a spectrum reads the same in every dialect", "[text][pitfall]") {
  for (const std::string& table : std::vector<std::string>{
           "energy_keV,photons\n10.5,1500\n20,0.25\n", "Energy (keV);Photons\r\n10,5;1500\r\n20;0,25\r\n",
           "E/keV\tN\n10,5\t1.500\n20\t0,25\n",
           "My tube, 2026\n\n# Energy [eV]  counts\n  10500.  1.5D3\n  2e4  .25  # last\n\nTotal 1500.25\n",
           "\"keV\",\"n\"\n\"10.5\",\"1,500\"\n\"20\",\"0.25\"\n", as_utf16("keV\tn\n10.5\t1500\n20\t0.25\n"),
           "kVp hvMIN\n80 8\nkeV n\n20 0.25\n10.5 1500\n", "keV n\n10.5 1500\n20 0.25\n30 -1\n",
           ",photons,energy (keV)\n0,1500,10.5\n1,0.25,20\n",
           "keV,n,note\n10.5,1500,K line\n,,\n20,0.25,\n"}) {
    CAPTURE(table);
    CHECK(max_difference(spectrum_in(table), {10.5, 1500, 20, 0.25}) < 1e-9);
  }
}

TEST_CASE("a spectrum's density is turned into photons", "[text][pitfall]") {
  const std::string table = "10 6\n20 6\n40 6\n";
  CHECK(max_difference(spectrum_in(table, "energy_unit: keV, weights: per_kev"), {10, 60, 20, 90, 40, 120}) <
        1e-9);
  CHECK(max_difference(spectrum_in("keV ph/s/0.1%bw\n" + table), {10, 6000, 20, 4500, 40, 3000}) < 1e-9);
  const Values power = spectrum_in(table, "energy_unit: keV, weights: power");
  CHECK(power[1] / power[5] == Approx(2));
}

TEST_CASE("a table that leaves doubt is refused, naming the line or the key", "[text][pitfall]") {
  CHECK_REFUSED(spectrum_in("10 1\n20 2\n"), "set energy_unit, and weights too");
  CHECK_REFUSED(spectrum_in("# Mean energy: 19.3 keV\n10000 1\n20000 2\n"), "set energy_unit");
  CHECK_REFUSED(spectrum_in("eV power\n10 1\n20 2\n"), "set weights");
  CHECK_REFUSED(spectrum_in("keV;n\n10;1,500\n20;2,250\n"), "s.txt:2: '1,500' may have a decimal comma");
  CHECK_REFUSED(spectrum_in("keV n\n10 1\n20 oops\n30 2\n"), "s.txt:3: '20 oops' is not a row");
  CHECK_REFUSED(spectrum_in("keV n\n10 1\n20 2\n30\n"), "s.txt:4");
  CHECK_REFUSED(spectrum_in("keV,n\n#DIV/0!,1\n20,2\n30,3\n"), "s.txt:2: '#DIV/0!,1' is not a row");
  CHECK_REFUSED(spectrum_in("keV,n\n10,1\n20,2\n#N/A,3\n"), "s.txt:4");
  CHECK_REFUSED(spectrum_in("keV n\n10 1\n30 -2\n40 2\n"), "s.txt:3: the weight -2 is negative");
  CHECK_REFUSED(spectrum_in("keV n\n10 1\n30 1\n20 1\n40 1\n"), "s.txt:4: the energy 20");
}

TEST_CASE("meshes are read from OBJ and from both kinds of STL", "[text]") {
  const TriangleMesh quad = io::parse_mesh(
      "v 0 0 0\r\nv 1 0 0\r\nvn 0 0 1\r\nv 1,5 1 0\r\nv 0 1 \\\r\n 2\r\nf 1/1/1 2//1 -2 -1 # a quad\r\n",
      "m");
  CHECK(quad.triangles == std::vector<std::array<int, 3>>{{0, 1, 2}, {0, 2, 3}});
  CHECK(quad.vertices[2][0] == 1.5);
  CHECK(quad.vertices[3][2] == 2);
  const std::string facet =
      "SOLID a\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nVERTEX 1 0 0\nvertex 0 2e0 "
      "0\nendloop\nendfacet\nendsolid\n";
  std::string binary = "solid, but binary";
  binary.resize(134);
  binary[80] = 1;
  const std::array<float, 12> record{0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 2, 0};
  std::memcpy(&binary[84], record.data(), sizeof record);
  CHECK(io::parse_mesh(binary, "m").vertices == io::parse_mesh(facet, "m").vertices);
  CHECK_REFUSED(io::parse_mesh(binary.substr(0, 120), "m"), "cut short");
  CHECK_REFUSED(io::parse_mesh("v 0 0 0\nf 1 2 3\n", "m"), "uses vertex 3, but there are 1");
  CHECK_REFUSED(io::parse_mesh("v 0 0 0\nv 0 x 0\n", "m"), "m:2: 'x' is not a coordinate");
}

TEST_CASE("random tables survive a round trip in every dialect", "[text][property]") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    const std::string separator = std::array{",", ";", "\t", "  ", ", "}[seed % 5];
    const bool decimal_comma = separator[0] != ',' && seed % 2 == 0;
    const int columns = 2 + static_cast<int>(seed % 3);
    const Values values = random_values(std::size_t{4} * columns, -1, std::pow(10, seed % 23), seed);
    std::string text = seed % 7 == 0 ? "" : "A title\n";
    for (std::size_t i = 0; i < values.size(); ++i) {
      text += concat(replace_all(format_exact(values[i]), ".", decimal_comma ? "," : "."),
                     (i + 1) % columns == 0 ? "\r\n" : separator);
    }
    Values read;
    for (const Values& row : io::parse_table(text, "t").rows) read.insert(read.end(), row.begin(), row.end());
    CAPTURE(text);
    REQUIRE(read == values);
  }
}

TEST_CASE("damaged input is read or refused, and nothing else", "[text][property]") {
  std::mt19937 random(1);
  for (const fuzz::Target& target : fuzz::targets()) {
    CAPTURE(target.name);
    for (const std::string& seed : target.seeds) {
      REQUIRE(refusal([&] { target.read(seed); }) == "<>");
      for (int trial = 0; trial < 300; ++trial) {
        std::string bytes = seed;
        for (int edit = 0; edit <= trial % 3; ++edit) {
          const std::size_t at = random() % bytes.size();
          bytes.replace(at, random() % 3,
                        trial % 2 == 0 ? std::string(1, static_cast<char>(random()))
                                       : seed.substr(random() % seed.size(), random() % 6));
        }
        CAPTURE(bytes);
        REQUIRE_NOTHROW(fuzz::read_or_refuse(target, bytes));
      }
    }
  }
}

}  // namespace phaseline::test
