#include "markers/polling_switch.hpp"

#include <sched.h>

#include <algorithm>

#include "os/host.hpp"

namespace gtime {

int64_t PollingSwitch::request(bool is_urgent) {
  constexpr int64_t kLongestWakeUpNs = 200'000;
  // Beside a longer launch, a time slice without a poll matters little.
  constexpr int64_t kUrgentNs = 5'000'000;
  const int64_t began_ns = monotonic_now_ns();
  const int core = sched_getcpu();
  if (is_urgent) {
    urgent_core_ = core;
    urgent_until_ns_ = began_ns + kUrgentNs;
  }
  wanted_until_ns_ = began_ns + kLongestWakeUpNs + linger_ns_;
  State asleep = State::asleep;
  if (state_ != asleep || !state_.compare_exchange_strong(asleep, State::waking)) {
    // On this core it cannot be running.
    if (is_urgent && polling_core_ == core && polling_core_.exchange(kNoCore) == core) wake_(true);
    return 0;
  }
  sleeps_long_ = false;
  wake_(is_urgent);
  int64_t waited_ns = 0;
  while (state_ == State::waking && waited_ns < kLongestWakeUpNs)
    waited_ns = monotonic_now_ns() - began_ns;
  // The launch that is to come must still find it polling.
  wanted_until_ns_ = began_ns + waited_ns + kLongestWakeUpNs + linger_ns_;
  return std::min(waited_ns, kLongestWakeUpNs);
}

void PollingSwitch::note_polling() {
  // The launching threads keep the cache line unless something has changed.
  if (const int core = sched_getcpu(); polling_core_ != core) polling_core_ = core;
  if (state_ != State::polling) state_ = State::polling;
}

bool PollingSwitch::may_yield(int64_t now_ns) const {
  return now_ns >= urgent_until_ns_ || sched_getcpu() == urgent_core_;
}

bool PollingSwitch::try_stop(int64_t now_ns) {
  if (is_wanted(now_ns)) return false;
  state_ = State::asleep;
  return !is_wanted(now_ns);
}

}  // namespace gtime
