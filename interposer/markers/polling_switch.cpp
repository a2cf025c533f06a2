#include "markers/polling_switch.hpp"

#include <algorithm>

#include "os/host.hpp"

namespace gtime {

int64_t PollingSwitch::request() {
  constexpr int64_t kLongestWakeUpNs = 200'000;
  const int64_t began_ns = monotonic_now_ns();
  wanted_until_ns_ = began_ns + kLongestWakeUpNs + linger_ns_;
  State asleep = State::asleep;
  if (state_ != asleep || !state_.compare_exchange_strong(asleep, State::waking)) return 0;
  wake_();
  int64_t waited_ns = 0;
  while (state_ == State::waking && waited_ns < kLongestWakeUpNs)
    waited_ns = monotonic_now_ns() - began_ns;
  // The launch that is to come must still find it polling.
  wanted_until_ns_ = began_ns + waited_ns + kLongestWakeUpNs + linger_ns_;
  return std::min(waited_ns, kLongestWakeUpNs);
}

bool PollingSwitch::try_stop(int64_t now_ns) {
  if (is_wanted(now_ns)) return false;
  state_ = State::asleep;
  return !is_wanted(now_ns);
}

}  // namespace gtime
