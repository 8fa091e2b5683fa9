// How Python calls the library: without the GIL, open to Ctrl-C, and with Python's own warnings and progress.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <condition_variable>
#include <deque>

#include "apps/jobs/job.hpp"

namespace phaseline::python {

/// Stands between Python and work that runs without the GIL.
class Listener final : public Observer {
 public:
  /// `progress` is the keyword of that name.
  explicit Listener(pybind11::object progress = pybind11::none()) : progress_(std::move(progress)) {}

  /// Long work gets its own thread, so that this one can answer signals and show the progress; merely
  /// queueing kernels does not.
  void call(const std::function<void()>& work, bool is_long = true);

  /// For the work's threads: has the caller's thread do a task, with the GIL. Only that one may read an
  /// array, since it may hold a lock of the array's library, as it does within h5py's visititems().
  void ask_caller(const std::function<void()>& task);

  void warn(const std::string& message) override;
  void progress(int done, int all) override;
  [[nodiscard]] bool should_stop() const override { return stopped_; }

 private:
  /// Until the work ends, or Python raises an error, such as at Ctrl-C.
  void attend();
  /// Does the tasks that are asked for within a twentieth of a second. False once the work has ended.
  bool serve();
  [[nodiscard]] std::pair<int, int> done_of_all();

  pybind11::object progress_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::packaged_task<void()>> tasks_;
  bool has_ended_ = false;
  app::Words warnings_;
  std::pair<int, int> done_of_all_;
  std::atomic<bool> stopped_ = false;
};

/// A map of the keywords. It borrows the arrays among them, and reads those that are not in memory through
/// the listener.
app::Node arguments_from(const pybind11::dict& keywords, Listener* listener = nullptr);
pybind11::object to_python(const app::Json& value);
/// A message as Python's text, with keywords in place of flags.
pybind11::object in_keywords(const std::string& message);

void bind_prepared(pybind11::module_& module);
void bind_model(pybind11::module_& module);
void bind_tables(pybind11::module_& module);

}  // namespace phaseline::python
