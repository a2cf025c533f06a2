#pragma once

// The per-thread launch counters and queue of timed launches, through which a launching thread
// hands its work to the background threads without a lock.

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <unordered_map>

#include "drain/call_ring.hpp"
#include "markers/event_pool.hpp"
#include "record/schema/launch_counts.hpp"
#include "sampling/hook_timer.hpp"

namespace gtime {

class Journal;

// Belongs to one launching thread at a time.
class ThreadBuffer {
 public:
  explicit ThreadBuffer(Journal* journal = nullptr) : journal_(journal) {}

  // For the owner.
  LaunchCounts& counter(uint32_t row, uint32_t stream = 0, Stratum* stratum = nullptr);
  void count_launch() { increment(launches_); }
  void submit(TimedLaunch* pair) {
    pair->next = submitted_.load(std::memory_order_relaxed);
    while (!submitted_.compare_exchange_weak(pair->next, pair, std::memory_order_release,
                                             std::memory_order_relaxed)) {
    }
  }
  // Lets the next new thread take it over.
  void release() {
    calls.python_thread = 0;
    calls.is_blocked = false;
    in_use_ = false;
  }

  // For the drain thread: a chain, oldest first.
  TimedLaunch* take_submitted();
  // For the drain thread: the launches since its last call.
  uint64_t take_launches();
  // For the drain thread: reports the launches that the sampler has been offered since the last
  // call.
  void report_sampled(
      const std::function<void(Stratum&, uint32_t stream, uint64_t launches)>& report);
  // For the write thread: adds the launches since its last call.
  void collect(TotalsByRow& totals, uint64_t now_s);

  ThreadBuffer* next() const { return next_; }

  alignas(64) HookTimer hook_timer;
  CallRing calls;

 private:
  friend class ThreadBuffers;

  // This thread's launches in one row.
  struct Counter {
    LaunchCounts* counts = nullptr;  // in the journal, or else its own
    std::unique_ptr<LaunchCounts> own_counts;
    std::array<uint64_t, LaunchCounts::kSize> collected{};
    uint64_t reported = 0;
    std::atomic<Stratum*> stratum = nullptr;
    uint32_t stream = 0;
    uint32_t row = 0;
    Counter* next = nullptr;
  };

  std::atomic<TimedLaunch*> submitted_ = nullptr;
  std::atomic<uint64_t> launches_ = 0;
  uint64_t taken_launches_ = 0;
  std::unordered_map<uint32_t, Counter> counters_;
  std::atomic<Counter*> newest_counter_ = nullptr;  // the same, for other threads to walk
  std::atomic<bool> in_use_ = true;
  ThreadBuffer* next_ = nullptr;
  Journal* journal_;
};

// Never shrinks, so it can be walked without a lock; it is as long as the most threads at a time.
class ThreadBuffers {
 public:
  explicit ThreadBuffers(Journal* journal = nullptr) : journal_(journal) {}
  ~ThreadBuffers();

  ThreadBuffer& acquire();
  ThreadBuffer* first() const { return first_; }

 private:
  Journal* journal_;
  std::atomic<ThreadBuffer*> first_ = nullptr;
};

}  // namespace gtime
