// Limited-memory BFGS on images that stay on the back end (Nocedal and Wright, Numerical Optimization, 7.2).
#pragma once

#include "core/backend.hpp"
#include "core/kernels/image_kernels.hpp"
#include "physics/retrieval/fit_kernels.hpp"

namespace phaseline {

/// The objective has evaluate(x, gradient), and precondition(in, out) for a rough inverse of its Hessian.
template <class Objective>
class Lbfgs {
 public:
  /// The pairs of steps and changes of gradient that it remembers, and the images that it holds in all.
  static constexpr int history = 6;
  static constexpr int images = 2 * history + 4;

  Lbfgs(Backend& backend, Extent extent, Precision precision) : backend_(&backend) {
    const auto allocate = [&] { return backend.allocate(extent, real_type(precision), 1); };
    for (Image* image : {&gradient_, &direction_, &trial_, &trial_gradient_}) *image = allocate();
    for (int i = 0; i < history; ++i) pairs_.push_back({allocate(), allocate(), 0});
  }

  /// Improves x in place, and stops early when no step helps. The objective was last evaluated at the result.
  void run(Objective& objective, const Image& x, int iterations) {
    constexpr double sufficient_decrease = 1e-4;
    constexpr double shortest = 1e-4;
    known_ = 0;
    double value = objective.evaluate(x, gradient_);
    for (int iteration = 0; iteration < iterations; ++iteration) {
      find_direction(objective);
      const double slope = dot(gradient_, direction_);
      if (!(slope > 0)) return;
      double length = 1;
      while (true) {
        combine(1, x, -length, direction_, trial_);
        const double reached = objective.evaluate(trial_, trial_gradient_);
        if (reached <= value - sufficient_decrease * length * slope) {
          value = reached;
          break;
        }
        length /= 3;
        if (length < shortest) return static_cast<void>(objective.evaluate(x, gradient_));
      }
      remember(length);
      backend_->copy(trial_, x);
      std::swap(gradient_, trial_gradient_);
    }
  }

 private:
  struct Pair {
    Image step;
    Image change;
    double curvature;
  };

  [[nodiscard]] double dot(const Image& a, const Image& b) const {
    return backend_->sum<kernels::Dot>(a.extent(), a, b)[0];
  }

  void combine(double a, const Image& x, double b, const Image& y, const Image& out) const {
    backend_->launch<kernels::Combine>(out, a, x, b, y);
  }

  /// Leaves the estimated inverse Hessian times the gradient in direction_.
  void find_direction(Objective& objective) {
    std::array<double, history> alpha{};
    backend_->copy(gradient_, direction_);
    for (int i = 0; i < known_; ++i) {
      alpha[i] = dot(pairs_[i].step, direction_) / pairs_[i].curvature;
      combine(1, direction_, -alpha[i], pairs_[i].change, direction_);
    }
    objective.precondition(direction_, direction_);
    double scale = 1;
    if (known_ > 0) {
      objective.precondition(pairs_[0].change, trial_);
      scale = pairs_[0].curvature / dot(pairs_[0].change, trial_);
    }
    for (int i = known_ - 1; i >= 0; --i) {
      const double beta = scale * dot(pairs_[i].change, direction_) / pairs_[i].curvature;
      combine(std::exchange(scale, 1), direction_, alpha[i] - beta, pairs_[i].step, direction_);
    }
  }

  void remember(double length) {
    Pair& oldest = pairs_.back();
    combine(-length, direction_, 0, direction_, oldest.step);
    combine(1, trial_gradient_, -1, gradient_, oldest.change);
    oldest.curvature = dot(oldest.step, oldest.change);
    known_ = std::min(known_, history - 1);
    if (!(oldest.curvature > 0)) return;  // Such a pair would make the next direction lead uphill.
    std::rotate(pairs_.begin(), pairs_.end() - 1, pairs_.end());
    ++known_;
  }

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
