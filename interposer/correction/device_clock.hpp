#pragma once

#include <cstdint>

namespace gtime {

// Maps a GPU's clock onto the host's without asking the GPU for anything.
//
// On an idle stream an event fires, and so takes its timestamp, as it is issued. Each such event
// renews the mapping, with the command's trip to the GPU taken as zero. Between them, what polls
// see keeps it in bounds.
class DeviceClock {
 public:
  // Offers an event that may have found its stream idle. Returns whether it seems to have.
  bool fired_if_idle(int64_t device_ns, int64_t issued_ns);
  void fired_after(int64_t device_ns, int64_t host_ns);
  void fired_before(int64_t device_ns, int64_t host_ns);

  // Whether two events have agreed on it. Until then it may be too early.
  bool is_settled() const { return trust_ == Trust::settled; }
  // How far the mapping may have drifted by then.
  int64_t doubt_ns(int64_t device_ns) const;
  // Needs an earlier call of fired_if_idle or fired_after.
  int64_t to_host_ns(int64_t device_ns) const { return device_ns - offset_at(device_ns); }

 private:
  struct Point {
    int64_t device_ns = 0;
    int64_t offset_ns = 0;
  };
  // The second and the third rest on a bound alone.
  enum class Trust { none, may_be_late, may_be_early, one_event, settled };

  int64_t offset_at(int64_t device_ns) const;
  void learn_drift();

  Point point_;
  Trust trust_ = Trust::none;
  int64_t last_idle_ns_ = 0;
  int early_in_a_row_ = 0;
  Point baseline_;
  bool has_baseline_ = false;
  double drift_ = 0;
  bool knows_drift_ = false;
};

}  // namespace gtime
