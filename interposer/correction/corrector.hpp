#pragma once

// Turns the reading of a launch's two markers into the start and duration of the work between them.

#include <optional>

#include "correction/bracket.hpp"
#include "correction/calibrator.hpp"
#include "correction/device_clock.hpp"
#include "correction/poll_latency.hpp"
#include "correction/reading_bias.hpp"
#include "correction/replay_delays.hpp"
#include "correction/stamp_calibrator.hpp"
#include "record/schema/schema.hpp"
#include "vendor/assumed_costs.hpp"

namespace gtime {

// Sees each corrector's input, so that the benchmark can record it for the tests.
struct ReadingRecorder {
  void (*launch)(const Reading&) = nullptr;
  void (*calibration)(const CalibrationReading&) = nullptr;
};
inline constinit ReadingRecorder reading_recorder;

// Corrects one context's readings, and learns from them what that takes: the clock mapping and the
// markers' costs.
class Corrector {
 public:
  struct Result {
    std::optional<Execution> execution;
    Reason loss = Reason::stalled;  // if there is none
    Method method = Method::event_pair;
    int64_t raw_ns = 0;
    int64_t error_ns = 0;  // a bound on the part that many readings do not average out
    int64_t stop_ns = 0;
    bool stream_was_busy = false;  // until long after the launch call had returned
  };

  Corrector(const AssumedCosts& assumed, bool launches_block)
      : assumed_(assumed), launches_block_(launches_block), calibrator_(assumed.empty_pair_ns) {}

  Result read(const Reading& reading);
  void calibrate(const CalibrationReading& run);

  Calibration calibration() const;
  const StampCalibrator& stamps() const { return stamps_; }
  // What a launch's markers add to the time of a busy stream.
  int64_t stream_cost_ns(Marker start, Marker stop) const;
  int64_t empty_pair_ns() const { return calibrator_.empty_pair_ns(); }
  int64_t front_end_gap_ns() const { return empty_pairs_ns(assumed_.front_end_gap); }
  // Needs an earlier reading.
  int64_t to_host_ns(int64_t device_ns) const { return clock_.to_host_ns(device_ns); }

 private:
  static constexpr int64_t kMaxHostBiasNs = 4'000;
  static constexpr int64_t kMaxLateStartNs = 1'100;

  // When a marker fired, on the host's clock: between these, for one that was polled.
  struct Span {
    int64_t earliest_ns = 0;
    int64_t latest_ns = 0;
    int64_t middle_ns() const { return earliest_ns + (latest_ns - earliest_ns) / 2; }
    int64_t width_ns() const { return latest_ns - earliest_ns; }
  };

  int64_t device_ns_of(const MarkerTime& time) const;
  bool renews_clock(const Reading& reading, int64_t issued_ns);
  Span place_start(const Reading& reading);
  // No value if the stop marker does not tell when the work ended.
  std::optional<int64_t> place_stop(const Reading& reading, int64_t start_ns);
  Span place_polled(Poll poll, bool is_beside_marker) const;
  Excess excess_of(const Reading& reading, bool was_queued) const;
  Bracket bracket_of(const Reading& reading, int64_t start_ns, int64_t stop_ns) const;
  Result read_timed(const Reading& reading, const Bracket& bracket);
  Result read_polled(const Reading& reading, Span start, std::optional<int64_t> stop_ns) const;
  void remove_host_bias(const Reading& reading, const Bracket& bracket, Result& result);
  void remove_late_start(const Reading& reading, Result& result);
  void learn_from_pair(const Reading& reading, int64_t stop_ns);
  int64_t empty_pairs_ns(double count) const;
  int64_t event_excess_ns() const;
  int64_t stalled_record_ns() const;
  int64_t trusted_record_ns() const;

  AssumedCosts assumed_;
  bool launches_block_;
  bool has_read_ = false;
  DeviceClock clock_;
  Calibrator calibrator_;
  StampCalibrator stamps_{assumed_.empty_kernel_ns};
  // Of pairs on an idle stream, beside gated launches.
  ReadingBias host_bias_{-kMaxHostBiasNs, kMaxHostBiasNs};
  // Behind stamps, beside launches with spacer kernels.
  ReadingBias late_start_{-kMaxLateStartNs, 0};
  PollLatency poll_latency_;
  ReplayDelays replay_delays_;
  std::optional<int64_t> last_marker_device_ns_;
  bool last_stop_came_late_ = false;  // so that it may have found its stream idle
  int64_t last_idle_event_ns_ = 0;
  int64_t clock_doubt_ns_ = 0;  // at the start of the launch being read
  int64_t usual_stop_record_ns_ = 0;
  std::optional<int64_t> quickest_record_ns_;
};

}  // namespace gtime
