#include "apps/commands/command.hpp"
#include "apps/settings/experiment_file.hpp"
#include "apps/settings/sections.hpp"
#include "apps/settings/types.hpp"

namespace phaseline::app {
namespace {

constexpr std::string_view spectrum_header = "energy (keV),photons";

/// From where a thousandth of the photons lie below, to where as many lie above.
std::array<double, 2> plotted_kev(const Spectrum& spectrum) {
  const double total = total_photons(spectrum);
  std::array<double, 2> ends{};
  double below = 0;
  for (const Line& line : spectrum) {
    if (below <= 1e-3 * total) ends[0] = in(line.energy, units::keV);
    if (below < (1 - 1e-3) * total) ends[1] = in(line.energy, units::keV);
    below += line.photons;
  }
  return ends;
}

/// A bar for each band of energies, in text.
void plot_spectrum(Summary& summary, const Spectrum& spectrum) {
  constexpr int most_bars = 30;
  constexpr int longest_bar = 50;
  const auto [from, to] = plotted_kev(spectrum);
  if (to <= from) return;
  // A round width holds the same number of a table's rows in each band.
  double width = std::pow(10, std::floor(std::log10((to - from) / most_bars)));
  for (const double factor : {2.0, 2.5, 2.0}) width *= (to - from) / width > most_bars ? factor : 1;
  const auto band_of = [width](double kev) { return static_cast<int>(std::floor(kev / width + 1e-6)); };
  std::vector<double> bands(band_of(to) - band_of(from) + 1);
  for (const Line& line : spectrum) {
    const int band = band_of(in(line.energy, units::keV)) - band_of(from);
    if (band >= 0 && band < std::ssize(bands)) bands[band] += line.photons;
  }
  const double most = std::ranges::max(bands);
  for (int band = 0; band < std::ssize(bands); ++band) {
    summary.line(concat("  ", (band_of(from) + band) * width, " keV"), "|",
                 std::string(std::lround(longest_bar * bands[band] / most), '#'));
  }
}

void describe_harmonics(Summary& summary, const Undulator& undulator) {
  Words peaks;
  for (const int n : undulator.harmonics()) {
    peaks.push_back(concat(n, " at ", to_text(undulator.energy_of_harmonic(n), 5)));
    summary["harmonics"].push_back({{"n", n},
                                    {"energy_kev", in(undulator.energy_of_harmonic(n), units::keV)},
                                    {"flux_per_s_mrad2_0.1%bw", 1e-6 * undulator.angular_flux(n)},
                                    {"relative_fwhm", undulator.relative_width(n)}});
  }
  summary.line("harmonics", first_few(peaks));
}

/// The beam that reaches the sample, behind the source's filters.
class SpectrumAtSample final : public Command {
 public:
  Options options() override {
    return {
        experiment_option(experiment_),
        output_option(output_, "FILE.csv", "A table of its lines, which source.spectrum can read", optional)};
  }

  Summary run(Job& job) override {
    Node document = experiment_.load(job.overrides);
    const Field root(document);
    check_top_level(root);
    if (!root["source"]) root["source"].fail("is missing");
    const Source source = source_section().read(root["source"]).source;
    Spectrum lines = root["source"].explain([&] { return source.filtered_spectrum(); });
    std::erase_if(lines, [](const Line& line) { return !(line.photons > 0); });
    std::ranges::sort(lines, {}, &Line::energy);
    require(!lines.empty(), "no photon gets through the filters");
    if (source.tube) job.warn(source.tube->advice());

    Summary summary;
    describe(summary, lines, source.absolute);
    if (source.undulator) describe_harmonics(summary, *source.undulator);
    plot_spectrum(summary, lines);
    for (Line& line : lines) line.photons *= source.absolute ? 1e-6 : 1;
    for (const Line& line : lines) {
      summary.details["energy_kev"].push_back(in(line.energy, units::keV));
      summary.details["photons"].push_back(line.photons);
    }
    if (!output_) return summary;
    write(lines, source.absolute, job.overwrite);
    job.describe_output(summary, *output_, "");
    return summary;
  }

 private:
  static void describe(Summary& summary, const Spectrum& lines, bool is_absolute) {
    const Length layer = half_value_layer(lines, Material::named("Al"));
    summary.line("energy", to_text(mean_energy(lines), 5), " on average over the photons");
    summary.line("hardness", to_text(layer, 3), " of aluminium halve the air kerma");
    summary.add({{"mean_energy_kev", in(mean_energy(lines), units::keV)},
                 {"flux_per_s_mm2", nullptr},
                 {"hvl_al_mm", in(layer, units::mm)}});
    if (!is_absolute) return summary.line("flux", "unknown without source.flux");
    summary.line("flux", format_number(1e-6 * total_photons(lines), 4), " photons/s/mm2 at the sample, and ",
                 format_number(air_kerma(lines), 3), " Gy/s of air kerma");
    summary.add({{"flux_per_s_mm2", 1e-6 * total_photons(lines)}, {"air_kerma_gy_per_s", air_kerma(lines)}});
  }

  void write(const Spectrum& lines, bool is_absolute, bool overwrites) const {
    const Path& path = *output_;
    require(lowercase(path.extension().string()) == ".csv", "the output ", quote(path.string()),
            " must end in .csv");
    if (io::is_present(path)) {
      require(io::read_start(path, spectrum_header.size()) == spectrum_header, path.string(),
              " already exists, and did not come from spectrum, so not even --overwrite replaces it");
      require(overwrites, path.string(), " already exists; --overwrite replaces it");
    }
    std::string table = concat(spectrum_header, is_absolute ? " (1/s/mm2)\n" : "\n");
    for (const Line& line : lines)
      table +=
          concat(format_number(in(line.energy, units::keV), 10), ",", format_number(line.photons, 8), "\n");
    std::error_code ignored;  // The write says why it cannot be done.
    std::filesystem::create_directories(path.parent_path(), ignored);
    io::write_file(path, table);
  }

  DocumentSource experiment_;
  std::optional<Path> output_;
};

}  // namespace

CommandKind commands::spectrum() {
  return {.name = "spectrum",
          .purpose = "The spectrum, flux and half-value layer at the sample",
          .example = "configs/talbot_lau.yaml --set source.tube.voltage=50kV",
          .make = make<SpectrumAtSample>,
          .role = CommandKind::Role::answer,
          .heeded = Words{"set", "overwrite"}};
}

}  // namespace phaseline::app
