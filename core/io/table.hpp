// Tables of numbers and convolution kernels, as programs write them and as spreadsheets save them.
#pragma once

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

/// The last block of rows with at least two numbers, between semicolons, bars, tabs, commas or spaces. They
/// may have decimal commas or thousands separators where the file leaves no doubt. `name` starts messages.
Table parse_table(const std::string& bytes, const std::string& name);
Table read_table(const Path& path);

/// Numbers in one column or in one row; or the second of two columns, if the first counts the rows. A
/// heading, comments and decimal commas are allowed.
std::vector<double> parse_list(const std::string& bytes, const std::string& name);
std::vector<double> read_list(const Path& path);

/// A row of weights on each line, such as "1 2 1", "1/9, 1/9, 1/9", "[0, -1, 0]," or "0,25;0,5;0,25". Text
/// after a '#' is a comment. `name` starts the messages.
Image parse_kernel(const std::string& bytes, const std::string& name);

}  // namespace phaseline::io
