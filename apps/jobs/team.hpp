// The processes that share a job: one alone, the ranks of an MPI job, or the shards of a job array.
#pragma once

#include <cstring>
#include <memory>
#include <string>
#include <vector>

namespace phaseline::app {

/// How ranks that run at the same time talk. It lives in a module of its own, so that only they load MPI.
class Messenger {
 public:
  virtual ~Messenger() = default;
  [[nodiscard]] virtual int rank() const = 0;
  /// Every rank's bytes, in order. It returns once all ranks have called it.
  virtual std::vector<std::string> exchange(const std::string& bytes) = 0;
  /// Ends all ranks: `finish` once each has called it, and `abort` at once.
  virtual void finish() = 0;
  virtual void abort(int status) = 0;
};

struct Team {
  int rank = 0;
  int size = 1;
  /// Among the ranks on this host.
  int local_rank = 0;
  /// How many ranks run on the same cores as this one.
  int sharing_cores = 1;
  /// Null for shards, which only meet in the output's folder.
  std::shared_ptr<Messenger> messenger;

  /// From "2/8", counted from 0.
  static Team shard(const std::string& text);
  /// The ranks that mpirun or srun started, if any. They count as shards where MPI is not to be had.
  static Team from_launcher();

  [[nodiscard]] bool is_sharded() const { return size > 1 && !messenger; }
  /// True for the ranks of an MPI job that leave the talking to rank 0.
  [[nodiscard]] bool follows() const { return messenger && rank > 0; }

  /// From each rank that can be reached, which may be only this one.
  [[nodiscard]] std::vector<std::string> exchange(const std::string& bytes) const {
    return messenger ? messenger->exchange(bytes) : std::vector{bytes};
  }

  template <class T>
  [[nodiscard]] std::vector<T> gather(const T& value) const {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> values;
    for (const std::string& bytes : exchange({reinterpret_cast<const char*>(&value), sizeof value}))
      std::memcpy(&values.emplace_back(), bytes.data(), sizeof value);
    return values;
  }

  void wait_for_all() const { static_cast<void>(exchange("")); }
};

/// The rank that does each unit of work. Each depends only on its arguments, so all ranks agree.
std::vector<int> share_in_turn(int units, int ranks);
/// Each rank gets neighbours, in a multiple of `run`.
std::vector<int> share_in_blocks(int units, int ranks, int run);
std::vector<int> share_by_cost(const std::vector<double>& costs, int ranks);

}  // namespace phaseline::app
