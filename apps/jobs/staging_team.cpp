// How several processes share one Staging. MPI ranks follow rank 0; shards take turns at a lock.
#include <sys/file.h>

#include "apps/jobs/staging.hpp"
#include "core/error.hpp"

namespace phaseline::app {

namespace fs = std::filesystem;

std::unique_ptr<io::File> Staging::enter_gate() const {
  if (!destination_.team.is_sharded()) return nullptr;
  auto gate = std::make_unique<io::File>(root_ / "gate", io::File::Mode::update);
  if (flock(gate->descriptor(), LOCK_EX) != 0)
    throw InputError("shards need file locks, and ", folder_, " offers none; start the job with mpirun");
  return gate;
}

io::Path Staging::shard_marker(int rank) const {
  return root_ / concat(rank, "-of-", destination_.team.size);
}

void Staging::join_shards(const std::string& record) {
  make_root();
  auto gate = enter_gate();
  const auto leave_if_unused = [&] {
    if (fs::exists(root_ / "job.txt")) return;
    gate.reset();
    remove_root();
  };
  try {
    open(record);
  } catch (const Error&) {
    leave_if_unused();
    throw;
  }
  fs::remove(shard_marker(destination_.team.rank));
  leave_if_unused();
}

void Staging::follow_leader() {
  const Team& team = destination_.team;
  const std::vector<std::string> signatures = team.exchange(signature_);
  require(signatures[0] == signature_,
          "this rank was given another job than rank 0; to run a job of its own on each, add --shard 0/1");
  const auto from_leader = [&](const std::string& own) {
    return team.exchange(team.follows() ? "" : own)[0];
  };
  root_ = from_leader(root_.string());
  done_ = from_leader(done_);
  state_ = team.gather(state_)[0];
  if (!team.follows() || state_ != State::working) return;
  require(fs::is_directory(data()), "this rank cannot see ", root_, "; all ranks need one file system");
  journal_ = std::make_unique<io::File>(root_ / "done", io::File::Mode::update);
}

std::pair<int, int> Staging::progress() const {
  std::string marks(done_.size(), '1');
  if (!is_complete()) static_cast<void>(journal_->read_at(0, marks.data(), marks.size()));
  std::pair<int, int> counts;
  for (int unit = 0; unit < std::ssize(marks); ++unit) {
    if (destination_.team.is_sharded() && !is_mine(unit)) continue;
    counts.first += marks[unit] == '1' ? 1 : 0;
    ++counts.second;
  }
  return counts;
}

bool Staging::conclude(const std::function<void()>& finish) {
  const Team& team = destination_.team;
  team.wait_for_all();
  if (state_ == State::finished || team.follows()) return true;
  auto gate = enter_gate();
  if (team.is_sharded()) {
    io::write_file(shard_marker(team.rank), "");
    for (int rank = 0; rank < team.size; ++rank) {
      if (!fs::exists(shard_marker(rank))) return false;
    }
  }
  if (state_ == State::working) finish();
  commit();
  fs::remove(root_ / "job.txt");  // First, so that a half-removed folder is not taken for an unfinished run.
  keep_ = false;
  return true;
}

}  // namespace phaseline::app
