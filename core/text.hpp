// Text helpers. None of them depends on the process's locale.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace phaseline {

/// `value` to the given number of significant digits.
std::string format_number(double value, int digits = 6);
/// The number that this text stands for.
double rounded_to_digits(double value, int digits);
/// The shortest text that reads back as exactly `value`.
std::string format_exact(double value);
std::string format_bytes(double bytes);

/// Joins texts, numbers, and those of our types that have a to_text().
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  const auto append = [&text]<class Part>(const Part& part) {
    if constexpr (std::is_floating_point_v<Part>) {
      text += format_number(part);
    } else if constexpr (std::is_integral_v<Part> && !std::is_same_v<Part, char>) {
      text += std::to_string(part);
    } else if constexpr (requires { to_text(part); }) {
      text += to_text(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

/// "1 frame", "2 frames".
std::string counted(std::int64_t count, std::string_view noun);
/// `text` in quotes, shortened and with control characters replaced, for use in a message.
std::string quote(std::string_view text);
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
std::string lowercase(std::string_view text);
std::string_view trim(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
/// "a, b, c, d, e and 7 more".
std::string first_few(std::vector<std::string> parts, std::string_view separator = ", ");
/// "a, b or c".
std::string alternatives(std::vector<std::string> words);
std::string replace_all(std::string text, std::string_view from, std::string_view to);

/// Reads a finite number from the front of `text`, and moves `text` past it.
std::optional<double> consume_number(std::string_view& text);
/// The finite number that is the whole of `text`, if it is one.
std::optional<double> to_number(std::string_view text);
std::optional<std::int64_t> to_integer(std::string_view text);

/// The candidate that is the fewest edits from `word`, ignoring case. Empty if there are none.
std::string nearest_word(std::string_view word, const std::vector<std::string>& candidates);
/// Orders runs of digits by their value, so that "2" comes before "10".
bool natural_less(std::string_view a, std::string_view b);

}  // namespace phaseline
