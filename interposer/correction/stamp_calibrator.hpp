#pragma once

#include <cstdint>

#include "correction/reading.hpp"
#include "correction/recent_readings.hpp"

namespace gtime {

// Works out what each kind of marker adds to a reading on this card and host, from calibration
// runs: empty kernels between markers, behind a gate so that the host's speed is in none of them.
class StampCalibrator {
 public:
  explicit StampCalibrator(int64_t empty_kernel_ns) : empty_kernel_ns_(empty_kernel_ns) {}

  void add(const CalibrationReading& run);

  // The rest need a run.
  bool has_run() const { return runs_ > 0; }
  // What a reading from that start marker holds besides its kernel.
  int64_t stamp_ns() const;
  int64_t event_ns() const;
  int64_t programmatic_ns() const { return programmatic_ns_.ns; }
  // How much later that stop marker comes in a deep queue: for an event, about 1 µs.
  int64_t deep_queue_delay_ns(Marker stop) const;
  // When an event would have fired in the place of a stamp.
  int64_t to_event_ns(int64_t stamp_time_ns) const;
  // The step of the stamps' clock if it is too long for short kernels, and else 0.
  int64_t coarse_step_ns() const;
  bool has_coarse_timer() const { return coarse_step_ns() > 0; }

 private:
  struct Recent {
    void add(int64_t value_ns);

    RecentReadings readings;
    int64_t ns = 0;  // the mean of those that nothing disturbed
  };

  void update_offset(int64_t to_event_ns, int64_t rounding_ns);

  int64_t empty_kernel_ns_;
  Recent stamp_ns_;
  Recent event_ns_;
  Recent deep_stamp_ns_;
  Recent deep_event_ns_;
  Recent programmatic_ns_;
  // From a stamp, over an empty kernel, to an event. It holds the two clocks' difference.
  int64_t to_event_ns_ = 0;
  double to_event_variance_ = 0;
  int late_runs_ = 0;
  int64_t least_late_ns_ = 0;
  int64_t last_stamp_ns_ = 0;
  int64_t timer_step_ns_ = 0;
  uint64_t runs_ = 0;
};

}  // namespace gtime
