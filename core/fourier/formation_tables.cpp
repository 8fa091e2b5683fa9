#include "core/fourier/formation_tables.hpp"

#include "core/fourier/formation_kernels.hpp"

namespace phaseline {

FormationTables::FormationTables(Backend& backend, const FormationSpec& spec,
                                 std::optional<GridLayout> layout)
    : backend_(&backend),
      grid_(spec.grid),
      precision_(spec.precision),
      layout_(layout.value_or(GridLayout{})),
      materials_(spec.materials()) {
  std::vector<kernels::Interaction<double>> interactions;
  std::vector<kernels::Chirp> chirps;
  std::vector<double> weights;
  for (const SpectralLine& line : spec.lines) {
    interactions.insert(interactions.end(), line.interactions.begin(), line.interactions.end());
    chirps.push_back(line.chirp);
    weights.push_back(line.weights[0]);
  }
  for (const SpectralLine& line : spec.lines) weights.push_back(line.weights[1]);
  interactions_ = upload_interactions(backend, interactions, precision_);
  chirps_ = upload_table(backend, chirps);
  weights_ = upload(backend, from_doubles(weights, {spec.energies(), 2}, Precision::float32));
}

const FormationTables::Propagator& FormationTables::propagator(double distance) {
  // Enough for a few optics. Slabs are apart by other distances in each view, and reuse the oldest tables.
  constexpr std::size_t most_kept = 8;
  auto kept = std::ranges::find(propagators_, distance, &Propagator::distance);
  if (kept == propagators_.end()) {
    const auto table = [&](int length) {
      return backend_->allocate({length, chirps_.width()}, complex_type(precision_), 1);
    };
    if (propagators_.size() < most_kept) propagators_.push_back({0, table(grid_.width), table(grid_.height)});
    kept = std::prev(propagators_.end());
    kept->distance = distance;
    backend_->launch<kernels::ChirpFactors>(kept->along_x, chirps_, false, distance, layout_.rows);
    backend_->launch<kernels::ChirpFactors>(kept->along_y, chirps_, true, distance, layout_.columns);
  }
  propagators_.splice(propagators_.begin(), propagators_, kept);
  return propagators_.front();
}

}  // namespace phaseline
