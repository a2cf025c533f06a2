#pragma once

// Turns the time between two events into the start and duration of the kernel between them.

#include <optional>

#include "record/schema/schema.hpp"
#include "stats/bracket.hpp"
#include "stats/calibrator.hpp"
#include "timing/device_clock.hpp"

namespace gtime {

// What is known of a pair that has finished.
struct Observation {
  HostTimestamps host;
  Submission submission = Submission::at_end_of_call;
  Staging staging;
  bool has_warm_up_event = false;  // an event was recorded just before the start event
  int64_t start_device_ns = 0;
  int64_t raw_ns = 0;
  // On the host's clock: a poll last found it unfinished, if one did, and one found it finished.
  int64_t pending_ns = 0;
  int64_t finished_ns = 0;
  // Where a calibration event followed the stop event: its distance, and when its record call
  // returned.
  std::optional<int64_t> calibration_ns;
  int64_t after_calibration_ns = 0;
};

// Corrects one context's readings, and learns from them what that takes: the clock mapping and the
// calibration.
class Corrector {
 public:
  struct Result {
    std::optional<Execution> execution;  // none if a stall spoilt the reading
    int64_t stop_ns = 0;
    bool stream_was_busy = false;  // until after the launch call had returned
  };

  Corrector(const BracketFit& fit, bool launches_block)
      : fit_(fit), launches_block_(launches_block), calibrator_(fit.assumed_empty_pair_ns) {}

  Result read(const Observation& pair);

  Calibration calibration() const;
  // What a pair adds to the time of a busy stream.
  int64_t stream_cost_ns() const { return empty_pairs_ns(fit_.stream_cost); }
  int64_t empty_pair_ns() const { return calibrator_.empty_pair_ns(); }
  // Needs an earlier reading.
  int64_t to_host_ns(int64_t device_ns) const { return clock_.to_host_ns(device_ns); }

 private:
  int64_t place_start(const Observation& pair);
  int64_t empty_pairs_ns(double count) const;
  int64_t stalled_record_ns() const;

  BracketFit fit_;
  bool launches_block_;
  DeviceClock clock_;
  Calibrator calibrator_;
  std::optional<int64_t> last_event_device_ns_;
  int64_t usual_stop_record_ns_ = 0;
  std::optional<int64_t> quickest_record_ns_;
};

}  // namespace gtime
