#include "correction/poll_latency.hpp"

#include <algorithm>
#include <cstdlib>

namespace gtime {
namespace {

// Two ordinary clocks drift apart by 50 parts in a million.
constexpr int64_t kNsPerDriftNs = 20'000;
constexpr int64_t kFreshNs = 20'000'000;
constexpr int64_t kWidestUsefulPollNs = 30'000;
constexpr int64_t kLongestRoundTripNs = 20'000;
// One event that found the GPU asleep, or another process on it, must not move the rest.
constexpr int64_t kMostRiseNs = 2'000;

}  // namespace

void PollLatency::add(int64_t device_ns, Poll poll, std::optional<int64_t> host_ns) {
  const int64_t width_ns = poll.finished_ns - poll.pending_ns;
  if (poll.pending_ns == 0 || width_ns <= 0 || width_ns > kWidestUsefulPollNs) return;
  const int64_t seen_ns = poll.pending_ns + width_ns / 2;
  // The wider the poll, the less it says.
  const int64_t share = 2 + width_ns / 1000;
  const bool is_fresh = offset_at_ns_ != 0 && std::abs(seen_ns - offset_at_ns_) < kFreshNs;
  if (is_fresh) {
    offset_ns_ += (seen_ns - device_ns - offset_ns_) / share;
  } else {
    offset_ns_ = seen_ns - device_ns;
  }
  offset_at_ns_ = seen_ns;
  if (!host_ns || seen_ns - *host_ns >= kLongestRoundTripNs) return;
  round_trip_ns_ +=
      std::min(std::max<int64_t>(0, seen_ns - *host_ns) - round_trip_ns_, kMostRiseNs) / share;
  ++round_trips_;
}

PollLatency::Fired PollLatency::fired(int64_t seen_ns, const DeviceClock& clock,
                                      int64_t clock_doubt_ns) const {
  const int64_t drift_ns = std::abs(seen_ns - offset_at_ns_) / kNsPerDriftNs;
  if (offset_at_ns_ != 0 && drift_ns < clock_doubt_ns)
    return {clock.to_host_ns(seen_ns - offset_ns_), drift_ns};
  return {seen_ns - round_trip_ns_, clock_doubt_ns};
}

}  // namespace gtime
