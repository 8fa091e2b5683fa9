// Frames that arrive while the program runs.
#pragma once

#include "apps/settings/field.hpp"
#include "core/filters/branches.hpp"
#include "core/io/stack.hpp"

namespace phaseline::app {

struct LiveFrame {
  Picture picture;
  /// For its result in a folder, without an extension.
  std::string stem;
  io::Description description = {};
  /// Started when its last byte was seen.
  Stopwatch age = {};
  /// The files that it came from, if any.
  std::vector<Path> files = {};
  /// Among the projections of a scan that is read from its start; otherwise 0.
  int index = 0;
};

/// One thread reads a feed.
class Feed {
 public:
  virtual ~Feed() = default;
  /// Empty if no frame comes within some milliseconds.
  virtual std::optional<LiveFrame> poll() = 0;
  [[nodiscard]] virtual bool has_ended() const { return false; }
  /// Frames, or files of them, that have begun to arrive.
  [[nodiscard]] virtual int backlog() const { return 0; }
  /// What it could not finish; empty if nothing.
  [[nodiscard]] virtual std::string leftovers() const { return ""; }
};

/// `format` is the text of --raw.
std::unique_ptr<Feed> feed_from_standard_input(const std::string& format);
std::unique_ptr<Feed> feed_from_files(const Words& names, const io::Opening& opening,
                                      const std::string& layout);

/// Each frame of each file of a folder once, when its file has been whole and unchanged for `settle_seconds`.
/// `is_done` tells the stems to leave out, and `others` are files that serve as something else.
std::unique_ptr<Feed> watch_folder(const Path& folder, double settle_seconds, const std::vector<Path>& others,
                                   std::function<bool(const std::string&)> is_done, Observer& observer);

}  // namespace phaseline::app
