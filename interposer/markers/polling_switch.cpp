#include "markers/polling_switch.hpp"

#include "os/host.hpp"

namespace gtime {

void PollingSwitch::request(int64_t now_ns) {
  constexpr int64_t kLongestWakeUpNs = 200'000;
  wanted_until_ns_ = now_ns + kLongestWakeUpNs + linger_ns_;
  State asleep = State::asleep;
  if (state_ != asleep || !state_.compare_exchange_strong(asleep, State::waking)) return;
  wake_();
  while (state_ == State::waking && monotonic_now_ns() < now_ns + kLongestWakeUpNs) {
  }
}

bool PollingSwitch::try_stop(int64_t now_ns) {
  if (is_wanted(now_ns)) return false;
  state_ = State::asleep;
  return !is_wanted(now_ns);
}

}  // namespace gtime
