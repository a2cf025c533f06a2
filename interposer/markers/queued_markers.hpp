#pragma once

// Keeps a stream's markers to the places that its launch queue has to spare. Any kernel may be
// waiting for the host, which may first queue a thousand launches behind it.

#include <array>
#include <atomic>

#include "base/cpu.hpp"
#include "vendor/vendor.hpp"

namespace gtime {

// Of one stream. Thread-safe, and no thread waits: only a blocking copy is made without the
// stream's lock, and one that meets another launch here goes uncounted.
class QueuedMarkers {
 public:
  struct Queue {
    uint64_t context = 0;  // its serial: streams past the limit share one state
    int32_t spare_places = 0;
  };

  // Whether so many more fit.
  bool has_room(int32_t places, Queue queue, Vendor& vendor);
  // For the launch at that position in its stream. `end` fires after them.
  void add(int32_t places, Queue queue, uint32_t position, EventHandle end);
  // For the drain thread, before it lets the events of the launches up to there be used again.
  void note_read(uint32_t position) { read_position_.store(position, kRelaxed); }

 private:
  // One query frees several launches' places.
  struct Batch {
    int32_t places = 0;
    uint32_t position = 0;  // of its last launch
    EventHandle end = nullptr;
  };
  static constexpr int32_t kBatches = 16;

  bool has_run(const Batch& batch, Vendor& vendor) const;
  bool try_lock(Queue queue);
  void unlock() { is_locked_.store(false, std::memory_order_release); }

  std::atomic<bool> is_locked_ = false;
  uint64_t context_ = 0;
  std::atomic<int32_t> places_ = 0;
  int32_t count_ = 0;
  std::array<Batch, kBatches> batches_;  // the oldest first
  std::atomic<uint32_t> read_position_ = 0;
};

}  // namespace gtime
