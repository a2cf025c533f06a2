#include "timing/replay_reader.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "correction/node_correction.hpp"
#include "os/host.hpp"

namespace gtime {
namespace {

// Enough for their times to have no common divisor but the timer's step.
constexpr uint64_t kStampsToTellStep = 12;
// One for each thread that is between a launch and the submission of its replay.
constexpr size_t kMaxUnclaimedWholes = 256;
constexpr int64_t kHeldUpNs = 50'000;
constexpr int64_t kFirstCallNs = 100'000;
// The driver takes 2 to 4 µs to submit an event node. A call that takes far longer waits for a
// copy.
constexpr int64_t kUsualSubmissionNs = 4'000;
constexpr int64_t kSlowSubmissionNs = 20'000;
// An empty kernel that reads longer has waited for room on the card.
constexpr int64_t kMostStampExcessNs = 2'500;
// A kernel of this length outlasts the launch of the stamp behind it.
constexpr int64_t kLongKernelNs = 2'000;

void lose_replay(const Replay& replay, Reason reason, PollResult& polled) {
  for (const Replay::Node& node : replay.nodes) polled.lost.push_back({node.row, reason});
}

// What two stamps add to a kernel between them. With cold caches it is twice as much.
int64_t calibrate(const Replay& replay, std::span<const int64_t> stamps_ns,
                  const AssumedCosts& costs) {
  RecentReadings& recent = replay.times->empty_brackets;
  for (const NodeBracket& empty : replay.markers->empty_brackets)
    recent.add(stamps_ns[empty.stop] - stamps_ns[empty.start]);
  if (recent.count() == 0) return 0;
  return std::clamp<int64_t>(recent.median_ns() - costs.empty_kernel_ns, 0, kMostStampExcessNs);
}

// The driver submits a graph with event nodes piece by piece, while the GPU runs it.
struct NodeSubmission {
  int64_t ended_ns = 0;
  int64_t node_ns = 0;
  bool was_held_up = false;
};

NodeSubmission note_submission(const Replay& replay) {
  const int64_t call_ns = replay.call.call_ns;
  RecentReadings& calls = replay.times->calls;
  if (calls.count() == 0) {
    const bool may_wait = std::ranges::any_of(replay.nodes, [](const Replay::Node& node) {
      return node.transfer && node.transfer->may_wait;
    });
    calls.add(may_wait ? call_ns : kFirstCallNs + kUsualSubmissionNs * replay.markers->events);
  }
  const int64_t usual_ns = calls.median_ns();
  calls.add(call_ns);
  return {.ended_ns = replay.call.call_start_ns + call_ns,
          .node_ns = std::min(kSlowSubmissionNs, call_ns / std::max(1U, replay.markers->events)),
          .was_held_up = call_ns > 2 * usual_ns + kHeldUpNs};
}

// Moves the stamps onto the host's clock, by the start of the whole replay.
void place_stamps(const Replay& replay, std::span<const int64_t> events_ns,
                  std::span<int64_t> stamps_ns) {
  if (stamps_ns.empty()) return;
  int64_t first_ns = replay.whole ? replay.whole->start_ns : replay.call.call_start_ns;
  if (const std::optional<uint32_t> event = replay.markers->event_before_first_stamp)
    first_ns = std::max(first_ns, events_ns[*event]);
  const int64_t offset_ns = first_ns - std::ranges::min(stamps_ns);
  for (int64_t& ns : stamps_ns) ns += offset_ns;
}

}  // namespace

std::vector<EventHandle> ReplayReader::take_events(size_t count, EventKind kind) {
  std::vector<EventHandle> events;
  events.reserve(count);
  {
    const std::lock_guard lock(mutex_);
    std::vector<EventHandle>& free = free_events_[static_cast<size_t>(kind)];
    const auto first = free.end() - std::min(count, free.size());
    events.assign(first, free.end());
    free.erase(first, free.end());
  }
  size_t held = events.size();
  if (held < count && events_made_ + count - held <= kMaxEvents) {
    events.resize(count);
    const RelaxedCaptureMode relaxed(vendor_);
    const size_t made = vendor_.create_events(context_, std::span(events).subspan(held), kind);
    events_made_ += made;
    held += made;
  }
  if (held == count) return events;
  give_back(std::span(events).first(held), kind);
  return {};
}

EventHandle ReplayReader::take_event(EventKind kind) {
  const std::vector<EventHandle> events = take_events(1, kind);
  return events.empty() ? nullptr : events[0];
}

void ReplayReader::give_back(std::span<const EventHandle> events, EventKind kind) {
  const std::lock_guard lock(mutex_);
  std::vector<EventHandle>& free = free_events_[static_cast<size_t>(kind)];
  free.insert(free.end(), events.begin(), events.end());
}

void ReplayReader::give_back(const Replay& replay) {
  give_back(replay.events);
  if (replay.done != nullptr) give_back({&replay.done, 1}, EventKind::untimed);
}

void ReplayReader::submit(Replay replay) {
  const std::lock_guard lock(mutex_);
  event_nodes_in_flight_ += submitted_.emplace_back(std::move(replay)).markers->events;
  ++unread_;
}

template <class Settle>
void ReplayReader::settle_each(const Settle& settle) {
  {
    const std::lock_guard lock(mutex_);
    following_.splice(following_.end(), submitted_);
  }
  following_.remove_if([&](Replay& replay) {
    if (!settle(replay)) return false;
    event_nodes_in_flight_ -= replay.markers->events;
    --replay.times->unread_instrumented;
    --unread_;
    return true;
  });
}

void ReplayReader::poll(LaunchReader& pairs, PollResult& polled) {
  polled.other_cost_ns += other_cost_ns_.exchange(0);
  weights_.notice_changes(polled.timed);
  for (const PollResult::WholeReplay& whole : polled.whole_replays) wholes_[whole.number] = whole;
  if (!is_idle()) read_finished(pairs, polled);
  while (wholes_.size() > kMaxUnclaimedWholes) wholes_.erase(wholes_.begin());
  weights_.catch_up(polled);
}

void ReplayReader::read_finished(LaunchReader& pairs, PollResult& polled) {
  const RelaxedCaptureMode relaxed(vendor_);
  settle_each([&](Replay& replay) {
    if (const auto whole = wholes_.extract(replay.number)) replay.whole = whole.mapped();
    const Progress progress = replay.is_followed ? vendor_.query(replay.done) : Progress::failed;
    if (progress == Progress::pending) return false;
    // Its launch may have been handed over since this poll began, and then comes with the next.
    if (!replay.whole && !std::exchange(replay.has_finished, true)) return false;
    if (progress == Progress::finished) {
      read(replay, pairs, polled);
      give_back(replay);
    } else if (replay.is_followed) {
      polled.failed_event = replay.done;
      lose_replay(replay, Reason::fault, polled);
    } else {
      lose_replay(replay, Reason::event_failed, polled);
    }
    weights_.watch(replay.call.row, replay.times);
    return true;
  });
}

std::optional<std::vector<int64_t>> ReplayReader::read_stamps(const Replay& replay) {
  std::vector<int64_t> times_ns = replay.rings->take_times(replay.launch);
  if (times_ns.empty()) return times_ns;
  if (std::ranges::count(times_ns, 0) > 0) return std::nullopt;
  stamps_.note_read_in_graph();
  for (const int64_t ns : times_ns) timer_step_ns_ = std::gcd(timer_step_ns_, ns - times_ns[0]);
  stamps_read_ += times_ns.size();
  if (stamps_read_ < kStampsToTellStep || timer_step_ns_ < kCoarseTimerStepNs) return times_ns;
  stamps_.note_coarse_timer();
  return std::nullopt;
}

// On the host's clock.
std::optional<std::vector<int64_t>> ReplayReader::read_events(const Replay& replay,
                                                              LaunchReader& pairs) {
  std::vector<int64_t> times_ns;
  if (replay.events.empty()) return times_ns;
  const int64_t first_ns =
      std::max(replay.call.call_start_ns, pairs.host_time_of(replay.events[0]).value_or(0));
  for (EventHandle event : replay.events) {
    const std::optional<int64_t> since_ns = vendor_.elapsed_ns(replay.events[0], event);
    if (!since_ns) return std::nullopt;
    times_ns.push_back(first_ns + *since_ns);
  }
  return times_ns;
}

void ReplayReader::read(const Replay& replay, LaunchReader& pairs, PollResult& polled) {
  const ReplayMarkers& markers = *replay.markers;
  const TimelineEntry& call = replay.call;
  PollResult::InstrumentedReplay& outcome = polled.instrumented_replays.emplace_back(
      PollResult::InstrumentedReplay{.row = call.row,
                                     .cost_ns = replay.preparing_ns + markers.added_ns,
                                     .is_budgeted = replay.is_budgeted,
                                     .weight = replay.weight,
                                     .began_ns = call.call_start_ns - replay.preparing_ns,
                                     .ended_ns = call.call_start_ns + call.call_ns});
  outcome.replays_before_update = replay.times->replays_before_update.exchange(0);
  std::optional<std::vector<int64_t>> stamps_ns = read_stamps(replay);
  const std::optional<std::vector<int64_t>> events_ns = read_events(replay, pairs);
  if (!stamps_ns || !events_ns) return lose_replay(replay, Reason::event_failed, polled);
  place_stamps(replay, *events_ns, *stamps_ns);
  const NodeExcess excess{
      .stamps_ns = calibrate(replay, *stamps_ns, costs_),
      .events_ns = std::llround(costs_.excess_in_graph *
                                static_cast<double>(pairs.calibration().empty_pair_ns))};
  const NodeSubmission submission = note_submission(replay);

  std::vector<ReplayWeights::RowTime> sample;
  std::vector<bool> is_long(markers.brackets.size());
  int64_t began_ns = INT64_MAX;
  int64_t ended_ns = 0;
  int64_t kernels_ns = 0;
  bool is_stalled = false;
  for (const Replay::Node& node : replay.nodes) {
    const NodeBracket& bracket = *markers.brackets[node.index];
    const std::vector<int64_t>& times_ns = bracket.has_events ? *events_ns : *stamps_ns;
    const int64_t start_ns = times_ns[bracket.start];
    const int64_t raw_ns = std::max<int64_t>(0, times_ns[bracket.stop] - start_ns);
    NodeTime time = correct_node(
        {raw_ns, bracket.has_events, bracket.overlaps_launch, node.transfer.get()}, excess, costs_);
    if (bracket.has_events && start_ns < submission.ended_ns) {
      if (submission.was_held_up) {
        polled.lost.push_back({node.row, Reason::stalled});
        is_stalled = true;
        continue;
      }
      time.error_ns +=
          std::clamp<int64_t>(submission.node_ns - excess.events_ns, 0, time.duration_ns);
    }
    TimelineEntry entry = call;
    entry.row = node.row;
    entry.start_ns = start_ns + std::max<int64_t>(0, raw_ns - time.duration_ns) / 2;
    entry.duration_ns = time.duration_ns;
    entry.raw_ns = raw_ns;
    polled.timed.push_back({.entry = entry,
                            .weight = replay.weight,
                            .has_own_call = false,
                            .method = bracket.has_events ? Method::event_pair : Method::stamps,
                            .error_ns = time.error_ns});
    sample.push_back({node.row, time.duration_ns});
    is_long[node.index] = time.duration_ns >= kLongKernelNs;
    began_ns = std::min(began_ns, start_ns);
    ended_ns = std::max(ended_ns, start_ns + raw_ns);
    kernels_ns += node.transfer ? 0 : time.duration_ns;
  }
  outcome.ended_ns = std::min(std::max(outcome.ended_ns, ended_ns), monotonic_now_ns());
  if (is_stalled) replay.times->was_stalled = true;
  if (!is_stalled && !sample.empty()) {
    const int64_t whole_ns = std::max<int64_t>(
        0, replay.whole ? replay.whole->duration_ns : ended_ns - began_ns - markers.added_ns);
    replay.times->note_sample(whole_ns, std::move(is_long));
    // Reports check the samples against all replays' whole times, by one of these.
    if (markers.has_branches) {
      sample.push_back({call.row, whole_ns});
    } else {
      outcome.besides_kernels_ns = std::max<int64_t>(0, whole_ns - kernels_ns);
    }
  }
  weights_.add_sample(replay.times, replay.earlier_replays, sample, polled);
}

void ReplayReader::abandon(Reason reason, PollResult& polled) {
  settle_each([&](const Replay& replay) {
    lose_replay(replay, reason, polled);
    return true;
  });
}

}  // namespace gtime
