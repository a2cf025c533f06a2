#pragma once

#include <cstdint>
#include <optional>

namespace gtime {

// One launch between its two events, with every time on the host's clock.
struct Bracket {
  int64_t start_recording_ns = 0;  // the call that records the start event began
  int64_t call_began_ns = 0;
  int64_t call_returned_ns = 0;
  int64_t stop_recorded_ns = 0;  // the call that records the stop event came back
  int64_t start_fired_ns = 0;
  int64_t raw_ns = 0;  // from the start event's firing to the stop event's
  // Whether the work can run for most of the call: a graph's does, and a blocking launch's.
  bool runs_during_call = false;
};

// The raw reading less its wait for the host: on an idle stream the start event fires while the
// launch call is still running, and the kernel starts only as that call ends.
//
// No value if the thread was held up and the work had ended by the time that it recorded the stop
// event, since the work could then have taken any part of the delay.
std::optional<int64_t> work_time_ns(const Bracket& bracket);

}  // namespace gtime
