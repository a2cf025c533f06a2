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
// The middle of a wider poll could lie far below the true round trip.
constexpr int64_t kWidestRoundTripPollNs = 8'000;
// An event that found the GPU asleep or busy takes some times as long, and most of a few may.
constexpr int64_t kUndisturbedTripNs = 2'000;

int64_t width_of(Poll poll) { return poll.finished_ns - poll.pending_ns; }
int64_t middle_of(Poll poll) { return poll.pending_ns + width_of(poll) / 2; }
// The wider the poll, the less it says.
int64_t weigh(int64_t change_ns, Poll poll) { return change_ns / (2 + width_of(poll) / 1000); }

}  // namespace

void PollLatency::add(int64_t device_ns, Poll poll, std::optional<int64_t> host_ns) {
  if (poll.pending_ns == 0 || width_of(poll) <= 0 || width_of(poll) > kWidestUsefulPollNs) return;
  const int64_t seen_ns = middle_of(poll);
  const bool is_fresh = offset_at_ns_ != 0 && std::abs(seen_ns - offset_at_ns_) < kFreshNs;
  const int64_t change_ns = seen_ns - device_ns - offset_ns_;
  offset_ns_ += is_fresh ? weigh(change_ns, poll) : change_ns;
  offset_at_ns_ = seen_ns;
  if (host_ns) add_round_trip({poll.pending_ns - *host_ns, poll.finished_ns - *host_ns});
}

void PollLatency::add_round_trip(Poll poll) {
  const int64_t trip_ns = std::max<int64_t>(0, middle_of(poll));
  if (trip_ns >= kLongestRoundTripNs || width_of(poll) > kWidestRoundTripPollNs) return;
  round_trips_.add(trip_ns);
  const int64_t usual_ns = round_trips_.mean_near_least_ns(kUndisturbedTripNs);
  if (is_measured() || usual_ns < round_trip_ns_) round_trip_ns_ = usual_ns;
}

PollLatency::Fired PollLatency::fired(int64_t seen_ns, const DeviceClock& clock,
                                      int64_t clock_doubt_ns) const {
  const int64_t drift_ns = std::abs(seen_ns - offset_at_ns_) / kNsPerDriftNs;
  if (offset_at_ns_ != 0 && drift_ns < clock_doubt_ns)
    return {clock.to_host_ns(seen_ns - offset_ns_), drift_ns};
  return {seen_ns - round_trip_ns_, clock_doubt_ns};
}

}  // namespace gtime
