// The least of a costly function of a few numbers.
#pragma once

#include <functional>
#include <vector>

namespace phaseline {

/// Of a place in the unit cube. It is positive or negative throughout, so that a share of it has a meaning.
using Cost = std::function<double(const std::vector<double>& place)>;

/// The most places that a search in so many dimensions tries.
constexpr int most_search_steps(int dimensions) { return 6 + 14 * dimensions; }

/// The pattern search of Hooke and Jeeves, J. ACM 8, 212 (1961), which needs no slopes and tries the bounds
/// first. It asks for no place twice, and finds a local minimum.
std::vector<double> find_minimum(int dimensions, const Cost& cost);

}  // namespace phaseline
