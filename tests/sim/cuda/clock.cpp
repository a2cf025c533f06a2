#include "clock.h"

#include <algorithm>
#include <atomic>
#include <ctime>

#include "controls.h"

namespace gtime::sim {
namespace {

// Large, so that mistaking a device time for a host time cannot go unnoticed.
constexpr int64_t kOffsetNs = 1'000'000'000'000'000'000;

std::atomic<int64_t> jumps_ns{0};

int64_t host_ns() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

}  // namespace

int64_t now_ns() {
  static const int64_t origin_ns = host_ns();
  static const double drift = static_cast<double>(controls().clock_ppm) * 1e-6;
  const int64_t age_ns = host_ns() - origin_ns;
  const auto drift_ns = static_cast<int64_t>(static_cast<double>(age_ns) * drift);
  return kOffsetNs + age_ns + drift_ns + jumps_ns.load(std::memory_order_relaxed);
}

void advance_clock(uint64_t jump_ns) {
  jumps_ns.fetch_add(static_cast<int64_t>(jump_ns), std::memory_order_relaxed);
}

void spin_until(int64_t time_ns) {
  while (now_ns() < time_ns) {
  }
}

void wait_until(int64_t time_ns) {
  constexpr int64_t kSpinNs = 100'000;           // a sleep overshoots by about this much
  constexpr int64_t kLongestNapNs = 10'000'000;  // the clock may jump meanwhile
  for (int64_t left_ns = time_ns - now_ns(); left_ns > kSpinNs; left_ns = time_ns - now_ns()) {
    const timespec nap{0, std::min(left_ns - kSpinNs, kLongestNapNs)};
    clock_nanosleep(CLOCK_MONOTONIC, 0, &nap, nullptr);
  }
  spin_until(time_ns);
}

}  // namespace gtime::sim
