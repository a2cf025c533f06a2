#pragma once

#include <cstdint>

#include "correction/recent_readings.hpp"

namespace gtime {

// Measures what two GPU events read with nothing between them: the empty pair. Its readings are of
// calibration events, which directly follow the stop event of a launch. A slow host can only
// lengthen such a reading, so the shortest count.
class Calibrator {
 public:
  explicit Calibrator(int64_t assumed_ns) : assumed_ns_(assumed_ns), empty_pair_ns_(assumed_ns) {}

  // `was_queued`: it was recorded before the stop event fired, so the host cannot have delayed it.
  void add_reading(int64_t reading_ns, bool was_queued);

  int64_t empty_pair_ns() const { return empty_pair_ns_; }
  // Zero while the empty pair is only assumed.
  uint32_t samples() const { return measured_ ? static_cast<uint32_t>(readings_.count()) : 0; }

 private:
  int64_t assumed_ns_;
  int64_t empty_pair_ns_;
  RecentReadings readings_;
  bool measured_ = false;
};

}  // namespace gtime
