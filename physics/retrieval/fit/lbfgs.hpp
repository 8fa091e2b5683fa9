// Limited-memory BFGS on images that stay on the back end (Nocedal and Wright, Numerical Optimization, 7.2).
//
// The two-loop recursion runs on the host, on dot products alone (Chen, Wang and Zhou, NIPS 2014). A step
// then reads each remembered image twice, and applies the preconditioner once.
#pragma once

#include "core/backend.hpp"

namespace phaseline {

inline Image as_one_frame(const Image& image) {
  return image.reshaped({image.width(), image.height() * image.frames()});
}

class Objective {
 public:
  virtual ~Objective() = default;
  /// Queues the work. What it returns waits, and gives the value.
  virtual std::function<double()> evaluate(const Image& x, const Image& gradient) = 0;
  /// Applies a rough inverse of the Hessian, which must be symmetric.
  virtual void precondition(const Image& in, const Image& out) = 0;
};

class Lbfgs {
 public:
  static constexpr int longest_history = 6;

  /// For images like `model`. It remembers `history` steps. With none to go by, it tries `first_step` times
  /// the preconditioned gradient.
  Lbfgs(Backend& backend, const Image& model, int history, double first_step = 1);

  /// How many such images it holds.
  static constexpr int images(int history) { return 2 * history + 2; }

  /// Improves x in place, and returns the number of steps, which is less than `iterations` if no further one
  /// helps. The objective was last evaluated at the result.
  int run(Objective& objective, const Image& x, int iterations);

 private:
  using Row = std::array<double, longest_history + 1>;

  /// The estimated inverse Hessian times the gradient, as factors on the remembered images.
  struct Direction {
    Row of_steps{};
    Row of_preconditioned{};
    /// Its product with the gradient.
    double slope = 0;
  };

  /// The objective at x. Unless that is the last point, the gradient is noted before anything is waited for.
  double probe(Objective& objective, const Image& x, bool is_last);
  void note_gradient(Objective& objective);
  /// sᵢ · yⱼ, with yⱼ = gⱼ₊₁ - gⱼ, for j ≥ i.
  [[nodiscard]] double step_change(int i, int j) const;
  [[nodiscard]] Direction find_direction() const;
  /// Subtracts the direction from x, and remembers that as the newest step.
  void take_step(const Direction& direction, const Image& x);
  void forget_oldest();

  Backend* backend_;
  double first_step_;
  Image gradient_;
  /// Step sᵢ led from gradient gᵢ to gᵢ₊₁, and zᵢ is gᵢ preconditioned. The first `known_` steps are in use.
  std::vector<Image> steps_;
  std::vector<Image> preconditioned_;
  int known_ = 0;
  /// [i][j] = sᵢ · gⱼ for j ≥ i, and zᵢ · gⱼ.
  std::array<Row, longest_history + 1> step_products_{};
  std::array<Row, longest_history + 1> gradient_products_{};
};

}  // namespace phaseline
