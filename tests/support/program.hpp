// Runs the phaseline program, as a user would.
#pragma once

#include <sys/types.h>

#include "apps/settings/document.hpp"
#include "tests/support/support.hpp"

namespace phaseline::test {

using Words = std::vector<std::string>;

struct Outcome {
  /// The exit status, or minus the signal that ended it.
  int status = 0;
  std::string out;
  std::string err;
  long peak_kilobytes = 0;

  /// A member of the JSON object that it printed.
  [[nodiscard]] std::string text(const std::string& key) const;
  [[nodiscard]] double number(const std::string& key) const;
};

/// The words of a command line; single quotes keep spaces.
Words words_of(const std::string& line);

/// Started in `folder`, on the device under test unless the line names one.
class Process {
 public:
  /// `environment` has entries such as "LC_ALL=C". A limit on the size of files stands in for a full disk.
  Process(const TemporaryFolder& folder, const std::string& line, const Words& environment = {},
          std::uint64_t file_size_limit = 0);
  void signal(int number) const;
  Outcome wait();

 private:
  TemporaryFolder streams_;
  pid_t child_;
};

Outcome run(const TemporaryFolder& folder, const std::string& line);
/// With --json; the test fails unless it succeeds.
Outcome succeed(const TemporaryFolder& folder, const std::string& line);
/// The test fails unless it exits with 2 and one line, and leaves the folder as it was. Returns that line.
std::string refused(const TemporaryFolder& folder, const std::string& line);

/// Every frame of anything that the program reads.
Values read_values(const Path& input);
/// The files below a folder, relative to it and sorted.
Words listing(const Path& folder);

Path source_folder();

}  // namespace phaseline::test
