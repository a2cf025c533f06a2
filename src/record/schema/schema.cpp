#include "record/schema/schema.hpp"

#include <iterator>

namespace gtime {
namespace {

constexpr std::array<ReasonInfo, kReasonCount> kReasons = {{
    {"name_filter", ReasonKind::excluded, "left out by --include or --exclude"},
    {"device_filter", ReasonKind::excluded, "left out by --devices"},
    {"warm_up", ReasonKind::excluded, "left out by --skip"},
    {"max_timed", ReasonKind::excluded, "left out by --max-timed"},
    {"pool_empty", ReasonKind::lost, "every event pair was in use; raise --pool-size", true},
    {"event_failed", ReasonKind::lost, "the driver refused an event call", true},
    {"shared_stream", ReasonKind::lost,
     "another thread launched on the stream, or its queue, at the same moment", true},
    {"stalled", ReasonKind::lost, "the launching thread was held up while the GPU was idle", true},
    {"multi_device", ReasonKind::lost, "multi-device launches are only counted"},
    {"fault", ReasonKind::lost, "the GPU reported an error"},
    {"context_destroyed", ReasonKind::lost, "the context was destroyed first"},
    {"unfinished_at_exit", ReasonKind::lost, "not finished when the process exited"},
    {"abrupt_end", ReasonKind::lost, "the process ended abruptly"},
    {"sampled_out", ReasonKind::sampled_out, "sampled out", true},
    {"error_pending", ReasonKind::lost, "timing it beside a capture could have hidden a HIP error"},
    {"in_graph", ReasonKind::excluded, "timed only as part of a graph"},
    {"outside_range", ReasonKind::excluded, "left out by --range"},
    {"outside_window", ReasonKind::excluded, "outside the window"},
    {"single_queue", ReasonKind::lost,
     "with one hardware queue, timing it would make it wait for other streams"},
    {"paused", ReasonKind::excluded, "made while timing was paused"},
    {"end_not_seen", ReasonKind::lost,
     "no marker could follow it harmlessly, and polling did not see its end", true},
    {"no_thread", ReasonKind::lost, "gtime could not start its threads"},
    {"no_timestamps", ReasonKind::lost, "the HIP runtime gave no timestamps for it", true},
    {"queue_full", ReasonKind::lost, "the hardware queues had no room to spare for its events",
     true},
    {"any_order", ReasonKind::lost, "events would have taken an any-order launch's overlap"},
}};

[[gnu::always_inline]] inline uint64_t sum_of(const ReasonCounts& untimed, ReasonKind kind) {
  uint64_t sum = 0;
  // Unrolled, the table is folded in. A large job asks this millions of times.
#pragma GCC unroll 64
  for (size_t i = 0; i < kReasonCount; ++i) {
    if (kReasons[i].kind == kind) sum += untimed.counts[i];
  }
  return sum;
}

}  // namespace

const ReasonInfo& describe(Reason reason) { return kReasons[static_cast<size_t>(reason)]; }

void ReasonCounts::merge(const ReasonCounts& other) {
  for (size_t i = 0; i < kReasonCount; ++i) counts[i] += other.counts[i];
}

uint64_t ReasonCounts::excluded() const { return sum_of(*this, ReasonKind::excluded); }

uint64_t ReasonCounts::lost() const { return sum_of(*this, ReasonKind::lost); }

std::vector<Reason> ReasonCounts::reasons() const {
  std::vector<Reason> present;
  for (size_t i = 0; i < kReasonCount; ++i) {
    if (counts[i] > 0) present.push_back(static_cast<Reason>(i));
  }
  return present;
}

RunEnd combined_end(const RunEnd& one, const RunEnd& other) {
  const auto [first, second] = std::ranges::minmax(one, other, {}, &RunEnd::ended_unix_ns);
  RunEnd joint = first.exit_code != 0 || first.signal != 0 ? first : second;
  joint.ended_unix_ns = second.ended_unix_ns;
  return joint;
}

bool Definitions::empty() const {
  bool empty = true;
  for_each_list([&](auto list) { empty = empty && (this->*list).empty(); });
  return empty;
}

void Definitions::merge(Definitions more) {
  for_each_list([&](auto list) { std::ranges::move(more.*list, std::back_inserter(this->*list)); });
}

void RowTotals::merge(const RowTotals& other) {
  launches += other.launches;
  untimed.merge(other.untimed);
  times.merge(other.times);
  activity.merge(other.activity);
  raw_times.merge(other.raw_times);
  calls.merge(other.calls);
  delays.merge(other.delays);
  load_ns += other.load_ns;
  programmatic += other.programmatic;
  sample_means.merge(other.sample_means);
  instrumented += other.instrumented;
  besides_kernels.merge(other.besides_kernels);
  if (!other.whole_reason.empty()) whole_reason = other.whole_reason;
  bytes += other.bytes;
  for (size_t i = 0; i < kMethodCount; ++i) methods[i] += other.methods[i];
  error_ns += other.error_ns;
  concurrent_ns += other.concurrent_ns;
  is_lower_bound = is_lower_bound || other.is_lower_bound;
  replays_before_update += other.replays_before_update;
  before_sample.merge(other.before_sample);
  since_sample.merge(other.since_sample);
}

void TimedEntry::add_to(RowTotals& row, uint64_t now_s) const {
  const auto duration_ns = static_cast<uint64_t>(entry.duration_ns);
  row.times.add(duration_ns, weight);
  if (sample_phase == SamplePhase::before_first) row.before_sample.add(duration_ns, weight);
  if (sample_phase == SamplePhase::since_first) row.since_sample.add(duration_ns, weight);
  row.raw_times.add(entry.raw_ns, weight);
  ++row.methods[static_cast<size_t>(method)];
  row.error_ns += weight * static_cast<uint64_t>(error_ns);
  if (has_own_call) {
    row.calls.add(std::max<int64_t>(0, entry.call_ns), weight);
    row.delays.add(entry.start_ns - entry.call_start_ns, weight);
  }
  row.activity.add(
      {.start_s = now_s, .weight = weight, .sum_ns = weight * duration_ns, .timed = 1});
}

void add_totals(TotalsByRow& totals, TotalsByRow more) {
  // This takes the rows that are new, and leaves the others.
  totals.merge(more);
  for (const auto& [row, rest] : more) totals[row].merge(rest);
}

}  // namespace gtime
