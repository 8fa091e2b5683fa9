#include "physics/retrieval/fit/lbfgs.hpp"

#include "core/kernels/image_kernels.hpp"
#include "physics/retrieval/fit/lbfgs_kernels.hpp"

namespace phaseline {
namespace {

std::vector<double> products_with(Backend& backend, const Image& image, const std::vector<Image>& others) {
  const Image whole = as_one_frame(image);
  std::vector<double> products;
  with_real(precision_for(image.type()), [&]<class Real>(Real) {
    while (products.size() < others.size()) {
      kernels::Products<Real> kernel{whole, {}, 0};
      for (std::size_t k = products.size(); k < others.size() && kernel.count < kernel.terms; ++k)
        kernel.others[kernel.count++] = others[k].data<Real>();
      std::copy_n(backend.sum(kernel, whole.extent()).begin(), kernel.count, std::back_inserter(products));
    }
  });
  return products;
}

}  // namespace

Lbfgs::Lbfgs(Backend& backend, const Image& model, int history, double first_step)
    : backend_(&backend), first_step_(first_step), steps_(history), preconditioned_(history + 1) {
  const auto allocate = [&] { return backend.allocate(model.extent(), model.type(), model.frames()); };
  gradient_ = allocate();
  std::ranges::generate(steps_, allocate);
  std::ranges::generate(preconditioned_, allocate);
}

int Lbfgs::run(Objective& objective, const Image& x, int iterations) {
  constexpr double sufficient_decrease = 1e-4;
  constexpr double shortest = 1e-4;
  // A smaller gain would be lost in the rounding of the objective.
  const double least_gain = x.type() == PixelType::float32 ? 1e-6 : 1e-12;
  known_ = 0;
  double value = probe(objective, x, false);
  for (int iteration = 0; iteration < iterations; ++iteration) {
    // A step with no positive curvature would make the next direction lead uphill.
    if (known_ > 0 && !(step_change(known_ - 1, known_ - 1) > 0)) {
      while (known_ > 0) forget_oldest();
    }
    const Direction direction = find_direction();
    if (!(direction.slope > least_gain * std::abs(value))) return iteration;
    take_step(direction, x);
    const Image& step = steps_[known_ - 1];
    double length = 1;
    const bool is_last = iteration + 1 == iterations;
    double reached = probe(objective, x, is_last);
    while (!(reached <= value - sufficient_decrease * length * direction.slope)) {
      const double share = length / 3 < shortest ? 0 : 1.0 / 3;
      backend_->launch<kernels::Combine>(x, 1.0, x, share - 1, step);
      backend_->launch<kernels::Combine>(step, share, step, 0.0, step);
      length *= share;
      reached = probe(objective, x, is_last);
      if (length == 0) return iteration;
    }
    value = reached;
    step_products_[known_ - 1][known_ - 1] = -length * direction.slope;
  }
  return iterations;
}

double Lbfgs::probe(Objective& objective, const Image& x, bool is_last) {
  const auto value = objective.evaluate(x, gradient_);
  if (!is_last) note_gradient(objective);
  return value();
}

void Lbfgs::note_gradient(Objective& objective) {
  objective.precondition(gradient_, preconditioned_[known_]);
  std::vector<Image> others(steps_.begin(), steps_.begin() + known_);
  others.insert(others.end(), preconditioned_.begin(), preconditioned_.begin() + known_ + 1);
  const std::vector<double> products = products_with(*backend_, gradient_, others);
  for (int i = 0; i < known_; ++i) step_products_[i][known_] = products[i];
  for (int i = 0; i <= known_; ++i)
    gradient_products_[i][known_] = gradient_products_[known_][i] = products[known_ + i];
}

double Lbfgs::step_change(int i, int j) const { return step_products_[i][j + 1] - step_products_[i][j]; }

Lbfgs::Direction Lbfgs::find_direction() const {
  Direction direction;
  Row& of_gradients = direction.of_preconditioned;
  const auto& products = gradient_products_;
  Row alpha{};
  of_gradients[known_] = known_ > 0 ? 1 : first_step_;
  for (int i = known_ - 1; i >= 0; --i) {
    double along = step_products_[i][known_];
    for (int j = i + 1; j < known_; ++j) along -= alpha[j] * step_change(i, j);
    alpha[i] = along / step_change(i, i);
    of_gradients[i + 1] -= alpha[i];
    of_gradients[i] += alpha[i];
  }
  if (known_ > 0) {
    const int last = known_ - 1;
    const double change = products[known_][known_] - 2 * products[known_][last] + products[last][last];
    for (double& factor : of_gradients) factor *= step_change(last, last) / change;
  }
  for (int i = 0; i < known_; ++i) {
    double along = 0;
    for (int j = 0; j <= known_; ++j) along += of_gradients[j] * (products[j][i + 1] - products[j][i]);
    for (int j = 0; j < i; ++j) along += direction.of_steps[j] * step_change(j, i);
    direction.of_steps[i] = alpha[i] - along / step_change(i, i);
    direction.slope += direction.of_steps[i] * step_products_[i][known_];
  }
  for (int j = 0; j <= known_; ++j) direction.slope += of_gradients[j] * products[j][known_];
  return direction;
}

void Lbfgs::take_step(const Direction& direction, const Image& x) {
  const bool is_full = known_ == std::ssize(steps_);
  const Image whole = as_one_frame(x);
  with_real(precision_for(x.type()), [&]<class Real>(Real) {
    static_assert(kernels::TakeStep<Real>::most_parts == 2 * longest_history + 1);
    kernels::TakeStep<Real> kernel{whole, steps_[is_full ? 0 : known_].data<Real>(), {}, {}, 0};
    const auto subtract = [&](const Image& part, double factor) {
      kernel.parts[kernel.count] = part.data<Real>();
      kernel.factors[kernel.count++] = static_cast<Real>(-factor);
    };
    for (int i = 0; i < known_; ++i) subtract(steps_[i], direction.of_steps[i]);
    for (int j = 0; j <= known_; ++j) subtract(preconditioned_[j], direction.of_preconditioned[j]);
    backend_->launch(kernel, whole.extent());
  });
  if (is_full) forget_oldest();
  ++known_;
}

void Lbfgs::forget_oldest() {
  const auto rotate = [](auto& list) { std::rotate(list.begin(), list.begin() + 1, list.end()); };
  rotate(steps_);
  rotate(preconditioned_);
  for (auto* products : {&step_products_, &gradient_products_}) {
    rotate(*products);
    std::ranges::for_each(*products, rotate);
  }
  --known_;
}

}  // namespace phaseline
