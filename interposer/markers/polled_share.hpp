#pragma once

// With many busy streams, polling sees few ends of short kernels, and its queries and their markers
// hold up the program's launches. Following only some of them gives as many times for less.

#include <algorithm>
#include <atomic>

#include "base/random.hpp"
#include "markers/stream_state.hpp"

namespace gtime {

// Of one device.
class PolledShare {
 public:
  // The end of a longer kernel may lie anywhere in a round of polls.
  static bool applies_to(const RowState& row) { return row.typical_ns.load(kRelaxed) < kShortNs; }

  // For a launching thread.
  bool leaves_out(const RowState& row, Random& random) const {
    const uint32_t one_in = one_in_.load(kRelaxed);
    return one_in > 1 && row.times.load(kRelaxed) >= kFewTimes && applies_to(row) &&
           !random.one_in(one_in);
  }

  // For the drain thread. The share settles where a quarter of the ends are missed.
  void note_end(bool was_seen) {
    misses_ += was_seen ? -1 : 3;
    if (std::abs(misses_) < kMissesPerStep) return;
    const uint32_t one_in = one_in_.load(kRelaxed);
    one_in_.store(std::clamp(misses_ > 0 ? 2 * one_in : one_in / 2, 1U, kRarest), kRelaxed);
    misses_ = 0;
  }

 private:
  static constexpr int64_t kShortNs = 100'000;
  static constexpr int kMissesPerStep = 96;
  static constexpr uint32_t kRarest = 32;

  std::atomic<uint32_t> one_in_ = 1;
  alignas(64) int misses_ = 0;
};

}  // namespace gtime
