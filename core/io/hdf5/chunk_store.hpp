// Keeps chunks that span several frames, so that each is unpacked once and not once for each frame.
#pragma once

#include <atomic>

#include "core/io/codecs.hpp"
#include "core/io/hdf5/array.hpp"

namespace phaseline::io::hdf5 {

/// The chunks that some frames of one array share. Any thread may use it.
class ChunkStore {
 public:
  struct Key {
    /// Unique to an array.
    std::uint64_t array;
    Index first_frame;
    friend bool operator==(const Key&, const Key&) = default;
  };

  /// The store with that key, which is made if it is not among the few that the process keeps.
  static std::shared_ptr<ChunkStore> of(const Key& key, std::size_t chunks, std::size_t chunk_bytes,
                                        std::size_t frames);
  static void forget_array(std::uint64_t array);

  ChunkStore(const Key& key, std::size_t chunks, std::size_t chunk_bytes, std::size_t frames);

  /// Has `unpack` make the chunk, unless that is done. If another thread is at it, it waits only if asked to.
  void fill(std::size_t chunk, bool waits, const std::function<void(Unpacked)>& unpack);
  /// Of a chunk that has been filled.
  [[nodiscard]] Fetch fetch(std::size_t chunk) const;
  /// Once each of its frames has been read, it is not kept.
  void note_read(std::size_t frame);

 private:
  struct Slot {
    std::mutex mutex;
    bool is_filled = false;
    std::vector<std::byte> bytes;
  };

  Key key_;
  std::size_t chunk_bytes_;
  std::vector<Slot> slots_;
  /// In place of memory, for chunks so deep that this would grow with the scan, as those of sinograms are.
  std::optional<File> scratch_;
  std::vector<std::atomic<bool>> is_read_;
  std::atomic<std::size_t> frames_read_ = 0;
};

}  // namespace phaseline::io::hdf5
