#pragma once

#include <sched.h>

#include <atomic>

// A program built with ThreadSanitizer has these. It sees this library's malloc and free, but not
// its atomics.
extern "C" {
// NOLINTBEGIN(*-reserved-identifier, cert-dcl*, readability-identifier-naming)
[[gnu::weak, gnu::visibility("default")]] void __tsan_acquire(void* address);
[[gnu::weak, gnu::visibility("default")]] void __tsan_release(void* address);
// NOLINTEND(*-reserved-identifier, cert-dcl*, readability-identifier-naming)
}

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
    if (__tsan_acquire != nullptr) __tsan_acquire(this);
  }

  void unlock() {
    if (__tsan_release != nullptr) __tsan_release(this);
    held_.store(false, std::memory_order_release);
  }

 private:
  std::atomic<bool> held_{false};
};

}  // namespace gtime::sim
