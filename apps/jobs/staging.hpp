// How an output gets its name only when it is complete, and how an unfinished one is taken up again.
//
// The work happens in a staging folder beside the output:
//
//   .phaseline  made first and removed last, so that no user's folder is taken for one
//   job.txt   the parameters and the inputs' identity, one a line, after the version of this layout
//   done      a byte for each unit of work, '1' once it is stored
//   data/     the entries that will be moved to the output's folder
//   moving    present once everything is stored and what it replaces has gone
//   gate      locked by a shard while it joins, lays out a file or leaves
//   I-of-N    present once that shard has stored its share; the last to finish gives the output its name
#pragma once

#include <functional>
#include <list>

#include "apps/jobs/ownership.hpp"
#include "apps/jobs/team.hpp"
#include "core/io/file.hpp"
#include "core/io/metadata.hpp"
#include "core/text.hpp"

namespace phaseline::app {

struct Destination {
  /// As the user wrote it.
  io::Path name;
  /// A folder of entries, as against one file and its preview.
  bool is_folder = false;
  /// The names that are the output's. All others in the receiving folder are left alone.
  Claim claims;
  /// The entry that carries the job's signature.
  std::string preview;
  /// Never replaced.
  std::vector<io::Path> inputs;
  /// What --resume looks for: the files of the output as a whole, and those that one unit of work adds.
  std::vector<io::Path> common_files = {};
  std::function<std::vector<io::Path>(int unit)> files_of = [](int) { return std::vector<io::Path>(); };
  bool overwrite = false;
  bool resume = false;
  Team team = {};
  /// The rank that makes each unit of work; by default they take turns.
  std::vector<int> owners = {};
};

/// The lines of its job.txt; none if there is no such output.
std::vector<std::string> record_of_unfinished(const io::Path& name);

class Staging {
 public:
  /// Throws InputError if the output exists, if another run is writing it, or if a resumed job has changed.
  Staging(Destination destination, const io::Parameters& job, int units);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  /// True if an earlier run stored everything, so that only commit() is left.
  [[nodiscard]] bool is_complete() const { return state_ != State::working; }
  /// True if this output is to write or replace `file`.
  [[nodiscard]] bool takes(const io::Path& file) const;
  [[nodiscard]] io::Path data() const { return root_ / "data"; }
  /// To be stored in the preview, by which a later --resume knows a finished output for its own.
  [[nodiscard]] const std::string& signature() const { return signature_; }

  /// True if an earlier run stored it, or another rank is to.
  [[nodiscard]] bool is_done(int unit) const { return is_complete() || done_[unit] == '1' || !is_mine(unit); }
  /// The units that are stored by now, and all: of the whole team or, for a shard, of its share.
  [[nodiscard]] std::pair<int, int> progress() const;
  /// A place for what one unit has to tell whoever finishes the job.
  [[nodiscard]] io::Path note_of(int unit) const { return root_ / concat("note-", unit); }
  void mark_done(int unit) const;
  /// Runs `lay_out` once for the job, and remembers its answer under `name` for a resumed run.
  io::FrameOffsets offsets(const std::string& name, const std::function<io::FrameOffsets()>& lay_out) const;

  /// Runs `work` and gives the outputs their names. A failure leaves what --resume needs, and the message
  /// says so; bad input that shows before any unit is done leaves nothing. Once the whole team has worked,
  /// one of it runs `finish`. False for a shard that leaves that to another.
  static bool complete(std::list<Staging>& outputs, const std::function<void()>& work,
                       const std::function<void()>& finish);

 private:
  enum class State { working, moving, finished };

  [[nodiscard]] bool is_mine(int unit) const { return destination_.owners[unit] == destination_.team.rank; }
  void open(const std::string& record);
  void join_shards(const std::string& record);
  void follow_leader();
  [[nodiscard]] std::unique_ptr<io::File> enter_gate() const;
  [[nodiscard]] io::Path shard_marker(int rank) const;
  /// True if it has given the output its name, or found that done.
  bool conclude(const std::function<void()>& finish);
  void require_own_root() const;
  void make_root();
  void remove_root();

  [[nodiscard]] std::vector<io::Path> earlier_output() const;
  void protect_inputs(const std::vector<io::Path>& replaced) const;
  void lock(bool alone);
  void take_up(const std::string& job);
  [[nodiscard]] bool is_stored_in(const io::Path& folder, int unit) const;
  /// Of an output that has its name already.
  void take_up_finished(const std::vector<io::Path>& earlier);
  void commit();

  Destination destination_;
  io::Path folder_;
  io::Path root_;
  /// The folders that had to be made for it, from the inside out.
  std::vector<io::Path> new_parents_;
  std::string signature_;
  /// The one that format 1 gave the same job.
  std::string former_signature_;
  State state_ = State::working;
  /// True if it only adds the frames that a finished output has lost.
  bool is_mending_ = false;
  bool keep_ = true;
  std::unique_ptr<io::File> journal_;
  std::string done_;
};

}  // namespace phaseline::app
