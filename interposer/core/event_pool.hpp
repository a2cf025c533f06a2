#pragma once

#include <atomic>
#include <cstdlib>
#include <memory>

#include "core/processor.hpp"
#include "core/vendor.hpp"

namespace gtime {

class Context;
struct Stratum;

// Two events, and the launch that they bracket while they are out of the pool. The pair is itself
// the queue entry, linked through `next`, so no queue can fill before the pool is empty.
struct alignas(64) EventPair {
  EventHandle start = nullptr;
  EventHandle stop = nullptr;
  Context* context = nullptr;
  EventPair* next = nullptr;
  EventHandle probe = nullptr;  // a third event, for the calibration; most pairs have none

  uint64_t lane = 0;  // pairs of one lane finish in order
  Stratum* stratum = nullptr;
  int32_t prepaid_ns = 0;
  uint32_t position = 0;  // the low bits of its place in its stream's trail
  // In ticks from the launching thread; the drainer turns them into nanoseconds.
  HostTimestamps stamps;
  int64_t after_probe = 0;
  uint32_t row = 0;
  int32_t thread = 0;
  uint32_t weight = 1;
  uint32_t range_visits = 0;
  uint16_t stream = 0;  // the catalog gives out fewer ids than this holds
  uint8_t staged_mib = 0;
  Submission submission : 3 = Submission::at_end_of_call;
  bool ends_on_host : 1 = false;
  bool probes : 1 = false;        // whether the third event was recorded
  bool is_rehearsed : 1 = false;  // its stop event was recorded once before its start event
  bool call_loads : 1 = false;    // the launch call may have loaded the kernel's code

  std::atomic<uint32_t> next_batch = 0;  // the pool's own
};

// The drainer was the last to write a free pair, so it is in another core's cache.
inline void prefetch(const EventPair* pair) {
  static_assert(sizeof(EventPair) == 128);
  prefetch_for_writing(pair, sizeof(EventPair));
}

// An event's handle points to the driver's record of it, which the drainer's core holds too. Left
// to miss one by one, its lines cost a CUDA launch 400 ns.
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

  // The drainer asks for a probe here, and the next timed launch records it. False if one waits.
  bool offer_probe(EventHandle probe) {
    EventHandle none = nullptr;
    return offered_probe_.compare_exchange_strong(none, probe);
  }
  EventHandle take_probe() {
    if (offered_probe_.load(std::memory_order_relaxed) == nullptr) return nullptr;
    return offered_probe_.exchange(nullptr);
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
  std::atomic<EventHandle> offered_probe_ = nullptr;
  // The top batch's index plus one, under a count of changes that exposes a stale compare.
  alignas(64) std::atomic<uint64_t> top_ = 0;
};

}  // namespace gtime
