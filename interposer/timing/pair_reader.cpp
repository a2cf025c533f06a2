#include "timing/pair_reader.hpp"

#include <algorithm>
#include <utility>

#include "os/host.hpp"

namespace gtime {
namespace {

// Elapsed times are float milliseconds, which at this age still resolve 8 ns.
constexpr int64_t kMaxAnchorAgeNs = 100'000'000;
// The calibration is renewed this often, since a GPU's clocks change with its load.
constexpr uint32_t kPairsPerCalibration = 256;
constexpr uint32_t kPairsPerCalibrationAtFirst = 8;
// A record call that takes longer waits for the GPU or the scheduler, as the launch would have.
constexpr int64_t kLongestRecordCostNs = 15'000;
// From an event's record call until the host sees that it has fired on an idle stream.
constexpr int64_t kEventTripNs = 5'000;

}  // namespace

EventSpan read_span(Vendor& vendor, EventHandle start, EventHandle stop) {
  // A query holds up the program's launches in the driver, and asking for a time does not.
  EventSpan span{.ns = vendor.elapsed_ns(start, stop)};
  if (span.ns) return span;
  span.asked_ns = monotonic_now_ns();
  span.progress = vendor.query(stop);
  if (span.progress == Progress::finished) span.ns = vendor.elapsed_ns(start, stop);
  return span;
}

void PairReader::follow(EventPair* pair) {
  pair->next = nullptr;
  StreamQueue& queue = streams_[pair->stream_uid];
  (queue.oldest == nullptr ? queue.oldest : queue.newest->next) = pair;
  queue.newest = pair;
}

void PairReader::poll(PollResult& polled) {
  if (is_idle()) return;
  const RelaxedCaptureMode relaxed(vendor_);
  EventPair* freed = nullptr;
  // The earliest launch first: it is the likeliest to have found the GPU idle, and sets the clock.
  order_.clear();
  for (auto& [key, queue] : streams_) order_.push_back(&queue);
  std::ranges::sort(
      order_, {}, [](const StreamQueue* queue) { return queue->oldest->timestamps.before_start; });
  for (StreamQueue* queue : order_) poll_stream(*queue, polled, freed);
  oversubscription_.evaluate(monotonic_now_ns());
  std::erase_if(streams_, [](const auto& entry) { return entry.second.oldest == nullptr; });
  pool_.give_back(freed);
}

void PairReader::poll_stream(StreamQueue& queue, PollResult& polled, EventPair*& freed) {
  bool has_progress = false;
  while (EventPair* pair = queue.oldest) {
    const auto [progress, raw_ns, asked_ns] = read_span(vendor_, pair->start, pair->stop);
    if (progress == Progress::pending) {
      queue.pending_ns = asked_ns;
      note_busy(queue, *pair, asked_ns);
      polled.pending_since_ns =
          std::min(polled.pending_since_ns.value_or(asked_ns), pair->timestamps.before_start);
      polled.progress.push_back({pair->stream, pair->position, progress, pair->start});
      return;
    }
    if (progress == Progress::failed) {
      polled.failed_event = pair->stop;
    } else {
      // Only the latest matters.
      if (!std::exchange(has_progress, true)) polled.progress.emplace_back();
      polled.progress.back() = {pair->stream, pair->position};
    }
    queue.oldest = pair->next;
    if (pair->may_load_code) polled.loads.push_back({pair->row, pair->timestamps.call_ns()});
    if (progress == Progress::failed) polled.lost.push_back({pair->row, Reason::fault});
    EventPair* spare = progress == Progress::failed ? pair : read(queue, pair, raw_ns, polled);
    queue.pending_ns = 0;
    if (spare == nullptr) continue;
    recycle_calibration_event(*spare);
    spare->next = std::exchange(freed, spare);
  }
}

void PairReader::recycle_calibration_event(EventPair& freed) {
  if (freed.calibration != nullptr)
    spare_calibration_events_.push_back(std::exchange(freed.calibration, nullptr));
  freed.has_calibration_event = false;
  const uint32_t interval =
      calibration().samples > 0 ? kPairsPerCalibration : kPairsPerCalibrationAtFirst;
  if (++pairs_since_calibration_ < interval || spare_calibration_events_.empty()) return;
  if (pool_.offer_calibration_event(spare_calibration_events_.back()))
    spare_calibration_events_.pop_back();
  pairs_since_calibration_ = 0;
}

void PairReader::note_busy(StreamQueue& queue, const EventPair& pair, int64_t until_ns) {
  if (streams_.size() > info_.queues && !oversubscription_.is_oversubscribed()) {
    oversubscription_.add(std::max(pair.timestamps.after_call, queue.busy_until_ns), until_ns);
  }
  queue.busy_until_ns = std::max(queue.busy_until_ns, until_ns);
}

Observation PairReader::observe(const EventPair& pair, int64_t start_device_ns, int64_t raw_ns) {
  return {.host = pair.timestamps,
          .submission = pair.submission,
          .staging = {pair.staged_mib, pair.ends_on_host},
          .has_warm_up_event = pair.has_warm_up_event,
          .start_device_ns = start_device_ns,
          .raw_ns = raw_ns,
          .finished_ns = monotonic_now_ns(),
          .calibration_ns = pair.has_calibration_event
                                ? vendor_.elapsed_ns(pair.stop, pair.calibration)
                                : std::nullopt,
          .after_calibration_ns = pair.after_calibration};
}

PollResult::PairCost PairReader::cost_of(const EventPair& pair,
                                         const Corrector::Result& result) const {
  const int64_t stop_record_ns = std::min(pair.timestamps.stop_record_ns(), kLongestRecordCostNs);
  const int64_t records_ns =
      std::min(pair.timestamps.start_record_ns(), kLongestRecordCostNs) + stop_record_ns;
  // A warm-up event has no timestamps. It is the coldest of the calls, and takes as long as the
  // others.
  const int64_t extra_events =
      (pair.has_warm_up_event ? 1 : 0) + (pair.has_calibration_event ? 1 : 0);
  return {.stream_uid = pair.stream_uid,
          .stream = pair.stream,
          .stratum = pair.stratum,
          .prepaid_ns = pair.prepaid_ns,
          .host_ns = records_ns + (pair.has_warm_up_event ? records_ns : 0) +
                     (pair.has_calibration_event ? stop_record_ns : 0) +
                     (pair.ends_on_host ? kEventTripNs : 0),
          .stream_ns = corrector_.stream_cost_ns() + extra_events * corrector_.empty_pair_ns(),
          .stream_was_busy = result.stream_was_busy,
          .began_ns = pair.timestamps.before_start,
          .ended_ns = std::max(result.stop_ns, pair.timestamps.after_stop),
          .duration_ns =
              result.execution ? std::optional(result.execution->duration_ns) : std::nullopt};
}

EventPair* PairReader::read(StreamQueue& queue, EventPair* pair, std::optional<int64_t> raw_ns,
                            PollResult& polled) {
  const std::optional<int64_t> since_anchor_ns =
      anchor_ != nullptr ? vendor_.elapsed_ns(anchor_->start, pair->start) : 0;
  if (!raw_ns || *raw_ns < 0 || !since_anchor_ns) {
    polled.lost.push_back({pair->row, Reason::event_failed});
    return pair;
  }

  const int64_t start_device_ns = anchor_device_ns_ + *since_anchor_ns;
  Observation observation = observe(*pair, start_device_ns, *raw_ns);
  observation.pending_ns = queue.pending_ns;
  const Corrector::Result result = corrector_.read(observation);
  note_busy(queue, *pair, result.stop_ns);
  polled.costs.push_back(cost_of(*pair, result));
  if (result.execution) {
    polled.timed.push_back({{.row = pair->row,
                             .stream = pair->stream,
                             .thread = pair->thread,
                             .call_start_ns = pair->timestamps.before_call,
                             .call_ns = pair->timestamps.call_ns(),
                             .start_ns = result.execution->start_ns,
                             .duration_ns = result.execution->duration_ns,
                             .raw_ns = *raw_ns,
                             .range_visits = pair->range_visits},
                            pair->weight});
  } else {
    polled.lost.push_back({pair->row, Reason::stalled});
  }

  if (anchor_ != nullptr && *since_anchor_ns < kMaxAnchorAgeNs) return pair;
  anchor_device_ns_ = start_device_ns;
  return std::exchange(anchor_, pair);
}

std::optional<int64_t> PairReader::host_time_of(EventHandle fired) {
  const std::optional<int64_t> since_anchor_ns =
      anchor_ != nullptr ? vendor_.elapsed_ns(anchor_->start, fired) : std::nullopt;
  if (!since_anchor_ns) return std::nullopt;
  return corrector_.to_host_ns(anchor_device_ns_ + *since_anchor_ns);
}

void PairReader::abandon(Reason reason, PollResult& polled) {
  for (const auto& [key, queue] : std::exchange(streams_, {})) {
    for (const EventPair* pair = queue.oldest; pair != nullptr; pair = pair->next) {
      polled.lost.push_back({pair->row, reason});
    }
  }
}

}  // namespace gtime
