// Forming an image: transmit and propagate through a row of screens, and sum the intensity over a spectrum.
#pragma once

#include <functional>

#include "core/backend.hpp"
#include "core/fourier/transmission.hpp"

namespace phaseline {

/// One energy of the beam.
struct SpectralLine {
  /// On its intensity, in each frame of the result.
  std::array<double, 2> weights{1, 0};
  /// One for each material.
  std::vector<kernels::Interaction<double>> interactions;
  kernels::Chirp chirp;
};

struct FormationSpec {
  /// The grid is periodic: whoever makes the thickness maps pads them.
  Extent grid;
  /// The part of the grid to return.
  Region window;
  std::vector<SpectralLine> lines;
  Precision precision = Precision::float32;
  /// False keeps to the FFT library.
  bool allow_fused = true;
  /// For a propagator that is no chirp, and so has no fused form. It multiplies a line's spectrum by that,
  /// and divides it by the grid's area.
  std::function<void(const Image& spectrum, int line, double distance)> other_propagator = {};

  [[nodiscard]] int materials() const { return static_cast<int>(lines.front().interactions.size()); }
  [[nodiscard]] int energies() const { return static_cast<int>(lines.size()); }
};

/// What the wave meets in one plane.
struct Screen {
  /// Its frames of the thickness maps. It may have none.
  int first_material = 0;
  int materials = 0;
  /// To the next screen or to the image, in metres.
  double distance = 0;
  /// If given, it is called before those frames are read, so that screens can take turns in them.
  std::function<void()> fill = {};
};

struct FormationInput {
  /// A frame for each material, in micrometres.
  Image thickness;
  std::vector<Screen> screens;
  /// If given, a row for each energy, with a factor on each row of the grid.
  Image profiles = {};
  /// By default all lines are summed.
  std::optional<int> only_line = {};
};

class ImageFormation {
 public:
  virtual ~ImageFormation() = default;

  /// `intensity` has one or two frames of the window, transposed. The last pass runs down the columns, and
  /// for one energy a GPU would spend longer on scattering those into rows than on their transforms.
  void run(const FormationInput& input, const Image& intensity);
  [[nodiscard]] virtual bool is_fused() const { return true; }
  /// The last line's wave on the whole grid, unless it is fused.
  [[nodiscard]] virtual Image wave() const { return {}; }

 protected:
  struct Lines {
    int first;
    int count;
  };

  ImageFormation(Backend& backend, FormationSpec spec) : backend_(&backend), spec_(std::move(spec)) {}
  [[nodiscard]] Backend& backend() const { return *backend_; }
  [[nodiscard]] const FormationSpec& spec() const { return spec_; }

 private:
  /// The most lines that form() takes.
  [[nodiscard]] virtual int lines_at_once() const { return 1; }
  virtual void form(const FormationInput& input, Lines lines, const Image& intensity, bool add) = 0;

  Backend* backend_;
  FormationSpec spec_;
};

std::unique_ptr<ImageFormation> prepare(Backend& backend, const FormationSpec& spec);

/// A table of kernels::Interaction in the given precision.
Image upload_interactions(Backend& backend, const std::vector<kernels::Interaction<double>>& interactions,
                          Precision precision);

}  // namespace phaseline
