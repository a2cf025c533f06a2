#pragma once

#include <sched.h>

#include <atomic>

namespace gtime::sim {

// A mutex would make a futex call on unlock, which adds microseconds to a launch after its
// submission.
class SpinLock {
 public:
  void lock() {
    constexpr int kSpinsBeforeYield = 2000;
    while (held_.exchange(true, std::memory_order_acquire)) {
      for (int spins = 0; held_.load(std::memory_order_relaxed);) {
        if (spins < kSpinsBeforeYield) {
          ++spins;
        } else {
          sched_yield();
        }
      }
    }
  }

  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

}  // namespace gtime::sim
