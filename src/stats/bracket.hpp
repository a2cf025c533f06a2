#pragma once

#include <cstdint>
#include <optional>

namespace gtime {

// One launch between its two events, with every time on the host's clock.
struct Bracket {
  int64_t call_returned_ns = 0;  // the launch call came back
  int64_t stop_recorded_ns = 0;  // the call that records the stop event came back
  int64_t start_fired_ns = 0;
  int64_t raw_ns = 0;  // from the start event's firing to the stop event's
  bool first_launch = false;
};

// Turns the raw readings of one context into kernel times.
//
// On an idle stream the start event fires while the launch call is still running, so the raw
// reading includes the rest of that call. That wait is taken out, unless the calls block until
// their kernels end: then the wait is the kernel.
class BracketCorrection {
 public:
  explicit BracketCorrection(bool launches_block) : launches_block_(launches_block) {}

  // No value when the stop event was recorded so late that the kernel's end is unknown.
  std::optional<int64_t> kernel_ns(const Bracket& bracket);

 private:
  bool launches_block_;
  int blocked_in_a_row_ = 0;
};

}  // namespace gtime
