#include "correction/stamp_calibrator.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "vendor/stamp_kernels.hpp"

namespace gtime {
namespace {

// Before an event, the empty kernel takes this share of two stamps' distance on H100s and H200s.
constexpr double kEmptyKernelPerStamp = 0.78;
// A run that reads this much more than the quickest was disturbed.
constexpr int64_t kUndisturbedNs = 350;
// How much the undisturbed runs scatter, and how much what they measure moves between runs.
constexpr double kScatterNs = 80;
constexpr double kWanderNs = 15;
// The first runs in a deep queue may all have been disturbed, if they read more than this.
constexpr int64_t kMaxDeepEventDelayNs = 1'300;
constexpr int64_t kMaxDeepStampDelayNs = 250;
// So many in a row were not all disturbed.
constexpr int kLateToMove = 6;

}  // namespace

void StampCalibrator::Recent::add(int64_t value_ns) {
  readings.add(value_ns);
  ns = readings.mean_near_least_ns(kUndisturbedNs);
}

void StampCalibrator::add(const CalibrationReading& run) {
  // The first run sets the base that a deep queue is compared with, wherever it was.
  const bool is_deep = run.is_in_deep_queue && has_run();
  (is_deep ? deep_stamp_ns_ : stamp_ns_).add(run.second_stamp_ns - run.first_stamp_ns);
  (is_deep ? deep_event_ns_ : event_ns_).add(run.second_event_ns - run.first_event_ns);
  programmatic_ns_.add(run.third_stamp_ns - run.second_stamp_ns);
  const int64_t delay_ns = is_deep ? deep_queue_delay_ns(Marker::event) : 0;
  update_offset(run.first_event_ns - run.third_stamp_ns - delay_ns, run.rounding_ns);
  for (const int64_t time_ns : {run.first_stamp_ns, run.second_stamp_ns, run.third_stamp_ns}) {
    if (last_stamp_ns_ != 0) timer_step_ns_ = std::gcd(timer_step_ns_, time_ns - last_stamp_ns_);
    last_stamp_ns_ = time_ns;
  }
  ++runs_;
}

// A Kalman filter, so that a slip of the events' clock costs only as much of the past as it must.
void StampCalibrator::update_offset(int64_t to_event_ns, int64_t rounding_ns) {
  constexpr double kNoise = kScatterNs * kScatterNs;
  const double variance = to_event_variance_ + kWanderNs * kWanderNs +
                          std::pow(static_cast<double>(rounding_ns), 2) / 3;
  const double limit_ns = 2.5 * std::sqrt(variance + kNoise);
  const auto change_ns = static_cast<double>(to_event_ns - to_event_ns_);
  to_event_variance_ = variance;
  // Cold caches and late commands only add, and do in up to half of the runs.
  if (runs_ > 0 && change_ns > limit_ns) {
    least_late_ns_ = late_runs_++ == 0 ? to_event_ns : std::min(least_late_ns_, to_event_ns);
    if (late_runs_ < kLateToMove) return;
    to_event_ns = least_late_ns_;
  }
  late_runs_ = 0;
  const bool starts_afresh = runs_ == 0 || std::abs(change_ns) > limit_ns;
  const double gain = variance / (variance + kNoise);
  to_event_ns_ = starts_afresh ? to_event_ns : to_event_ns_ + std::llround(gain * change_ns);
  to_event_variance_ = starts_afresh ? kNoise : (1 - gain) * variance;
}

int64_t StampCalibrator::stamp_ns() const {
  return std::max<int64_t>(0, stamp_ns_.ns - empty_kernel_ns_);
}
int64_t StampCalibrator::event_ns() const { return event_ns_.ns - empty_kernel_ns_; }

int64_t StampCalibrator::deep_queue_delay_ns(Marker stop) const {
  if (deep_event_ns_.readings.count() == 0) return 0;
  if (stop == Marker::event)
    return std::clamp<int64_t>(deep_event_ns_.ns - event_ns_.ns, 0, kMaxDeepEventDelayNs);
  return std::min(deep_stamp_ns_.ns - stamp_ns_.ns, kMaxDeepStampDelayNs);
}

int64_t StampCalibrator::to_event_ns(int64_t stamp_time_ns) const {
  const int64_t empty_ns =
      std::llround(kEmptyKernelPerStamp * static_cast<double>(programmatic_ns()));
  return stamp_time_ns + to_event_ns_ - empty_ns - stamp_ns();
}

int64_t StampCalibrator::coarse_step_ns() const {
  // Fewer could share a large divisor by chance. Hopper's step is 32 ns.
  constexpr uint64_t kRunsToTell = 3;
  return runs_ >= kRunsToTell && timer_step_ns_ >= kCoarseTimerStepNs ? timer_step_ns_ : 0;
}

}  // namespace gtime
