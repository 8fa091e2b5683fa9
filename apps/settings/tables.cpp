#include "apps/settings/tables.hpp"

#include <algorithm>

#include "apps/settings/named_data.hpp"
#include "apps/settings/types.hpp"

namespace phaseline::app {
namespace {

bool mentions(const std::string& text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words,
                             [&](std::string_view word) { return text.find(word) != std::string::npos; });
}

/// The header's last line that names an energy unit: the one over the columns, not one about the source.
std::string unit_line(const io::Table& table, std::string& unit) {
  const Words lines = split(table.header, '\n');
  int looked_at = 0;
  for (auto line = lines.rbegin(); line != lines.rend() && looked_at < 3; ++line) {
    if (line->find_first_of("abcdefghijklmnopqrstuvwxyz") == std::string::npos) continue;
    ++looked_at;
    std::string letters = *line;
    const auto is_other = [](char c) { return (c < 'a' || c > 'z') && !is_digit(c) && c != '/'; };
    std::ranges::replace_if(letters, is_other, ' ');
    std::string before;
    for (const std::string& word : split(letters, ' ')) {
      // "Mean energy: 19.3 keV" states a value, and "photons/keV" belongs to another column.
      const std::string bare =
          word.starts_with("e/") || word.starts_with("energy/") ? word.substr(word.find('/') + 1) : word;
      if ((bare == "ev" || bare == "kev" || bare == "mev") && !to_number(before) && before != "per") {
        unit = bare == "mev" ? "MeV" : replace_all(bare, "v", "V");
        return *line;
      }
      if (!word.empty()) before = word;
    }
  }
  return {};
}

int energy_column(const io::Table& table) {
  if (const auto labelled = table.column_labelled({"energ"})) return *labelled;
  const bool indexed = !table.labels.empty() && table.labels[0].empty();
  return indexed ? 1 : 0;
}

/// Turns the table round if its energies fall.
std::vector<Energy> read_energies(io::Table& table, const Field& file, const Field& settings,
                                  std::string_view more_advice) {
  const Field unit_field = settings["energy_unit"];
  if (!unit_field) {
    std::string unit;
    unit_line(table, unit);
    if (unit.empty())
      file.fail(table.name, " does not say whether its energies are in eV or keV; set energy_unit",
                more_advice);
    unit_field.set(unit);
  }
  const auto unit = app::unit<Energy>().read(unit_field);
  std::vector<double> values = file.explain([&] { return table.column(energy_column(table)); });
  if (values.front() > values.back()) {
    std::ranges::reverse(values);
    std::ranges::reverse(table.rows);
    std::ranges::reverse(table.lines);
  }
  std::vector<Energy> energies;
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (values[row] < 0 || (row > 0 && values[row] <= values[row - 1]))
      file.fail(table.name, ":", table.lines[row], ": the energy ", values[row],
                " is negative, repeated or out of order");
    energies.push_back(values[row] * unit);
  }
  return energies;
}

enum class Weights { photons, per_kev, per_bandwidth, power };

Type<Weights> weights_type() {
  return one_of<Weights>({{"photons", Weights::photons},
                          {"per_kev", Weights::per_kev},
                          {"per_0.1%bw", Weights::per_bandwidth},
                          {"power", Weights::power}});
}

Weights read_weights(const io::Table& table, const Field& file, const Field& settings) {
  const Type<Weights> type = weights_type();
  const Field weights = settings["weights"];
  if (!weights) {
    std::string unit;
    std::string line = unit_line(table, unit);
    for (const std::string& label : table.labels) line += " " + label;
    if (mentions(line, {"power", "watt", "w/", "[w]", "(w)"}))
      file.fail(table.name, " seems to hold power, not photons; set weights to one of ",
                join(type.form.words, ", "));
    // These are the energy's unit.
    line = replace_all(replace_all(" " + line, "energy/kev", ""), " e/kev", "");
    const bool per_kev = mentions(line, {"/kev", "kev^-1", "*kev)", "per kev", "]^-1"});
    const Weights density = per_kev ? Weights::per_kev : Weights::photons;
    weights.set(type.show(mentions(line, {"0.1%", "0.1 %"}) ? Weights::per_bandwidth : density));
  }
  return type.read(weights);
}

/// The photons in one row, given the keV that it spans.
double photons_in(Weights weights, double value, Energy energy, double width_kev) {
  switch (weights) {
    case Weights::per_kev: return value * width_kev;
    case Weights::per_bandwidth: return value * width_kev / (1e-3 * in(energy, units::keV));
    case Weights::power: return value * 1e3 * width_kev / energy.value();  // Watts for each eV.
    case Weights::photons: break;
  }
  return value;
}

