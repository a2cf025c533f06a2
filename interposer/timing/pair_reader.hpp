#pragma once

// Polls the event pairs of launches that are on the GPU, and reads the times of those that have
// finished.

#include <unordered_map>

#include "results/poll_result.hpp"
#include "timing/corrector.hpp"
#include "timing/event_pool.hpp"
#include "timing/oversubscription_detector.hpp"

namespace gtime {

struct EventSpan {
  Progress progress = Progress::finished;
  std::optional<int64_t> ns;
  int64_t asked_ns = 0;  // if it is pending, a time at which it was
};
EventSpan read_span(Vendor& vendor, EventHandle start, EventHandle stop);

// Follows one context's pairs from their launch until they are back in its pool. It touches only
// events, never streams, which the program may have destroyed. Not thread-safe.
class PairReader {
 public:
  PairReader(Vendor& vendor, EventPool& pool, const ContextInfo& info)
      : vendor_(vendor),
        pool_(pool),
        info_(info),
        corrector_(info.fit, info.launches_block),
        oversubscription_(info.queues) {}

  // The pair's timestamps must be in nanoseconds.
  void follow(EventPair* pair);
  // Reads each stream's finished pairs, so that a slow stream delays no other.
  void poll(PollResult& polled);
  // Gives up on all pairs without touching their events.
  void abandon(Reason reason, PollResult& polled);
  // When an event fired, on the host's clock. Unknown until a pair has been read.
  std::optional<int64_t> host_time_of(EventHandle fired);

  // An event that has fired and stays out of the pool. Null until a pair has been read.
  EventHandle fired_event() const { return anchor_ != nullptr ? anchor_->start : nullptr; }
  bool is_idle() const { return streams_.empty(); }
  bool streams_share_queues() const { return oversubscription_.is_oversubscribed(); }
  Calibration calibration() const { return corrector_.calibration(); }

 private:
  struct StreamQueue {
    EventPair* oldest = nullptr;
    EventPair* newest = nullptr;
    int64_t pending_ns = 0;  // when a poll last found the oldest unfinished
    int64_t busy_until_ns = 0;
  };

  void poll_stream(StreamQueue& queue, PollResult& polled, EventPair*& freed);
  // Returns the pair that is free now: this one, the previous anchor, or none.
  EventPair* read(StreamQueue& queue, EventPair* pair, std::optional<int64_t> raw_ns,
                  PollResult& polled);
  Observation observe(const EventPair& pair, int64_t start_device_ns, int64_t raw_ns);
  PollResult::PairCost cost_of(const EventPair& pair, const Corrector::Result& result) const;
  void recycle_calibration_event(EventPair& freed);
  void note_busy(StreamQueue& queue, const EventPair& pair, int64_t until_ns);

  Vendor& vendor_;
  EventPool& pool_;
  const ContextInfo& info_;
  std::unordered_map<uint64_t, StreamQueue> streams_;
  std::vector<StreamQueue*> order_;  // of one poll
  Corrector corrector_;
  OversubscriptionDetector oversubscription_;
  // A driver gives only the time between two events, so the device's clock is read as the time
  // since the start event of a finished pair that is kept out of the pool.
  EventPair* anchor_ = nullptr;
  int64_t anchor_device_ns_ = 0;
  std::vector<EventHandle> spare_calibration_events_;
  uint32_t pairs_since_calibration_ = 0;
};

}  // namespace gtime
