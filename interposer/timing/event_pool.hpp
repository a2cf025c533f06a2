#pragma once

// The pooled GPU events that are recorded before and after a launch to time it.

#include <atomic>
#include <cstdlib>
#include <memory>

#include "base/cpu.hpp"
#include "results/stratum.hpp"
#include "vendor/vendor.hpp"

namespace gtime {

class Context;

// Two events, and the launch that they bracket while they are out of the pool. The pair is itself
// the queue entry, linked through `next`, so no queue can fill before the pool is empty.
struct alignas(64) EventPair {
  EventHandle start = nullptr;
  EventHandle stop = nullptr;
  Context* context = nullptr;
  EventPair* next = nullptr;
  EventHandle calibration = nullptr;  // a third event, right after the stop; most pairs have none

  uint64_t stream_uid = 0;  // pairs of one stream finish in order
  Stratum* stratum = nullptr;
  int32_t prepaid_ns = 0;
  uint32_t position = 0;  // the low bits of its position in its stream's LaunchHistory
  // In ticks from the launching thread; the drain thread turns them into nanoseconds.
  HostTimestamps timestamps;
  int64_t after_calibration = 0;
  uint32_t row = 0;
  int32_t thread = 0;
  uint32_t weight = 1;
  uint32_t range_visits = 0;
  uint16_t stream = 0;  // there are fewer ids than this holds
  uint8_t staged_mib = 0;
  Submission submission : 3 = Submission::at_end_of_call;
  bool ends_on_host : 1 = false;
  bool has_calibration_event : 1 = false;  // whether that was recorded
  bool has_warm_up_event : 1 = false;  // its stop event was recorded once before its start event
  bool may_load_code : 1 = false;      // the launch call may have loaded the kernel's code

  std::atomic<uint32_t> next_batch = 0;  // the pool's own
};

// The drain thread was the last to write a free pair, so it is in another core's cache.
inline void prefetch(const EventPair* pair) {
  static_assert(sizeof(EventPair) == 128);
  prefetch_for_writing(pair, sizeof(EventPair));
}

// An event's handle points to the driver's record of it, which the drain thread's core holds too.
// Left to miss one by one, its cache lines cost a CUDA launch 400 ns.
inline void prefetch_event(EventHandle event) {
  constexpr uintptr_t kRecordBytes = 640;
  prefetch_for_writing(event, kRecordBytes);
}

// One context's events. Threads take and give whole batches, without a lock.
class EventPool {
 public:
  static constexpr uint32_t kBatchPairs = 16;

  EventPool(Context& context, uint32_t capacity);

  // A chain of free pairs, or null if none is free.
  EventPair* take_batch();
  // A chain of new pairs, or null at the capacity or if the driver refuses.
  EventPair* create_batch(Vendor& vendor, ContextHandle context);
  // Takes a chain of any length.
  void give_back(EventPair* chain);

  // The drain thread leaves an event here, and the next timed launch records it. False if one is
  // waiting already.
  bool offer_calibration_event(EventHandle calibration) {
    EventHandle none = nullptr;
    return offered_calibration_event_.compare_exchange_strong(none, calibration);
  }
  EventHandle take_calibration_event() {
    if (offered_calibration_event_.load(std::memory_order_relaxed) == nullptr) return nullptr;
    return offered_calibration_event_.exchange(nullptr);
  }

  uint32_t size() const { return size_.load(std::memory_order_relaxed); }
  bool is_at_capacity() const { return size() == capacity_; }
  bool was_refused() const { return refused_.load(std::memory_order_relaxed); }

 private:
  void push_batch(EventPair* batch);

  Context& context_;
  uint32_t capacity_;
  // Left unconstructed until needed, so that the pages of an unused pool are never touched.
  std::unique_ptr<EventPair, decltype(&std::free)> pairs_;
  std::atomic<uint32_t> size_ = 0;
  std::atomic<bool> refused_ = false;
  std::atomic<EventHandle> offered_calibration_event_ = nullptr;
  // The top batch's index plus one, under a count of changes that exposes a stale compare.
  alignas(64) std::atomic<uint64_t> top_ = 0;
};

}  // namespace gtime
