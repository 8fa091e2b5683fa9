#include "core/io/hdf5/reader.hpp"

#include <sys/file.h>

#include <deque>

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

Handle file_access() {
  Handle access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_cache(access, 0, 1, 0, 1);  // Chunks are kept by ChunkStore.
  H5Pset_file_locking(access, false, true);
  return access;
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

Reader::Reader(Path path) : path_(std::move(path)) {
  const auto held = lock();
  const Handle access = file_access();
  file_ = H5Fopen(path_.c_str(), H5F_ACC_RDONLY, access);
  if (file_.valid()) return;
  const std::string cause = last_error();
  file_ = H5Fopen(path_.c_str(), H5F_ACC_RDONLY | H5F_ACC_SWMR_READ, access);
  has_swmr_writer_ = cause.find("open for write") != std::string::npos;
  if (file_.valid() && has_swmr_writer_) return;
  require(!has_swmr_writer_, path_.string(),
          " is still being written, and not in a way that lets others read (SWMR); wait for its writer, or "
          "if that has "
          "crashed, run h5clear -s on it");
  throw InputError(path_.string(), " cannot be opened as HDF5: ", cause);
}

bool Reader::is_being_written() const {
  const File file(path_, File::Mode::read);
  return has_swmr_writer_ || (flock(file.descriptor(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK);
}

Handle Reader::open(const std::string& path, hid_t (*open_as)(hid_t, const char*, hid_t)) const {
  std::vector<Path> crossed;
  const auto note = [](const char* parent, const char*, const char*, const char*, unsigned*, hid_t,
                       void* list) -> herr_t {
    static_cast<std::vector<Path>*>(list)->emplace_back(parent);
    return 0;
  };
  const Handle access = H5Pcreate(H5P_DATASET_ACCESS);
  H5Pset_elink_fapl(access, file_access());
  H5Pset_elink_cb(access, note, &crossed);
  H5Pset_elink_acc_flags(access, H5F_ACC_RDONLY);
  // So that a virtual dataset with a pattern of files does not just end where one is missing.
  H5Pset_virtual_printf_gap(access, 64);
  Handle object = open_as(file_, path.c_str(), access);
  if (!object.valid() && !crossed.empty()) {
    H5Pset_elink_acc_flags(access, H5F_ACC_RDONLY | H5F_ACC_SWMR_READ);
    object = open_as(file_, path.c_str(), access);
  }
  if (!object.valid() || crossed.empty()) return object;
  files_.insert(crossed.begin(), crossed.end());
  files_.insert(fetch_name(H5Fget_name, hid_t{object}));
  return object;
}

bool Reader::has_link(const std::string& path) const {
  const auto held = lock();
  return std::ranges::all_of(prefixes(path), [&](const std::string& link) {
    return H5Lexists(file_, link.c_str(), H5P_DEFAULT) > 0;
  });
}

H5I_type_t Reader::kind_of(const std::string& path) const {
  const auto held = lock();
  const Handle object = open(path, H5Oopen);
  return object.valid() ? H5Iget_type(object) : H5I_BADID;
}

std::vector<std::string> Reader::children(const std::string& group) const {
  const auto held = lock();
  std::vector<std::string> names;
  const Handle handle = open(group, H5Oopen);
  const auto add = [](hid_t /*group*/, const char* name, const H5L_info_t* /*link*/, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  if (handle.valid() && H5Iget_type(handle) == H5I_GROUP &&
      H5Literate(handle, H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &names) < 0)
    throw InputError(name_of(group), " is damaged: ", last_error());
  for (std::string& name : names) name = concat(group, group.ends_with('/') ? "" : "/", name);
  return names;
}

Reader::Stacks Reader::find_stacks() const {
  const auto held = lock();
  Stacks stacks;
  std::deque<std::string> waiting{"/"};
  // Links may form loops, so the search is bounded.
  for (int visited = 0; !waiting.empty() && visited < 5000 && stacks.datasets.size() < 8;
       ++visited, waiting.pop_front()) {
    const std::string& path = waiting.front();
    const H5I_type_t kind = kind_of(path);
    if (kind == H5I_BADID) {
      stacks.dangling_links.push_back(path);
    } else if (kind == H5I_DATASET) {
      const Handle dataset = open_dataset(path);
      const Handle space = H5Dget_space(dataset);
      const Handle type = H5Dget_type(dataset);
      const int rank = H5Sget_simple_extent_ndims(space);
      const bool numeric = H5Tget_class(type) == H5T_INTEGER || H5Tget_class(type) == H5T_FLOAT;
      if (numeric && rank >= 2 && rank <= 4) stacks.datasets.push_back(path);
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
    if (link.type == H5L_TYPE_HARD) {
      const Handle failed = H5Oopen(file_, broken->c_str(), H5P_DEFAULT);
      const std::string cause = last_error();
      if (cause.find("version") == std::string::npos) return "is damaged: " + cause;
      return concat("is in a newer form of HDF5 than this library, version ", H5_VERS_MAJOR, ".",
                    H5_VERS_MINOR, ", reads (", cause,
                    "); copy it with h5repack --low=0 --high=2, or with h5py's default libver");
    }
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
  const auto held = lock();
  Handle dataset = open(path, H5Dopen2);
  if (!dataset.valid()) throw InputError(name_of(path), " ", explain_missing(path));
  return dataset;
}

std::string Reader::text(const std::string& path, const char* attribute) const {
  const auto held = lock();
  if (attribute != nullptr) {
    const Handle object = open(path, H5Oopen);
    if (!object.valid() || H5Aexists(object, attribute) <= 0) return {};
    const Handle handle = H5Aopen(object, attribute, H5P_DEFAULT);
    const bool is_single = H5Sget_simple_extent_npoints(Handle(H5Aget_space(handle))) == 1;
    if (double number = 0; is_single && H5Aread(handle, H5T_NATIVE_DOUBLE, &number) >= 0)
      return format_exact(number);
    return read_text(H5Aget_type(handle), H5Aget_space(handle),
                     [&](hid_t type, void* out) { return H5Aread(handle, type, out); });
  }
  if (!is_dataset(path)) return {};
  const Handle dataset = open_dataset(path);
  return read_text(H5Dget_type(dataset), H5Dget_space(dataset), [&](hid_t type, void* out) {
    return H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, out);
  });
}

std::vector<hsize_t> Reader::shape(const std::string& path) const {
  const auto held = lock();
  const Handle space = H5Dget_space(open_dataset(path));
  std::vector<hsize_t> sizes(std::max(H5Sget_simple_extent_ndims(space), 0));
  H5Sget_simple_extent_dims(space, sizes.data(), nullptr);
  return sizes;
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
