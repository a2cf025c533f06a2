#pragma once

// Corrects the time between the two markers round a launch, its bracket, to the time of the kernel
// alone. docs/internals/accuracy.md has the model.

#include <optional>

#include "correction/reading.hpp"

namespace gtime {

// A record call that takes longer was held up, and issued its event at no known moment.
inline constexpr int64_t kStalledRecordNs = 10'000;
// A marker that fires this soon after its call had nothing to wait for.
inline constexpr int64_t kPromptNs = 2'000;

// What a bracket reads more than its work.
struct Excess {
  int64_t when_busy_ns = 0;
  int64_t when_idle_ns = 0;  // besides the wait for the host
  int64_t blocking_call_ns = 0;
};

// One launch between its two markers, with every time on the host's clock.
struct Bracket {
  HostTimestamps host;
  int64_t start_fired_ns = 0;
  int64_t raw_ns = 0;  // from the start marker's firing to the stop marker's
  Submission submission = Submission::at_end_of_call;
  Staging staging;

  int64_t stop_fired_ns() const { return start_fired_ns + raw_ns; }
};

struct Execution {
  int64_t start_ns = 0;
  int64_t duration_ns = 0;
  bool waited_for_host = false;  // so that the duration rests on the host's clock
};

// The reading less the markers' own time and the wait for the host; never negative.
Execution correct(const Bracket& bracket, const Excess& excess);

// For a stop event that was recorded right after the launch. Whether the thread was held up, and
// the work may have ended meanwhile: it could then have taken any part of the delay.
bool stall_hides_the_end(const Bracket& bracket, int64_t stalled_record_ns);

}  // namespace gtime
