// Runs a stack of frames through several workers. Each reads, computes and writes its own batch on its own
// queue, so one's file I/O and copies overlap another's kernels, and memory does not grow with the stack.
#pragma once

#include <functional>

#include "core/backend.hpp"
#include "core/runtime/progress.hpp"

namespace phaseline {

struct RunOptions {
  /// Null for no progress, warnings or cancellation.
  Observer* observer = nullptr;
  Timings* timings = nullptr;
  /// Frames for each worker at a time; zero chooses. It changes no value.
  int batch = 0;
};

/// Owns the plans and buffers for batches of up to some size.
class Worker {
 public:
  virtual ~Worker() = default;
  virtual void process(int first, int count) = 0;
  /// Called once all batches are done, for one worker at a time.
  virtual kernels::Tally finish() = 0;
};

struct Workload {
  int frames = 0;
  /// False for frames that are done already.
  std::function<bool(int)> is_pending;
  /// The batch wanted. It is halved until one worker fits in memory.
  int batch = 1;
  /// Estimates for one worker, which set how many there are.
  std::size_t device_bytes = 0;
  std::size_t staging_bytes = 0;
  /// More workers than these gain nothing. On the CPU, threads that are left over work within a frame.
  int most_gpu_workers = 16;
  int most_cpu_workers = std::numeric_limits<int>::max();
  std::function<std::unique_ptr<Worker>(Backend& queue, int batch)> make_worker;
};

/// Returns the sum of the workers' tallies. Throws the first failure, or Interrupted.
kernels::Tally run_workers(Backend& backend, const Workload& workload, const RunOptions& options);

/// Runs `work` on a queue. Unless `timings` is null, it waits for the queue and books the time to `stage`.
template <class Work>
void timed(Timings* timings, std::string_view stage, Backend& queue, const Work& work) {
  timed(timings, stage, [&] {
    work();
    if (timings != nullptr) queue.wait();
  });
}

}  // namespace phaseline
