#pragma once

#include <optional>
#include <utility>

#include "vendor/vendor.hpp"

namespace gtime {

// Reads the device's clock from events. A driver gives only the time between two, so the clock is
// the time since an anchor: an event that has fired and is kept out of the pool.
class EventClock {
 public:
  // Creating an event can wait for the GPU behind a call of the program, so it is done here.
  EventClock(Vendor& vendor, ContextHandle context);

  // No value for an event that has not fired, and until there is an anchor.
  std::optional<int64_t> time_of(EventHandle event) const;
  // The same for an event that has fired and that nobody will read again. It may become the anchor,
  // and be exchanged for a spare one.
  std::optional<int64_t> take_time_of(EventHandle& event);

  EventHandle anchor() const { return anchor_; }
  // How far rounding may have made it slip since the last call.
  int64_t take_rounding_ns() { return std::exchange(rounding_ns_, 0); }
  int64_t rounding_ns() const { return rounding_ns_; }

 private:
  Vendor& vendor_;
  EventHandle spare_ = nullptr;  // in exchange for the first anchor
  EventHandle anchor_ = nullptr;
  int64_t anchor_ns_ = 0;
  int64_t rounding_ns_ = 0;
};

}  // namespace gtime
