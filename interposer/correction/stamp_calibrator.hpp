#pragma once

#include <array>
#include <cstdint>

#include "correction/reading.hpp"

namespace gtime {

// Works out what each kind of marker adds to a reading on this card and host, from calibration
// runs: empty kernels between markers, behind a gate so that the host's speed is in none of them.
class StampCalibrator {
 public:
  // What a profiler reports for an empty kernel on an H100 or H200. No marker can measure it.
  static constexpr int64_t kEmptyKernelNs = 600;

  void add(const CalibrationReading& run);

  // The rest need a run.
  bool has_run() const { return runs_ > 0; }
  // What a reading from that start marker holds besides its kernel.
  int64_t stamp_ns() const { return stamp_ns_.value() - kEmptyKernelNs; }
  int64_t event_ns() const { return event_ns_.value() - kEmptyKernelNs; }
  int64_t programmatic_ns() const { return programmatic_ns_.value(); }
  // When an event would have fired in the place of a stamp.
  int64_t to_event_ns(int64_t stamp_ns) const { return stamp_ns + offset_ns_.value(); }
  // Whether the stamps' clock moves in steps that are too long for short kernels.
  bool has_coarse_timer() const;

 private:
  // The lower quartile of the latest values: cold caches and other work only add to a reading.
  class Recent {
   public:
    void add(int64_t value);
    int64_t value() const { return quartile_; }

   private:
    std::array<int64_t, 16> values_{};
    size_t count_ = 0;
    int64_t quartile_ = 0;
  };

  Recent stamp_ns_;
  Recent event_ns_;
  Recent programmatic_ns_;
  Recent offset_ns_;
  int64_t timer_step_ns_ = 0;
  uint64_t runs_ = 0;
};

}  // namespace gtime
