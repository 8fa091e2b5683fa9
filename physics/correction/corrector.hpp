// From raw frames to transmissions, on one queue.
#pragma once

#include "core/fourier/fourier_filter.hpp"
#include "physics/correction/flat_field.hpp"
#include "physics/correction/registration.hpp"

namespace phaseline {

/// What a method asks of the correction, besides the user's Corrections.
struct CorrectionNeeds {
  /// False if the method can apply a calibration itself, as it reads the frames.
  bool whole_frames = false;
  /// Each frame is divided by its mean over this padded grid.
  std::optional<kernels::Padding> unit_mean = {};
  /// For Registration.
  GainTable alignment = {};
  /// True if it can read several inputs where they lie, which saves gathering them.
  bool takes_inputs_apart = false;
  /// True if it heeds Corrections::empty_beam itself.
  bool levels_itself = false;
};

struct CorrectorSpec {
  Extent frame;
  Precision precision;
  /// One of each for each input.
  std::vector<Geometry> geometries;
  std::vector<FlatField> flat_fields;
  Corrections corrections;
  CorrectionNeeds needs;
  /// The frames of each input that one call corrects.
  int group = 1;
  /// If they are known, in place of an alignment.
  ShiftTable shifts = {};
};

/// Frames with the calibration that is still to be applied to them, which is empty if none is.
struct Corrected {
  Image frames;
  Image calibration = {};
  /// The number of the first among the projections.
  int first = 0;
  /// If several inputs were brought onto one grid: the frames on their own pixels, and any shifts.
  Image unregistered = {};
  std::vector<Shift> shifts = {};
  /// In place of `frames`, for a method that takes them so: one frame of each input.
  std::vector<RawFrames> apart = {};

  [[nodiscard]] std::vector<RawFrames> stacks() const {
    if (!apart.empty()) return apart;
    return {RawFrames{frames, calibration}};
  }
};

class Corrector {
 public:
  Corrector(Backend& queue, CorrectorSpec spec);

  /// True if it only supplies one calibration for all frames, so that a call may take any number.
  [[nodiscard]] bool takes_batches() const {
    return corrected_.empty() && blended_calibration_.empty() && spec_.geometries.size() == 1;
  }
  /// `frames` holds, for each input, the projections from number `first` on. In the result, which lasts until
  /// the next call, the inputs of each moment are neighbours.
  Corrected run(const std::vector<Image>& frames, int first);
  [[nodiscard]] kernels::Tally tally() const { return tally_ ? tally_->read() : kernels::Tally{}; }

 private:
  /// Weights along each axis that make a sum over a frame its mean over some area.
  struct MeanWeights {
    Image along_x;
    Image along_y;
  };

  void add_mean_over(Region area, Border border);
  void correct(const Image& raw, const FlatField& flat_field, int projection, const Image& corrected);

  Backend* queue_;
  CorrectorSpec spec_;
  std::optional<DeviceTally> tally_;
  Image blended_calibration_;
  std::optional<Resampler> to_cells_;
  Image cells_;
  Image with_zingers_;
  std::vector<MeanWeights> means_;
  Image column_sums_;
  Image mean_;
  std::optional<Registration> registration_;
  Image unregistered_;
  Image corrected_;
};

}  // namespace phaseline
