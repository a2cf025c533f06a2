#include "timing/event_pool.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "stats/calibrator.hpp"

namespace gtime {
namespace {

uint64_t next_top(uint64_t top, uint32_t batch) { return ((top >> 32) + 1) << 32 | batch; }

}  // namespace

EventPool::EventPool(Context& context, uint32_t capacity)
    : context_(context),
      capacity_(capacity),
      pairs_(static_cast<EventPair*>(
                 std::aligned_alloc(alignof(EventPair), capacity * sizeof(EventPair))),
             std::free) {
  if (!pairs_) throw std::bad_alloc();
}

EventPair* EventPool::take_batch() {
  uint64_t top = top_.load(std::memory_order_acquire);
  while (const auto number = static_cast<uint32_t>(top)) {
    EventPair* batch = pairs_.get() + (number - 1);
    const uint32_t below = batch->next_batch.load(std::memory_order_relaxed);
    if (top_.compare_exchange_weak(top, next_top(top, below), std::memory_order_acquire)) {
      return batch;
    }
  }
  return nullptr;
}

EventPair* EventPool::create_batch(Vendor& vendor, ContextHandle context) {
  uint32_t first = size();
  uint32_t count = 0;
  do {
    count = std::min(kBatchPairs, capacity_ - first);
  } while (!size_.compare_exchange_weak(first, first + count));

  // The first launches calibrate.
  const bool has_calibration_event = first < Calibrator::kWindow;
  const size_t each = has_calibration_event ? 3 : 2;
  std::array<EventHandle, size_t{3} * kBatchPairs> events{};
  const size_t made = vendor.create_events(context, std::span(events).first(each * count)) / each;
  // Asking again on every launch would only slow a program that is already short of memory.
  if (made < count) refused_ = true;
  EventPair* chain = nullptr;
  for (size_t i = 0; i < made; ++i) {
    chain = new (pairs_.get() + first + i)
        EventPair{.start = events[each * i],
                  .stop = events[each * i + 1],
                  .context = &context_,
                  .next = chain,
                  .calibration = has_calibration_event ? events[each * i + 2] : nullptr};
  }
  return chain;
}

void EventPool::give_back(EventPair* chain) {
  while (chain != nullptr) {
    EventPair* last = chain;
    for (uint32_t i = 1; i < kBatchPairs && last->next != nullptr; ++i) last = last->next;
    push_batch(std::exchange(chain, std::exchange(last->next, nullptr)));
  }
}

void EventPool::push_batch(EventPair* batch) {
  const auto number = static_cast<uint32_t>(batch - pairs_.get()) + 1;
  uint64_t top = top_.load(std::memory_order_relaxed);
  do {
    batch->next_batch.store(static_cast<uint32_t>(top), std::memory_order_relaxed);
  } while (!top_.compare_exchange_weak(top, next_top(top, number), std::memory_order_release,
                                       std::memory_order_relaxed));
}

}  // namespace gtime
