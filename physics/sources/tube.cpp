// Ebel's model: X-Ray Spectrom. 28, 255 (1999), with the L constants of 32, 46 (2003). The factors marked
// "adjusted" bring it to SpekPy 2.5; scripts/fits/tube.py measures how near. Energies are in keV, and
// intensities in photons/sr/mAs.
#include "physics/sources/tube.hpp"

#include <xraylib.h>

#include <array>
#include <cmath>

#include "core/error.hpp"
#include "physics/materials/names.hpp"

namespace phaseline {
namespace {

constexpr double lowest_kev = 1;
constexpr double bin_kev = 0.5;

struct CheckedAnode {
  const char* symbol;
  double from_kv;
  double to_kv;
};
constexpr std::array checked_anodes{CheckedAnode{"W", 30, 160}, CheckedAnode{"Mo", 25, 50},
                                    CheckedAnode{"Cu", 20, 40}, CheckedAnode{"Rh", 30, 50},
                                    CheckedAnode{"Ag", 30, 50}};

/// A shell, with the range of xraylib's numbers for the lines that fill it, which count downwards.
struct Shell {
  int number;
  int first_line;
  int last_line;
};
constexpr std::array shells{Shell{K_SHELL, KL1_LINE, KP5_LINE}, Shell{L1_SHELL, L1L2_LINE, L1P5_LINE},
                            Shell{L2_SHELL, L2L3_LINE, L2Q1_LINE}, Shell{L3_SHELL, L3M1_LINE, L3Q1_LINE}};

class Anode {
 public:
  Anode(int element, double kv, Angle angle)
      : element_(element), z_(element), kv_(kv), obliquity_(1 / std::tan(angle.value())) {}

  /// For each keV.
  [[nodiscard]] double continuum(double kev) const {
    const double u = kv_ / kev;
    const double log_kv = std::log(kv_ / 50);
    const double log_z = std::log(z_ / 74);
    // All adjusted.
    const double scale = 0.864e9 * std::exp(-0.191 * log_kv - 0.108 * log_z);
    const double exponent = 0.847 + 0.095 * log_kv - 0.149 * log_z;
    const double depth = mean_depth(u) * 0.987 * std::exp(-0.391 * log_kv);
    return scale * z_ * std::pow(u - 1, exponent) * std::pow(u, 0.166) * escaping(kev, depth);
  }

  /// Calls add(energy, photons) for each of the shell's lines.
  void emit(const Shell& shell, const std::function<void(double, double)>& add) const {
    const double edge = EdgeEnergy(element_, shell.number, nullptr);
    if (!(edge > lowest_kev && edge < kv_)) return;
    const double u = kv_ / edge;
    const double ionisation = u * std::log(u) + 1 - u;
    const double correction = std::sqrt(u) * std::log(u) + 2 * (1 - std::sqrt(u));
    const double stopping = (shell.number == K_SHELL ? 0.7 : 2) / z_ *
                            (ionisation + 16.05 * std::sqrt(ionisation_potential() / edge) * correction);
    const double backscatter =
        1 - 0.0081517 * z_ + 3.613e-5 * z_ * z_ + 0.009583 * z_ * std::exp(-u) + 0.001141 * kv_;
    const double emitted =
        strength_of(shell) * stopping * backscatter * FluorYield(element_, shell.number, nullptr);
    for (int line = shell.first_line; line >= shell.last_line; --line) {
      const double kev = LineEnergy(element_, line, nullptr);
      if (kev > lowest_kev)
        add(kev, emitted * RadRate(element_, line, nullptr) * escaping(kev, mean_depth(u)));
    }
  }

 private:
  [[nodiscard]] double ionisation_potential() const { return 0.0135 * z_; }

