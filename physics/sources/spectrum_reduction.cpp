#include "physics/sources/spectrum.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <span>

namespace phaseline {
namespace {

/// The two lines with the same first four moments of wavelength, in which fringes are smoother than in E.
Spectrum two_point_rule(std::span<const Line> lines) {
  if (lines.size() <= 2) return {lines.begin(), lines.end()};
  const auto moment = [&](double centre, int order) {
    double sum = 0;
    for (const Line& line : lines)
      sum += line.photons * std::pow(wavelength_of(line.energy).value() - centre, order);
    return sum;
  };
  const double total = moment(0, 0);
  const double mean = moment(0, 1) / total;
  const double sigma = std::sqrt(moment(mean, 2) / total);
  if (!(sigma > 1e-9 * mean)) return {{energy_of(mean * units::m), total}};
  const double half_skew = moment(mean, 3) / total / std::pow(sigma, 3) / 2;
  const double above = half_skew + std::sqrt(1 + half_skew * half_skew);
  const double share_above = 1 / (1 + above * above);
  const auto energy_at = [&](double offset) {
    return std::clamp(energy_of((mean + sigma * offset) * units::m), lines.front().energy,
                      lines.back().energy);
  };
  return {{energy_at(above), total * share_above}, {energy_at(-1 / above), total * (1 - share_above)}};
}

struct Band {
  std::size_t begin;
  std::size_t end;
  Spectrum rule;
  /// For each probe.
  Eigen::ArrayXd errors;
};

class Reducer {
 public:
  Reducer(const Spectrum& spectrum, const Probes& probes)
      : spectrum_(&spectrum), probes_(&probes), total_(total_photons(spectrum)) {
    for (const Line& line : spectrum) {
      const Eigen::ArrayXd own = weighted(line);
      if (running_sums_.empty()) running_sums_.emplace_back(Eigen::ArrayXd::Zero(own.size()));
      running_sums_.push_back((own + running_sums_.back()).eval());
    }
  }

  [[nodiscard]] Band band(std::size_t begin, std::size_t end) const {
    Band result{begin, end, two_point_rule(std::span(*spectrum_).subspan(begin, end - begin)),
                running_sums_[begin] - running_sums_[end]};
    for (const Line& line : result.rule) result.errors += weighted(line);
    if (end - begin <= 2) result.errors.setZero();
    return result;
  }

  /// Of a few places to cut it, the one that leaves the least error.
  [[nodiscard]] std::pair<Band, Band> split(const Band& whole) const {
    constexpr std::size_t trials = 8;
    std::pair<Band, Band> best;
    double least = HUGE_VAL;
    for (std::size_t trial = 1; trial < trials; ++trial) {
      const std::size_t cut =
          whole.begin + std::max<std::size_t>((whole.end - whole.begin) * trial / trials, 1);
      std::pair halves(band(whole.begin, cut), band(cut, whole.end));
      const double worst = (halves.first.errors.abs() + halves.second.errors.abs()).maxCoeff();
      if (trial > 1 && worst >= least) continue;
      least = worst;
      best = std::move(halves);
    }
    return best;
  }

 private:
  [[nodiscard]] Eigen::ArrayXd weighted(const Line& line) const {
    const std::vector<double> values = (*probes_)(line.energy);
    return Eigen::ArrayXd::Map(values.data(), std::ssize(values)) * (line.photons / total_);
  }

  const Spectrum* spectrum_;
  const Probes* probes_;
  double total_;
  /// Of the weighted probes, over the lines before each index.
  std::vector<Eigen::ArrayXd> running_sums_;
};

/// Drops the faint ends, whose soft lines would set the padding or miss the tables. Returns their share.
double trim_tails(Spectrum& spectrum, double share) {
  const double total = total_photons(spectrum);
  for (int end = 0; end < 2; ++end) {
    for (double dropped = spectrum.back().photons; dropped < share / 2 * total;
         dropped += spectrum.back().photons)
      spectrum.pop_back();
    std::ranges::reverse(spectrum);
  }
  const double kept = total_photons(spectrum) / total;
  for (Line& line : spectrum) line.photons /= kept;
  return 1 - kept;
}

}  // namespace

ReducedSpectrum reduce_spectrum(Spectrum spectrum, const Probes& probes, double tolerance) {
  std::erase_if(spectrum, [](const Line& line) { return !(line.photons > 0); });
  std::ranges::sort(spectrum, {}, &Line::energy);
  if (tolerance <= 0 || spectrum.size() <= 2) return {spectrum, 0};
  const double trimmed = trim_tails(spectrum, std::min(tolerance, 0.1) / 10);
  const Reducer reducer(spectrum, probes);
  std::vector<Band> bands{reducer.band(0, spectrum.size())};
  while (true) {
    // The bands' errors are added without their signs, so that no lucky cancellation passes for accuracy.
    Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(bands[0].errors.size());
    for (const Band& band : bands) sums += band.errors.abs();
    const auto worst_probe = std::max_element(sums.data(), sums.data() + sums.size()) - sums.data();
    if (!(sums[worst_probe] + trimmed > tolerance)) {
      ReducedSpectrum result{{}, sums[worst_probe] + trimmed};
      for (const Band& band : bands)
        result.lines.insert(result.lines.end(), band.rule.begin(), band.rule.end());
      return result;
    }
    const auto worst = std::ranges::max_element(
        bands, {}, [&](const Band& band) { return std::abs(band.errors[worst_probe]); });
    auto [lower, upper] = reducer.split(*worst);
    *worst = std::move(upper);
    bands.insert(worst, std::move(lower));
  }
}

}  // namespace phaseline
