#include "correction/poll_latency.hpp"

#include <algorithm>
#include <cstdlib>

namespace gtime {
namespace {

// Two clocks drift apart by up to a microsecond in this time.
constexpr int64_t kFreshNs = 20'000'000;
constexpr int64_t kWidestUsefulPollNs = 30'000;
constexpr int64_t kLongestRoundTripNs = 20'000;

}  // namespace

void PollLatency::add(int64_t device_ns, Poll poll, std::optional<int64_t> issued_ns) {
  const int64_t width_ns = poll.finished_ns - poll.pending_ns;
  if (poll.pending_ns == 0 || width_ns <= 0 || width_ns > kWidestUsefulPollNs) return;
  const int64_t seen_ns = poll.pending_ns + width_ns / 2;
  // The wider the poll, the less it says.
  const int64_t share = 2 + width_ns / 1000;
  const bool is_fresh = offset_at_ns_ != 0 && std::abs(seen_ns - offset_at_ns_) < kFreshNs;
  if (is_fresh) {
    offset_ns_ += (seen_ns - device_ns - offset_ns_) / share;
  } else if (width_ns < round_trip_ns_) {
    offset_ns_ = seen_ns - device_ns;
  } else {
    return;
  }
  offset_at_ns_ = seen_ns;
  if (issued_ns && seen_ns - *issued_ns < kLongestRoundTripNs)
    round_trip_ns_ += (std::max<int64_t>(0, seen_ns - *issued_ns) - round_trip_ns_) / share;
}

int64_t PollLatency::fired_ns(int64_t seen_ns, const DeviceClock& clock) const {
  const bool is_fresh = offset_at_ns_ != 0 && std::abs(seen_ns - offset_at_ns_) < kFreshNs;
  return is_fresh ? clock.to_host_ns(seen_ns - offset_ns_) : seen_ns - round_trip_ns_;
}

}  // namespace gtime
