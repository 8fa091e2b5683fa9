// The description of a phase retrieval. docs/retrieval.md gives the formulas.
#pragma once

#include "core/kernels/padding.hpp"
#include "physics/correction/corrections.hpp"
#include "physics/correction/shift.hpp"
#include "physics/optics/geometry.hpp"
#include "physics/retrieval/differential/pattern.hpp"
#include "physics/sources/spectrum.hpp"

namespace phaseline {

enum class Method {
  paganin,
  generalized_paganin,
  two_material,
  ctf,
  nonlinear,
  none,
  stepping,
  speckle,
  edge_illumination,
  single_grid
};

struct RetrievalMethod;

/// Each is defined in a file of its own, in methods/.
namespace methods {
const RetrievalMethod& paganin();
const RetrievalMethod& generalized_paganin();
const RetrievalMethod& two_material();
const RetrievalMethod& ctf();
const RetrievalMethod& nonlinear();
const RetrievalMethod& none();
const RetrievalMethod& stepping();
const RetrievalMethod& speckle();
const RetrievalMethod& edge_illumination();
const RetrievalMethod& single_grid();

/// Null beyond the last.
inline const RetrievalMethod* find(Method method) {
  switch (method) {
    case Method::paganin: return &paganin();
    case Method::generalized_paganin: return &generalized_paganin();
    case Method::two_material: return &two_material();
    case Method::ctf: return &ctf();
    case Method::nonlinear: return &nonlinear();
    case Method::none: return &none();
    case Method::stepping: return &stepping();
    case Method::speckle: return &speckle();
    case Method::edge_illumination: return &edge_illumination();
    case Method::single_grid: return &single_grid();
  }
  return nullptr;
}
}  // namespace methods

enum class Quantity {
  thickness,
  transmission,
  attenuation,
  phase,
  // The rest are for the differential methods.
  differential_phase,  ///< of a stepping curve or of fringes, against the reference's
  refraction_x,
  refraction_y,
  visibility,  ///< over the reference's
  dark_field,  ///< -ln of that
  intensity,   ///< what the detector would see with no membrane
  all,
};
inline constexpr std::array all_quantities{
    Quantity::thickness,          Quantity::transmission, Quantity::attenuation,  Quantity::phase,
    Quantity::differential_phase, Quantity::refraction_x, Quantity::refraction_y, Quantity::visibility,
    Quantity::dark_field,         Quantity::intensity,    Quantity::all};

/// As the command line spells them, in the order of the enumerators.
const std::vector<std::string>& method_names();
const std::vector<std::string>& quantity_names();
const std::string& name_of(Method method);
const std::string& name_of(Quantity quantity);
/// "um", "rad", "urad", or empty.
std::string unit_of(Quantity quantity);

/// Throws InputError for a quantity that only other methods have.
void require_quantity(Method method, Quantity quantity);

/// The material that encloses the one of interest, for Method::two_material.
struct Host {
  OpticalConstants constants;
  /// The thickness of both together in micrometres: one pixel if it is uniform, otherwise a frame.
  Image total_thickness_um;
  /// From effective_beam(), for the same spectrum as the material's.
  std::vector<Attenuated> hardening = {};
  /// The filter's strength is for the spectrum behind this much of the host.
  double typical_thickness_um = 0;
};

struct CtfOptions {
  /// The regulariser below and above the first maximum of the contrast transfer.
  double alpha_low = 1e-5;
  double alpha_high = 0.2;
  bool divide_by_mean = false;
  /// With several distances: find and undo each image's shift, frame by frame. The nonlinear fit heeds it
  /// too.
  bool align = true;
};

struct NonlinearOptions {
  int iterations = 50;
  /// Of the phase's total variation, against half the squared misfit. By default it follows the noise.
  std::optional<double> tv_weight = {};
  /// CTF heeds it too.
  bool non_negative = false;
  /// The absorption is fitted apart from the phase, and δ/β only serves the start.
  bool free_absorption = false;
  /// Each frame is followed by what the fit leaves of each input.
  bool saves_residual = false;
};

/// Outside it there is only the empty beam.
struct Support {
  /// A frame that is zero outside, on the grid of the result; or empty.
  Image mask = {};
  /// It is found in each frame.
  bool is_found = false;

