// The intensity behind one screen in several planes, and the adjoint that a fit of the screen needs.
#pragma once

#include "core/fourier/formation_tables.hpp"

namespace phaseline {

struct DiffractionSpec : FormationSpec {
  /// From the screen to each plane, in metres.
  std::vector<double> distances;

  [[nodiscard]] int planes() const { return static_cast<int>(distances.size()); }
  /// One for each energy of each plane, in that order.
  [[nodiscard]] int waves() const { return planes() * energies(); }
};

/// With u = exp(Σ cₘ tₘ) for the maps t, plane d has the intensity I = Σ weight · |H u|², over the lines.
/// Images of the planes have a frame of the window for each, transposed as in ImageFormation.
class Diffraction {
 public:
  virtual ~Diffraction() = default;

  /// Moves the image in a plane towards higher indices, by samples of the grid.
  void set_shift(int plane, double x, double y);

  virtual void forward(const Image& maps, const Image& intensity) = 0;
  /// The gradient of Σ weights · I with respect to the maps: Σ 2 weight Re(cₘ u conj(H†(weights · H u))). It
  /// uses up the waves that forward() has left for the same maps.
  virtual void adjoint(const Image& maps, const Image& weights, const Image& gradient) = 0;
  /// Both at once, with the residual I - measured for weights. False, with nothing done, unless that is
  /// faster.
  virtual bool try_round_trip(const Image& /*maps*/, const Image& /*measured*/, const Image& /*residual*/,
                              const Image& /*gradient*/) {
    return false;
  }
  [[nodiscard]] virtual bool is_fused() const { return true; }

 protected:
  /// Normalised factors, in a row for each wave.
  struct Propagators {
    Image along_x;
    Image along_y;
  };

  /// With a layout the factors are in the order of LineLayout::factor_index, and otherwise in the DFT's.
  Diffraction(Backend& backend, DiffractionSpec spec, GridLayout layout = {});

  [[nodiscard]] Backend& backend() const { return *backend_; }
  [[nodiscard]] const DiffractionSpec& spec() const { return spec_; }
  [[nodiscard]] const Propagators& there() const { return there_; }
  [[nodiscard]] const Propagators& back() const { return back_; }
  /// Of the materials for one wave. Those for the next follow.
  template <class Real>
  [[nodiscard]] const kernels::Interaction<Real>* interactions(int wave) const {
    return interactions_.data<kernels::Interaction<Real>>() + kernels::wide(wave, spec_.materials());
  }
  [[nodiscard]] double weight(int wave) const { return spec_.lines[wave % spec_.energies()].weights[0]; }

 private:
  Backend* backend_;
  DiffractionSpec spec_;
  GridLayout layout_;
  Image chirps_;
  Image interactions_;
  Propagators there_;
  Propagators back_;
};

std::unique_ptr<Diffraction> prepare(Backend& backend, const DiffractionSpec& spec);

}  // namespace phaseline
