#include "apps/settings/kernel_file.hpp"

#include <cmath>

#include <utility>
#include "core/error.hpp"
#include "core/io/table.hpp"

namespace phaseline::app {
namespace {

using Cells = std::vector<std::string>;

/// Commas are decimal ones in quotes; and elsewhere if something else separates the cells, and each has
/// digits on both sides.
bool has_decimal_commas(const Cells& lines) {
  bool other_separator = false;
  for (const std::string& line : lines) {
    bool in_quotes = false;
    for (std::size_t i = 0; i < line.size(); ++i) {
      in_quotes = in_quotes != (line[i] == '"');
      if (line[i] != ',' || in_quotes) continue;
      if (i == 0 || !is_digit(line[i - 1]) || !is_digit(line[i + 1])) return false;
    }
    other_separator = other_separator || line.find_first_of(" \t;|") != std::string::npos;
  }
  return other_separator;
}

/// An empty cell between two others is kept, so that it is refused and does not shift the rest.
Cells cells_of(const std::string& line, bool decimal_commas) {
  Cells cells(1);
  bool in_quotes = false;
  bool after_blank = false;

  for (const char c : line) {
    const bool is_decimal = c == ',' && (decimal_commas || in_quotes);
    if (c == '"') {
      in_quotes = !in_quotes;
    } else if (c == ' ' || c == '\t') {
      after_blank = !cells.back().empty();
    } else if (!is_decimal && (c == ',' || c == ';' || c == '|')) {
      cells.emplace_back();
      after_blank = false;
    } else {
      if (std::exchange(after_blank, false)) cells.emplace_back();
      cells.back() += is_decimal ? '.' : c;
    }
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::optional<double> weight_of(const std::string& cell) {
  const Cells parts = split(cell, '/');
  const auto numerator = to_number(parts[0]);
  const auto denominator = parts.size() == 1 ? 1 : to_number(parts.size() == 2 ? parts[1] : "");
  if (!numerator || !denominator || !std::isfinite(*numerator / *denominator)) return std::nullopt;
  return *numerator / *denominator;
}

}  // namespace

Image parse_kernel(const std::string& bytes, const std::string& name) {
  std::string text = replace_all(replace_all(io::normalise_text(bytes), "\u2212", "-"), "\u00a0", " ");
  Cells lines = split(text, '\n');
  for (std::string& line : lines) {
    line.erase(io::comment_start(line));
    const std::size_t closing = line.find(']');
    if (closing != std::string::npos && line.find('[', closing) != std::string::npos)
      throw InputError(name, ": put each row on a line of its own");
    line = std::string(trim(replace_all(replace_all(line, "[", " "), "]", " ")));
    if (line.starts_with("sep=")) line.clear();
  }
  const bool decimal_commas = has_decimal_commas(lines);
  std::vector<double> weights;
  std::size_t width = 0;
  for (std::size_t line = 0; line < lines.size(); ++line) {
    const Cells cells = cells_of(lines[line], decimal_commas);
    if (cells.empty()) continue;
    for (const std::string& cell : cells) {
      const auto weight = weight_of(cell);
      if (!weight)
        throw InputError(name, ":", line + 1, ": ", cell.empty() ? "an empty cell" : quote(cell),
                         " is not a number; start a comment with #");
      weights.push_back(*weight);
    }
    if (width != 0 && cells.size() != width)
      throw InputError(name, ":", line + 1, ": this row has ", counted(std::ssize(cells), "weight"),
                       ", and those above ", width);
    width = cells.size();
  }
  if (weights.empty()) throw InputError(name, " holds no weights");
  return Image::from(weights, {static_cast<int>(width), static_cast<int>(weights.size() / width)});
}

}  // namespace phaseline::app
