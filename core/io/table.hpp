// Tables of numbers, as programs write them and as spreadsheets save them.
#pragma once

#include <optional>

#include "core/io/file.hpp"

namespace phaseline::io {

struct Table {
  std::string name;
  /// All text above the numbers, in lower case.
  std::string header;
  /// The last line of that text split as the rows are, if it has a word for each column; otherwise empty.
  std::vector<std::string> labels;
  /// A cell that holds no number is NaN.
  std::vector<std::vector<double>> rows;
  /// The line of each row, for messages.
  std::vector<int> lines;

  /// The first column whose label has one of the words, if any.
  [[nodiscard]] std::optional<int> column_labelled(std::initializer_list<std::string_view> words) const;
  /// Throws InputError, naming the line, if a row has no number there.
  [[nodiscard]] std::vector<double> column(int index) const;
};

inline constexpr std::size_t largest_table_bytes = 16U << 20U;

/// The last block of rows with at least two numbers. Cells are separated by semicolons, bars, tabs, commas or
/// spaces, and may have decimal commas or thousands separators where the file leaves no doubt. `name` starts
/// the messages.
Table parse_table(const std::string& bytes, const std::string& name);
Table read_table(const Path& path);

/// Where a '#' starts a comment; the line's length if none does.
std::size_t comment_start(std::string_view line);

}  // namespace phaseline::io
