#include "core/io/hdf5/filters.hpp"

namespace phaseline::io::hdf5 {
namespace {

/// As registered with The HDF Group.
namespace filter_id {
constexpr H5Z_filter_t bzip2 = 307;
constexpr H5Z_filter_t lzf = 32000;
constexpr H5Z_filter_t blosc = 32001;
constexpr H5Z_filter_t lz4 = 32004;
constexpr H5Z_filter_t bitshuffle = 32008;
constexpr H5Z_filter_t zstd = 32015;
}  // namespace filter_id

/// Filters are undone here if they come in this order, at most one of each stage. Zero for the others.
int stage_of(H5Z_filter_t filter) {
  switch (filter) {
    case H5Z_FILTER_SHUFFLE: return 1;
    case H5Z_FILTER_DEFLATE:
    case filter_id::lzf:
    case filter_id::blosc:
    case filter_id::lz4:
    case filter_id::bitshuffle:
    case filter_id::zstd: return 2;
    case H5Z_FILTER_FLETCHER32: return 3;
    default: return 0;
  }
}

/// Its values are a version in two parts, the element's size, the block's, and the codec.
Bitshuffle bitshuffle_form(std::vector<unsigned> values) {
  values.resize(5);
  require(values[4] == 0 || values[4] == 2 || values[4] == 3,
          "its bitshuffle filter has the unknown compression ", values[4]);
  using Codec = Bitshuffle::Codec;
  const Codec packed = values[4] == 2 ? Codec::lz4 : Codec::zstd;
  return {values[2], values[3], values[4] == 0 ? Codec::none : packed};
}

}  // namespace

Filters::Filters(const Handle& properties, bool is_plain_type, const std::string& name)
    : need_library_(!is_plain_type) {
  std::vector<std::string> labels;
  int stage = 0;
  for (int index = 0; index < H5Pget_nfilters(properties); ++index) {
    std::array<char, 64> label{};
    std::vector<unsigned> values(16);
    std::size_t count = values.size();
    const H5Z_filter_t id = H5Pget_filter2(properties, index, nullptr, &count, values.data(),
                                           label.size() - 1, label.data(), nullptr);
    values.resize(std::min(count, values.size()));
    const bool only_shuffles = id == filter_id::bitshuffle && (count < 5 || values[4] == 0);
    const int own = only_shuffles ? stage_of(H5Z_FILTER_SHUFFLE) : stage_of(id);
    need_library_ = need_library_ || own <= std::exchange(stage, own);
    filters_.push_back({id, values});
    labels.emplace_back(label.data());
  }
  unsigned options = 0;
  if (H5Pget_chunk_opts(properties, &options) >= 0 && (options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) != 0)
    need_library_ = true;
  for (std::size_t i = 0; need_library_ && i < filters_.size(); ++i) {
    const H5Z_filter_t id = filters_[i].id;
    require(H5Zfilter_avail(id) > 0, name, " needs the HDF5 filter ", id, " (", quote(labels[i]),
            "); install ", id == filter_id::bzip2 ? "the package hdf5-filter-plugin" : "its plugin",
            ", or set HDF5_PLUGIN_PATH to a folder that has it");
  }
}

void Filters::undo_one(const Filter& filter, Packed in, Unpacked out, Unpacked wanted) {
  switch (filter.id) {
    case H5Z_FILTER_SHUFFLE: return unshuffle_bytes(in, out, filter.values.empty() ? 0 : filter.values[0]);
    case H5Z_FILTER_DEFLATE: return unpack_deflate(in, out);
    case filter_id::lzf: return unpack_lzf(in, out);
    case filter_id::blosc: return unpack_blosc(in, out);
    case filter_id::lz4: return unpack_lz4(in, out);
    case filter_id::zstd: return unpack_zstd(in, out);
    default: return unpack_bitshuffle(in, out, wanted, bitshuffle_form(filter.values));
  }
}

void Filters::undo(Packed stored, unsigned skipped, Unpacked chunk, Unpacked wanted) const {
  std::vector<const Filter*> steps;
  for (std::size_t i = 0; i < filters_.size(); ++i) {
    if ((skipped >> i & 1U) != 0) continue;
    if (filters_[i].id == H5Z_FILTER_FLETCHER32) {
      stored = verify_fletcher32(stored);
    } else {
      steps.push_back(&filters_[i]);
    }
  }
  if (steps.size() == 2) {
    thread_local std::vector<std::byte> shuffled;
    shuffled.resize(chunk.size());
    undo_one(*steps[1], stored, shuffled, shuffled);
    stored = shuffled;
  }
  if (!steps.empty()) return undo_one(*steps[0], stored, chunk, wanted);
  require(stored.size() == chunk.size(), "a chunk has ", stored.size(), " bytes, not ", chunk.size());
  std::ranges::copy(stored, chunk.begin());
}

}  // namespace phaseline::io::hdf5
