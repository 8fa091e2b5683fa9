#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace phaseline {

/// The number of cores that this process may run on.
int available_threads();

/// A fixed set of threads, of which the caller is one. It runs one loop at a time.
class ThreadPool {
 public:
  using Body = std::function<void(int index, int thread)>;

  explicit ThreadPool(int threads);
  ~ThreadPool();

  [[nodiscard]] int size() const { return size_; }

  /// Hands out the indices below `count` in rising order. The first exception ends the loop and is rethrown.
  void for_each(int count, const Body& body);

 private:
  void serve(int thread);
  void work(int thread);

  int size_;
  std::vector<std::thread> helpers_;
  std::mutex mutex_;
  std::condition_variable started_;
  std::condition_variable finished_;
  const Body* body_ = nullptr;
  int count_ = 0;
  std::atomic<int> next_ = 0;
  int busy_ = 0;
  std::uint64_t loop_ = 0;
  bool closing_ = false;
  std::exception_ptr failure_;
};

}  // namespace phaseline
