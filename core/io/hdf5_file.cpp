#include "core/io/hdf5_file.hpp"

#include <deque>

#include "core/error.hpp"

namespace phaseline::io::hdf5 {
namespace {

/// "/a", "/a/b" for "a/b".
std::vector<std::string> prefixes(const std::string& path) {
  std::vector<std::string> result;
  for (const std::string& part : split(path, '/')) {
    if (!part.empty()) result.push_back((result.empty() ? "" : result.back()) + "/" + part);
  }
  return result;
}

/// read(type, buffer) fetches the value.
template <class Read>
std::string read_text(const Handle& type, const Handle& space, const Read& read) {
  if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(space) != 1) return {};
  if (H5Tis_variable_str(type) > 0) {
    char* value = nullptr;
    if (read(type, &value) < 0 || value == nullptr) return {};
    const std::unique_ptr<char, herr_t (*)(void*)> owner(value, H5free_memory);
    return std::string(trim(value));
  }
  if (H5Tget_size(type) > 1U << 16U) return {};
  std::vector<char> value(H5Tget_size(type) + 1);
  return read(type, value.data()) < 0 ? std::string() : std::string(trim(value.data()));
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock() {
  static std::recursive_mutex mutex;
  std::unique_lock held(mutex);
  // The library's own clean-up at exit crashes on a file that it failed to close, as on a full disk.
  [[maybe_unused]] static const herr_t once = H5dont_atexit();
  [[maybe_unused]] thread_local const herr_t silenced = H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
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

Reader::Reader(Path path) : path_(std::move(path)) {
  const auto held = lock();
  const Handle access = H5Pcreate(H5P_FILE_ACCESS);
  // Room for chunks that span many frames, which would otherwise be unpacked once for each.
  H5Pset_cache(access, 0, 10007, std::size_t{256} << 20U, 1);
  H5Pset_file_locking(access, true, true);
  file_ = H5Fopen(path_.c_str(), H5F_ACC_RDONLY, access);
  if (!file_.valid()) throw InputError(path_.string(), " cannot be opened as HDF5: ", last_error());
}

bool Reader::has_link(const std::string& path) const {
  const auto held = lock();
  return std::ranges::all_of(prefixes(path), [&](const std::string& link) {
    return H5Lexists(file_, link.c_str(), H5P_DEFAULT) > 0;
  });
}

H5I_type_t Reader::kind_of(const std::string& path) const {
  const auto held = lock();
  const Handle object = H5Oopen(file_, path.c_str(), H5P_DEFAULT);
  return object.valid() ? H5Iget_type(object) : H5I_BADID;
}

std::vector<std::string> Reader::children(const std::string& group) const {
  const auto held = lock();
  std::vector<std::string> names;
  const Handle handle = H5Gopen2(file_, group.c_str(), H5P_DEFAULT);
  const auto add = [](hid_t /*group*/, const char* name, const H5L_info_t* /*link*/, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  if (handle.valid() && H5Literate(handle, H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &names) < 0)
    throw InputError(name_of(group), " is damaged: ", last_error());
  for (std::string& name : names) name = concat(group, group.ends_with('/') ? "" : "/", name);
  return names;
}

std::vector<std::string> Reader::find_stacks() const {
  const auto held = lock();
  std::vector<std::string> stacks;
  std::deque<std::string> waiting{"/"};
  // Links may form loops, so the search is bounded.
  for (int visited = 0; !waiting.empty() && visited < 5000 && stacks.size() < 8;
       ++visited, waiting.pop_front()) {
    const std::string& path = waiting.front();
    if (is_dataset(path)) {
      const Handle dataset = open_dataset(path);
      const Handle space = H5Dget_space(dataset);
      const Handle type = H5Dget_type(dataset);
      const int rank = H5Sget_simple_extent_ndims(space);
      const bool numeric = H5Tget_class(type) == H5T_INTEGER || H5Tget_class(type) == H5T_FLOAT;
      if (numeric && (rank == 2 || rank == 3)) stacks.push_back(path);
    } else if (prefixes(path).size() < 8) {
      for (std::string& child : children(path)) waiting.push_back(std::move(child));
    }
  }
  return stacks;
}

std::string Reader::explain_missing(const std::string& path) const {
  std::string current = path;
  for (int hops = 0; hops < 16; ++hops) {
    const std::vector<std::string> links = prefixes(current);
    const auto broken =
        std::ranges::find_if(links, [&](const std::string& link) { return kind_of(link) == H5I_BADID; });
    if (broken == links.end()) return "is not a dataset";
    H5L_info_t link{};
    if (H5Lget_info(file_, broken->c_str(), &link, H5P_DEFAULT) < 0)
      return hops == 0 ? "does not exist" : concat("links to ", current, ", which does not exist");
    if (link.type == H5L_TYPE_HARD) return "is damaged";
    std::vector<char> value(link.u.val_size + 1);
    if (H5Lget_val(file_, broken->c_str(), value.data(), link.u.val_size, H5P_DEFAULT) < 0)
      return "is a damaged link";
    if (link.type == H5L_TYPE_SOFT) {
      current = (Path(*broken).parent_path() / value.data()).string();
      continue;
    }
    const char* file = nullptr;
    const char* object = nullptr;
    if (H5Lunpack_elink_val(value.data(), link.u.val_size, nullptr, &file, &object) < 0)
      return "is a damaged link";
    return concat("links to ", object, " in the file ", file, ", which is missing or cannot be read");
  }
  return "is a loop of links";
}

Handle Reader::open_dataset(const std::string& path) const {
  Handle dataset = H5Dopen2(file_, path.c_str(), H5P_DEFAULT);
  if (!dataset.valid()) throw InputError(name_of(path), " ", explain_missing(path));
  return dataset;
}

std::string Reader::text(const std::string& path, const char* attribute) const {
  const auto held = lock();
  if (attribute != nullptr) {
    const Handle handle = H5Aopen_by_name(file_, path.c_str(), attribute, H5P_DEFAULT, H5P_DEFAULT);
    if (!handle.valid()) return {};
    return read_text(H5Aget_type(handle), H5Aget_space(handle),
                     [&](hid_t type, void* out) { return H5Aread(handle, type, out); });
  }
  if (!is_dataset(path)) return {};
  const Handle dataset = open_dataset(path);
  return read_text(H5Dget_type(dataset), H5Dget_space(dataset), [&](hid_t type, void* out) {
    return H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, out);
  });
}

std::vector<double> Reader::numbers(const std::string& path) const {
  const auto held = lock();
  const Handle dataset = open_dataset(path);
  const hssize_t count = H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset)));
  require(count >= 0 && count <= static_cast<hssize_t>(most_frames), name_of(path), " claims ", count,
          " values; the limit is ", most_frames);
  std::vector<double> values(count);
  if (count > 0 && H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()) < 0)
    throw InputError(name_of(path), " cannot be read as numbers: ", last_error());
  return values;
}

}  // namespace phaseline::io::hdf5
