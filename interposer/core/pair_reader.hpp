#pragma once

#include <unordered_map>

#include "core/device_clock.hpp"
#include "core/event_pool.hpp"
#include "core/ledger.hpp"

namespace gtime {

// Follows one context's pairs from their launch until they are back in its pool. It touches only
// events, never streams, which the program may have destroyed. Not thread-safe.
class PairReader {
 public:
  PairReader(Vendor& vendor, EventPool& pool, bool launches_block)
      : vendor_(vendor), pool_(pool), launches_block_(launches_block) {}

  // The pair's stamps must be in nanoseconds.
  void follow(EventPair* pair);
  // Reads each stream's finished pairs, so that a slow stream delays no other.
  void poll(Outcomes& outcomes);
  // Gives up on all pairs without touching their events.
  void abandon(Reason reason, Outcomes& outcomes);

  bool is_idle() const { return lanes_.empty(); }

 private:
  struct Lane {
    EventPair* oldest = nullptr;
    EventPair* newest = nullptr;
  };

  void poll_lane(Lane& lane, Outcomes& outcomes, EventPair*& freed);
  // A stride's length if the last pair of the stride from `first` has finished, else 0.
  int count_finished_stride(const EventPair* first);
  // Returns the pair that is free now: this one, the previous anchor, or none.
  EventPair* read(EventPair* pair, std::optional<int64_t> raw_ns, Outcomes& outcomes);

  Vendor& vendor_;
  EventPool& pool_;
  bool launches_block_;
  std::unordered_map<uint64_t, Lane> lanes_;
  DeviceClock clock_;
  // A driver gives only the time between two events, so the device's clock is read as the time
  // since the start event of a finished pair that is kept out of the pool.
  EventPair* anchor_ = nullptr;
  int64_t anchor_device_ns_ = 0;
};

}  // namespace gtime