  [[nodiscard]] bool is_used() const { return is_found || !mask.empty(); }
};

struct Alignment {
  /// Over how many frames of a scan the shifts are smoothed, or zero. That takes settle_shifts().
  int smoothing = 0;
  /// If given, these are used as they are.
  ShiftTable shifts = {};
};

struct Unsharp {
  enum class Form {
    gaussian,  ///< (1 + c) F - c G(F)
    imagej,    ///< (F - c G(F))/(1 - c)
  };
  double sigma_px = 1;
  double coefficient = 0;
  Form form = Form::gaussian;
};

struct Retrieval {
  Method method = Method::paganin;
  Energy energy;
  /// One for each input; only CTF and the nonlinear fit take more than one.
  std::vector<Geometry> geometries;
  /// At the detector.
  Lengths pixel_size;
  /// Infinite for a pure phase object.
  double delta_beta = 0;
  /// Without it, thickness is unknown.
  std::optional<double> beta;
  /// From effective_beam(); empty for one energy.
  std::vector<Attenuated> hardening;
  /// By default thickness, or attenuation if that is unknown.
  std::optional<Quantity> quantity;

  /// Border::periodic with no padded size means no padding.
  Border padding = Border::edge;
  double padding_value = 0;
  /// By default the next fast size that covers the filter's reach.
  std::optional<Extent> padded_size;
  /// The part of the frame to return. The rest serves as its margin, so its values are the whole frame's.
  std::optional<Region> region;

  std::optional<Host> host;
  CtfOptions ctf;
  NonlinearOptions nonlinear;
  /// Full widths at half maximum, at the detector and at the source. CTF and the nonlinear fit model them.
  Lengths psf_fwhm;
  Lengths source_size;
  std::optional<Unsharp> unsharp;
  Corrections corrections;
  Precision precision = Precision::float32;

  /// The rest are for CTF and the nonlinear fit.
  Support support = {};
  Alignment alignment = {};
  /// Whether the empty beam around the object is brought to zero. By default only the fit of holograms does
  /// so.
  std::optional<bool> level_background = {};
  /// What fixes the thickness of a pure phase object, which has no β.
  std::optional<double> pure_phase_delta = {};

  /// For the differential methods.
  Pattern pattern = {};

  [[nodiscard]] bool is_pure_phase() const { return std::isinf(delta_beta); }
  [[nodiscard]] bool frees_absorption() const {
    return method == Method::nonlinear && nonlinear.free_absorption;
  }
  [[nodiscard]] bool knows_thickness() const {
    return (is_pure_phase() ? pure_phase_delta : beta).has_value();
  }
  [[nodiscard]] Quantity output_quantity() const {
    const Quantity otherwise = is_pure_phase() ? Quantity::phase : Quantity::attenuation;
    return quantity.value_or(knows_thickness() ? Quantity::thickness : otherwise);
  }
  [[nodiscard]] bool models_blur() const;
  /// The geometry that magnifies most. The others are rescaled to it.
  [[nodiscard]] int reference_input() const { return most_magnified(geometries); }
  /// The output's pixel size.
  [[nodiscard]] Lengths sample_pixel_size() const;
  /// The FWHM of both blurs together, at the sample.
  [[nodiscard]] Lengths blur(int input) const;
  [[nodiscard]] double fresnel_number() const;
};

/// Throws InputError, naming the value, unless the retrieval can run on frames of this size.
void validate(const Retrieval& retrieval, Extent frame);

/// Whether the nonlinear method treats its frames as holograms, rather than refine Paganin's result.
bool fits_holograms(const Retrieval& retrieval);

/// What to tell the user if the method does not suit the geometry.
std::vector<std::string> advice_on(const Retrieval& retrieval);

}  // namespace phaseline
