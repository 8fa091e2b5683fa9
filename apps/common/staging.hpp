// How an output gets its name only when it is complete, and how an unfinished one is taken up again.
//
// The work happens in a staging folder beside the output:
//
//   job.txt   the parameters and the inputs' identity, one a line, after the version of this layout
//   done      a byte for each unit of work, '1' once it is stored
//   data/     the entries that will be moved to the output's folder
//   moving    present once everything is stored and what it replaces has gone
#pragma once

#include <functional>

#include "core/io/file.hpp"
#include "core/io/metadata.hpp"

namespace phaseline::app {

struct Destination {
  /// As the user wrote it.
  io::Path name;
  /// A folder of entries, as against one file and its preview.
  bool is_folder = false;
  /// Which entries of the folder that receives the output count as an earlier output. All others are left
  /// alone.
  std::function<bool(const std::string& entry)> owns;
  /// The entry that carries the job's signature.
  std::string preview;
  /// Never replaced.
  std::vector<io::Path> inputs;
  bool overwrite = false;
  bool resume = false;
};

class Staging {
 public:
  /// Throws InputError if the output exists, if another run is writing it, or if a resumed job has changed.
  Staging(Destination destination, const io::Parameters& job, int units);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  /// True if an earlier run stored everything, so that only commit() is left.
  [[nodiscard]] bool is_complete() const { return state_ != State::working; }
  [[nodiscard]] io::Path data() const { return root_ / "data"; }
  /// Where an entry of data() will end up.
  [[nodiscard]] io::Path final_path(const std::string& entry) const { return folder_ / entry; }
  /// To be stored in the preview, by which a later --resume knows a finished output for its own.
  [[nodiscard]] const std::string& signature() const { return signature_; }

  [[nodiscard]] bool is_done(int unit) const { return is_complete() || done_[unit] == '1'; }
  void mark_done(int unit) const;
  /// Runs `lay_out` once for the job, and remembers its answer under `name` for a resumed run.
  io::FrameOffsets offsets(const std::string& name, const std::function<io::FrameOffsets()>& lay_out) const;

  /// Runs `work` and gives the output its name. Bad input leaves nothing behind; an interruption or a full
  /// disk leaves what --resume needs, and the message says so.
  void complete(const std::function<void()>& work);

 private:
  enum class State { working, moving, finished };

  [[nodiscard]] std::vector<io::Path> earlier_output() const;
  void protect_inputs(const std::vector<io::Path>& replaced) const;
  void lock();
  void take_up(const std::string& job);
  void commit();

  Destination destination_;
  io::Path folder_;
  io::Path root_;
  /// The folders that had to be made for it, from the inside out.
  std::vector<io::Path> new_parents_;
  std::string signature_;
  State state_ = State::working;
  bool keep_ = true;
  std::unique_ptr<io::File> journal_;
  std::string done_;
};

/// A short text that changes when a file's name, size or time of change does.
std::string identity_of(const std::vector<io::Path>& files);

}  // namespace phaseline::app
