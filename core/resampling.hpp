// Separable linear maps between grids of any spacing: interpolation, blur and binning, and their adjoints.
#pragma once

#include "core/backend.hpp"
#include "core/kernels/padding.hpp"

namespace phaseline {

/// Where the outputs lie along one axis, in units of the inputs, whose centres are at whole numbers.
struct Positions {
  int inputs;
  int outputs;
  double first = 0;
  double spacing = 1;

  [[nodiscard]] double at(int output) const { return first + spacing * output; }

  /// So that both span the same length.
  static Positions spanning(int inputs, int outputs);
};

/// A sparse matrix along one axis.
struct LineMap {
  struct Term {
    int input;
    double weight;
  };

  int inputs;
  /// The terms of each output.
  std::vector<std::vector<Term>> rows;

  [[nodiscard]] LineMap transposed() const;
};

/// By the cubic through the nearest four inputs, which goes on for up to half a step beyond the outer ones.
LineMap interpolation(const Positions& positions);

/// The mean over each output's width, of inputs that are level over theirs.
LineMap averaging(const Positions& positions);

/// The same for a band-limited line, after a Gaussian blur of `sigma` inputs. Beyond its ends the line goes
/// on by `border`.
LineMap detection(const Positions& positions, double sigma, Border border);

class Resampler {
 public:
  Resampler(Backend& backend, const LineMap& along_x, const LineMap& along_y, Precision precision);

  /// Of each frame. With `add`, the result is added to what `out` holds.
  void run(const Image& in, const Image& out, bool add = false) const;

 private:
  Backend* backend_;
  /// Of kernels::Tap: a column for each output, filled up with zeros.
  Image along_x_;
  Image along_y_;
  /// The pass along x costs more, so it takes the side with fewer rows.
  bool is_x_first_;
  Image between_;
};

}  // namespace phaseline
