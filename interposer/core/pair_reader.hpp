#pragma once

#include <unordered_map>

#include "core/corrector.hpp"
#include "core/event_pool.hpp"
#include "core/outcomes.hpp"
#include "core/queue_watch.hpp"

namespace gtime {

struct Span {
  Progress progress = Progress::finished;
  std::optional<int64_t> ns;
  int64_t asked_ns = 0;  // if it is pending, a time at which it was
};
Span read_span(Vendor& vendor, EventHandle start, EventHandle stop);

// Follows one context's pairs from their launch until they are back in its pool. It touches only
// events, never streams, which the program may have destroyed. Not thread-safe.
class PairReader {
 public:
  PairReader(Vendor& vendor, EventPool& pool, const ContextInfo& info)
      : vendor_(vendor),
        pool_(pool),
        info_(info),
        corrector_(info.fit, info.launches_block),
        queue_watch_(info.queues) {}

  // The pair's stamps must be in nanoseconds.
  void follow(EventPair* pair);
  // Reads each stream's finished pairs, so that a slow stream delays no other.
  void poll(Outcomes& outcomes);
  // Gives up on all pairs without touching their events.
  void abandon(Reason reason, Outcomes& outcomes);
  // When an event fired, on the host's clock. Unknown until a pair has been read.
  std::optional<int64_t> place(EventHandle fired);

  // An event that has fired and stays out of the pool. Null until a pair has been read.
  EventHandle fired_event() const { return anchor_ != nullptr ? anchor_->start : nullptr; }
  bool is_idle() const { return lanes_.empty(); }
  bool streams_share_queues() const { return queue_watch_.is_crowded(); }
  Calibration calibration() const { return corrector_.calibration(); }

 private:
  struct Lane {
    EventPair* oldest = nullptr;
    EventPair* newest = nullptr;
    int64_t pending_ns = 0;  // when a poll last found the oldest unfinished
    int64_t busy_until_ns = 0;
  };

  void poll_lane(Lane& lane, Outcomes& outcomes, EventPair*& freed);
  // Returns the pair that is free now: this one, the previous anchor, or none.
  EventPair* read(Lane& lane, EventPair* pair, std::optional<int64_t> raw_ns, Outcomes& outcomes);
  Observation observe(const EventPair& pair, int64_t start_device_ns, int64_t raw_ns);
  Outcomes::Expense expense_of(const EventPair& pair, const Corrector::Result& result) const;
  void pass_on_probes(EventPair& freed);
  void note_busy(Lane& lane, const EventPair& pair, int64_t until_ns);

  Vendor& vendor_;
  EventPool& pool_;
  const ContextInfo& info_;
  std::unordered_map<uint64_t, Lane> lanes_;
  std::vector<Lane*> order_;  // of one poll
  Corrector corrector_;
  QueueWatch queue_watch_;
  // A driver gives only the time between two events, so the device's clock is read as the time
  // since the start event of a finished pair that is kept out of the pool.
  EventPair* anchor_ = nullptr;
  int64_t anchor_device_ns_ = 0;
  std::vector<EventHandle> spare_probes_;
  uint32_t pairs_since_probe_ = 0;
};

}  // namespace gtime
