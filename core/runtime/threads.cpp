#include "core/runtime/threads.hpp"

#include <sched.h>

#include <algorithm>
#include <utility>

namespace phaseline {

int available_threads() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

ThreadPool::ThreadPool(int threads) : size_(std::max(threads, 1)) {}

ThreadPool::~ThreadPool() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  started_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void ThreadPool::for_each(int count, const Body& body) {
  if (size_ == 1 || count == 1) {
    for (int index = 0; index < count; ++index) body(index, 0);
    return;
  }
  // Started on first use: many pools only ever hand their threads on to others.
  for (auto thread = static_cast<int>(helpers_.size()) + 1; thread < size_; ++thread)
    helpers_.emplace_back([this, thread] { serve(thread); });
  {
    const std::scoped_lock lock(mutex_);
    body_ = &body;
    count_ = count;
    next_ = 0;
    busy_ = size_ - 1;
    ++loop_;
  }
  started_.notify_all();
  work(0);
  std::unique_lock lock(mutex_);
  finished_.wait(lock, [this] { return busy_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::serve(int thread) {
  std::uint64_t served = 0;
  std::unique_lock lock(mutex_);
  while (true) {
    started_.wait(lock, [&] { return closing_ || loop_ != served; });
    if (closing_) return;
    served = loop_;
    lock.unlock();
    work(thread);
    lock.lock();
    if (--busy_ == 0) finished_.notify_one();
  }
}

void ThreadPool::work(int thread) {
  try {
    for (int index = next_++; index < count_; index = next_++) (*body_)(index, thread);
  } catch (...) {
    next_ = count_;
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
  }
}

}  // namespace phaseline
