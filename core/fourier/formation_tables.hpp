// The tables that every form of image formation reads.
#pragma once

#include <list>

#include "core/fourier/image_formation.hpp"
#include "core/fourier/lengths.hpp"

namespace phaseline {

class FormationTables {
 public:
  /// With a layout the factors are in the order of LineLayout::factor_index, and otherwise in the DFT's.
  FormationTables(Backend& backend, const FormationSpec& spec, std::optional<GridLayout> layout);

  /// A row of normalised factors for each energy.
  struct Propagator {
    double distance;
    Image along_x;
    Image along_y;
  };

  /// It stays valid while a few other distances are asked for.
  const Propagator& propagator(double distance);

  /// Of a screen's materials at one energy. Those at the next are the spec's number of materials further on.
  template <class Real>
  [[nodiscard]] const kernels::Interaction<Real>* interactions(const Screen& screen, int line) const {
    return interactions_.data<kernels::Interaction<Real>>() +
           (kernels::wide(line, materials_) + screen.first_material);
  }

  /// In single precision, for each energy.
  [[nodiscard]] const float* weights(int frame) const { return weights_.row<float>(frame); }

 private:
  Backend* backend_;
  Extent grid_;
  Precision precision_;
  GridLayout layout_;
  int materials_;
  Image interactions_;
  Image chirps_;
  Image weights_;
  /// The last to be asked for comes first.
  std::list<Propagator> propagators_;
};

}  // namespace phaseline
