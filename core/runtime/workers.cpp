#include "core/runtime/workers.hpp"

#include "core/error.hpp"
#include "core/runtime/threads.hpp"

namespace phaseline {
namespace {

struct Batch {
  int first;
  int count;
};

std::vector<Batch> pending_batches(const Workload& workload, int batch) {
  std::vector<Batch> batches;
  for (int frame = 0; frame < workload.frames; ++frame) {
    if (!workload.is_pending(frame)) continue;
    if (!batches.empty() && batches.back().count < batch &&
        batches.back().first + batches.back().count == frame) {
      ++batches.back().count;
    } else {
      batches.push_back({frame, 1});
    }
  }
  return batches;
}

int worker_count(const Backend& backend, const Workload& workload, std::size_t batches) {
  const auto fitting = [](std::size_t available, std::size_t each) {
    return available / 2 / std::max<std::size_t>(each, 1);
  };
  std::size_t count = backend.threads();
  if (backend.memory() == Memory::device) {
    count = std::min<std::size_t>(std::max<std::size_t>(count, 3), workload.most_gpu_workers);
    count = std::min({count, fitting(backend.available_bytes(), workload.device_bytes),
                      fitting(available_host_bytes(), workload.staging_bytes)});
  } else {
    count = std::min<std::size_t>(count, workload.most_cpu_workers);
    count =
        std::min(count, fitting(backend.available_bytes(), workload.device_bytes + workload.staging_bytes));
  }
  return static_cast<int>(std::clamp<std::size_t>(count, 1, batches));
}

/// The queue comes first, to outlive the worker.
struct Seat {
  std::unique_ptr<Backend> queue;
  std::unique_ptr<Worker> worker;
};

}  // namespace

kernels::Tally run_workers(Backend& backend, const Workload& workload, const RunOptions& options) {
  Observer nobody;
  Observer& observer = options.observer != nullptr ? *options.observer : nobody;
  int batch = workload.batch;
  std::vector<Batch> batches = pending_batches(workload, batch);
  if (batches.empty()) return {};
  backend.wait();
  std::vector<Seat> seats(worker_count(backend, workload, batches.size()));
  const int count = static_cast<int>(seats.size());
  const auto prepare = [&](int index) {
    Seat& seat = seats[index];
    seat.queue = backend.fork(std::max((backend.threads() + index) / count, 1));
    seat.worker = workload.make_worker(*seat.queue, batch);
  };
  while (!seats[0].worker) {
    try {
      prepare(0);
    } catch (const MemoryError&) {
      if (batch == 1) throw;
      batch /= 2;
      batches = pending_batches(workload, batch);
    }
  }

  std::atomic<int> done = workload.frames;
  for (const Batch& pending : batches) done -= pending.count;
  observer.progress(done, workload.frames);
  std::atomic<std::size_t> next = 0;
  ThreadPool(count).for_each(count, [&](int index, int /*thread*/) {
    try {
      if (index > 0) prepare(index);
    } catch (const MemoryError&) {
      return;  // The estimate was low; those that did fit share the work.
    }
    try {
      for (std::size_t i = next++; i < batches.size(); i = next++) {
        observer.heed_stop();
        seats[index].worker->process(batches[i].first, batches[i].count);
        observer.progress(done += batches[i].count, workload.frames);
      }
    } catch (...) {
      next = batches.size();
      throw;
    }
  });

  kernels::Tally total;
  for (const Seat& seat : seats) {
    if (seat.worker) total.include(seat.worker->finish());
  }
  return total;
}

}  // namespace phaseline
