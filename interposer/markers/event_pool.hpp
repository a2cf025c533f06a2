#pragma once

// The pooled GPU events that are recorded before and after a launch to time it.

#include <atomic>
#include <cstdlib>
#include <memory>

#include "markers/slot_pairs.hpp"
#include "markers/timed_launch.hpp"

namespace gtime {

// One context's events. Threads take and give whole batches, without a lock.
class EventPool {
 public:
  static constexpr uint32_t kBatchPairs = 16;

  // `slots` is empty, or has a pair for each launch.
  EventPool(Context& context, uint32_t capacity, SlotPairs slots);

  // A chain of free pairs, or null if none is free.
  TimedLaunch* take_batch();
  // A chain of new pairs, or null at the capacity or if the driver refuses.
  TimedLaunch* create_batch(Vendor& vendor, ContextHandle context);
  // Takes a chain of any length.
  void give_back(TimedLaunch* chain);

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
  void push_batch(TimedLaunch* batch);

  Context& context_;
  uint32_t capacity_;
  SlotPairs slots_;
  // Left unconstructed until needed, so that the pages of an unused pool are never touched.
  std::unique_ptr<TimedLaunch, decltype(&std::free)> pairs_;
  std::atomic<uint32_t> size_ = 0;
  std::atomic<bool> refused_ = false;
  std::atomic<EventHandle> offered_calibration_event_ = nullptr;
  // The top batch's index plus one, under a count of changes that exposes a stale compare.
  alignas(64) std::atomic<uint64_t> top_ = 0;
};

}  // namespace gtime
