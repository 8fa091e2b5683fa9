// A dataset in chunks, which each thread reads and unpacks for itself.
#include <cstring>
#include <map>

#include "core/io/hdf5/chunk_store.hpp"
#include "core/io/hdf5/filters.hpp"

namespace phaseline::io::hdf5 {
namespace {

class ChunkedArray final : public Array {
 public:
  ChunkedArray(Dataset own, const Handle& handle, const Handle& properties)
      : Array(std::move(own)),
        filters_(properties, dataset().is_plain_type, concat(dataset().file, ":", dataset().path)) {
    const int rank = dataset().rank;
    const bool has_sizes = H5Pget_chunk(properties, rank, sizes_.end() - rank) == rank;
    require(has_sizes && std::ranges::min(sizes_) > 0, dataset().file.string(), ":", dataset().path,
            " is damaged: its chunks have no size");
    chunk_bytes_ = dataset().bytes_of({{}, sizes_});
    has_addresses_ = addresses_are_cheap(handle);
  }
  ChunkedArray(const ChunkedArray&) = delete;
  ChunkedArray& operator=(const ChunkedArray&) = delete;
  ~ChunkedArray() override { ChunkStore::forget_array(id_); }

  void read(const Box& box, std::byte* out) const override {
    const File file(dataset().real_file, File::Mode::read);
    if (filters_.empty() && has_addresses_ && !filters_.need_library()) {
      for (const Box& chunk : chunks_in(box)) copy(chunk, from_file(file, locate(chunk).address), box, out);
    } else if (frames_sharing(box).size() > 1) {
      read_through_store(file, box, out);
    } else {
      for (const Box& chunk : chunks_in(box)) read_alone(file, chunk, box, out);
    }
    if (!filters_.need_library()) order_bytes(dataset(), box, out);
  }

 private:
  struct Place {
    haddr_t address = HADDR_UNDEF;
    hsize_t bytes = 0;
    unsigned skipped_filters = 0;
  };

  /// The library walks through all chunks to find the address of one, so for many small ones it is quicker to
  /// have it read them. Its addresses are also wrong behind a user block, and for a dataset that grows along
  /// any axis but its first.
  [[nodiscard]] bool addresses_are_cheap(const Handle& handle) const {
    constexpr double bytes_copied_while_passing_a_chunk = 300;
    const Handle file = H5Iget_file_id(handle);
    hsize_t user_block = 0;
    H5Pget_userblock(Handle(H5Fget_create_plist(file)), &user_block);
    Index limits{};
    H5Sget_simple_extent_dims(Handle(H5Dget_space(handle)), nullptr, limits.data());
    double chunks = 1;
    for (std::size_t axis = 0; axis < sizes_.size(); ++axis)
      chunks *= std::ceil(static_cast<double>(dataset().sizes[axis]) / static_cast<double>(sizes_[axis]));
    return user_block == 0 && std::count(limits.begin() + 1, limits.end(), H5S_UNLIMITED) == 0 &&
           chunks * bytes_copied_while_passing_a_chunk < static_cast<double>(chunk_bytes_);
  }

  [[nodiscard]] std::vector<Box> chunks_in(const Box& box) const {
    std::vector<Box> chunks{{{}, sizes_}};
    for (std::size_t axis = 0; axis < sizes_.size(); ++axis) {
      std::vector<Box> more;
      for (Box chunk : chunks) {
        for (hsize_t at = box.start[axis] / sizes_[axis] * sizes_[axis];
             at < box.start[axis] + box.count[axis]; at += sizes_[axis]) {
          chunk.start[axis] = at;
          more.push_back(chunk);
        }
      }
      chunks = std::move(more);
    }
    return chunks;
  }

  /// The first element of each frame that has the same chunks as the one that `box` lies in.
  [[nodiscard]] Box frames_sharing(const Box& box) const {
    Box frames{{}, {1, 1, 1, 1}};
    for (const std::size_t axis : {0, 3 - static_cast<int>(dataset().row_axis)}) {
      frames.start[axis] = box.start[axis] / sizes_[axis] * sizes_[axis];
      frames.count[axis] = std::min(sizes_[axis], dataset().sizes[axis] - frames.start[axis]);
    }
    return frames;
  }

  /// Without addresses, only the size is found.
  [[nodiscard]] Place locate(const Box& chunk) const {
    const auto held = lock();
    if (const auto known = places_.find(chunk.start); known != places_.end()) return known->second;
    const hsize_t* start = chunk.start.end() - dataset().rank;
    Place place;
    const herr_t status = has_addresses_
                              ? H5Dget_chunk_info_by_coord(dataset().open(), start, &place.skipped_filters,
                                                           &place.address, &place.bytes)
                              : H5Dget_chunk_storage_size(dataset().open(), start, &place.bytes);
    require(status >= 0 && place.bytes > 0, "it was never written");
    require(place.bytes < 2 * chunk_bytes_ + 4096, "a chunk claims ", place.bytes, " bytes");
    if (has_addresses_ && frames_sharing(chunk).size() > 1) places_.emplace(chunk.start, place);
    return place;
  }

