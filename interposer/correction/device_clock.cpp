#include "correction/device_clock.hpp"

#include <algorithm>
#include <cstdlib>

namespace gtime {
namespace {

// How much the trip of a command to an idle device varies.
constexpr int64_t kJitterNs = 500;
// 400 parts in a million: twice what two ordinary crystals differ by at most, so that a mapping
// which has slipped catches up.
constexpr int64_t kNsPerUnknownDriftNs = 2'500;
// 20 parts in a million, for changes of temperature and the slewing of the host's clock.
constexpr int64_t kNsPerKnownDriftNs = 50'000;
constexpr int64_t kDriftBaselineNs = 1'000'000'000;
// An event seems this much too early if its thread was held up just after issuing it. So one alone
// is not trusted that far, and it takes several to move a settled mapping.
constexpr int64_t kStrayNs = 10'000;
constexpr int kEarlyToMove = 4;
constexpr int64_t kSmoothing = 4;

}  // namespace

int64_t DeviceClock::offset_at(int64_t device_ns) const {
  return point_.offset_ns +
         static_cast<int64_t>(drift_ * static_cast<double>(device_ns - point_.device_ns));
}

int64_t DeviceClock::doubt_ns(int64_t device_ns) const {
  const int64_t drift_ns = std::max<int64_t>(0, device_ns - last_idle_ns_) /
                           (knows_drift_ ? kNsPerKnownDriftNs : kNsPerUnknownDriftNs);
  return kJitterNs + drift_ns + (trust_ == Trust::settled ? 0 : kStrayNs);
}

bool DeviceClock::fired_if_idle(int64_t device_ns, int64_t issued_ns) {
  const int64_t late_ns = to_host_ns(device_ns) - issued_ns;
  const int64_t doubt = doubt_ns(device_ns);
  if (trust_ > Trust::may_be_late && late_ns > doubt) return false;
  if (trust_ == Trust::settled && late_ns < -doubt && ++early_in_a_row_ < kEarlyToMove) {
    return false;
  }
  early_in_a_row_ = 0;
  const bool agrees = trust_ > Trust::may_be_early && std::abs(late_ns) <= kJitterNs;
  point_ = {device_ns, offset_at(device_ns) + (agrees ? late_ns / kSmoothing : late_ns)};
  last_idle_ns_ = device_ns;
  trust_ = agrees ? Trust::settled : Trust::one_event;
  if (agrees) learn_drift();
  return true;
}

void DeviceClock::learn_drift() {
  const int64_t span_ns = point_.device_ns - baseline_.device_ns;
  if (has_baseline_ && span_ns < kDriftBaselineNs) return;
  const int64_t change_ns = point_.offset_ns - baseline_.offset_ns;
  knows_drift_ = has_baseline_ && std::abs(change_ns) <= span_ns / kNsPerUnknownDriftNs;
  if (knows_drift_) drift_ = static_cast<double>(change_ns) / static_cast<double>(span_ns);
  baseline_ = point_;
  has_baseline_ = true;
}

void DeviceClock::fired_after(int64_t device_ns, int64_t host_ns) {
  if (trust_ != Trust::none && to_host_ns(device_ns) >= host_ns) return;
  point_ = {device_ns, device_ns - host_ns};
  trust_ = std::clamp(trust_, Trust::may_be_early, Trust::one_event);
}

void DeviceClock::fired_before(int64_t device_ns, int64_t host_ns) {
  if (trust_ == Trust::none || to_host_ns(device_ns) <= host_ns) return;
  // The device's clock has jumped or run ahead, and the event may have fired much earlier still.
  point_ = {device_ns, device_ns - host_ns};
  trust_ = Trust::may_be_late;
  knows_drift_ = has_baseline_ = false;
}

}  // namespace gtime