/// One column of weights, whose energies go up in even steps from the first step.
io::Table open_column(const Field& file, const Field& settings) {
  const double step = in(settings["energy_step"].quantity<Energy>(positive), units::keV);
  const double first = settings["first_energy"]
                           ? in(settings["first_energy"].quantity<Energy>(not_negative), units::keV)
                           : step;
  if (settings["energy_unit"] && !settings["energy_unit"].is("kev"))
    settings["energy_unit"].fail("has no effect with energy_step");
  io::Table table{.name = file.file_name(), .header = "energy (kev)\n"};
  for (const double weight : read_list(file)) {
    table.rows.push_back({first + step * static_cast<double>(table.rows.size()), weight});
    table.lines.push_back(static_cast<int>(table.rows.size()));
  }
  return table;
}

io::Table open_spectrum(const Field& file, const Field& settings) {
  if (settings["energy_step"]) return open_column(file, settings);
  if (settings["first_energy"]) settings["first_energy"].fail("has no effect without energy_step");
  io::Table table;
  try {
    table = read_table(file);
  } catch (const InputError& error) {
    const bool has_one_column = std::string_view(error.what()).ends_with("two or more numbers");
    throw InputError(error.what(), has_one_column ? "; for one column of weights, set energy_step" : "");
  }
  const auto is_number = [](double value) { return !std::isnan(value); };
  if (table.rows.size() == 2 && table.rows[0].size() > 2 && table.labels.empty() &&
      std::ranges::all_of(table.rows[0], is_number) && std::ranges::is_sorted(table.rows[0]))
    file.fail(table.name,
              " has two long rows, so it may hold its energies in the first row or in the first column; "
              "write two columns, or label them");
  return table;
}

}  // namespace

Spectrum read_spectrum(const Field& file, const Field& settings) {
  io::Table table = open_spectrum(file, settings);
  note_file(file);  // Noted by its absolute path, which opening it has left there.
  constexpr std::string_view advice =
      ", and weights too unless each row is a number of photons (per_kev, per_0.1%bw or power)";
  const std::vector<Energy> energies = read_energies(table, file, settings, advice);
  const Weights weights = read_weights(table, file, settings);
  const int energy_at = energy_column(table);
  int value_at = energy_at + 1 < std::ssize(table.rows[0]) ? energy_at + 1 : energy_at - 1;
  if (const auto labelled = table.column_labelled({"photons", "flux", "counts"});
      labelled && labelled != energy_at)
    value_at = *labelled;
  const std::vector<double> values = file.explain([&] { return table.column(value_at); });
  const std::size_t last = values.size() - 1;
  if (last == 0 && weights != Weights::photons)
    file.fail(table.name, " has one row, so it cannot be a density; set weights to photons");

  Spectrum spectrum;
  for (std::size_t row = 0; row <= last; ++row) {
    const bool marks_end = row == last && row > 0 && values[row] < 0;
    if (marks_end || values[row] == 0) continue;
    if (values[row] < 0)
      file.fail(table.name, ":", table.lines[row], ": the weight ", values[row], " is negative");
    if (energies[row].value() == 0)
      file.fail(table.name, ":", table.lines[row], ": there are no photons of zero energy");
    const std::size_t below = row > 0 ? row - 1 : row;
    const std::size_t above = std::min(row + 1, last);
    const double span = in(energies[above] - energies[below], units::keV);
    const double width = last == 0 ? 0 : span / static_cast<double>(above - below);
    spectrum.push_back({energies[row], photons_in(weights, values[row], energies[row], width)});
  }
  if (spectrum.empty() || !std::isfinite(total_photons(spectrum)))
    file.fail(table.name, " holds no photons, or too many to count");
  return spectrum;
}

Options spectrum_layout_options() {
  return {{"energy_unit", unit<Energy>().form, nullptr,
           "Of the spectrum, if its header does not say: eV, keV or MeV"},
          {"energy_step", quantity<Energy>().form, nullptr,
           "From row to row, if the spectrum has only its weights: 1keV"},
          {"first_energy", quantity<Energy>().form, nullptr, "Of its first row; by default one step"},
          {"weights", weights_type().form, nullptr, "What the spectrum's rows hold"}};
}

Type<Spectrum> spectrum_file() {
  const Option file("file", path_form(), nullptr, "A table of energies and photons");
  const Options keys = Options{file} + spectrum_layout_options();
  const auto read = [keys](const Field& field) {
    if (!field.is_map()) {
      Node name = field.node();
      name.key = "file";
      field.clear();
      field.node().put(std::move(name));
    }
    check_keys(field, keys);
    return read_spectrum(field["file"], field);
  };
  return {either({path_form(), map_form(keys)}), read};
}

Material read_material_table(const Field& file, const Field& settings) {
  io::Table table = read_table(file);
  const std::vector<Energy> energies = read_energies(table, file, settings, "");
  return file.explain([&] {
    const int energy_at = energy_column(table);
    const auto delta = table.column(table.column_labelled({"delta", "\u03b4"}).value_or(energy_at + 1));
    const auto beta = table.column(table.column_labelled({"beta", "\u03b2"}).value_or(energy_at + 2));
    std::vector<TabulatedConstants> rows;
    for (std::size_t row = 0; row < energies.size(); ++row)
      rows.push_back({energies[row], {delta[row], beta[row]}});
    return Material::from_table(std::move(rows));
  });
}

}  // namespace phaseline::app
