// A dataset whose parts any thread can read. The library, which has one lock, is only asked where they are.
#pragma once

#include "core/io/hdf5/reader.hpp"

namespace phaseline::io::hdf5 {

/// A dataset of fewer axes has ones in front.
using Index = std::array<hsize_t, 4>;

struct Box {
  Index start;
  Index count;

  [[nodiscard]] hsize_t size() const { return count[0] * count[1] * count[2] * count[3]; }
  /// Of an element within it, if its elements lie in C's order.
  [[nodiscard]] hsize_t offset_of(const Index& at) const;
  [[nodiscard]] Box overlap(const Box& other) const;
  friend bool operator==(const Box&, const Box&) = default;
};

/// The axis that a frame's rows run down. Its columns are the last, and the other two count frames.
enum class RowAxis { sinograms = 1, projections = 2 };

/// What every kind of array knows of itself. It holds nothing open, so there may be any number.
struct Dataset {
  Dataset(const Reader& reader, std::string inner_path, const Handle& handle, RowAxis rows);

  /// Under the lock. The last few that were asked for stay open.
  [[nodiscard]] hid_t open() const;
  [[nodiscard]] std::size_t bytes_of(const Box& box) const { return box.size() * size_of(type); }
  /// The library's own way, under its lock.
  void read_by_library(const Box& box, std::byte* out) const;

  Path file;
  std::string path;
  /// Behind any links.
  Path real_file;
  int rank;
  Index sizes{1, 1, 1, 1};
  RowAxis row_axis;
  PixelType type;
  /// True if the stored bytes are those of `type`, in one order or the other.
  bool is_plain_type;
  bool is_swapped;

 private:
  std::shared_ptr<Handle> opened_ = std::make_shared<Handle>();
};

class Array {
 public:
  explicit Array(Dataset dataset) : dataset_(std::move(dataset)) {}
  virtual ~Array() = default;

  [[nodiscard]] const Dataset& dataset() const { return dataset_; }
  /// `box` lies within one frame. Throws InputError with the cause alone, such as "it was never written".
  virtual void read(const Box& box, std::byte* out) const = 0;

 private:
  Dataset dataset_;
};

using SharedArray = std::shared_ptr<const Array>;

/// What opening an array has found besides it.
struct Findings {
  std::set<Path>& files;
  std::vector<std::string>& notes;
  /// Of virtual datasets within one another.
  int depth = 0;
};

SharedArray open_array(const Reader& file, const std::string& path, RowAxis rows, Findings findings);
SharedArray open_chunked(Dataset dataset, const Handle& handle, const Handle& properties);
SharedArray open_virtual(Dataset dataset, const Handle& handle, const Handle& properties, Findings findings);

/// fetch(offset, bytes, into) reads from a block of elements.
using Fetch = std::function<void(std::size_t, std::size_t, std::byte*)>;

/// Copies what `block` and `box` share into `out`, which holds the box.
void copy_overlap(const Box& block, const Fetch& fetch, const Box& box, std::byte* out,
                  std::size_t element_bytes);
/// A block that lies in `file` from `address` on.
Fetch from_file(const File& file, std::uint64_t address);
Fetch from_memory(const std::byte* block);
/// Puts the stored elements of a box into this machine's byte order.
void order_bytes(const Dataset& dataset, const Box& box, std::byte* elements);

/// A dataset of one to four axes. It heeds the attribute `axes`, and MATLAB's order.
SharedSource open_frames(const Reader& file, const std::string& path, std::vector<std::string>& notes,
                         RowAxis unless_stated = RowAxis::projections);
RowAxis row_axis_of(const Reader& file, const std::string& path,
                    RowAxis unless_stated = RowAxis::projections);

}  // namespace phaseline::io::hdf5
