#include "core/pair_reader.hpp"

#include <algorithm>
#include <utility>

#include "record/host.hpp"

namespace gtime {
namespace {

// Elapsed times are float milliseconds, which at this age still resolve 8 ns.
constexpr int64_t kMaxAnchorAgeNs = 100'000'000;
// A poll can miss an event that fired this much earlier.
constexpr int64_t kVisibilityNs = 20'000;

}  // namespace

void PairReader::follow(EventPair* pair) {
  pair->next = nullptr;
  pair->last_pending_ns = 0;
  Lane& lane = lanes_[pair->lane];
  (lane.oldest == nullptr ? lane.oldest : lane.newest->next) = pair;
  lane.newest = pair;
}

void PairReader::poll(Outcomes& outcomes) {
  if (is_idle()) return;
  const BesideCapture beside_capture(vendor_);
  EventPair* freed = nullptr;
  for (auto& [key, lane] : lanes_) {
    while (EventPair* pair = lane.oldest) {
      const int64_t asked_ns = monotonic_now_ns();
      const Progress progress = vendor_.query(pair->stop);
      if (progress == Progress::pending) {
        pair->last_pending_ns = asked_ns;
        break;
      }
      lane.oldest = pair->next;
      if (progress == Progress::failed) outcomes.lost.push_back({pair->row, Reason::fault});
      if (EventPair* spare = progress == Progress::failed ? pair : read(pair, outcomes)) {
        spare->next = std::exchange(freed, spare);
      }
    }
  }
  std::erase_if(lanes_, [](const auto& entry) { return entry.second.oldest == nullptr; });
  pool_.give_back(freed);
}

EventPair* PairReader::read(EventPair* pair, Outcomes& outcomes) {
  const std::optional<int64_t> raw_ns = vendor_.elapsed_ns(pair->start, pair->stop);
  const std::optional<int64_t> since_anchor_ns =
      anchor_ != nullptr ? vendor_.elapsed_ns(anchor_->start, pair->start) : 0;
  if (!raw_ns || *raw_ns < 0 || !since_anchor_ns) {
    outcomes.lost.push_back({pair->row, Reason::event_failed});
    return pair;
  }

  const int64_t start_device_ns = anchor_device_ns_ + *since_anchor_ns;
  const int64_t stop_device_ns = start_device_ns + *raw_ns;
  clock_.fired_before(stop_device_ns, monotonic_now_ns());
  clock_.fired_after(start_device_ns, pair->before_start);
  clock_.fired_after(stop_device_ns,
                     std::max(pair->after_call, pair->last_pending_ns - kVisibilityNs));

  const Bracket bracket{.call_returned_ns = pair->after_call,
                        .stop_recorded_ns = pair->after_stop,
                        .start_fired_ns = clock_.to_host_ns(start_device_ns),
                        .raw_ns = *raw_ns,
                        .first_launch = pair->first_launch};
  // A graph's first nodes run while its launch call is still submitting the rest.
  const std::optional<int64_t> duration_ns =
      pair->kind == WorkKind::graph ? raw_ns : correction_.kernel_ns(bracket);
  if (duration_ns) {
    outcomes.timed.push_back({.row = pair->row,
                              .stream = pair->stream,
                              .thread = pair->thread,
                              .call_start_ns = pair->before_call,
                              .call_ns = pair->after_call - pair->before_call,
                              .start_ns = bracket.start_fired_ns + *raw_ns - *duration_ns,
                              .duration_ns = *duration_ns,
                              .raw_ns = *raw_ns});
  } else {
    outcomes.lost.push_back({pair->row, Reason::stalled});
  }

  if (anchor_ != nullptr && *since_anchor_ns < kMaxAnchorAgeNs) return pair;
  anchor_device_ns_ = start_device_ns;
  return std::exchange(anchor_, pair);
}

void PairReader::abandon(Reason reason, Outcomes& outcomes) {
  for (const auto& [key, lane] : std::exchange(lanes_, {})) {
    for (const EventPair* pair = lane.oldest; pair != nullptr; pair = pair->next) {
      outcomes.lost.push_back({pair->row, reason});
    }
  }
}

}  // namespace gtime
