#include "core/io/hdf5_handle.hpp"

#include "core/text.hpp"

namespace phaseline::io::hdf5 {

std::unique_lock<std::recursive_mutex> lock() {
  static std::recursive_mutex mutex;
  std::unique_lock held(mutex);
  // The library's own clean-up at exit crashes on a file that it failed to close, as on a full disk.
  [[maybe_unused]] static const herr_t once = H5dont_atexit();
  thread_local const herr_t silenced = H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  static_cast<void>(silenced);
  return held;
}

std::string last_error() {
  std::string cause;
  const auto keep_first = [](unsigned /*depth*/, const H5E_error2_t* error, void* kept) -> herr_t {
    auto& text = *static_cast<std::string*>(kept);
    // A missing filter's root cause is about folders of plugins; the entry that names the filter says more.
    const std::string_view entry = error->desc != nullptr ? error->desc : "";
    if (text.empty() || entry.starts_with("required filter")) text = entry;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
  constexpr std::string_view system = "error message = '";
  if (const std::size_t at = cause.find(system); at != std::string::npos) {
    cause.erase(0, at + system.size());
    cause = cause.substr(0, cause.find('\''));
  }
  return replace_all(cause, "\n", " ");
}

}  // namespace phaseline::io::hdf5
