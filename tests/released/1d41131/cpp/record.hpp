// How the clients report. It includes nothing of phaseline's, so each client sees only the header it is
// about.
#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

/// Each value must match its recorded one within `tolerance`, as a share of itself or else of `scale`.
void record(const std::string& name, const std::vector<double>& values, double tolerance = 1e-7,
            double scale = 0);
void check(bool holds, const char* claim);

/// The size of a real host image, its range, two means and four of its pixels.
template <class Image>
void record_image(const std::string& name, const Image& image, double tolerance = 1e-4) {
  const std::vector<double> pixels = to_doubles(image);
  const auto [low, high] = std::ranges::minmax(pixels);
  std::vector<double> values{low, high, 0, 0};
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    values[2] += pixels[i] / static_cast<double>(pixels.size());
    values[3] += pixels[i] * std::sin(static_cast<double>(i)) / std::sqrt(pixels.size());
  }
  for (const double share : {0.0, 0.37, 0.52, 0.99})
    values.push_back(pixels[static_cast<std::size_t>(share * static_cast<double>(pixels.size()))]);
  record(name + " size", {1.0 * image.width(), 1.0 * image.height(), 1.0 * image.frames()});
  record(name, values, tolerance, std::max(-low, high));
}

/// Appends the numbers in a member. An absent one counts as -1.
template <class T>
void append(std::vector<double>& numbers, const T& member) {
  if constexpr (std::is_arithmetic_v<T>) {
    numbers.push_back(static_cast<double>(member));
  } else if constexpr (requires { member.has_value(); }) {
    member ? append(numbers, *member) : numbers.push_back(-1);
  } else if constexpr (requires { member.value(); }) {
    numbers.push_back(member.value());
  } else if constexpr (requires { member.width + member.height; }) {
    numbers.insert(numbers.end(), {1.0 * member.width, 1.0 * member.height});
  } else if constexpr (requires { member.x + member.y; }) {
    append(numbers, member.x);
    append(numbers, member.y);
  }
}

/// Numbers, quantities, sizes and optional ones, none of which depends on the back end.
template <class... Values>
void record_all(const std::string& name, const Values&... values) {
  std::vector<double> numbers;
  (append(numbers, values), ...);
  record(name, numbers);
}

#define CHECK(...) check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__)

#define CHECK_THROWS(Exception, ...)                  \
  try {                                               \
    static_cast<void>(__VA_ARGS__);                   \
    check(false, #__VA_ARGS__ " throws " #Exception); \
  } catch (const Exception&) { /* As it should. */    \
  }

/// Initialises a Type from `value` with designators, and another from that by position, and records its
/// numbers. A member that is renamed, moved or pushed aside fails; one that is added at the end does not.
#define MEMBERS(Type, value, ...)                          \
  [](const Type& given_) {                                 \
    const Type named_{FOR_EACH(DESIGNATED, __VA_ARGS__)};  \
    const Type placed_{FOR_EACH(POSITIONAL, __VA_ARGS__)}; \
    record_all(#Type, FOR_EACH(READ_BACK, __VA_ARGS__));   \
  }(value)
#define DEFAULTS(Type, ...) MEMBERS(Type, Type{}, __VA_ARGS__)

#define DESIGNATED(member) .member = given_.member
#define POSITIONAL(member) named_.member
#define READ_BACK(member) placed_.member

// A list of MACRO(argument), for up to 21 arguments.
#define FOR_EACH(MACRO, ...) RESCAN_20(FOR_FIRST(MACRO, __VA_ARGS__, ))
#define FOR_FIRST(MACRO, first, ...) MACRO(first) __VA_OPT__(, FOR_REST PARENTHESES(MACRO, __VA_ARGS__))
#define FOR_REST() FOR_FIRST
#define PARENTHESES ()
#define RESCAN_20(...) RESCAN_4(RESCAN_4(RESCAN_4(RESCAN_4(RESCAN_4(__VA_ARGS__)))))
#define RESCAN_4(...) RESCAN(RESCAN(RESCAN(RESCAN(__VA_ARGS__))))
#define RESCAN(...) __VA_ARGS__

/// A smooth bump on a slope, with no symmetry and values from about 0.5 to 1.
inline std::vector<float> bump(int width, int height) {
  std::vector<float> values;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const double radius = std::hypot(x - 0.45 * width, y - 0.55 * height) / (0.25 * height);
      values.push_back(static_cast<float>(0.9 + 0.003 * x + 0.001 * y - 0.4 * std::exp(-radius * radius)));
    }
  }
  return values;
}
