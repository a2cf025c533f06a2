#pragma once

#include <optional>

#include "correction/device_clock.hpp"
#include "correction/reading.hpp"
#include "correction/recent_readings.hpp"

namespace gtime {

// Measures how long after an event has fired a polling thread sees it, from events that were both
// timed and polled. That places the end of a launch that was only polled.
class PollLatency {
 public:
  // `host_ns` is when it fired on the host's clock, if that is known well.
  void add(int64_t device_ns, Poll poll, std::optional<int64_t> host_ns);
  // For a poll whose times count from the firing of its event.
  void add_round_trip(Poll poll);
  struct Fired {
    int64_t host_ns = 0;   // on the clock's scale
    int64_t doubt_ns = 0;  // of where that lies beside a marker with a time
  };
  // When an event fired that a poll saw at `seen_ns`. `clock_doubt_ns` is how far off the clock may
  // have been at the launch's start.
  Fired fired(int64_t seen_ns, const DeviceClock& clock, int64_t clock_doubt_ns) const;
  // Until then, the latency is near that of the cards that gtime was measured on.
  bool is_measured() const { return round_trips_.count() >= 3; }

 private:
  // From the device's clock to the time of seeing. While it is fresh, it also holds the drift of a
  // clock mapping that no idle stream has renewed.
  int64_t offset_ns_ = 0;
  int64_t offset_at_ns_ = 0;
  int64_t round_trip_ns_ = 5'000;
  RecentReadings round_trips_;
};

}  // namespace gtime
