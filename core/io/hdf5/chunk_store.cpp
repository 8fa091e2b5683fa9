#include "core/io/hdf5/chunk_store.hpp"

#include <list>

namespace phaseline::io::hdf5 {
namespace {

struct KeptStores {
  std::mutex mutex;
  /// The one that was last used comes first.
  std::list<std::shared_ptr<ChunkStore>> list;
};

KeptStores& kept_stores() {
  static KeptStores stores;
  return stores;
}

}  // namespace

ChunkStore::ChunkStore(const Key& key, std::size_t chunks, std::size_t chunk_bytes, std::size_t frames)
    : key_(key), chunk_bytes_(chunk_bytes), slots_(chunks), is_read_(frames) {
  constexpr std::size_t small_bytes = 16U << 20U;
  constexpr std::size_t few_frames = 32;
  if (chunks * chunk_bytes > small_bytes && frames > few_frames)
    scratch_.emplace(std::filesystem::temp_directory_path(), File::Mode::scratch);
}

std::shared_ptr<ChunkStore> ChunkStore::of(const Key& key, std::size_t chunks, std::size_t chunk_bytes,
                                           std::size_t frames) {
  // Enough for the workers at a boundary between chunks, at each of a few distances.
  constexpr std::size_t most_kept = 8;
  auto& [mutex, list] = kept_stores();
  const std::scoped_lock lock(mutex);
  const auto found = std::ranges::find(list, key, [](const auto& store) { return store->key_; });
  if (found != list.end()) {
    list.splice(list.begin(), list, found);
  } else {
    if (list.size() == most_kept) list.pop_back();
    list.push_front(std::make_shared<ChunkStore>(key, chunks, chunk_bytes, frames));
  }
  return list.front();
}

void ChunkStore::forget_array(std::uint64_t array) {
  const std::scoped_lock lock(kept_stores().mutex);
  kept_stores().list.remove_if([&](const auto& store) { return store->key_.array == array; });
}

void ChunkStore::fill(std::size_t chunk, bool waits, const std::function<void(Unpacked)>& unpack) {
  Slot& slot = slots_[chunk];
  const auto lock = waits ? std::unique_lock(slot.mutex) : std::unique_lock(slot.mutex, std::try_to_lock);
  if (!lock || slot.is_filled) return;
  std::vector<std::byte> bytes(chunk_bytes_);
  unpack(bytes);
  try {
    if (scratch_) scratch_->write_at(chunk * chunk_bytes_, bytes.data(), bytes.size());
  } catch (const OutputError& error) {
    throw OutputError(
        error.what(),
        "; compressed chunks that span many frames are unpacked there, so set TMPDIR to a folder with ",
        format_bytes(static_cast<double>(slots_.size() * chunk_bytes_)), " of room");
  }
  if (!scratch_) slot.bytes = std::move(bytes);
  slot.is_filled = true;
}

Fetch ChunkStore::fetch(std::size_t chunk) const {
  return scratch_ ? from_file(*scratch_, chunk * chunk_bytes_) : from_memory(slots_[chunk].bytes.data());
}

void ChunkStore::note_read(std::size_t frame) {
  if (is_read_[frame].exchange(true) || ++frames_read_ < is_read_.size()) return;
  const std::scoped_lock lock(kept_stores().mutex);
  kept_stores().list.remove_if([this](const auto& store) { return store.get() == this; });
}

}  // namespace phaseline::io::hdf5