  void unpack(const File& file, const Box& chunk, Unpacked out, Unpacked wanted) const {
    Place place = locate(chunk);
    if (filters_.need_library()) return unpack_by_library(chunk, out);
    thread_local std::vector<std::byte> buffer;
    buffer.resize(std::max<std::size_t>(buffer.size(), place.bytes));
    if (has_addresses_) {
      from_file(file, place.address)(0, place.bytes, buffer.data());
    } else {
      const auto held = lock();
      const hsize_t* start = chunk.start.end() - dataset().rank;
#if H5_VERSION_GE(2, 0, 0)
      std::size_t room = buffer.size();
      const herr_t status =
          H5Dread_chunk2(dataset().open(), H5P_DEFAULT, start, &place.skipped_filters, buffer.data(), &room);
#else
      const herr_t status =
          H5Dread_chunk(dataset().open(), H5P_DEFAULT, start, &place.skipped_filters, buffer.data());
#endif
      if (status < 0) throw InputError(last_error());
    }
    filters_.undo(Packed(buffer).first(place.bytes), place.skipped_filters, out, wanted);
  }

  void unpack_by_library(const Box& chunk, Unpacked out) const {
    const Box inside = chunk.overlap({{}, dataset().sizes});
    std::vector<std::byte> elements(dataset().bytes_of(inside));
    dataset().read_by_library(inside, elements.data());
    copy(inside, from_memory(elements.data()), chunk, out.data());
  }

  void copy(const Box& block, const Fetch& fetch, const Box& box, std::byte* out) const {
    copy_overlap(block, fetch, box, out, size_of(dataset().type));
  }

  void read_alone(const File& file, const Box& chunk, const Box& box, std::byte* out) const {
    const std::size_t element = size_of(dataset().type);
    const Box part = chunk.overlap(box);
    if (part == chunk && chunk.count[3] == box.count[3]) {
      const Unpacked place(out + box.offset_of(chunk.start) * element, chunk_bytes_);
      return unpack(file, chunk, place, place);
    }
    thread_local std::vector<std::byte> buffer;
    buffer.resize(chunk_bytes_);
    Index last = part.start;
    for (std::size_t axis = 0; axis < last.size(); ++axis) last[axis] += part.count[axis] - 1;
    const Unpacked up_to_last = Unpacked(buffer).first((chunk.offset_of(last) + 1) * element);
    unpack(file, chunk, buffer, up_to_last.subspan(chunk.offset_of(part.start) * element));
    copy(chunk, from_memory(buffer.data()), box, out);
  }

  void read_through_store(const File& file, const Box& box, std::byte* out) const {
    const auto rows = static_cast<std::size_t>(dataset().row_axis);
    const auto chunks_along = [&](std::size_t axis) {
      return (dataset().sizes[axis] + sizes_[axis] - 1) / sizes_[axis];
    };
    const auto number_of = [&](const Box& chunk) {
      return chunk.start[rows] / sizes_[rows] * chunks_along(3) + chunk.start[3] / sizes_[3];
    };
    const Box frames = frames_sharing(box);
    const auto store = ChunkStore::of({id_, frames.start}, chunks_along(rows) * chunks_along(3), chunk_bytes_,
                                      frames.size());
    const std::vector<Box> chunks = chunks_in(box);
    // First those that no other thread has taken, so that threads on neighbouring frames share the work.
    for (const bool waits : {false, true}) {
      for (const Box& chunk : chunks)
        store->fill(number_of(chunk), waits, [&](Unpacked bytes) { unpack(file, chunk, bytes, bytes); });
    }
    for (const Box& chunk : chunks) copy(chunk, store->fetch(number_of(chunk)), box, out);
    Index frame = box.start;
    frame[rows] = frame[3] = 0;
    store->note_read(frames.offset_of(frame));
  }

  static inline std::atomic<std::uint64_t> arrays_made = 0;

  std::uint64_t id_ = arrays_made++;
  Filters filters_;
  /// Of one chunk.
  Index sizes_{1, 1, 1, 1};
  std::size_t chunk_bytes_ = 0;
  bool has_addresses_ = false;
  /// Of the chunks that several frames ask for. Under the library's lock.
  mutable std::map<Index, Place> places_;
};

}  // namespace

SharedArray open_chunked(Dataset dataset, const Handle& handle, const Handle& properties) {
  return std::make_shared<ChunkedArray>(std::move(dataset), handle, properties);
}

}  // namespace phaseline::io::hdf5
