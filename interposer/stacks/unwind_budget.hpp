#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>

namespace gtime {

// Limits the time that threads spend on stacks: some to begin with, and then a share of
// the time that passes. Thread-safe.
class UnwindBudget {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr std::chrono::milliseconds kUsualReserve{100};
  static constexpr int64_t kEarnedPerSpent = 50;
  // Longer work was held up by something else, and must not stop all sampling for long.
  static constexpr std::chrono::milliseconds kLargestCharge{2};

  explicit UnwindBudget(Clock::duration reserve, int64_t earned_per_spent = kEarnedPerSpent)
      : reserve_(reserve), earned_per_spent_(earned_per_spent) {}

  // Spends so many times less than it was made for.
  void set_thrift(int64_t thrift) { thrift_ = thrift; }

  bool has_time(Clock::time_point now) const { return now >= empty_at_.load(); }

  void charge(Clock::time_point start, Clock::time_point end) {
    const auto debt =
        thrift_ * earned_per_spent_ * std::min<Clock::duration>(end - start, kLargestCharge);
    const Clock::time_point if_full = end - earned_per_spent_ * reserve_;
    Clock::time_point before = empty_at_.load();
    while (!empty_at_.compare_exchange_weak(before, std::max(before, if_full) + debt)) {
    }
  }

 private:
  const Clock::duration reserve_;
  const int64_t earned_per_spent_;
  std::atomic<int64_t> thrift_ = 1;
  // What is left has been earned since then.
  std::atomic<Clock::time_point> empty_at_{Clock::time_point::min()};
};

}  // namespace gtime
