// A dataset as a source of frames.
#include <set>

#include "core/error.hpp"
#include "core/io/hdf5_file.hpp"

namespace phaseline::io::hdf5 {
namespace {

/// fetch(arguments..., buffer, size) is one of the library's functions that return a name's length.
std::string fetch_name(const auto& fetch, auto... arguments) {
  std::vector<char> name(std::max<ssize_t>(fetch(arguments..., nullptr, 0), 0) + 1);
  fetch(arguments..., name.data(), name.size());
  return name.data();
}

PixelType pixel_type(hid_t type, const std::string& name) {
  using enum PixelType;
  const auto with_size = [&](std::initializer_list<PixelType> types) {
    for (const PixelType candidate : types) {
      if (size_of(candidate) == H5Tget_size(type)) return candidate;
    }
    throw InputError(name, " does not hold integers or floating-point numbers of a usual size");
  };
  // The library widens half precision as it reads.
  if (H5Tget_class(type) == H5T_FLOAT)
    return H5Tget_size(type) == 2 ? float32 : with_size({float32, float64});
  if (H5Tget_class(type) != H5T_INTEGER && H5Tget_class(type) != H5T_ENUM) return with_size({});
  return H5Tget_sign(type) == H5T_SGN_NONE ? with_size({uint8, uint16, uint32, uint64})
                                           : with_size({int8, int16, int32, int64});
}

void require_filters(hid_t properties, const std::string& name) {
  for (int index = 0; index < H5Pget_nfilters(properties); ++index) {
    std::array<char, 64> label{};
    const H5Z_filter_t filter =
        H5Pget_filter2(properties, index, nullptr, nullptr, nullptr, label.size() - 1, label.data(), nullptr);
    if (filter < 0 || H5Zfilter_avail(filter) > 0) continue;
    const auto missing = [&](std::string_view kind, std::string_view package) {
      return InputError(name, " needs the HDF5 filter ", filter, " (", kind, "); install ", package,
                        ", or set HDF5_PLUGIN_PATH to a folder that has it");
    };
    switch (filter) {
      case 32000: throw missing("LZF", "the package hdf5-plugin-lzf");
      case 32001: throw missing("Blosc", "the package hdf5-filter-plugin-blosc-serial");
      case 32004: throw missing("LZ4", "the package hdf5-filter-plugin");
      case 32008: throw missing("bitshuffle", "the package bitshuffle");
      case 307: throw missing("bzip2", "the package hdf5-filter-plugin");
      default: throw missing(quote(label.data()), "its plugin");
    }
  }
}

/// The library silently fills the frames of a virtual dataset with zeros if their source is missing.
void require_virtual_sources(hid_t dataset, hid_t properties, const std::string& name, int depth) {
  std::size_t count = 0;
  if (depth > 8 || H5Pget_virtual_count(properties, &count) < 0)
    throw InputError(name, " is a damaged virtual dataset");
  const Path own = fetch_name(H5Fget_name, dataset);
  std::set<std::pair<std::string, std::string>> seen;
  for (std::size_t i = 0; i < count; ++i) {
    const std::string file = fetch_name(H5Pget_virtual_filename, properties, i);
    const std::string path = fetch_name(H5Pget_virtual_dsetname, properties, i);
    const bool is_pattern = (file + path).find("%b") != std::string::npos;
    if (is_pattern || !seen.emplace(file, path).second) continue;
    Handle source;
    for (const Path& place : {file == "." ? own : own.parent_path() / file,
                              own.parent_path() / Path(file).filename(), Path(file)}) {
      const Handle opened = H5Fopen(place.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
      if (!opened.valid()) continue;
      source = H5Dopen2(opened, path.c_str(), H5P_DEFAULT);
      break;
    }
    require(source.valid(), name, " takes frames from ", path, " in the file ", file,
            ", which is missing or cannot be read");
    const Handle inner = H5Dget_create_plist(source);
    require_filters(inner, name);
    if (H5Pget_layout(inner) == H5D_VIRTUAL) require_virtual_sources(source, inner, name, depth + 1);
  }
}

class DatasetSource final : public FrameSource {
 public:
  DatasetSource(Handle dataset, std::string name) : dataset_(std::move(dataset)), name_(std::move(name)) {
    const Handle space = H5Dget_space(dataset_);
    rank_ = H5Sget_simple_extent_ndims(space);
    require(rank_ >= 1 && rank_ <= 3, name_, " has ", rank_,
            " dimensions; frames have 2, and stacks of them 3");
    std::array<hsize_t, 3> sizes{1, 1, 1};
    H5Sget_simple_extent_dims(space, sizes.end() - rank_, nullptr);
    const Handle stored = H5Dget_type(dataset_);
    const auto [frames, rows, columns] = sizes;
    format_ = {checked_extent(columns, rows, frames, name_), pixel_type(stored, name_)};
    frames_ = static_cast<int>(frames);
    type_ = H5Tget_native_type(format_.type == PixelType::float32 ? H5T_NATIVE_FLOAT : hid_t{stored},
                               H5T_DIR_ASCEND);
    require(type_.valid() && H5Tget_size(type_) == size_of(format_.type), name_,
            " has a pixel type that cannot be read");

    const Handle properties = H5Dget_create_plist(dataset_);
    require_filters(properties, name_);
    const H5D_layout_t layout = H5Pget_layout(properties);
    if (layout == H5D_VIRTUAL) require_virtual_sources(dataset_, properties, name_, 0);
    if (layout == H5D_CHUNKED && rank_ == 3 && H5Pget_chunk(properties, 3, sizes.data()) == 3)
      chunk_frames_ = sizes[0];
    if (layout != H5D_CONTIGUOUS || H5Pget_external_count(properties) != 0) return;
    offset_ = H5Dget_offset(dataset_);
    if (offset_ == HADDR_UNDEF) throw InputError(name_, " was created but never written");
    if (H5Tequal(stored, type_) > 0) plain_file_ = fetch_name(H5Fget_name, hid_t{dataset_});
  }

  [[nodiscard]] int frames() const override { return frames_; }
  [[nodiscard]] FrameFormat format() const override { return format_; }

  void read_into(int index, const Image& frame) const override {
    frame.require(Memory::host, format_.extent, format_.type);
    const auto damaged = [&](const std::string& cause) {
      return InputError(name_, ", frame ", index, " is damaged: ", cause);
    };
    if (!plain_file_.empty()) {
      // Past the library and its lock, so that threads read in parallel.
      const std::size_t bytes = frame.frame(0).bytes();
      if (!File(plain_file_, File::Mode::read).read_at(offset_ + index * bytes, frame.data(), bytes))
        throw damaged("the file ends too soon");
      return;
    }
    const auto held = lock();
    if (chunk_frames_ > 0) {
      const std::array<hsize_t, 3> chunk{index / chunk_frames_ * chunk_frames_, 0, 0};
      hsize_t bytes = 0;
      if (H5Dget_chunk_storage_size(dataset_, chunk.data(), &bytes) < 0 || bytes == 0)
        throw damaged("it was never written");
    }
    const std::array<hsize_t, 3> start{static_cast<hsize_t>(index), 0, 0};
    const std::array<hsize_t, 3> count{1, static_cast<hsize_t>(frame.height()),
                                       static_cast<hsize_t>(frame.width())};
    const Handle in_file = H5Dget_space(dataset_);
    const Handle in_memory = H5Screate_simple(rank_, count.end() - rank_, nullptr);
    const herr_t selected = H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start.end() - rank_, nullptr,
                                                count.end() - rank_, nullptr);
    if (selected < 0 || H5Dread(dataset_, type_, in_memory, in_file, H5P_DEFAULT, frame.data()) < 0)
      throw damaged(last_error());
  }

 private:
  Handle dataset_;
  std::string name_;
  Handle type_;
  FrameFormat format_;
  int frames_ = 0;
  int rank_ = 0;
  hsize_t chunk_frames_ = 0;
  /// Set if the frames lie in that file, from `offset_`, as they will in memory.
  Path plain_file_;
  haddr_t offset_ = HADDR_UNDEF;
};

}  // namespace

SharedSource Reader::frames(const std::string& path) const {
  const auto held = lock();
  return std::make_shared<DatasetSource>(open_dataset(path), name_of(path));
}

}  // namespace phaseline::io::hdf5
