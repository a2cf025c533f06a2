#include "timing/corrector.hpp"

#include <algorithm>
#include <cstdlib>

namespace gtime {
namespace {

// A poll can miss an event that fired this much earlier.
constexpr int64_t kVisibilityNs = 20'000;
// The end of a blocking call wanders by about this many empty pairs.
constexpr double kBlockingResolution = 3;
constexpr int64_t kSlowestRecordNs = 25'000;  // on any runtime, unless it is held up
constexpr int64_t kMedianStepNs = 16;

}  // namespace

int64_t Corrector::empty_pairs_ns(double count) const {
  return static_cast<int64_t>(count * static_cast<double>(empty_pair_ns()));
}

int64_t Corrector::stalled_record_ns() const {
  return std::max(kStalledRecordNs, fit_.stalled_records * quickest_record_ns_.value_or(0));
}

int64_t Corrector::place_start(const Observation& pair) {
  const HostTimestamps& host = pair.host;
  const int64_t stop_device_ns = pair.start_device_ns + pair.raw_ns;
  // A fast host records the two events closer together than the device can fire them.
  const int64_t held_ns =
      pair.has_warm_up_event ? std::max<int64_t>(0, empty_pair_ns() - host.start_record_ns()) : 0;
  const int64_t issued_ns = start_issued_ns(host, fit_) + held_ns;
  const bool follows_last_pair =
      last_event_device_ns_ &&
      std::abs(pair.start_device_ns - *last_event_device_ns_) < empty_pairs_ns(1.5);
  last_event_device_ns_ = stop_device_ns + pair.calibration_ns.value_or(0);

  clock_.fired_before(stop_device_ns, pair.finished_ns);
  clock_.fired_after(pair.start_device_ns, host.before_start);
  // A slow record call may have issued its event early, but cannot have issued it late.
  const int64_t trusted_ns = std::max(stalled_record_ns(), fit_.busy_record_ns);
  const bool is_evidence =
      host.start_record_ns() <= trusted_ns || clock_.to_host_ns(pair.start_device_ns) >= issued_ns;
  const bool was_idle =
      !follows_last_pair && is_evidence && clock_.fired_if_idle(pair.start_device_ns, issued_ns);
  const int64_t mapped_ns = clock_.to_host_ns(pair.start_device_ns);
  clock_.fired_after(stop_device_ns, std::max(host.after_call, pair.pending_ns - kVisibilityNs));
  const int64_t bounded_ns = clock_.to_host_ns(pair.start_device_ns);
  // A context's first record is slow, and the mapping would put all of it into the wait for the
  // host.
  if (!clock_.is_settled()) return std::max(bounded_ns, issued_ns);
  // The pair's own timestamps are free of the mapping's error.
  return was_idle && bounded_ns == mapped_ns ? issued_ns : bounded_ns;
}

Corrector::Result Corrector::read(const Observation& pair) {
  const Bracket bracket{pair.host,       place_start(pair),   pair.raw_ns,
                        pair.submission, stalled_record_ns(), pair.staging};
  const int64_t stop_ns = bracket.start_fired_ns + pair.raw_ns;
  if (pair.calibration_ns)
    calibrator_.add_reading(*pair.calibration_ns, pair.after_calibration_ns <= stop_ns);
  const int64_t record_ns = pair.host.stop_record_ns();
  // Only now, or the first pair's slow records would pass for usual.
  quickest_record_ns_ = std::min(
      {quickest_record_ns_.value_or(kSlowestRecordNs), pair.host.start_record_ns(), record_ns});
  usual_stop_record_ns_ +=
      std::clamp(record_ns - usual_stop_record_ns_, -kMedianStepNs, kMedianStepNs);
  return {correct(bracket, fit_, empty_pair_ns()), stop_ns,
          bracket.start_fired_ns > pair.host.after_call};
}

Calibration Corrector::calibration() const {
  // A kernel that ends before the host has recorded the stop event reads as long as that took.
  const int64_t resolution_ns = std::max({empty_pairs_ns(launches_block_ ? kBlockingResolution : 1),
                                          usual_stop_record_ns_, quickest_record_ns_.value_or(0)});
  return {calibrator_.samples(), empty_pair_ns(), empty_pairs_ns(fit_.excess_when_busy),
          resolution_ns};
}

}  // namespace gtime
