#include "core/units.hpp"

#include <cmath>

#include "core/error.hpp"

namespace phaseline {
namespace {

struct Unit {
  /// Separated by '|', in lower case. The first is the one shown in messages.
  std::string_view spellings;
  double si;
};

struct Dimension {
  std::string_view name;
  std::string_view example;
  std::vector<Unit> units;
};

Dimension dimension_of(Length /*tag*/) {
  return {"a length",
          "0.65 um, 5 cm or 30 m",
          {{"m|meter|meters|metre|metres", 1},
           {"cm|centimeter|centimeters|centimetre|centimetres", 1e-2},
           {"mm|millimeter|millimeters|millimetre|millimetres", 1e-3},
           {"um|micron|microns|micrometer|micrometers|micrometre|micrometres", 1e-6},
           {"nm|nanometer|nanometers|nanometre|nanometres", 1e-9},
           {"angstrom|angstroms|a|\u00c5|\u212b", 1e-10},
           {"pm", 1e-12},
           {"km", 1e3}}};
}

Dimension dimension_of(Energy /*tag*/) {
  const double electronvolt = units::eV.value();
  return {"an energy",
          "15 keV or 15000 eV",
          {{"ev|electronvolt|electron_volt", electronvolt},
           {"kev|kiloelectronvolt|kiloelectron_volt", units::keV.value()},
           {"mev", 1e6 * electronvolt},
           {"gev", 1e9 * electronvolt},
           {"j|joule", 1}}};
}

Dimension dimension_of(Angle /*tag*/) {
  return {"an angle",
          "180 deg or 0.5 rad",
          {{"deg|degree|degrees|\u00b0", units::deg.value()},
           {"rad|radian|radians", 1},
           {"mrad", 1e-3},
           {"urad", 1e-6}}};
}

Dimension dimension_of(Density /*tag*/) {
  return {"a density", "1.19 g/cm3", {{"g/cm3|g/cc|g/ml|gcm-3", 1e3}, {"kg/m3|mg/cm3|mg/ml|g/l|kgm-3", 1}}};
}

Dimension dimension_of(Time /*tag*/) {
  return {"a time",
          "50 ms or 2 s",
          {{"s|sec|second|seconds", 1},
           {"ms|millisecond|milliseconds", 1e-3},
           {"us", 1e-6},
           {"ns", 1e-9},
           {"min", 60},
           {"h", 3600}}};
}

Dimension dimension_of(Current /*tag*/) {
  return {"a current", "200 mA", {{"a", 1}, {"ma", 1e-3}, {"ua", 1e-6}}};
}

Dimension dimension_of(Voltage /*tag*/) { return {"a voltage", "60 kV", {{"kv|kvp", 1e3}, {"v", 1}}}; }

Dimension dimension_of(MagneticField /*tag*/) {
  return {"a magnetic field", "1.5 T", {{"t|tesla", 1}, {"mt", 1e-3}}};
}

Dimension dimension_of(AbsorbedDose /*tag*/) {
  return {"a dose", "2 Gy or 5 mGy", {{"gy|gray", 1}, {"mgy", 1e-3}, {"ugy", 1e-6}, {"kgy", 1e3}}};
}

/// Drops what only typography adds: both code points of the micro sign, superscripts and kinds of space.
std::string plain_spelling(std::string_view unit) {
  std::string text = lowercase(unit);
  for (const char* micro : {"\u00b5", "\u03bc"}) text = replace_all(text, micro, "u");
  for (const char* filler : {" ", "\t", "\u00a0", "\u202f", "\u2009", "^", "**"})
    text = replace_all(text, filler, "");
  return replace_all(text, "\u00b3", "3");
}

std::optional<double> find_unit(const Dimension& dimension, std::string_view text) {
  // Case is ignored, so that KeV works, but not where it is all that tells milli from mega.
  if (trim(text) == "meV" || trim(text) == "Mm" || trim(text) == "MGy") return std::nullopt;
  const std::string plain = plain_spelling(text);
  for (const Unit& unit : dimension.units) {
    for (const std::string& spelling : split(unit.spellings, '|')) {
      if (spelling == plain) return unit.si;
    }
  }
  return std::nullopt;
}

}  // namespace

template <class Quantity>
Quantity parse_quantity(std::string_view text) {
  const Dimension dimension = dimension_of(Quantity{});
  const auto refuse = [&](std::string_view cause) {
    return InputError(quote(text), " ", cause, "; write ", dimension.name, " such as ", dimension.example);
  };
  const std::string ascii_minus = replace_all(std::string(text), "\u2212", "-");
  std::string_view rest = trim(ascii_minus);
  const auto number = consume_number(rest);
  if (!number) throw refuse("does not start with a finite number");
  if (rest.starts_with(',')) throw refuse("has a comma where a decimal point belongs");
  if (trim(rest).empty()) throw refuse("has no unit");
  const auto unit = find_unit(dimension, rest);
  if (!unit) throw refuse(concat("is not ", dimension.name));
  if (!std::isfinite(*number * *unit)) throw refuse("is too large");
  return Quantity::from_value(*number * *unit);
}

template <class Quantity>
Quantity parse_unit(std::string_view text) {
  const Dimension dimension = dimension_of(Quantity{});
  if (const auto unit = find_unit(dimension, text)) return Quantity::from_value(*unit);
  throw InputError(quote(text), " is not a unit for ", dimension.name, ", as in ", dimension.example);
}

template Length parse_quantity(std::string_view);
template Energy parse_quantity(std::string_view);
template Angle parse_quantity(std::string_view);
template Density parse_quantity(std::string_view);
template Time parse_quantity(std::string_view);
template Current parse_quantity(std::string_view);
template Voltage parse_quantity(std::string_view);
template MagneticField parse_quantity(std::string_view);
template AbsorbedDose parse_quantity(std::string_view);
template Length parse_unit(std::string_view);
template Time parse_unit(std::string_view);
template Energy parse_unit(std::string_view);
template Angle parse_unit(std::string_view);

std::string to_text(Length length, int digits) {
  const double size = std::abs(length.value()) * (1 + 1e-9);
  const auto text = [&](Length unit, const char* name) {
    return format_number(in(length, unit), digits) + name;
  };
  if (size >= 1 || size == 0) return text(units::m, " m");
  if (size >= 1e-2) return text(units::cm, " cm");
  if (size >= 1e-3) return text(units::mm, " mm");
  if (size >= 1e-6) return text(units::um, " um");
  return text(units::nm, " nm");
}

std::string to_text(Energy energy, int digits) {
  return format_number(in(energy, units::keV), digits) + " keV";
}

}  // namespace phaseline
