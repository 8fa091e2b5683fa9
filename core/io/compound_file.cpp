#include "core/io/compound_file.hpp"

#include <array>
#include <set>

namespace phaseline::io {
namespace {

class CompoundDirectory {
 public:
  /// The left sibling, the right sibling and the first child.
  using Links = std::array<std::uint32_t, 3>;
  static constexpr std::uint32_t none = 0xffffffff;

  explicit CompoundDirectory(const Path& path) : file_(path, File::Mode::read) {
    const std::uint32_t shift = word_at(sector_shift_at) & 0xffffU;
    if (shift < 7 || shift > 30) return;
    sector_bytes_ = std::uint64_t{1} << shift;
    const std::uint64_t sectors = file_.size() / sector_bytes_ + 1;
    const std::uint64_t words = sector_bytes_ / 4;

    // The header lists the first sectors of the allocation table, and a chain of sectors the rest.
    std::vector<std::uint32_t> table;
    for (std::uint64_t i = 0; i < listed_in_header; ++i) table.push_back(word_at(table_list_at + 4 * i));
    for (std::uint32_t list = word_at(further_lists_at); list < sectors && table.size() * words < sectors;
         list = word_in(list, words - 1)) {
      for (std::uint64_t i = 0; i + 1 < words; ++i) table.push_back(word_in(list, i));
    }
    for (std::uint32_t sector = word_at(directory_at); sector < sectors && sectors_.size() < sectors;) {
      sectors_.push_back(sector);
      sector = sector / words < table.size() ? word_in(table[sector / words], sector % words) : none;
    }
  }

  [[nodiscard]] bool has(std::uint32_t entry) const {
    return entry < sectors_.size() * sector_bytes_ / entry_bytes;
  }

  [[nodiscard]] Links links_of(std::uint32_t entry) const {
    const std::uint64_t offset = entry * entry_bytes + links_at;
    const std::uint32_t sector = sectors_[offset / sector_bytes_];
    const std::uint64_t first = offset % sector_bytes_ / 4;
    return {word_in(sector, first), word_in(sector, first + 1), word_in(sector, first + 2)};
  }

 private:
  static constexpr std::uint64_t sector_shift_at = 0x1e;
  static constexpr std::uint64_t directory_at = 0x30;
  static constexpr std::uint64_t further_lists_at = 0x44;
  static constexpr std::uint64_t table_list_at = 0x4c;
  static constexpr std::uint64_t listed_in_header = 109;
  static constexpr std::uint64_t entry_bytes = 128;
  static constexpr std::uint64_t links_at = 0x44;

  [[nodiscard]] std::uint32_t word_at(std::uint64_t offset) const {
    std::uint32_t word = 0;
    return offset + sizeof word <= file_.size() && file_.read_at(offset, &word, sizeof word) ? word : none;
  }

  [[nodiscard]] std::uint32_t word_in(std::uint32_t sector, std::uint64_t index) const {
    const std::uint64_t header_bytes = std::max<std::uint64_t>(sector_bytes_, 512);
    return word_at(header_bytes + sector * sector_bytes_ + 4 * index);
  }

  File file_;
  std::uint64_t sector_bytes_ = 0;
  std::vector<std::uint32_t> sectors_;
};

}  // namespace

bool has_circular_directory(const Path& path) {
  const CompoundDirectory directory(path);
  std::set<std::uint32_t> seen;
  for (std::vector<std::uint32_t> ahead{0}; !ahead.empty();) {
    const std::uint32_t entry = ahead.back();
    ahead.pop_back();
    if (!directory.has(entry)) continue;
    if (!seen.insert(entry).second) return true;
    for (const std::uint32_t link : directory.links_of(entry)) ahead.push_back(link);
  }
  return false;
}

}  // namespace phaseline::io
