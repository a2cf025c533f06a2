#include "core/pair_reader.hpp"

#include <algorithm>
#include <utility>

#include "os/host.hpp"

namespace gtime {
namespace {

// Elapsed times are float milliseconds, which at this age still resolve 8 ns.
constexpr int64_t kMaxAnchorAgeNs = 100'000'000;
// The calibration is renewed this often, since a GPU's clocks change with its load.
constexpr uint32_t kPairsPerProbe = 256;
constexpr uint32_t kPairsPerProbeUntilMeasured = 8;
// A record call that takes longer waits for the GPU or the scheduler, as the launch would have.
constexpr int64_t kLongestRecordCostNs = 15'000;
// From an event's record call until the host sees that it has fired on an idle stream.
constexpr int64_t kEventTripNs = 5'000;

}  // namespace

Span read_span(Vendor& vendor, EventHandle start, EventHandle stop) {
  // A query holds up the program's launches in the driver, and asking for a time does not.
  Span span{.ns = vendor.elapsed_ns(start, stop)};
  if (span.ns) return span;
  span.asked_ns = monotonic_now_ns();
  span.progress = vendor.query(stop);
  if (span.progress == Progress::finished) span.ns = vendor.elapsed_ns(start, stop);
  return span;
}

void PairReader::follow(EventPair* pair) {
  pair->next = nullptr;
  Lane& lane = lanes_[pair->lane];
  (lane.oldest == nullptr ? lane.oldest : lane.newest->next) = pair;
  lane.newest = pair;
}

void PairReader::poll(Outcomes& outcomes) {
  if (is_idle()) return;
  const BesideCapture beside_capture(vendor_);
  EventPair* freed = nullptr;
  // The earliest launch first: it is the likeliest to have found the GPU idle, and sets the clock.
  order_.clear();
  for (auto& [key, lane] : lanes_) order_.push_back(&lane);
  std::ranges::sort(order_, {}, [](const Lane* lane) { return lane->oldest->stamps.before_start; });
  for (Lane* lane : order_) poll_lane(*lane, outcomes, freed);
  queue_watch_.judge(monotonic_now_ns());
  std::erase_if(lanes_, [](const auto& entry) { return entry.second.oldest == nullptr; });
  pool_.give_back(freed);
}

void PairReader::poll_lane(Lane& lane, Outcomes& outcomes, EventPair*& freed) {
  bool has_mark = false;
  while (EventPair* pair = lane.oldest) {
    const auto [progress, raw_ns, asked_ns] = read_span(vendor_, pair->start, pair->stop);
    if (progress == Progress::pending) {
      lane.pending_ns = asked_ns;
      note_busy(lane, *pair, asked_ns);
      outcomes.pending_since_ns =
          std::min(outcomes.pending_since_ns.value_or(asked_ns), pair->stamps.before_start);
      outcomes.marks.push_back({pair->stream, pair->position, progress, pair->start});
      return;
    }
    if (progress == Progress::failed) {
      outcomes.failed_event = pair->stop;
    } else {
      // Only the latest matters.
      if (!std::exchange(has_mark, true)) outcomes.marks.emplace_back();
      outcomes.marks.back() = {pair->stream, pair->position};
    }
    lane.oldest = pair->next;
    if (pair->call_loads) outcomes.loads.push_back({pair->row, pair->stamps.call_ns()});
    if (progress == Progress::failed) outcomes.lost.push_back({pair->row, Reason::fault});
    EventPair* spare = progress == Progress::failed ? pair : read(lane, pair, raw_ns, outcomes);
    lane.pending_ns = 0;
    if (spare == nullptr) continue;
    pass_on_probes(*spare);
    spare->next = std::exchange(freed, spare);
  }
}

void PairReader::pass_on_probes(EventPair& freed) {
  if (freed.probe != nullptr) spare_probes_.push_back(std::exchange(freed.probe, nullptr));
  freed.probes = false;
  const uint32_t interval =
      calibration().samples > 0 ? kPairsPerProbe : kPairsPerProbeUntilMeasured;
  if (++pairs_since_probe_ < interval || spare_probes_.empty()) return;
  if (pool_.offer_probe(spare_probes_.back())) spare_probes_.pop_back();
  pairs_since_probe_ = 0;
}

void PairReader::note_busy(Lane& lane, const EventPair& pair, int64_t until_ns) {
  if (lanes_.size() > info_.queues && !queue_watch_.is_crowded()) {
    queue_watch_.add(std::max(pair.stamps.after_call, lane.busy_until_ns), until_ns);
  }
  lane.busy_until_ns = std::max(lane.busy_until_ns, until_ns);
}

Observation PairReader::observe(const EventPair& pair, int64_t start_device_ns, int64_t raw_ns) {
  return {.host = pair.stamps,
          .submission = pair.submission,
          .staging = {pair.staged_mib, pair.ends_on_host},
          .is_rehearsed = pair.is_rehearsed,
          .start_device_ns = start_device_ns,
          .raw_ns = raw_ns,
          .finished_ns = monotonic_now_ns(),
          .probe_ns = pair.probes ? vendor_.elapsed_ns(pair.stop, pair.probe) : std::nullopt,
          .after_probe_ns = pair.after_probe};
}

Outcomes::Expense PairReader::expense_of(const EventPair& pair,
                                         const Corrector::Result& result) const {
  const int64_t stop_record_ns = std::min(pair.stamps.stop_record_ns(), kLongestRecordCostNs);
  const int64_t records_ns =
      std::min(pair.stamps.start_record_ns(), kLongestRecordCostNs) + stop_record_ns;
  // A rehearsal is not stamped. It is the coldest of the calls, and takes as long as the others.
  const int64_t extra_events = (pair.is_rehearsed ? 1 : 0) + (pair.probes ? 1 : 0);
  return {.lane = pair.lane,
          .stream = pair.stream,
          .stratum = pair.stratum,
          .prepaid_ns = pair.prepaid_ns,
          .host_ns = records_ns + (pair.is_rehearsed ? records_ns : 0) +
                     (pair.probes ? stop_record_ns : 0) + (pair.ends_on_host ? kEventTripNs : 0),
          .stream_ns = corrector_.stream_cost_ns() + extra_events * corrector_.empty_pair_ns(),
          .stream_was_busy = result.stream_was_busy,
          .began_ns = pair.stamps.before_start,
          .ended_ns = std::max(result.stop_ns, pair.stamps.after_stop),
          .duration_ns =
              result.execution ? std::optional(result.execution->duration_ns) : std::nullopt};
}

EventPair* PairReader::read(Lane& lane, EventPair* pair, std::optional<int64_t> raw_ns,
                            Outcomes& outcomes) {
  const std::optional<int64_t> since_anchor_ns =
      anchor_ != nullptr ? vendor_.elapsed_ns(anchor_->start, pair->start) : 0;
  if (!raw_ns || *raw_ns < 0 || !since_anchor_ns) {
    outcomes.lost.push_back({pair->row, Reason::event_failed});
    return pair;
  }

  const int64_t start_device_ns = anchor_device_ns_ + *since_anchor_ns;
  Observation observation = observe(*pair, start_device_ns, *raw_ns);
  observation.pending_ns = lane.pending_ns;
  const Corrector::Result result = corrector_.read(observation);
  note_busy(lane, *pair, result.stop_ns);
  outcomes.expenses.push_back(expense_of(*pair, result));
  if (result.execution) {
    outcomes.timed.push_back({{.row = pair->row,
                               .stream = pair->stream,
                               .thread = pair->thread,
                               .call_start_ns = pair->stamps.before_call,
                               .call_ns = pair->stamps.call_ns(),
                               .start_ns = result.execution->start_ns,
                               .duration_ns = result.execution->duration_ns,
                               .raw_ns = *raw_ns,
                               .range_visits = pair->range_visits},
                              pair->weight});
  } else {
    outcomes.lost.push_back({pair->row, Reason::stalled});
  }

  if (anchor_ != nullptr && *since_anchor_ns < kMaxAnchorAgeNs) return pair;
  anchor_device_ns_ = start_device_ns;
  return std::exchange(anchor_, pair);
}

std::optional<int64_t> PairReader::place(EventHandle fired) {
  const std::optional<int64_t> since_anchor_ns =
      anchor_ != nullptr ? vendor_.elapsed_ns(anchor_->start, fired) : std::nullopt;
  if (!since_anchor_ns) return std::nullopt;
  return corrector_.to_host_ns(anchor_device_ns_ + *since_anchor_ns);
}

void PairReader::abandon(Reason reason, Outcomes& outcomes) {
  for (const auto& [key, lane] : std::exchange(lanes_, {})) {
    for (const EventPair* pair = lane.oldest; pair != nullptr; pair = pair->next) {
      outcomes.lost.push_back({pair->row, reason});
    }
  }
}

}  // namespace gtime
