#include "core/io/table.hpp"

#include <cmath>

#include "core/error.hpp"

namespace phaseline::io {
namespace {

using Cells = std::vector<std::string>;

/// Splits outside quotes. A space stands for any run of blanks.
Cells split_cells(std::string_view line, char separator) {
  Cells cells(1);
  bool in_quotes = false;
  for (const char c : line) {
    if (c == '"') {
      in_quotes = !in_quotes;
    } else if (in_quotes || (c != separator && !(separator == ' ' && c == '\t'))) {
      cells.back() += c;
    } else if (separator != ' ' || !cells.back().empty()) {
      cells.emplace_back();
    }
  }
  for (std::string& cell : cells) cell = trim(cell);
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

/// Without the marks that only group digits, and with Fortran's exponent as the usual one.
std::string plain_number(std::string cell) {
  for (const char* mark : {"'", "\u2019", "\u00a0", "\u202f", "\u2009"}) cell = replace_all(cell, mark, "");
  for (std::size_t i = 1; i + 3 < cell.size(); ++i) {
    const auto digit = [&](std::size_t at) { return at < cell.size() && is_digit(cell[at]); };
    if (cell[i] == ' ' && digit(i - 1) && digit(i + 1) && digit(i + 2) && digit(i + 3) && !digit(i + 4))
      cell.erase(i, 1);
  }
  return replace_all(replace_all(lowercase(cell), "\u2212", "-"), "d", "e");
}

bool looks_numeric(const std::string& cell) {
  if (cell.size() > 64) return false;
  const std::string plain = plain_number(cell);
  return to_number(replace_all(replace_all(plain, ",", ""), ".", "")).has_value() ||
         to_number(replace_all(plain, ",", "."));
}

std::ptrdiff_t count_numbers(const Cells& cells) { return std::ranges::count_if(cells, looks_numeric); }

/// The first separator that makes a row of the line. "1,5 2,5" has decimal commas, and "1, 5" has not.
char separator_of(std::string_view line) {
  for (const char separator : {';', '|', '\t'}) {
    if (count_numbers(split_cells(line, separator)) >= 2) return separator;
  }
  const Cells words = split_cells(line, ' ');
  const bool loose_comma = std::ranges::any_of(
      words, [](const std::string& word) { return word.starts_with(',') || word.ends_with(','); });
  const Cells cells = split_cells(line, ',');
  const bool all_numbers = count_numbers(words) == std::ssize(words) && words.size() >= 2;
  return (all_numbers && !loose_comma) || count_numbers(cells) < 2 ? ' ' : ',';
}

/// True if every `mark` in the number could be a thousands separator.
bool could_group(std::string_view number, char mark) {
  const std::string_view whole =
      number.substr(0, number.find_first_not_of(std::string("+-0123456789") + mark));
  const Cells groups = split(whole, mark);
  const std::string_view lead =
      std::string_view(groups[0]).substr(whole.starts_with('-') || whole.starts_with('+') ? 1 : 0);
  return number.find(mark, whole.size()) == std::string_view::npos &&
         number.find('e') == std::string_view::npos && !lead.empty() && lead.size() <= 3 && lead[0] != '0' &&
         std::all_of(groups.begin() + 1, groups.end(),
                     [](const std::string& group) { return group.size() == 3; });
}

struct Row {
  int line;
  Cells cells;
};

/// Which of '.' and ',' is the decimal mark.
char decimal_mark(const std::vector<Row>& rows, const std::string& name) {
  std::string doubtful;
  bool point = false;
  for (const Row& row : rows) {
    for (const std::string& cell : row.cells) {
      if (!looks_numeric(cell)) continue;
      const std::string number = plain_number(cell);
      const auto commas = std::ranges::count(number, ',');
      if ((commas > 0 && !could_group(number, ',')) || std::ranges::count(number, '.') > 1) return ',';
      point = point || commas > 1 || (number.find('.') != std::string::npos && !could_group(number, '.'));
      if (commas > 0 && doubtful.empty()) doubtful = concat(name, ":", row.line, ": ", quote(cell));
    }
  }
  require(
      point || doubtful.empty(), doubtful,
      " may have a decimal comma or a thousands separator; write it with a decimal point and no separator");
  return '.';
}

double to_value(const std::string& cell, char decimal) {
  if (!looks_numeric(cell)) return std::nan("");
  const std::string number = plain_number(cell);
  const char grouping = decimal == '.' ? ',' : '.';
  if (number.find(grouping) != std::string::npos && !could_group(number, grouping)) return std::nan("");
  return to_number(replace_all(replace_all(number, std::string(1, grouping), ""), ",", "."))
      .value_or(std::nan(""));
}

/// Where a '#' starts a comment; the line's length if none does.
std::size_t comment_start(std::string_view line) {
  const std::size_t hash = std::min(line.find('#'), line.size());
  // A spreadsheet's error is a cell without a number, and must not hide its row.
  for (const char* error : {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}) {
    if (line.substr(hash).starts_with(error)) return line.size();
  }
  return hash;
}

std::string_view without_comment(std::string_view line) {
  const std::string_view text = trim(line);
  if (text.starts_with('%') || text.starts_with('!') || text.starts_with("//")) return {};
  return line.substr(0, comment_start(line));
}

/// A row starts with a number, which tells it from a line of totals.
bool is_row(const Cells& cells) {
  const auto first = std::ranges::find_if(cells, [](const std::string& cell) { return !cell.empty(); });
  return count_numbers(cells) >= 2 && looks_numeric(*first);
}

std::vector<std::string> labels_in(std::string line, char separator, std::size_t columns) {
  if (const std::size_t start = line.find_first_not_of("#%! "); start != std::string::npos)
    line.erase(0, start);
  for (const char candidate : {separator, ','}) {
    Cells labels = split_cells(line, candidate);
    if (labels.size() == columns) return labels;
  }
  return {};
}

/// Without comments, brackets and a spreadsheet's line that names the separator.
Cells kernel_lines(const std::string& bytes, const std::string& name) {
  Cells lines = split(replace_all(replace_all(normalise_text(bytes), "\u2212", "-"), "\u00a0", " "), '\n');
  for (std::string& line : lines) {
    line.erase(comment_start(line));
    const std::size_t closing = line.find(']');
    if (closing != std::string::npos && line.find('[', closing) != std::string::npos)
      throw InputError(name, ": put each row on a line of its own");
    line = std::string(trim(replace_all(replace_all(line, "[", " "), "]", " ")));
    if (line.starts_with("sep=")) line.clear();
  }
  return lines;
}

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

/// Unlike a table, a kernel may mix its separators. An empty cell between two others is kept, so that it is
/// refused and does not shift the rest.
Cells kernel_cells(std::string line, bool decimal_commas) {
  line = decimal_commas ? replace_all(line, "\"", "") : join(split_cells(line, ','), ";");
  Cells cells;
  for (const std::string& field : split_cells(replace_all(replace_all(line, "|", ";"), ",", "."), ';')) {
    if (field.empty()) cells.emplace_back();
    std::ranges::move(split_cells(field, ' '), std::back_inserter(cells));
  }
  return cells;
}

/// A number, or a fraction such as 1/9.
std::optional<double> weight_of(const std::string& cell) {
  const Cells parts = split(cell, '/');
  const auto numerator = to_number(parts[0]);
  const auto denominator = parts.size() == 1 ? 1 : to_number(parts.size() == 2 ? parts[1] : "");
  if (!numerator || !denominator || !std::isfinite(*numerator / *denominator)) return std::nullopt;
  return *numerator / *denominator;
}

}  // namespace

Table parse_table(const std::string& bytes, const std::string& name) {
  const Cells lines = split(normalise_text(bytes), '\n');
  const auto cells_of = [&](int index, char separator) {
    return split_cells(without_comment(lines[index]), separator);
  };
  int last = static_cast<int>(lines.size()) - 1;
  while (last >= 0 && !is_row(cells_of(last, separator_of(without_comment(lines[last]))))) --last;
  if (last < 0) throw InputError(name, " has no row with two or more numbers");
  const char separator = separator_of(without_comment(lines[last]));
  const std::size_t columns = cells_of(last, separator).size();
  const auto broken = [&](int index) {
    return InputError(name, ":", index + 1, ": ", quote(trim(lines[index])), " is not a row of numbers");
  };
  const auto is_counted = [&] {
    int rows = 0;
    int index = last;
    for (; index >= 0 && is_row(cells_of(index, separator)); --index) ++rows;
    return index >= 0 && to_integer(trim(lines[index])) == rows;
  };
  bool has_label = false;
  for (int index = last + 1; index < std::ssize(lines); ++index) {
    const Cells cells = cells_of(index, separator);
    if (cells.empty()) continue;
    const std::string first = lowercase(cells[0]);
    const bool is_summary =
        first.starts_with("total") || first.starts_with("sum") || first.starts_with("mean");
    const bool like_a_row = cells.size() == columns && count_numbers(cells) > 0;
    // A number alone is a row cut short, unless a label or a count of the rows shows the table to have ended.
    const bool is_trailer = cells.size() == 1 && (has_label || is_counted());
    if (!is_summary && !is_trailer && (like_a_row || (!first.empty() && is_digit(first[0]))))
      throw broken(index);
    has_label = has_label || count_numbers(cells) == 0;
  }

  std::vector<Row> rows;
  int above = last;
  for (; above >= 0; --above) {
    Cells cells = cells_of(above, separator);
    if (cells.empty()) continue;
    if (!is_row(cells)) break;
    rows.push_back({above + 1, std::move(cells)});
  }
  std::ranges::reverse(rows);
  // Text that interrupts the rows is a mistake, and the rows before it must not pass for a header. A header
  // may have a single row of numbers under each of its labels.
  if (above >= 0) {
    int rows_before = 0;
    for (int before = above - 1; before >= 0 && rows_before < 2; --before) {
      const Cells earlier = cells_of(before, separator);
      if (earlier.empty()) continue;
      if (!is_row(earlier) || earlier.size() != columns) break;
      ++rows_before;
    }
    const Cells cells = cells_of(above, separator);
    if (rows_before == 2 || (count_numbers(cells) > 0 && (rows_before > 0 || cells.size() == columns)))
      throw broken(above);
  }

  Table table{.name = name};
  for (int index = 0; index + 1 < rows.front().line; ++index) {
    table.header += lowercase(lines[index]) + "\n";
    if (!split_cells(lines[index], separator).empty())
      table.labels = labels_in(lowercase(lines[index]), separator, columns);
  }
  const char decimal = decimal_mark(rows, name);
  const std::ptrdiff_t numbers = count_numbers(rows.back().cells);
  for (const Row& row : rows) {
    if (table.labels.empty() && count_numbers(row.cells) != numbers) {
      throw InputError(name, ":", row.line, ": this row has ", counted(count_numbers(row.cells), "number"),
                       ", but the last has ", numbers);
    }
    table.lines.push_back(row.line);
    std::vector<double>& values = table.rows.emplace_back();
    for (const std::string& cell : row.cells) values.push_back(to_value(cell, decimal));
  }
  return table;
}

std::vector<double> parse_list(const std::string& bytes, const std::string& name) {
  std::string text = normalise_text(bytes);
  for (const char* mark : {"[", "]", "\u00b0"}) text = replace_all(text, mark, " ");
  const Cells lines = split(text, '\n');
  std::vector<Row> rows;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const std::string_view line = trim(without_comment(lines[index]));
    if (line.empty()) continue;
    const Cells whole = split_cells(line, line.ends_with(',') ? ',' : ';');
    if (rows.empty() && !is_row(split_cells(line, separator_of(line))) && count_numbers(whole) == 0)
      continue;  // A heading.
    rows.push_back({static_cast<int>(index) + 1, {std::string(line)}});
  }
  require(!rows.empty(), name, " has no numbers");
  // "0,5" is one number, unless what comes before the comma counts the rows.
  const auto is_numbered = [&] {
    std::optional<std::int64_t> before;
    return rows.size() > 2 && std::ranges::all_of(rows, [&](const Row& row) {
             const Cells cells = split_cells(row.cells[0], separator_of(row.cells[0]));
             const auto number = cells.size() == 2 ? to_integer(cells[0]) : std::nullopt;
             const bool follows = number && (before ? *number == *before + 1 : *number == 0 || *number == 1);
             before = number;
             return follows;
           });
  }();
  const bool is_doubtful = is_numbered && std::ranges::all_of(rows, [](const Row& row) {
                             return row.cells[0].find_first_not_of("0123456789,") == std::string::npos;
                           });
  require(!is_doubtful || rows.front().line > 1, name,
          " may have decimal commas or two columns; write its numbers with a decimal point");
  for (Row& row : rows) {
    const std::string line = row.cells[0];
    row.cells = split_cells(line, line.ends_with(',') && rows.size() > 1 ? ',' : ';');
    if (is_numbered || rows.size() == 1) row.cells = split_cells(line, separator_of(line));
    if (is_numbered) row.cells.erase(row.cells.begin());
    require(rows.size() == 1 || row.cells.size() == 1, name, ":", row.line, ": ", quote(line),
            " is not one number");
  }
  const char decimal = decimal_mark(rows, name);
  std::vector<double> values;
  for (const Row& row : rows) {
    for (const std::string& cell : row.cells) {
      values.push_back(to_value(cell, decimal));
      require(!std::isnan(values.back()), name, ":", row.line, ": ", quote(cell), " is not one number");
    }
  }
  return values;
}

std::vector<double> read_list(const Path& path) {
  return parse_list(read_file(path, largest_table_bytes), path.string());
}

Table read_table(const Path& path) {
  return parse_table(read_file(path, largest_table_bytes), path.string());
}

std::optional<int> Table::column_labelled(std::initializer_list<std::string_view> words) const {
  for (int index = 0; index < std::ssize(labels); ++index) {
    for (const std::string_view word : words) {
      if (labels[index].find(word) != std::string::npos) return index;
    }
  }
  return std::nullopt;
}

std::vector<double> Table::column(int index) const {
  std::vector<double> values;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (index >= std::ssize(rows[row]) || std::isnan(rows[row][index]))
      throw InputError(name, ":", lines[row], ": there is no number in column ", index + 1);
    values.push_back(rows[row][index]);
  }
  return values;
}

Image parse_kernel(const std::string& bytes, const std::string& name) {
  const Cells lines = kernel_lines(bytes, name);
  const bool decimal_commas = has_decimal_commas(lines);
  std::vector<double> weights;
  std::size_t width = 0;
  for (std::size_t line = 0; line < lines.size(); ++line) {
    const Cells cells = kernel_cells(lines[line], decimal_commas);
    if (cells.empty()) continue;
    for (const std::string& cell : cells) {
      const auto weight = weight_of(cell);
      if (!weight)
        throw InputError(name, ":", line + 1, ": ", cell.empty() ? "an empty cell" : quote(cell),
                         " is not a number; start a comment with #");
      weights.push_back(*weight);
    }
    require(width == 0 || cells.size() == width, name, ":", line + 1, ": this row has ",
            counted(std::ssize(cells), "weight"), ", and those above ", width);
    width = cells.size();
  }
  if (weights.empty()) throw InputError(name, " holds no weights");
  return Image::from(weights, {static_cast<int>(width), static_cast<int>(weights.size() / width)});
}

}  // namespace phaseline::io
