#include "physics/materials/names.hpp"

#include <xraylib.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/text.hpp"

namespace phaseline {
namespace {

constexpr std::array<CommonName, 33> common_names{{
    {"PMMA", "C5H8O2", 1.19},
    {"water", "H2O", 1.0},
    {"air", "Air, Dry (near sea level)", 0},
    {"Kapton", "C22H10N2O5", 1.42},
    {"polyimide", "C22H10N2O5", 1.42},
    {"PTFE", "C2F4", 2.2},
    {"Teflon", "C2F4", 2.2},
    {"PET", "C10H8O4", 1.38},
    {"Mylar", "C10H8O4", 1.38},
    {"PEEK", "C19H12O3", 1.32},
    {"nylon", "C6H11NO", 1.14},
    {"polycarbonate", "C16H14O3", 1.2},
    {"ethanol", "C2H6O", 0.789},
    {"silica", "SiO2", 2.2},
    {"quartz", "SiO2", 2.65},
    {"sapphire", "Al2O3", 3.98},
    {"diamond", "C", 3.515},
    {"graphite", "C", 2.26},
    {"hydroxyapatite", "Ca5(PO4)3OH", 3.16},
    {"bone", "Bone, Cortical (ICRP)", 0},
    {"LuAG", "Lu3Al5O12", 6.73},
    {"YAG", "Y3Al5O12", 4.56},
    {"GGG", "Gd3Ga5O12", 7.08},
    {"LSO", "Lu2SiO5", 7.4},
    {"gadox", "Gd2O2S", 7.32},
    {"CsI", "Cesium Iodide", 0},
    {"CdTe", "Cadmium Telluride", 0},
    {"GaAs", "Gallium Arsenide", 0},
    {"fat", "Adipose Tissue (ICRP)", 0},
    {"muscle", "Muscle, Skeletal", 0},
    {"glass", "Glass, Plate", 0},
    {"perspex", "C5H8O2", 1.19},
    {"plexiglass", "C5H8O2", 1.19},
}};

/// In the order of their atomic numbers.
constexpr std::string_view element_names =
    "hydrogen helium lithium beryllium boron carbon nitrogen oxygen fluorine neon sodium magnesium "
    "aluminium silicon phosphorus sulfur chlorine argon potassium calcium scandium titanium vanadium "
    "chromium manganese iron cobalt nickel copper zinc gallium germanium arsenic selenium bromine krypton "
    "rubidium strontium yttrium zirconium niobium molybdenum technetium ruthenium rhodium palladium silver "
    "cadmium indium tin antimony tellurium iodine xenon caesium barium lanthanum cerium praseodymium "
    "neodymium promethium samarium europium gadolinium terbium dysprosium holmium erbium thulium ytterbium "
    "lutetium hafnium tantalum tungsten rhenium osmium iridium platinum gold mercury thallium lead bismuth "
    "polonium astatine radon francium radium actinium thorium protactinium uranium";

std::vector<std::string> nist_names() {
  int count = 0;
  const auto list = owned<xrlFree>(GetCompoundDataNISTList(&count, nullptr));
  std::vector<std::string> names;
  names.reserve(count);
  for (int i = 0; i < count; ++i) names.emplace_back(owned<xrlFree>(list.get()[i]).get());
  return names;
}

std::vector<std::string> all_names() {
  std::vector<std::string> known;
  known.reserve(common_names.size());
  for (const CommonName& common : common_names) known.emplace_back(common.name);
  for (const auto& more : {split(element_names, ' '), nist_names()})
    known.insert(known.end(), more.begin(), more.end());
  return known;
}

std::set<std::string> words_of(const std::string& name) {
  std::string text = lowercase(name);
  std::ranges::replace_if(
      text, [](char c) { return (c < 'a' || c > 'z') && !is_digit(c); }, ' ');
  const std::vector<std::string> parts =
      split(replace_all(replace_all(text, "aluminium", "aluminum"), "caesium", "cesium"), ' ');
  std::set<std::string> words(parts.begin(), parts.end());
  words.erase("");
  return words;
}

}  // namespace

std::optional<CommonName> find_common_name(const std::string& name) {
  const auto is_it = [&](const CommonName& common) { return lowercase(common.name) == lowercase(name); };
  const auto* found = std::ranges::find_if(common_names, is_it);
  // CSi is a formula of its own, and not CsI in other letters.
  if (found == common_names.end() || name == "CSi" || name == "CSI") return std::nullopt;
  return *found;
}

int atomic_number_of(const std::string& name) {
  if (const int number = SymbolToAtomicNumber(name.c_str(), nullptr)) return number;
  std::string british = lowercase(name);
  if (british == "aluminum") british = "aluminium";
  if (british == "cesium") british = "caesium";
  const std::vector<std::string> names = split(element_names, ' ');
  const auto found = std::ranges::find(names, british);
  return found == names.end() ? 0 : static_cast<int>(found - names.begin()) + 1;
}

std::string find_nist_name(const std::string& name) {
  std::vector<std::string> alike;
  for (const std::string& known : nist_names()) {
    if (lowercase(known) == lowercase(name)) return known;
    if (words_of(known.substr(0, known.find('('))) == words_of(name)) alike.push_back(known);
  }
  // Where the ICRU has a tissue too, the two differ by little.
  if (alike.size() > 1)
    std::erase_if(alike, [](const std::string& known) { return !known.ends_with("(ICRP)"); });
  return alike.size() == 1 ? alike[0] : "";
}

std::vector<std::string> search_materials(const std::string& text) {
  const std::set<std::string> wanted = words_of(text);
  std::vector<std::string> found = all_names();
  std::erase_if(found, [&](const std::string& known) {
    const std::set<std::string> words = words_of(known);
    return std::ranges::any_of(wanted, [&](const std::string& start) {
      return std::ranges::none_of(words, [&](const std::string& word) { return word.starts_with(start); });
    });
  });
  return found;
}

std::string suggest_material(const std::string& name) {
  constexpr std::size_t most = 6;
  std::vector<std::string> near = name.size() > 2 ? search_materials(name) : std::vector<std::string>();
  if (near.empty()) near = {nearest_word(name, all_names())};
  near.resize(std::min(near.size(), most));
  for (std::string& one : near) one = quote(one);
  return concat("did you mean ", alternatives(near), "?");
}

}  // namespace phaseline
