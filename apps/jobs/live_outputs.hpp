// Where live results go. Each file gets its name only when it is whole, so the folder can be watched too.
//
// A folder's .phaseline-live holds the job's recipe, an empty line, and the stem of each frame that is done.
#pragma once

#include <set>

#include "apps/jobs/live_job.hpp"

namespace phaseline::app {

/// The lines of the recipe that a folder records; none if no watch has written to it.
Words recipe_of_watch(const Path& folder);

class LiveOutputs {
 public:
  /// Throws InputError if an output would replace something that it must not.
  LiveOutputs(const LiveWork& work, const LiveRequest& request, const Job& job);

  /// Empty if there is none.
  [[nodiscard]] const Path& preview() const { return preview_; }
  /// True if the watch that this one resumes has stored that frame. Any thread may ask.
  [[nodiscard]] bool has(const std::string& stem) const;
  /// False if the reader of standard output has gone.
  bool store(const LiveFrame& frame, const std::vector<Picture>& results);
  void draw(const LiveFrame& frame, const std::vector<Picture>& results) const;

 private:
  struct Output {
    Path path;
    std::string heading = {};
    std::set<std::string> done_before = {};
    /// Open once a frame has come.
    std::unique_ptr<io::File> record = {};
  };

  [[nodiscard]] std::string name_for(const std::string& stem) const {
    return stem + (work_->writes_png ? ".png" : ".tif");
  }
  void take_up(Output& folder, const LiveRequest& request, const Job& job) const;
  static void note_done(Output& folder, const std::string& stem);

  const LiveWork* work_;
  Path preview_;
  std::vector<Output> outputs_;
};

}  // namespace phaseline::app
