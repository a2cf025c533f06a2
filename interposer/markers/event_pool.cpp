#include "markers/event_pool.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "correction/recent_readings.hpp"

namespace gtime {
namespace {

uint64_t next_top(uint64_t top, uint32_t batch) { return ((top >> 32) + 1) << 32 | batch; }

}  // namespace

EventPool::EventPool(Context& context, uint32_t capacity, SlotPairs slots)
    : context_(context),
      capacity_(capacity),
      slots_(slots),
      pairs_(static_cast<TimedLaunch*>(
                 std::aligned_alloc(alignof(TimedLaunch), capacity * sizeof(TimedLaunch))),
             std::free) {
  if (!pairs_) throw std::bad_alloc();
}

TimedLaunch* EventPool::take_batch() {
  uint64_t top = top_.load(std::memory_order_acquire);
  while (const auto number = static_cast<uint32_t>(top)) {
    TimedLaunch* batch = pairs_.get() + (number - 1);
    const uint32_t below = batch->next_batch.load(std::memory_order_relaxed);
    if (top_.compare_exchange_weak(top, next_top(top, below), std::memory_order_acquire)) {
      return batch;
    }
  }
  return nullptr;
}

TimedLaunch* EventPool::create_batch(Vendor& vendor, ContextHandle context) {
  uint32_t first = size();
  uint32_t count = 0;
  do {
    count = std::min(kBatchPairs, capacity_ - first);
  } while (!size_.compare_exchange_weak(first, first + count));

  // The first launches calibrate.
  const bool has_calibration_event = first < RecentReadings::kCapacity;
  const size_t each = has_calibration_event ? 3 : 2;
  std::array<EventHandle, size_t{3} * kBatchPairs> events{};
  const size_t made =
      vendor.create_events(context, std::span(events).first(each * count), EventKind::timed) / each;
  // Asking again on every launch would only slow a program that is already short of memory.
  if (made < count) refused_ = true;
  TimedLaunch* chain = nullptr;
  for (size_t i = 0; i < made; ++i) {
    auto* launch = new (pairs_.get() + first + i) TimedLaunch;
    launch->start = events[each * i];
    launch->stop = events[each * i + 1];
    if (has_calibration_event) launch->calibration = events[each * i + 2];
    launch->slots = slots_[first + i];
    launch->context = &context_;
    launch->next = std::exchange(chain, launch);
  }
  return chain;
}

void EventPool::give_back(TimedLaunch* chain) {
  while (chain != nullptr) {
    TimedLaunch* last = chain;
    for (uint32_t i = 1; i < kBatchPairs && last->next != nullptr; ++i) last = last->next;
    push_batch(std::exchange(chain, std::exchange(last->next, nullptr)));
  }
}

void EventPool::push_batch(TimedLaunch* batch) {
  const auto number = static_cast<uint32_t>(batch - pairs_.get()) + 1;
  uint64_t top = top_.load(std::memory_order_relaxed);
  do {
    batch->next_batch.store(static_cast<uint32_t>(top), std::memory_order_relaxed);
  } while (!top_.compare_exchange_weak(top, next_top(top, number), std::memory_order_release,
                                       std::memory_order_relaxed));
}

}  // namespace gtime
