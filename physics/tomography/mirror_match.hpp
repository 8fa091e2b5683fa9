// Finds the point about which pairs of lines mirror each other.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "core/runtime/threads.hpp"

namespace phaseline {

/// The values of the columns from `first` on.
struct Stretch {
  int first = 0;
  std::vector<float> values;

  [[nodiscard]] int end() const { return first + static_cast<int>(values.size()); }
};

struct Match {
  double centre;
  /// The standard error.
  double uncertainty;
  /// 0 for perfect mirror images, and about 1 for unrelated lines; after this blur.
  double mismatch;
  double blur;
};

/// The slopes of pairs of lines, after a Gaussian blur. Slopes leave out the level, which drifts with the
/// beam.
class MirroredSlopes {
 public:
  MirroredSlopes(std::span<const std::array<Stretch, 2>> pairs, double blur);

  /// Among all columns up to `width`. Empty unless one stands out from the rest.
  [[nodiscard]] std::optional<Match> search(int width, ThreadPool& pool) const;
  /// The best match that lies uphill of `centre`. Empty if it is no better than chance.
  [[nodiscard]] std::optional<Match> refine(double centre) const;

 private:
  struct Agreement {
    /// 1 for perfect mirror images, and about 0 for unrelated lines.
    double correlation = 0;
    /// How many independent values it rests on.
    double samples = 0;

    /// Fisher's z, less three of its standard errors.
    [[nodiscard]] double score() const;
  };

  /// Column x of one line meets column `sum` + `shift` - x of the other. The columns and the scale are those
  /// of no shift, or the overlap's own peak in the detector's middle would pass for a match.
  [[nodiscard]] Agreement agreement_at(int sum, int shift = 0) const;

  double blur_;
  /// The second of each pair is reversed, so that its column x is the line's -x.
  std::vector<std::array<Stretch, 2>> slopes_;
  double energy_ = 0;
};

}  // namespace phaseline
