// Partial coherence: how the images from all points of the source add up.
//
// From a point ξ off the axis, the image is that from the axis with each plane shifted by -ξ/R times its
// scaled distance to the detector. If a single plane has structure, the sum over ξ is therefore a
// convolution. Otherwise one plane is the reference, whose shifts still are a convolution; the others' shifts
// against it are propagated for a few points, and interpolated between those. Each axis is treated apart.
#pragma once

#include "physics/simulation/experiment.hpp"

namespace phaseline {

struct CoherenceAxis {
  /// The reference plane's scaled depth.
  Length reference;
  /// How far its image moves in the plane z = 0, against the point of the source.
  double lever = 0;
  /// The points that are propagated are -half, ..., half times the spacing.
  int half = 0;
  Length spacing;
  /// How many it takes, which the experiment may overrule.
  int needed = 1;
};

/// Weights for a correlation: out[i] = Σ weights[k] · in[i + start + k].
struct BlurTaps {
  std::vector<double> weights;
  int start = 0;
};

/// A point that is propagated, and the separable blurs of its image, which add up to its part of the source.
struct SourcePoint {
  struct Blur {
    BlurTaps along_x;
    BlurTaps along_y;
  };

  Lengths position;
  std::vector<Blur> blurs;
};

class Coherence {
 public:
  explicit Coherence(const Experiment& experiment);

  /// Optics so close to the detector that they only absorb, such as an analyser, are masks: the wave ends at
  /// the first of them, and the source's blur acts there. That spares a sum over many points.
  [[nodiscard]] bool is_mask(Length z) const { return first_mask_ && z >= *first_mask_; }
  [[nodiscard]] std::optional<Length> first_mask() const { return first_mask_; }

  /// True if all that the source does is a Gaussian blur, which can then be joined to the detector's.
  [[nodiscard]] bool is_plain_blur() const { return is_gaussian_ && !first_mask_ && point_count() == 1; }
  [[nodiscard]] int point_count() const { return (2 * x_.half + 1) * (2 * y_.half + 1); }
  /// Lengths across the source, as they appear in the reference's image in the plane z = 0.
  [[nodiscard]] Lengths image_of(Lengths lengths) const;
  /// Says so if the points are too few, or so many that the run will be long.
  [[nodiscard]] std::vector<std::string> advice() const;

  /// For a grid with that step.
  [[nodiscard]] std::vector<SourcePoint> points(const Source& source, Lengths step) const;
  /// How far the plane at a scaled depth is shifted for the image of a point.
  [[nodiscard]] Lengths shift(Lengths point, Length depth) const;

 private:
  bool is_gaussian_;
  Length source_distance_;
  std::optional<Length> first_mask_;
  CoherenceAxis x_;
  CoherenceAxis y_;
};

}  // namespace phaseline
