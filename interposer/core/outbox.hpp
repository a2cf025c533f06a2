#pragma once

// What launching threads hand to the background threads.

#include <array>
#include <atomic>
#include <unordered_map>

#include "core/event_pool.hpp"
#include "record/schema.hpp"

namespace gtime {

// One thread's launches in one row. Only that thread writes it, so counting needs no bus lock.
class LaunchCounter {
 public:
  void count_untimed(Reason reason) { increment(counts_[static_cast<size_t>(reason)]); }
  void count_bracketed() { increment(counts_[kReasonCount]); }

 private:
  friend class Outbox;

  static void increment(std::atomic<uint64_t>& count) {
    count.store(count.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  std::array<std::atomic<uint64_t>, kReasonCount + 1> counts_{};
  std::array<uint64_t, kReasonCount + 1> swept_{};
  uint32_t row_ = 0;
  LaunchCounter* next_ = nullptr;
};

// Belongs to one launching thread at a time.
class Outbox {
 public:
  // For the owner.
  LaunchCounter& counter(uint32_t row);
  void submit(EventPair* pair) {
    pair->next = submitted_.load(std::memory_order_relaxed);
    while (!submitted_.compare_exchange_weak(pair->next, pair, std::memory_order_release,
                                             std::memory_order_relaxed)) {
    }
  }
  // Lets the next new thread take it over.
  void release() { in_use_ = false; }

  // For the drainer: a chain, oldest first.
  EventPair* take_submitted();
  // For the publisher: adds the launches since the last sweep.
  void sweep(TotalsByRow& totals, uint64_t now_s);

  Outbox* next() const { return next_; }

 private:
  friend class Outboxes;

  alignas(64) std::atomic<EventPair*> submitted_ = nullptr;
  std::unordered_map<uint32_t, LaunchCounter> counters_;
  std::atomic<LaunchCounter*> newest_counter_ = nullptr;  // the same, for other threads to walk
  std::atomic<bool> in_use_ = true;
  Outbox* next_ = nullptr;
};

// Never shrinks, so it can be walked without a lock; it is as long as the most threads at a time.
class Outboxes {
 public:
  Outboxes() = default;
  Outboxes(const Outboxes&) = delete;
  Outboxes& operator=(const Outboxes&) = delete;
  ~Outboxes();

  Outbox& acquire();
  Outbox* first() const { return first_; }

 private:
  std::atomic<Outbox*> first_ = nullptr;
};

}  // namespace gtime
