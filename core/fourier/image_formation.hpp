// Forming an image: transmit, propagate, and sum the intensity over a spectrum.
#pragma once

#include "core/backend.hpp"
#include "core/fourier/transmission.hpp"

namespace phaseline {

/// A transfer function H(fx, fy) = along_x(fx) · along_y(fy), each in DFT order.
struct SeparableTransfer {
  std::vector<std::complex<double>> along_x;
  std::vector<std::complex<double>> along_y;
};

/// One energy of the beam.
struct SpectralLine {
  double weight = 1;
  /// One for each material.
  std::vector<kernels::Interaction<double>> interactions;
  SeparableTransfer propagator;
};

struct FormationSpec {
  /// The grid is periodic: whoever makes the thickness maps pads them.
  Extent grid;
  /// The part of the grid to return.
  Region window;
  std::vector<SpectralLine> lines;
  Precision precision = Precision::float32;
  /// False keeps to the FFT library, to compare the two paths.
  bool allow_fused = true;

  [[nodiscard]] int materials() const { return static_cast<int>(lines.front().interactions.size()); }
  [[nodiscard]] int energies() const { return static_cast<int>(lines.size()); }
};

class ImageFormation {
 public:
  virtual ~ImageFormation() = default;

  /// `thickness` has a frame for each material, in micrometres; `intensity` is one frame of the window.
  /// `profiles`, if given, has a row for each energy, with a factor on each row of the grid.
  void run(const Image& thickness, const Image& intensity, const Image& profiles = {});
  [[nodiscard]] virtual bool is_fused() const { return true; }

 protected:
  ImageFormation(Backend& backend, FormationSpec spec) : backend_(&backend), spec_(std::move(spec)) {}
  [[nodiscard]] Backend& backend() const { return *backend_; }
  [[nodiscard]] const FormationSpec& spec() const { return spec_; }

 private:
  virtual void form(const Image& thickness, const Image& intensity, const Image& profiles) = 0;

  Backend* backend_;
  FormationSpec spec_;
};

std::unique_ptr<ImageFormation> prepare(Backend& backend, const FormationSpec& spec);

/// A table of kernels::Interaction in the given precision.
Image upload_interactions(Backend& backend, const std::vector<kernels::Interaction<double>>& interactions,
                          Precision precision);

/// The wave behind thickness maps, one for each of the uploaded interactions: of a plane wave or, with
/// `multiply`, of the one in `wave`.
void transmit(Backend& backend, const Image& thickness, const Image& interactions, const Image& wave,
              bool multiply);

}  // namespace phaseline
