// A thickness T of the material within a total A transmits Σ w exp(-μ_host A) exp(-(μ - μ_host) T). So the
// host hardens the spectrum, and the material acts on what is left with its excess.
#include "physics/retrieval/hardening.hpp"

#include "core/operations.hpp"
#include "core/runtime/threads.hpp"
#include "physics/retrieval/method.hpp"
#include "physics/retrieval/retrieval_kernels.hpp"

namespace phaseline {
namespace {

using LinearisingKernel = kernels::Linearise<double>;

/// A line of the spectrum behind the host. The shares add up to 1.
struct HostedLine {
  double share;
  /// Its β is the μ of the line, at the mean energy.
  OpticalConstants excess;
};

double host_attenuation_per_um(const Retrieval& retrieval) {
  return attenuation_coefficient(retrieval.host->constants.beta, retrieval.energy) * units::um;
}

/// The host's lines; with no spectrum, one.
std::vector<Attenuated> lines_of_host(const Retrieval& retrieval) {
  return retrieval.hardening.empty() ? std::vector<Attenuated>{{1, 1}} : retrieval.host->hardening;
}

double transmitted(const std::vector<Attenuated>& lines, double attenuation) {
  double sum = 0;
  for (const Attenuated& line : lines) sum += line.share * std::exp(-line.relative_mu * attenuation);
  return sum;
}

std::vector<HostedLine> behind_host(const Retrieval& retrieval, double thickness_um) {
  const std::vector<Attenuated> in_host = lines_of_host(retrieval);
  const OpticalConstants host = retrieval.host->constants;
  const double beta = retrieval.beta.value_or(1);
  const double attenuation = host_attenuation_per_um(retrieval) * thickness_um;
  const double total = transmitted(in_host, attenuation);
  if (retrieval.hardening.empty()) return {{1, {retrieval.delta_beta * beta - host.delta, beta - host.beta}}};
  std::vector<HostedLine> lines;
  for (std::size_t i = 0; i < in_host.size(); ++i) {
    const Attenuated& own = retrieval.hardening[i];
    lines.push_back(
        {own.share * std::exp(-in_host[i].relative_mu * attenuation) / total,
         {retrieval.delta_beta * beta * own.relative_delta - host.delta * in_host[i].relative_delta,
          beta * own.relative_mu - host.beta * in_host[i].relative_mu}});
  }
  return lines;
}

/// The row of the table for that thickness of the host. Unlike linear_attenuation(), it also follows the
/// curve to a brighter pixel than the host's, which is what a bubble gives.
void tabulate_excess(const Retrieval& retrieval, double thickness_um, std::span<double> row) {
  const double mean_beta = excess_over_host(retrieval).beta;
  const std::vector<HostedLine> lines = behind_host(retrieval, thickness_um);
  const auto solve = [&](int entry, double linear) {
    const double measured = static_cast<double>(entry) / LinearisingKernel::steps_per_unit - 1;
    // Newton's method, from the neighbouring entry.
    for (int iteration = 0; iteration < 2; ++iteration) {
      double transmission = 0;
      double slope = 0;
      for (const auto& [share, excess] : lines) {
        const double through = share > 0 ? share * std::exp(-excess.beta / mean_beta * linear) : 0;
        transmission += through;
        slope += excess.beta / mean_beta * through;
      }
      linear += (measured + std::log(transmission)) * transmission / slope;
    }
    return linear;
  };
  constexpr int zero = LinearisingKernel::steps_per_unit;
  row[zero] = 0;
  for (int entry = zero + 1; entry < std::ssize(row); ++entry) row[entry] = solve(entry, row[entry - 1]);
  for (int entry = zero - 1; entry >= 0; --entry) row[entry] = solve(entry, row[entry + 1]);
}

}  // namespace

HardeningTable tabulate_hardening(Backend& backend, const Retrieval& retrieval, Region window) {
  constexpr int size = LinearisingKernel::table_size;
  const auto on_backend = [&](const std::vector<double>& values, Extent extent) {
    return upload(backend, from_doubles(values, extent, retrieval.precision));
  };
  std::vector<double> values(size);
  if (!definition_of(retrieval.method).takes_host) {
    for (int i = 0; i < size; ++i)
      values[i] = linear_attenuation(retrieval.hardening,
                                     static_cast<double>(i) / LinearisingKernel::steps_per_unit - 1);
    return {on_backend(values, {size, 1})};
  }
  const Image& total = retrieval.host->total_thickness_um;
  std::vector<double> places = to_doubles(total);
  const double thickest = std::ranges::max(places);
  if (total.size() == 1 || thickest <= 0) {
    tabulate_excess(retrieval, thickest, values);
    return {on_backend(values, {size, 1})};
  }
  // The spectrum changes fastest in the first of the host, so the rows are even in the root of its thickness.
  constexpr int last_row = 16;
  values.resize(kernels::wide(size, last_row + 1));
  ThreadPool(backend.threads()).for_each(last_row + 1, [&](int row, int /*thread*/) {
    tabulate_excess(retrieval, thickest * std::pow(static_cast<double>(row) / last_row, 2),
                    std::span(values).subspan(kernels::wide(row, size), size));
  });
  for (double& place : places) place = last_row * std::sqrt(std::max(place, 0.0) / thickest);
  const Image whole = on_backend(places, total.extent());
  const Image rows = crop(backend, whole, window);
  backend.wait();
  return {on_backend(values, {size, last_row + 1}), rows};
}

double typical_thickness_um(const Image& total_thickness_um) {
  double sum = 0;
  double squares = 0;
  for (const double thickness : to_doubles(total_thickness_um)) {
    sum += thickness;
    squares += thickness * thickness;
  }
  return sum > 0 ? squares / sum : 0;
}

OpticalConstants excess_over_host(const Retrieval& retrieval) {
  OpticalConstants mean;
  for (const auto& [share, excess] : behind_host(retrieval, retrieval.host->typical_thickness_um)) {
    mean.delta += share * excess.delta;
    mean.beta += share * excess.beta;
  }
  return mean;
}

bool has_one_sign_of_contrast(const Retrieval& retrieval) {
  const double mean = excess_over_host(retrieval).beta;
  return std::ranges::all_of(
      behind_host(retrieval, retrieval.host->typical_thickness_um),
      [&](const HostedLine& line) { return line.share * line.excess.beta / mean > -1e-9; });
}

std::vector<double> inverse_host_transmission(const Retrieval& retrieval) {
  const std::vector<Attenuated> lines = lines_of_host(retrieval);
  const double per_um = host_attenuation_per_um(retrieval);
  std::vector<double> gains = to_doubles(retrieval.host->total_thickness_um);
  for (double& gain : gains) gain = 1 / transmitted(lines, per_um * gain);
  return gains;
}

}  // namespace phaseline
