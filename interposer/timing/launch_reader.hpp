#pragma once

// Follows the timed launches that are on the GPU, and reads the markers of those that have
// finished.

#include <unordered_map>

#include "correction/corrector.hpp"
#include "correction/front_end.hpp"
#include "markers/event_pool.hpp"
#include "markers/stamps.hpp"
#include "results/poll_result.hpp"
#include "timing/concurrency.hpp"
#include "timing/event_clock.hpp"
#include "timing/stream_queue.hpp"

namespace gtime {

struct EventSpan {
  Progress progress = Progress::finished;
  std::optional<int64_t> ns;
  int64_t asked_ns = 0;  // if it is pending, a time at which it was
};
EventSpan read_span(Vendor& vendor, EventHandle start, EventHandle stop);

// Follows one context's launches until their events are back in its pool. It touches only events
// and slots, never streams, which the program may have destroyed. Not thread-safe.
class LaunchReader {
 public:
  LaunchReader(Vendor& vendor, ContextHandle context, EventPool& pool, Stamps& stamps,
               const ContextInfo& info)
      : vendor_(vendor),
        pool_(pool),
        stamps_(stamps),
        clock_(vendor, context),
        corrector_(info.costs, info.launches_block),
        concurrency_(info.multiprocessors) {}

  // Its timestamps must be in nanoseconds.
  void follow(TimedLaunch& launch);
  // Reads each stream's finished launches, so that a slow stream delays no other.
  void read_finished(PollResult& polled);
  // Only looks for ends, which is quick enough to repeat without sleeping. Call it within a
  // RelaxedCaptureMode. Returns whether any is still to be seen.
  bool poll();
  // Since when nothing has moved, if a launch that needs polling may end soon.
  std::optional<int64_t> needs_polling() const;
  // Whether one that may need it is unfinished.
  bool may_need_polling() const { return unread_with_done_event_ > 0; }
  // Gives up on all launches without touching their events.
  void abandon(Reason reason, PollResult& polled);
  // When an event fired, on the host's clock. Unknown until a launch has been read.
  std::optional<int64_t> host_time_of(EventHandle fired);

  // An event that has fired and stays out of the pool. Null until one has been read.
  EventHandle fired_event() const { return clock_.anchor(); }
  bool is_idle() const { return unread_ == 0; }
  size_t unread() const { return unread_; }
  Calibration calibration() const;

 private:
  // What is known of a launch's markers. For an event pair, the time between the two as well.
  EventSpan check_markers(StreamQueue& queue, TimedLaunch& launch);
  void read_calibrations(PollResult& polled);
  void read_stream(StreamQueue& queue, PollResult& polled, TimedLaunch*& freed);
  std::optional<Reading> take_reading(StreamQueue& queue, TimedLaunch& launch,
                                      std::optional<int64_t> pair_ns);
  void report(const TimedLaunch& launch, const Reading& reading, PollResult& polled);
  PollResult::LaunchCost cost_of(const TimedLaunch& launch, const Corrector::Result& result) const;
  void recycle_calibration_event(TimedLaunch& freed);

  Vendor& vendor_;
  EventPool& pool_;
  Stamps& stamps_;
  std::unordered_map<uint64_t, StreamQueue> streams_;
  std::vector<StreamQueue*> busy_;  // those that have launches
  size_t unread_ = 0;
  size_t unread_with_done_event_ = 0;
  int64_t moved_ns_ = 0;
  int64_t polled_ns_ = 0;
  bool is_polling_ = false;
  int64_t pruned_ns_ = 0;
  EventClock clock_;
  Corrector corrector_;
  FrontEnd front_end_;
  Concurrency concurrency_;
  std::vector<EventHandle> spare_calibration_events_;
  uint32_t launches_since_calibration_ = 0;
};

}  // namespace gtime
