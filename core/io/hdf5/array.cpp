#include "core/io/hdf5/array.hpp"

#include <cstring>
#include <deque>

#include "core/io/arrays.hpp"

namespace phaseline::io::hdf5 {
namespace {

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

class ContiguousArray final : public Array {
 public:
  ContiguousArray(Dataset dataset, haddr_t address) : Array(std::move(dataset)), address_(address) {}

  void read(const Box& box, std::byte* out) const override {
    const File file(dataset().real_file, File::Mode::read);
    copy_overlap({{}, dataset().sizes}, from_file(file, address_), box, out, size_of(dataset().type));
    order_bytes(dataset(), box, out);
  }

 private:
  haddr_t address_;
};

/// For the rare layouts and types.
class LibraryArray final : public Array {
 public:
  using Array::Array;
  void read(const Box& box, std::byte* out) const override { dataset().read_by_library(box, out); }
};

}  // namespace

hsize_t Box::offset_of(const Index& at) const {
  hsize_t offset = 0;
  for (std::size_t axis = 0; axis < at.size(); ++axis) offset = offset * count[axis] + at[axis] - start[axis];
  return offset;
}

Box Box::overlap(const Box& other) const {
  Box shared{};
  for (std::size_t axis = 0; axis < start.size(); ++axis) {
    shared.start[axis] = std::max(start[axis], other.start[axis]);
    const hsize_t end = std::min(start[axis] + count[axis], other.start[axis] + other.count[axis]);
    shared.count[axis] = end - std::min(end, shared.start[axis]);
  }
  return shared;
}

Dataset::Dataset(const Reader& reader, std::string inner_path, const Handle& handle, RowAxis rows)
    : file(reader.path()),
      path(std::move(inner_path)),
      real_file(fetch_name(H5Fget_name, hid_t{handle})),
      row_axis(rows) {
  const std::string name = reader.name_of(path);
  const Handle space = H5Dget_space(handle);
  rank = H5Sget_simple_extent_ndims(space);
  require(rank >= 1 && rank <= 4, name, " has ", rank,
          " dimensions; frames have 2, and stacks of them 3 or 4");
  H5Sget_simple_extent_dims(space, sizes.end() - rank, nullptr);
  const Handle stored = H5Dget_type(handle);
  type = pixel_type(stored, name);
  is_swapped = H5Tget_order(stored) == H5T_ORDER_BE;
  is_plain_type = H5Tget_precision(stored) == 8 * size_of(type);
}

hid_t Dataset::open() const {
  // An open file costs a descriptor and about a megabyte.
  constexpr std::size_t most_open = 16;
  static std::deque<std::weak_ptr<Handle>> recent;
  if (opened_->valid()) return *opened_;
  if (recent.size() == most_open) {
    if (const auto oldest = recent.front().lock()) *oldest = Handle();
    recent.pop_front();
  }
  *opened_ = Reader(file).open_dataset(path);
  recent.push_back(opened_);
  return *opened_;
}

void Dataset::read_by_library(const Box& box, std::byte* out) const {
  const auto held = lock();
  const hid_t handle = open();
  const Handle stored = H5Dget_type(handle);
  const Handle native =
      H5Tget_native_type(type == PixelType::float32 ? H5T_NATIVE_FLOAT : hid_t{stored}, H5T_DIR_ASCEND);
  require(native.valid() && H5Tget_size(native) == size_of(type), "its pixel type cannot be read");
  const Handle in_file = H5Dget_space(handle);
  const Handle in_memory = H5Screate_simple(rank, box.count.end() - rank, nullptr);
  if (H5Sselect_hyperslab(in_file, H5S_SELECT_SET, box.start.end() - rank, nullptr, box.count.end() - rank,
                          nullptr) < 0 ||
      H5Dread(handle, native, in_memory, in_file, H5P_DEFAULT, out) < 0)
    throw InputError(last_error());
}

void copy_overlap(const Box& block, const Fetch& fetch, const Box& box, std::byte* out,
                  std::size_t element_bytes) {
  const auto [start, count] = block.overlap(box);
  const std::size_t row_bytes = count[3] * element_bytes;
  const std::size_t from_stride = block.count[3] * element_bytes;
  const std::size_t to_stride = box.count[3] * element_bytes;
  std::vector<std::byte> rows;
  for (hsize_t plane = 0; plane < count[0] * count[1]; ++plane) {
    const Index first{start[0] + plane / count[1], start[1] + plane % count[1], start[2], start[3]};
    const std::size_t from = block.offset_of(first) * element_bytes;
    std::byte* to = out + box.offset_of(first) * element_bytes;
    if (count[2] == 1 || (row_bytes == from_stride && row_bytes == to_stride)) {
      fetch(from, count[2] * row_bytes, to);
      continue;
    }
    rows.resize((count[2] - 1) * from_stride + row_bytes);
    fetch(from, rows.size(), rows.data());
    for (hsize_t y = 0; y < count[2]; ++y) std::memcpy(to + y * to_stride, &rows[y * from_stride], row_bytes);
  }
}

Fetch from_file(const File& file, std::uint64_t address) {
  return [&file, address](std::size_t offset, std::size_t bytes, std::byte* into) {
    require(file.read_at(address + offset, into, bytes), "the file ends too soon");
  };
}

Fetch from_memory(const std::byte* block) {
  return [block](std::size_t offset, std::size_t bytes, std::byte* into) {
    std::memcpy(into, block + offset, bytes);
  };
}

void order_bytes(const Dataset& dataset, const Box& box, std::byte* elements) {
  if (!dataset.is_swapped) return;
  const std::shared_ptr<void> borrowed(std::shared_ptr<void>(), elements);
  swap_byte_order({borrowed, Memory::host, {static_cast<int>(box.size()), 1}, dataset.type, 1});
}

SharedArray open_array(const Reader& file, const std::string& path, RowAxis rows, Findings findings) {
  const auto held = lock();
  const Handle handle = file.open_dataset(path);
  Dataset dataset(file, path, handle, rows);
  findings.files.insert(dataset.real_file);
  const Handle properties = H5Dget_create_plist(handle);
  const H5D_layout_t layout = H5Pget_layout(properties);
  if (layout == H5D_VIRTUAL) return open_virtual(std::move(dataset), handle, properties, findings);
  if (layout == H5D_CHUNKED) return open_chunked(std::move(dataset), handle, properties);
  for (int i = 0; i < H5Pget_external_count(properties); ++i) {
    std::array<char, 4096> name{};
    H5Pget_external(properties, i, name.size() - 1, name.data(), nullptr, nullptr);
    if (is_present(name.data())) findings.files.insert(name.data());
  }
  if (layout == H5D_CONTIGUOUS && H5Pget_external_count(properties) == 0) {
    require(H5Dget_storage_size(handle) > 0, file.name_of(path), " was created but never written");
    if (dataset.is_plain_type)
      return std::make_shared<ContiguousArray>(std::move(dataset), H5Dget_offset(handle));
  }
  return std::make_shared<LibraryArray>(std::move(dataset));
}

RowAxis row_axis_of(const Reader& file, const std::string& path, RowAxis unless_stated) {
  const std::string axes = lowercase(file.text(path, "axes"));
  if (file.shape(path).size() != 3) return RowAxis::projections;
  if (axes.empty()) return unless_stated;
  return axes.starts_with("y:") ? RowAxis::sinograms : RowAxis::projections;
}

SharedSource open_frames(const Reader& file, const std::string& path, std::vector<std::string>& notes,
                         RowAxis unless_stated) {
  const std::string name = file.name_of(path);
  const RowAxis row_axis = row_axis_of(file, path, unless_stated);
  const SharedArray array = open_array(file, path, row_axis, {file.files(), notes});
  const Index sizes = array->dataset().sizes;
  const auto rows = static_cast<std::size_t>(row_axis);
  const std::size_t inner = 3 - rows;
  require(array->dataset().rank < 4 || sizes[3] > 4, name,
          " has 4 dimensions, of which the last seems to be colour; only grey frames are read from HDF5");
  const hsize_t frames =
      std::min<hsize_t>(sizes[0], most_frames + 1) * std::min<hsize_t>(sizes[inner], most_frames + 1);
  const FrameFormat format{checked_extent(sizes[3], sizes[rows], frames, name), array->dataset().type};
  const auto read = [=](int index, int first_row, const Image& part) {
    Box box{{index / sizes[inner], 0, 0, 0}, {1, 1, 1, sizes[3]}};
    box.start[inner] = index % sizes[inner];
    box.start[rows] = first_row;
    box.count[rows] = part.height();
    try {
      array->read(box, part.data<std::byte>());
    } catch (const InputError& error) {
      throw damaged_frame(name, index, error.what());
    }
  };
  const SharedSource source = make_row_source(static_cast<int>(frames), format, read);
  return named(file.text(path, "MATLAB_class").empty() ? source : transposed(source), name);
}

}  // namespace phaseline::io::hdf5
