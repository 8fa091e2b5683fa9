#include "core/io/hdf5/library.hpp"

namespace phaseline::io::hdf5 {

std::unique_lock<std::recursive_mutex> lock() {
  static std::recursive_mutex mutex;
  std::unique_lock held(mutex);
  // The library's own clean-up at exit crashes on a file that it failed to close, as on a full disk.
  [[maybe_unused]] static const herr_t once = H5dont_atexit();
  [[maybe_unused]] thread_local const herr_t silenced = H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return held;
}

hid_t native_type(PixelType type) {
  switch (type) {
    case PixelType::int8: return H5T_NATIVE_INT8;
    case PixelType::uint8: return H5T_NATIVE_UINT8;
    case PixelType::int16: return H5T_NATIVE_INT16;
    case PixelType::uint16: return H5T_NATIVE_UINT16;
    case PixelType::int32: return H5T_NATIVE_INT32;
    case PixelType::uint32: return H5T_NATIVE_UINT32;
    case PixelType::int64: return H5T_NATIVE_INT64;
    case PixelType::uint64: return H5T_NATIVE_UINT64;
    case PixelType::float32: return H5T_NATIVE_FLOAT;
    case PixelType::float64: return H5T_NATIVE_DOUBLE;
    default: throw OutputError("cannot write ", name_of(type), " pixels to HDF5");
  }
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
