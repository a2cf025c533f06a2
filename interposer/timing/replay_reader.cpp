#include "timing/replay_reader.hpp"

#include <algorithm>
#include <cmath>

#include "os/host.hpp"

namespace gtime {
namespace {

// What two event nodes add to a reading varies by this much between processes.
constexpr int64_t kEventNodeErrorNs = 300;

void lose_replay(const Replay& replay, Reason reason, PollResult& polled) {
  for (const Replay::Bracket& kernel : replay.kernels) {
    polled.lost.push_back({kernel.row, reason});
  }
  if (replay.times_graph) polled.lost.push_back({replay.graph_row, reason});
}

}  // namespace

std::vector<EventHandle> ReplayReader::take_events(size_t count) {
  std::vector<EventHandle> events;
  events.reserve(count);
  {
    const std::lock_guard lock(mutex_);
    const auto first = free_events_.end() - std::min(count, free_events_.size());
    events.assign(first, free_events_.end());
    free_events_.erase(first, free_events_.end());
  }
  size_t held = events.size();
  if (held < count && events_made_ + count - held <= kMaxEvents) {
    events.resize(count);
    const RelaxedCaptureMode relaxed(vendor_);
    const size_t made =
        vendor_.create_events(context_, std::span(events).subspan(held), EventKind::timed);
    events_made_ += made;
    held += made;
  }
  if (held == count) return events;
  give_back(std::span(events).first(held));
  return {};
}

void ReplayReader::give_back(std::span<const EventHandle> events) {
  const std::lock_guard lock(mutex_);
  free_events_.insert(free_events_.end(), events.begin(), events.end());
}

void ReplayReader::submit(Replay replay) {
  const std::lock_guard lock(mutex_);
  commands_in_flight_ += submitted_.emplace_back(std::move(replay)).commands;
  ++unread_;
}

template <class Settle>
void ReplayReader::settle_each(const Settle& settle) {
  {
    const std::lock_guard lock(mutex_);
    following_.splice(following_.end(), submitted_);
  }
  following_.remove_if([&](const Replay& replay) {
    if (!settle(replay)) return false;
    commands_in_flight_ -= replay.commands;
    if (replay.is_instrumented()) --replay.times->unread_instrumented;
    --unread_;
    return true;
  });
}

void ReplayReader::poll(LaunchReader& pairs, PollResult& polled) {
  polled.other_cost_ns += wasted_wait_ns_.exchange(0);
  samples_.notice_changes(polled.timed);
  if (!is_idle()) read_finished(pairs, polled);
  samples_.catch_up(polled);
}

void ReplayReader::read_finished(LaunchReader& pairs, PollResult& polled) {
  const RelaxedCaptureMode relaxed(vendor_);
  settle_each([&](const Replay& replay) {
    const auto [progress, span_ns, asked_ns] =
        read_span(vendor_, replay.events[Replay::kBegin], replay.events[Replay::kEnd]);
    if (replay.is_instrumented() && progress != Progress::failed) {
      polled.progress.push_back({replay.call.stream, static_cast<uint32_t>(replay.position),
                                 progress, replay.events[Replay::kBegin]});
    }
    if (progress == Progress::pending) return false;
    if (progress == Progress::failed) polled.failed_event = replay.events[Replay::kEnd];
    if (!span_ns) {
      lose_replay(replay, progress == Progress::failed ? Reason::fault : Reason::event_failed,
                  polled);
    } else if (replay.is_instrumented()) {
      read_instrumented(replay, *span_ns, pairs, polled);
    } else {
      replay.times->original_ns = *span_ns;
    }
    samples_.watch(replay.graph_row, replay.times);
    give_back(replay.events);
    return true;
  });
}

void ReplayReader::read_instrumented(const Replay& replay, int64_t span_ns, LaunchReader& pairs,
                                     PollResult& polled) {
  const auto between = [&](uint32_t from, uint32_t to) {
    return vendor_.elapsed_ns(replay.events[from], replay.events[to]);
  };
  const std::optional<int64_t> raw_ns = between(Replay::kGateOpen, Replay::kEnd);
  if (!raw_ns) return lose_replay(replay, Reason::event_failed, polled);

  const auto empty_pairs_ns = [each_ns = pairs.calibration().empty_pair_ns](double count) {
    return std::llround(count * static_cast<double>(each_ns));
  };
  const int64_t opened_ns = std::max(
      replay.call.call_start_ns, pairs.host_time_of(replay.events[Replay::kGateOpen])
                                     .value_or(replay.call.call_start_ns + replay.call.call_ns));
  const int64_t whole_ns = std::max<int64_t>(
      0, *raw_ns - empty_pairs_ns(costs_.excess_when_busy +
                                  costs_.event_node_cost * replay.serial_event_nodes));
  const int64_t original_ns = replay.times->original_ns;
  replay.times->instrumented_ns = span_ns;
  polled.instrumented_replays.push_back(
      {.row = replay.graph_row,
       .cost_ns =
           replay.preparing_ns +
           std::max(replay.call.call_ns, span_ns - (original_ns > 0 ? original_ns : whole_ns)),
       .is_budgeted = replay.is_budgeted,
       .weight = replay.weight,
       .began_ns = replay.call.call_start_ns - replay.preparing_ns,
       .ended_ns = std::min(opened_ns + *raw_ns, monotonic_now_ns())});
  if (replay.was_starved) return lose_replay(replay, Reason::stalled, polled);

  const auto entry_of = [&](uint32_t row, int64_t start_ns, int64_t duration_ns, int64_t read_ns) {
    TimelineEntry entry = replay.call;
    entry.row = row;
    entry.start_ns = start_ns;
    entry.duration_ns = duration_ns;
    entry.raw_ns = read_ns;
    return entry;
  };
  if (replay.times_graph) {
    polled.timed.push_back({entry_of(replay.graph_row, opened_ns, whole_ns, *raw_ns)});
  }
  const int64_t excess_ns = empty_pairs_ns(costs_.excess_in_graph);
  const size_t first_kernel = polled.timed.size();
  int64_t kernels_ns = 0;
  for (const Replay::Bracket& kernel : replay.kernels) {
    const std::optional<int64_t> offset_ns = between(Replay::kGateOpen, kernel.start);
    const std::optional<int64_t> read_ns = between(kernel.start, kernel.stop);
    if (!offset_ns || !read_ns || *read_ns < 0) {
      polled.lost.push_back({kernel.row, Reason::event_failed});
      continue;
    }
    const int64_t duration_ns = std::max<int64_t>(0, *read_ns - excess_ns);
    const int64_t start_ns = opened_ns + *offset_ns + (*read_ns - duration_ns) / 2;
    polled.timed.push_back({.entry = entry_of(kernel.row, start_ns, duration_ns, *read_ns),
                            .weight = replay.weight,
                            .has_own_call = false,
                            .error_ns = kEventNodeErrorNs + duration_ns / 100});
    kernels_ns += duration_ns;
  }
  samples_.add_sample(replay.times, replay.earlier_replays,
                      std::span(polled.timed).subspan(first_kernel), polled);
  if (replay.serial_event_nodes > 0) {
    polled.instrumented_replays.back().besides_kernels_ns =
        std::max<int64_t>(0, whole_ns - kernels_ns);
  }
}

void ReplayReader::abandon(Reason reason, PollResult& polled) {
  settle_each([&](const Replay& replay) {
    lose_replay(replay, reason, polled);
    return true;
  });
}

}  // namespace gtime
