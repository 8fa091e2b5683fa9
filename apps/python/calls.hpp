// How Python calls the library: without the GIL, open to Ctrl-C, and with warnings as Python's own.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "apps/jobs/job.hpp"
#include "core/image.hpp"

namespace phaseline::python {

/// Stands between Python and work that runs without the GIL.
class Listener final : public Observer {
 public:
  /// Long work gets its own thread, so that this one can answer signals; merely queueing kernels does not.
  void call(const std::function<void()>& work, bool is_long = true);

  void warn(const std::string& message) override;
  [[nodiscard]] bool should_stop() const override { return stopped_; }

 private:
  std::mutex mutex_;
  app::Words warnings_;
  std::atomic<bool> stopped_ = false;
};

/// A map of the keywords. It borrows the arrays among them.
app::Node arguments_from(const pybind11::dict& keywords);
pybind11::object to_python(const app::Json& value);

void bind_prepared(pybind11::module_& module);

/// The pixels, not copied, of a host array or of a GPU's DLPack capsule, which the Python side has made
/// contiguous and 3-D. They stay the caller's.
Image borrow(pybind11::handle array);

/// How Python reads a host image. The arrays of pybind11 before 2.12 are wrong with NumPy 2.
pybind11::buffer_info buffer_of(const Image& image);

}  // namespace phaseline::python
