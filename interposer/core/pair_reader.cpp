#include "core/pair_reader.hpp"

#include <algorithm>
#include <utility>

#include "record/host.hpp"
#include "stats/bracket.hpp"

namespace gtime {
namespace {

// Elapsed times are float milliseconds, which at this age still resolve 8 ns.
constexpr int64_t kMaxAnchorAgeNs = 100'000'000;
// A poll can miss an event that fired this much earlier.
constexpr int64_t kVisibilityNs = 20'000;
// Each call contends with the program's launches for the driver, so one query answers for many.
constexpr int kStridePairs = 16;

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
  for (auto& [key, lane] : lanes_) poll_lane(lane, outcomes, freed);
  std::erase_if(lanes_, [](const auto& entry) { return entry.second.oldest == nullptr; });
  pool_.give_back(freed);
}

void PairReader::poll_lane(Lane& lane, Outcomes& outcomes, EventPair*& freed) {
  int finished_ahead = count_finished_stride(lane.oldest);
  while (EventPair* pair = lane.oldest) {
    std::optional<int64_t> raw_ns;
    if (finished_ahead > 0) {
      raw_ns = vendor_.elapsed_ns(pair->start, pair->stop);
      if (--finished_ahead == 0) finished_ahead = count_finished_stride(pair->next);
    }
    // Also where threads share the stream, and so have queued their pairs out of order.
    Progress progress = Progress::finished;
    if (!raw_ns) {
      const int64_t asked_ns = monotonic_now_ns();
      progress = vendor_.query(pair->stop);
      if (progress == Progress::pending) {
        pair->last_pending_ns = asked_ns;
        return;
      }
      if (progress == Progress::finished) raw_ns = vendor_.elapsed_ns(pair->start, pair->stop);
    }
    lane.oldest = pair->next;
    if (progress == Progress::failed) outcomes.lost.push_back({pair->row, Reason::fault});
    if (EventPair* spare = progress == Progress::failed ? pair : read(pair, raw_ns, outcomes)) {
      spare->next = std::exchange(freed, spare);
    }
  }
}

int PairReader::count_finished_stride(const EventPair* first) {
  const EventPair* last = first;
  for (int i = 1; i < kStridePairs && last != nullptr; ++i) last = last->next;
  return last != nullptr && vendor_.query(last->stop) == Progress::finished ? kStridePairs : 0;
}

EventPair* PairReader::read(EventPair* pair, std::optional<int64_t> raw_ns, Outcomes& outcomes) {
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

  const Bracket bracket{.start_recording_ns = pair->before_start,
                        .call_began_ns = pair->before_call,
                        .call_returned_ns = pair->after_call,
                        .stop_recorded_ns = pair->after_stop,
                        .start_fired_ns = clock_.to_host_ns(start_device_ns),
                        .raw_ns = *raw_ns,
                        .runs_during_call = launches_block_ || pair->kind == WorkKind::graph};
  const std::optional<int64_t> duration_ns = work_time_ns(bracket);
  if (duration_ns) {
    outcomes.timed.push_back(
        {.row = pair->row,
         .stream = pair->stream,
         .thread = pair->thread,
         .call_start_ns = pair->before_call,
         .call_ns = pair->after_call - pair->before_call,
         .start_ns = std::max(pair->before_call, bracket.start_fired_ns + *raw_ns - *duration_ns),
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