  [[nodiscard]] double strength_of(const Shell& shell) const {
    if (shell.number == K_SHELL) return 5e13 * 1.343 * std::pow(z_ / 74, 0.105);  // Adjusted.
    constexpr double adjusted = 1.073;
    const double coster_kronig = std::max(-0.4814 + 0.03781 * z_ - 2.413e-4 * z_ * z_, 0.0);
    if (shell.number == L3_SHELL) return adjusted * 4.94e13;
    return adjusted * (shell.number == L2_SHELL ? 2.70e13 : 0.71e13) * coster_kronig;
  }

  /// At which photons are made, in g/cm², for an overvoltage u.
  [[nodiscard]] double mean_depth(double u) const {
    const double log_z = std::log(z_);
    const double backscattered =
        std::pow(kv_, 0.1382 - 0.9211 / std::sqrt(z_)) *
        (0.1904 - 0.2236 * log_z + 0.1292 * std::pow(log_z, 2) - 0.0149 * std::pow(log_z, 3));
    const double range =
        AtomicWeight(element_, nullptr) / z_ *
        (0.787e-5 * std::sqrt(ionisation_potential()) * std::pow(kv_, 1.5) + 0.735e-6 * kv_ * kv_);
    const double square = backscattered * backscattered;
    return range * std::log(u) * (0.49269 - 1.0987 * backscattered + 0.78557 * square) /
           (0.70256 - 1.09865 * backscattered + 1.0046 * square + std::log(u));
  }

  /// The share that leaves the anode, of photons made evenly down to twice that depth.
  [[nodiscard]] double escaping(double kev, double depth) const {
    const double attenuation = 2 * CS_Total(element_, kev, nullptr) * depth * obliquity_;
    return -std::expm1(-attenuation) / attenuation;
  }

  int element_;
  double z_;
  double kv_;
  double obliquity_;
};

}  // namespace

Spectrum Tube::spectrum(Length distance) const {
  const int element = atomic_number_of(anode);
  const double kv = in(voltage, units::kV);
  const double degrees = in(anode_angle, units::deg);
  require(element >= 12 && element <= 92, "the anode must be an element from Mg to U, such as W, not ",
          quote(anode));
  require(kv >= 5 && kv <= 450, "a tube's voltage must be from 5 to 450 kV, not ", kv, " kV");
  require(degrees >= 1 && degrees <= 60, "the anode angle must be from 1 to 60 deg, not ", degrees, " deg");

  struct Bin {
    double photons = 0;
    double energy = 0;
  };
  std::vector<Bin> bins(static_cast<std::size_t>(std::ceil((kv - lowest_kev) / bin_kev - 1e-9)));
  const auto add = [&bins](double kev, double photons) {
    Bin& bin = bins.at(static_cast<std::size_t>((kev - lowest_kev) / bin_kev));
    bin = {bin.photons + photons, bin.energy + photons * kev};
  };
  const Anode target(element, kv, anode_angle);
  for (std::size_t i = 0; i < bins.size(); ++i) {
    const double from = lowest_kev + bin_kev * static_cast<double>(i);
    const double width = std::min(bin_kev, kv - from);
    add(from + width / 2, width * target.continuum(from + width / 2));
  }
  for (const Shell& shell : shells) target.emit(shell, add);

  const double scale = 1e3 * in(current, units::ampere) / std::pow(distance.value(), 2);
  Spectrum lines;
  for (const Bin& bin : bins) lines.push_back({bin.energy / bin.photons * units::keV, scale * bin.photons});
  return lines;
}

std::vector<std::string> Tube::advice() const {
  const double kv = in(voltage, units::kV);
  std::vector<std::string> ranges;
  for (const auto& [symbol, from, to] : checked_anodes) {
    if (atomic_number_of(symbol) == atomic_number_of(anode) && kv >= from - 1e-6 && kv <= to + 1e-6)
      return {};
    ranges.push_back(concat(symbol, " from ", from, " to ", to, " kV"));
  }
  return {concat("the tube's model has been checked for ", join(ranges, ", "), ", so its flux and lines for ",
                 anode, " at ", kv, " kV are less certain")};
}

}  // namespace phaseline
