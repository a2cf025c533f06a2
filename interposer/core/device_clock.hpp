#pragma once

#include <cstdint>

namespace gtime {

// Maps a device's clock onto the host's without asking the device for anything.
//
// No event fires before it is recorded, or while a poll finds it pending. Each such fact bounds
// the offset between the clocks, and the tightest bound is the estimate: an event on an idle
// stream makes it exact but for the few microseconds that a command takes to reach the device.
// A bound loosens with age, as fast as the clocks could drift.
class DeviceClock {
 public:
  void fired_after(int64_t device_ns, int64_t host_ns);
  // Starts afresh if the estimate contradicts this, as it does once the device's clock has jumped.
  void fired_before(int64_t device_ns, int64_t host_ns);

  // Needs a call of fired_after since the last of fired_before.
  int64_t to_host_ns(int64_t device_ns) const;

 private:
  struct Bound {
    int64_t offset_ns = 0;
    int64_t at_device_ns = 0;
    int64_t offset_at(int64_t device_ns) const;
  };
  Bound tightest_;
  bool known_ = false;
};

}  // namespace gtime
