#include "apps/python/current_context.hpp"

#include <dlfcn.h>

namespace phaseline::python {

KeptContext::KeptContext() {
  static void* driver = nullptr;  // The GIL guards it.
  if (driver == nullptr) driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  if (driver == nullptr) return;
  static const auto get_current = reinterpret_cast<int (*)(void**)>(dlsym(driver, "cuCtxGetCurrent"));
  static const auto set_current = reinterpret_cast<int (*)(void*)>(dlsym(driver, "cuCtxSetCurrent"));
  if (get_current(&context_) == 0) set_current_ = set_current;
}

KeptContext::~KeptContext() {
  if (set_current_ != nullptr) set_current_(context_);
}

}  // namespace phaseline::python
