#include "core/io/file_order.hpp"

#include <cmath>
#include <set>

namespace phaseline::io {
namespace {

/// A file's name around its last number.
struct Numbered {
  std::string series;
  std::optional<std::int64_t> number;

  explicit Numbered(const Path& path) : series(path.filename().string()) {
    const std::string stem = path.stem().string();
    const std::size_t end = stem.find_last_of("0123456789");
    if (end == std::string::npos) return;
    const std::size_t begin = stem.find_last_not_of("0123456789", end) + 1;
    number = to_integer(stem.substr(begin, end + 1 - begin));
    series.replace(begin, end + 1 - begin, "*");
  }
};

/// The numbers of names that are otherwise the same.
struct NumberColumns {
  /// With '#' for each number.
  std::string pattern;
  /// For each number, its value in each name.
  std::vector<std::vector<double>> columns;
};

/// A hyphen is a sign after an underscore or a space; or, with `any_hyphen`, after anything but a digit.
std::optional<NumberColumns> split_numbers(const std::vector<Path>& files, bool any_hyphen) {
  NumberColumns all;
  for (const Path& file : files) {
    const std::string name = file.filename();
    std::string pattern;
    std::size_t column = 0;
    for (std::size_t at = 0; at < name.size();) {
      const char before = at > 0 ? name[at - 1] : '_';
      const bool is_sign = (name[at] == '-' || name[at] == '+') && is_digit(name[at + 1]) &&
                           (any_hyphen ? !is_digit(before) : before == '_' || before == ' ');
      if (!is_sign && !is_digit(name[at])) {
        pattern += name[at++];
        continue;
      }
      std::size_t end = std::min(name.find_first_not_of("0123456789", at + 1), name.size());
      if (name[end] == '.' && is_digit(name[end + 1]))
        end = std::min(name.find_first_not_of("0123456789", end + 1), name.size());
      all.columns.resize(std::max(all.columns.size(), column + 1));
      all.columns[column++].push_back(to_number(name.substr(at, end - at)).value_or(0));
      pattern += '#';
      at = end;
    }
    if (&file != &files.front() && pattern != all.pattern) return std::nullopt;
    all.pattern = pattern;
  }
  const auto is_whole = [&](const auto& column) { return column.size() == files.size(); };
  return std::ranges::all_of(all.columns, is_whole) ? std::optional(all) : std::nullopt;
}

NumberColumns numbers_in_names(const std::vector<Path>& files) {
  const auto plain = split_numbers(files, false);
  NumberColumns numbers = plain ? *plain : split_numbers(files, true).value_or(NumberColumns{});
  // A hyphen that every name has is a separator, but for an angle.
  for (std::vector<double>& column : numbers.columns) {
    const bool is_hyphenated = std::ranges::all_of(column, [](double value) { return std::signbit(value); });
    if (is_hyphenated && lowercase(numbers.pattern).find("deg") == std::string::npos)
      std::ranges::transform(column, column.begin(), std::negate<>());
  }
  return numbers;
}

bool are_whole(const std::vector<double>& values) {
  return std::ranges::all_of(
      values, [](double value) { return value == std::floor(value) && std::abs(value) < 1e15; });
}

/// Empty if no one number tells the files apart.
std::vector<double> running_numbers(const std::vector<Path>& files) {
  std::vector<std::vector<double>> columns = numbers_in_names(files).columns;
  std::erase_if(columns, [](const auto& column) {
    return std::ranges::count(column, column[0]) == std::ssize(column);
  });
  for (const std::vector<double>& column : columns) {
    const std::set<double> distinct(column.begin(), column.end());
    const bool counts = are_whole(column) &&
                        *distinct.rbegin() - *distinct.begin() < 1.1 * static_cast<double>(column.size());
    if (distinct.size() == column.size() && (counts || columns.size() == 1)) return column;
  }
  return {};
}

}  // namespace

void sort_files(std::vector<Path>& files) {
  std::ranges::sort(files, natural_less, [](const Path& file) -> std::string_view { return file.native(); });
  // A pattern may span folders, each with a series of its own.
  if (files.empty() || files.front().parent_path() != files.back().parent_path()) return;
  const std::vector<double> numbers = running_numbers(files);
  std::vector<std::pair<double, Path>> keyed(numbers.size());
  for (std::size_t i = 0; i < numbers.size(); ++i) keyed[i] = {numbers[i], files[i]};
  std::ranges::sort(keyed);
  for (std::size_t i = 0; i < numbers.size(); ++i) files[i] = keyed[i].second;
}

bool is_one_series(const std::vector<Path>& files) {
  const auto is_like_first = [&](const Path& file) {
    return Numbered(file).series == Numbered(files[0]).series;
  };
  return std::ranges::all_of(files, is_like_first) || !running_numbers(files).empty();
}

std::vector<std::string> notes_on_numbering(const std::vector<Path>& files, const std::string& name) {
  const std::vector<double> running = running_numbers(files);
  if (!are_whole(running) || (!running.empty() && running == angles_in_names(files))) return {};
  std::vector<std::string> series;
  std::vector<std::string> gaps;
  std::optional<Numbered> previous;
  for (std::size_t i = 0; i < files.size(); ++i) {
    Numbered next(files[i]);
    if (!running.empty()) {
      next.series.clear();
      next.number = static_cast<std::int64_t>(running[i]);
    }
    if (!previous || next.series != previous->series) {
      series.push_back(next.series);
    } else if (next.number && previous->number && *next.number - 1 > *previous->number) {
      const std::int64_t first = *previous->number + 1;
      gaps.push_back(first == *next.number - 1 ? concat(first) : concat(first, " to ", *next.number - 1));
    }
    previous = next;
  }
  std::vector<std::string> notes;
  if (!gaps.empty())
    notes.push_back(concat(name, " has a gap in its file numbers: missing ", first_few(gaps)));
  if (series.size() > 1)
    notes.push_back(concat(name, " has several series of names (", first_few(series),
                           "), all read as one stack; a quoted pattern picks one"));
  return notes;
}

std::vector<double> angles_in_names(const std::vector<Path>& files) {
  const NumberColumns numbers = numbers_in_names(files);
  const std::string pattern = replace_all(lowercase(numbers.pattern), "_", "");
  const std::size_t at = pattern.find("#deg");
  if (at == std::string::npos || std::ranges::count(pattern, '#') != std::ssize(numbers.columns)) return {};
  const std::vector<double>& angles = numbers.columns[std::ranges::count(pattern.substr(0, at), '#')];
  // In 22p5deg or 022_50deg, the last number is no angle.
  if (pattern.find("#p#deg") != std::string::npos || running_numbers(files).empty()) return {};
  // One value for all is the range of the scan, or a temperature.
  return std::ranges::count(angles, angles[0]) < std::ssize(angles) ? angles : std::vector<double>();
}

}  // namespace phaseline::io
