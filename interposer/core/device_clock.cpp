#include "core/device_clock.hpp"

#include <algorithm>

namespace gtime {
namespace {

// 200 parts in a million: two crystals of ordinary tolerance, at opposite ends of it.
constexpr int64_t kNsPerDriftNs = 5'000;

}  // namespace

int64_t DeviceClock::Bound::offset_at(int64_t device_ns) const {
  return offset_ns + std::max<int64_t>(0, device_ns - at_device_ns) / kNsPerDriftNs;
}

void DeviceClock::fired_after(int64_t device_ns, int64_t host_ns) {
  const Bound bound{device_ns - host_ns, device_ns};
  const int64_t later_ns = std::max(device_ns, tightest_.at_device_ns);
  if (!known_ || bound.offset_at(later_ns) < tightest_.offset_at(later_ns)) tightest_ = bound;
  known_ = true;
}

void DeviceClock::fired_before(int64_t device_ns, int64_t host_ns) {
  if (to_host_ns(device_ns) > host_ns) known_ = false;
}

int64_t DeviceClock::to_host_ns(int64_t device_ns) const {
  return device_ns - tightest_.offset_at(device_ns);
}

}  // namespace gtime
