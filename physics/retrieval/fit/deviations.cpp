#include "physics/retrieval/fit/deviations.hpp"

namespace phaseline {

Deviations::Deviations(int holograms, const std::vector<Shift>& shifts) : deviations_(holograms) {
  for (std::size_t index = 0; index < shifts.size(); ++index) deviations_[index].shift = shifts[index];
}

std::vector<Shift> Deviations::shifts() const {
  std::vector<Shift> shifts(deviations_.size());
  std::ranges::transform(deviations_, shifts.begin(), &Deviation::shift);
  return shifts;
}

void Deviations::fit_illumination(const HologramFit& fit, double doubt, bool has_background) {
  // Chosen, as an RMS share of the beam. A term that is fitted for nothing takes from a smooth object.
  constexpr double least_error = 0.0015;
  const int count = static_cast<int>(deviations_.size());
  std::vector<kernels::FlatError> errors(count);
  for (int index = 0; index < count; ++index) errors[index] = fit.illumination_error(index);
  for (int term = 0; term < kernels::Quadratics<double>::count; ++term) {
    double common = 0;
    for (const kernels::FlatError& error : errors) common += has_background ? 0 : error[term] / count;
    const auto is_large = [&](const kernels::FlatError& error) {
      return std::abs(error[term] - common) * std::sqrt(kernels::Quadratics<double>::power[term]) >
             std::max(least_error, term > 0 ? doubt : 0);
    };
    is_fitted_[term] = is_fitted_[term] || std::ranges::any_of(errors, is_large);
    if (!is_fitted_[term]) continue;
    for (int index = 0; index < count; ++index)
      deviations_[index].illumination[term] += errors[index][term] - common;
    have_changed_ = true;
  }
}

double Deviations::fit_shifts(const HologramFit& fit, int reference) {
  const Shift common = fit.shift_error(reference);
  double longest = 0;
  for (int index = 0; index < std::ssize(deviations_); ++index) {
    if (index == reference) continue;
    const Shift error = fit.shift_error(index);
    const Shift change{error.x - common.x, error.y - common.y};
    Shift& own = deviations_[index].shift;
    own = {own.x + change.x, own.y + change.y};
    longest = std::max(longest, std::hypot(change.x, change.y));
  }
  have_changed_ = true;
  return longest;
}

}  // namespace phaseline
