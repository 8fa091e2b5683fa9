// Limited-memory BFGS on images that stay on the back end (Nocedal and Wright, Numerical Optimization, 7.2).
#pragma once

#include "core/backend.hpp"

namespace phaseline {

class Objective {
 public:
  virtual ~Objective() = default;
  virtual double evaluate(const Image& x, const Image& gradient) = 0;
  /// Applies a rough inverse of the Hessian. `out` may be `in`.
  virtual void precondition(const Image& in, const Image& out) = 0;
};

class Lbfgs {
 public:
  /// The pairs of steps and changes of gradient that it remembers, and the images that it holds in all.
  static constexpr int history = 6;
  static constexpr int images = 2 * history + 4;

  Lbfgs(Backend& backend, Extent extent, Precision precision);

  /// Improves x in place, and stops early when no step helps. The objective was last evaluated at the result.
  void run(Objective& objective, const Image& x, int iterations);

 private:
  struct Pair {
    Image step;
    Image change;
    double curvature;
  };

  [[nodiscard]] double dot(const Image& a, const Image& b) const;
  void combine(double a, const Image& x, double b, const Image& y, const Image& out) const;
  /// Leaves the estimated inverse Hessian times the gradient in direction_.
  void find_direction(Objective& objective);
  void remember(double length);

  Backend* backend_;
  Image gradient_;
  Image direction_;
  Image trial_;
  Image trial_gradient_;
  /// The first `known_` are in use, newest first.
  std::vector<Pair> pairs_;
  int known_ = 0;
};

}  // namespace phaseline
