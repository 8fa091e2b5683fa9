// The description of a phase retrieval. docs/retrieval.md gives the formulas.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/image.hpp"
#include "core/kernels/padding.hpp"
#include "physics/optics/geometry.hpp"
#include "physics/sources/spectrum.hpp"

namespace phaseline {

enum class Method { paganin, generalized_paganin, two_material, ctf, nonlinear };
enum class Quantity { thickness, transmission, attenuation, phase };

/// As the command line spells them, in the order of the enumerators.
const std::vector<std::string>& method_names();
const std::vector<std::string>& quantity_names();
const std::string& name_of(Method method);
const std::string& name_of(Quantity quantity);
/// "um", "rad", or empty.
std::string unit_of(Quantity quantity);

/// The material that encloses the one of interest, for Method::two_material.
struct Host {
  OpticalConstants constants;
  /// The thickness of both together in micrometres: one pixel if it is uniform, otherwise a frame.
  Image total_thickness_um;
};

struct CtfOptions {
  /// The regulariser below and above the first maximum of the contrast transfer.
  double alpha_low = 1e-5;
  double alpha_high = 0.2;
  bool divide_by_mean = false;
  /// With several distances: find and undo each image's shift, frame by frame.
  bool align = true;
};

struct NonlinearOptions {
  int iterations = 50;
  /// Of the phase's total variation, against half the squared misfit. By default it follows the frame's
  /// noise.
  std::optional<double> tv_weight = {};
  bool non_negative = false;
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

enum class Average { mean, median };

struct Corrections {
  Average average = Average::mean;
  /// False averages all flats, wherever in the scan they were taken.
  bool interpolate_flats = true;
  /// Pixels that are not zero here are filled from their neighbours.
  Image mask;
  /// So are those whose flat is below this fraction of the median around them.
  double dead_pixel_fraction = 0;
  /// A transmission that is further than this from the median around it is replaced by that median.
  std::optional<double> zinger_threshold;
  /// Each frame is divided by its mean over this region.
  std::optional<Region> empty_beam;
};

struct Retrieval {
  Method method = Method::paganin;
  Energy energy;
  /// One for each input; only CTF takes more than one.
  std::vector<Geometry> geometries;
  /// At the detector.
  Lengths pixel_size;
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
  /// The part of the frame to return. The rest still serves as its margin, so its values are those of the
  /// whole frame.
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

  [[nodiscard]] Quantity output_quantity() const {
    return quantity.value_or(beta ? Quantity::thickness : Quantity::attenuation);
  }
  [[nodiscard]] bool models_blur() const { return method == Method::ctf || method == Method::nonlinear; }
  /// The geometry that magnifies most. The others are rescaled to it.
  [[nodiscard]] int reference_input() const;
  /// The output's pixel size.
  [[nodiscard]] Lengths sample_pixel_size() const;
  /// The FWHM of both blurs together, at the sample.
  [[nodiscard]] Lengths blur(int input) const;
  [[nodiscard]] double fresnel_number() const;
};

/// Throws InputError, naming the value, unless the retrieval can run on frames of this size.
void validate(const Retrieval& retrieval, Extent frame);

/// What to tell the user if the method does not suit the geometry.
std::vector<std::string> advice_on(const Retrieval& retrieval);

}  // namespace phaseline
