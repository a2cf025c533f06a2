#pragma once

#include <atomic>
#include <cstdint>

#include "base/cpu.hpp"
#include "base/random.hpp"
#include "base/tick_clock.hpp"

namespace gtime {

// Measures the shim's own time in a launch hook, and how closely launches follow one another, on a
// random few of one thread's launches. Measuring each would double the cost of one that is not
// timed.
class HookTimer {
 public:
  struct Sums {
    uint64_t own_ticks = 0;
    uint64_t launches = 0;
    uint64_t gap_ticks = 0;  // a pause in the program's use of the GPU counts as none
    uint64_t gaps = 0;
  };

  HookTimer() : HookTimer(TickClock::measure_ns_per_tick()) {}
  explicit HookTimer(double ns_per_tick);

  // For the thread. If a launch is due, pass the counter's reading at that moment to end().
  bool is_due() { return --countdown_ == 0; }
  void end(int64_t entered_ticks, bool was_known, Random& random);
  // The same for a library's hook, whose time counts as that of the launch that follows it.
  bool is_next_due() const { return GTIME_UNLIKELY(countdown_ == 1) && gap_began_ticks_ == 0; }
  void add_to_next(int64_t entered_ticks) { library_ticks_ = own_ticks_since(entered_ticks); }

  // For the drain thread: what came since its last call.
  Sums take();

 private:
  int64_t own_ticks_since(int64_t entered_ticks) const;

  uint32_t countdown_ = 1;
  int64_t gap_began_ticks_ = 0;
  int64_t library_ticks_ = 0;
  std::atomic<uint64_t> own_ticks_ = 0;
  std::atomic<uint64_t> launches_ = 0;
  std::atomic<uint64_t> gap_ticks_ = 0;
  std::atomic<uint64_t> gaps_ = 0;
  int64_t max_own_ticks_;
  int64_t pause_ticks_;
};

}  // namespace gtime
