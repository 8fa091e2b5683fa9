// How far the images of an object are from its holograms: half the squared misfit, plus penalties.
#pragma once

#include "core/fourier/fourier_filter.hpp"
#include "core/runtime/progress.hpp"
#include "physics/retrieval/fit/fit_kernels.hpp"
#include "physics/retrieval/fit/hologram_model.hpp"
#include "physics/retrieval/fit/lbfgs.hpp"

namespace phaseline {

/// What is expected of one map, before the holograms are seen. Its images lie on the grid, or are empty.
struct Prior {
  kernels::Penalties<double> weights;
  Image start = {};
  Image support = {};
  Image bias = {};
};

/// Sums a prior's penalties, and writes or adds their gradient.
Backend::QueuedSum penalise(Backend& backend, const Image& map, const Prior& prior, const Image& gradient,
                            bool add);

/// What sets one hologram apart from the model of a still object in the beam of its flat.
struct Deviation {
  Shift shift;
  kernels::FlatError illumination{};
};

class HologramFit final : public Objective {
 public:
  /// The observer is asked whether to stop, twice in each evaluation.
  HologramFit(Backend& backend, const HologramSetup& setup, FitGrid grid, const Observer& observer);

  /// Corrected frames, each on its own pixels. They must last until others are set.
  void set_holograms(const Image& frames, const std::vector<Deviation>& deviations);
  void set_deviations(const std::vector<Deviation>& deviations);
  /// The envelope should be that of the map's Hessian, with the prior's share.
  void set_prior(int map, Prior prior, const kernels::Envelope& envelope);

  std::function<double()> evaluate(const Image& maps, const Image& gradient) override;
  void precondition(const Image& in, const Image& out) override;
  /// Evaluates the misfit alone.
  double compare(const Image& maps);

  /// The rest are of the last evaluation. This is its RMS residual, as a share of the empty beam.
  [[nodiscard]] double misfit() const { return misfit_; }
  /// What to add to a hologram's illumination and to its shift, for the least misfit with these maps.
  [[nodiscard]] kernels::FlatError illumination_error(int hologram) const;
  [[nodiscard]] Shift shift_error(int hologram) const;
  /// Measured less modelled, for the part of each hologram that starts at `origin`.
  void write_residuals(const Image& out, Offset origin) const;

  [[nodiscard]] const FitGrid& grid() const { return grid_; }
  [[nodiscard]] bool is_fused() const { return model_.is_fused(); }

 private:
  struct Preconditioner {
    Image gains;
    std::unique_ptr<FourierFilter> filter;
  };

  /// Turns the modelled images into residuals, and sums their squares.
  Backend::QueuedSum subtract_measured();
  /// Likewise from the maps, with the gradient of half that sum.
  Backend::QueuedSum compare_and_return(const Image& maps, const Image& gradient);
  /// Where a hologram is fitted, in the transposed images.
  [[nodiscard]] Region fitted(int hologram) const;

  Backend* backend_;
  const Observer* observer_;
  FitGrid grid_;
  std::vector<double> zooms_;
  HologramModel model_;
  std::optional<Resampler> binner_;
  Image binned_;
  Image measured_;
  Image residual_;
  std::vector<Prior> priors_;
  std::vector<Preconditioner> preconditioners_;
  DeviceTally unused_tally_;
  double pixels_ = 0;
  double misfit_ = 0;
};

}  // namespace phaseline
