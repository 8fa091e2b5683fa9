#include "core/io/shared_write.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include <cstring>

namespace phaseline::io {
namespace {

constexpr std::uint64_t huge_page = 2U << 20U;
/// MADV_COLLAPSE, of Linux 6.1, which older headers lack.
constexpr int collapse_advice = 25;

/// Whole huge pages of a file, at an address that is a multiple of their size.
class HugeMapping {
 public:
  HugeMapping(const File& file, std::uint64_t offset, std::size_t bytes)
      : room_(bytes + huge_page),
        reserved_(mmap(nullptr, room_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    void* place = reserved_;
    std::size_t space = room_;
    if (reserved_ == MAP_FAILED || std::align(huge_page, bytes, place, space) == nullptr) return;
    if (mmap(place, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file.descriptor(),
             static_cast<off_t>(offset)) == place)
      data_ = static_cast<char*>(place);
  }
  HugeMapping(const HugeMapping&) = delete;
  HugeMapping& operator=(const HugeMapping&) = delete;
  ~HugeMapping() {
    if (reserved_ != MAP_FAILED) munmap(reserved_, room_);
  }

  [[nodiscard]] char* at(std::size_t offset) const { return data_ + offset; }
  /// True once these pages have their memory, so that a full folder cannot end the process when they are
  /// written.
  [[nodiscard]] bool fill(std::size_t offset, std::size_t bytes) const {
    return data_ != nullptr && madvise(at(offset), bytes, collapse_advice) == 0;
  }

 private:
  std::size_t room_;
  void* reserved_;
  char* data_ = nullptr;
};

}  // namespace

void write_shared(const File& file, std::uint64_t offset, std::span<const char> bytes) {
  struct statfs system {};
  if (bytes.size() < huge_page || fstatfs(file.descriptor(), &system) != 0 || system.f_type != TMPFS_MAGIC)
    return file.write_at(offset, bytes.data(), bytes.size());
  const std::uint64_t end = offset + bytes.size();
  const std::uint64_t first = offset / huge_page * huge_page;
  const std::uint64_t length = (end - first + huge_page - 1) / huge_page * huge_page;
  // The kernel makes a huge page only of a range that has a small one.
  for (std::uint64_t page = first; page < end; page += huge_page)
    static_cast<void>(fallocate(file.descriptor(), FALLOC_FL_KEEP_SIZE, static_cast<off_t>(page), 1));
  const HugeMapping mapping(file, first, length);
  const bool is_filled = mapping.fill(0, length);
  for (std::uint64_t page = first; page < end; page += huge_page) {
    const std::uint64_t from = std::max(page, offset);
    const std::span<const char> part = bytes.subspan(from - offset, std::min(page + huge_page, end) - from);
    if (page + huge_page <= file.size() && (is_filled || mapping.fill(page - first, huge_page))) {
      std::memcpy(mapping.at(from - first), part.data(), part.size());
    } else {
      file.write_at(from, part.data(), part.size());
    }
  }
}

}  // namespace phaseline::io
