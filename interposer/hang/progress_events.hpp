#pragma once

// Under --hang-after, records an event now and then on a stream that keeps taking launches of which
// none is timed. Such a stream is never idle, so querying it tells nothing.

#include <unordered_map>

#include "hang/launch_history.hpp"
#include "timing/context.hpp"
#include "vendor/launch.hpp"

namespace gtime {

// For the launching thread, just before a launch that is not timed. It keeps errno.
void record_progress_event(Vendor& vendor, const Launch& launch, LaunchHistory& history) noexcept;

// Offers those events and reads them, on the drain thread.
class ProgressEvents {
 public:
  // For a context that is not retired.
  void check(Context& context, const LaunchHistories& histories);

 private:
  struct StreamState {
    uint64_t launched = 0;
    uint64_t finished = 0;
    EventHandle event = nullptr;  // offered or recorded
  };

  static void read(Context& context, LaunchHistory& history, StreamState& state);

  std::unordered_map<uint32_t, StreamState> states_;
};

}  // namespace gtime
