#include "core/cpu/line_transform.hpp"

#include "core/fourier/lengths.hpp"
#include "core/kernels/padding.hpp"

namespace phaseline::cpu {
namespace {

using kernels::Direction;

template <Direction Way>
void outer_stage(const LineTransform& transform, Point* line) {
  with_radices(transform.layout,
               [&]<int R, int Q>(std::integral_constant<int, R>, std::integral_constant<int, Q>) {
                 vectorised([line, twiddles = transform.twiddles] {
                   using Stage = kernels::OuterStage<R, Q>;
                   for (int j = 0; j < Stage::butterflies; ++j) {
                     if constexpr (Way == Direction::forward) {
                       Stage::forward(j, line, twiddles);
                     } else {
                       kernels::scatter<Stage::stride>(Stage::inverse(j, line, twiddles),
                                                       line + kernels::LineLayout{R, Q}.slot(j));
                     }
                   }
                 });
               });
}

/// Calls each(Q, first group) for every block of the line, vectorised.
template <class Each>
void for_each_block(kernels::LineLayout layout, const Each& each) {
  const auto run = [&](auto q) {
    vectorised([&] {
      for (int first = 0; first < layout.groups(); first += q) each(q, first);
    });
  };
  if (layout.inner == 8) {
    run(std::integral_constant<int, 8>{});
  } else {
    run(std::integral_constant<int, 16>{});
  }
}

template <class Multiply>
void convolve_with(const LineTransform& transform, Point* line, const Multiply& multiply) {
  const kernels::Twiddles twiddles = transform.twiddles;
  outer_stage<Direction::forward>(transform, line);
  for_each_block(transform.layout, [=]<int Q>(std::integral_constant<int, Q>, int first) {
    for (int g = first; g < first + Q; ++g) kernels::middle_stage<Direction::forward, Q>(g, line, twiddles);
    for (int g = first; g < first + Q; ++g) kernels::inner_convolution<Q>(g, line, multiply);
    for (int g = first; g < first + Q; ++g) kernels::middle_stage<Direction::inverse, Q>(g, line, twiddles);
  });
  outer_stage<Direction::inverse>(transform, line);
}

}  // namespace

void LineTransform::forward(Point* line) const {
  outer_stage<Direction::forward>(*this, line);
  for_each_block(layout, [line, roots = twiddles]<int Q>(std::integral_constant<int, Q>, int first) {
    for (int g = first; g < first + Q; ++g) kernels::middle_stage<Direction::forward, Q>(g, line, roots);
    for (int g = first; g < first + Q; ++g) kernels::inner_stage<Direction::forward, Q>(g, line);
  });
}

void LineTransform::inverse(Point* line) const {
  for_each_block(layout, [line, roots = twiddles]<int Q>(std::integral_constant<int, Q>, int first) {
    for (int g = first; g < first + Q; ++g) kernels::inner_stage<Direction::inverse, Q>(g, line);
    for (int g = first; g < first + Q; ++g) kernels::middle_stage<Direction::inverse, Q>(g, line, roots);
  });
  outer_stage<Direction::inverse>(*this, line);
}

void LineTransform::convolve(Point* line, const kernels::Complex<float>* factors) const {
  convolve_with(*this, line, [factors, order = layout](const Point& z, int group, int k) {
    return z * factors[order.factor_index(group, k)];
  });
}

void LineTransform::convolve_lorentzian(Point* line, const float* lane_terms, const float* terms) const {
  convolve_with(*this, line, [lane_terms, terms, order = layout](const Point& z, int group, int k) {
    return scaled(z, 1 / (load(lane_terms) + terms[order.factor_index(group, k)]));
  });
}

void LineTransform::convolve_tabulated(Point* line, const std::array<const float*, lanes>& gains,
                                       float scale) const {
  convolve_with(*this, line, [gains, scale, order = layout](const Point& z, int group, int k) {
    const int f = kernels::folded(order.frequency(group, k), order.length());
    return scaled(z, scale * Floats{gains[0][f], gains[1][f], gains[2][f], gains[3][f], gains[4][f],
                                    gains[5][f], gains[6][f], gains[7][f]});
  });
}

}  // namespace phaseline::cpu
