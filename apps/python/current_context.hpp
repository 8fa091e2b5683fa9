#pragma once

namespace phaseline::python {

/// Gives the thread back the CUDA context, and so the current device, that it had. The caller's libraries
/// have runtimes of their own, and share only the driver with ours, so this asks the driver.
class KeptContext {
 public:
  KeptContext();
  KeptContext(const KeptContext&) = delete;
  KeptContext& operator=(const KeptContext&) = delete;
  ~KeptContext();

 private:
  void* context_ = nullptr;
  /// Null while no driver is in use.
  int (*set_current_)(void*) = nullptr;
};

}  // namespace phaseline::python
