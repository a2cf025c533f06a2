#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>

namespace gtime {

// Limits the time that threads spend unwinding new stacks: some to begin with, and then a share of
// the time that passes. Thread-safe.
class UnwindBudget {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr std::chrono::milliseconds kUsualReserve{100};
  static constexpr int kEarnedPerSpent = 50;
  // Longer work was held up by something else, and must not stop all sampling for long.
  static constexpr std::chrono::milliseconds kLargestCharge{2};

  explicit UnwindBudget(Clock::duration reserve) : reserve_(reserve) {}

  bool has_time(Clock::time_point now) const { return now >= empty_at_.load(); }

  void charge(Clock::time_point start, Clock::time_point end) {
    const auto debt = kEarnedPerSpent * std::min<Clock::duration>(end - start, kLargestCharge);
    const Clock::time_point if_full = end - kEarnedPerSpent * reserve_;
    Clock::time_point before = empty_at_.load();
    while (!empty_at_.compare_exchange_weak(before, std::max(before, if_full) + debt)) {
    }
  }

 private:
  const Clock::duration reserve_;
  // What is left has been earned since then.
  std::atomic<Clock::time_point> empty_at_{Clock::time_point::min()};
};

}  // namespace gtime
