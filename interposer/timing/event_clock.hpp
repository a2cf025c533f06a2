#pragma once

#include <optional>
#include <utility>

#include "vendor/vendor.hpp"

namespace gtime {

// Reads the device's clock from events. A driver gives only the time between two, so the clock is
// the time since an anchor: an event that has fired and is kept out of the pool.
class EventClock {
 public:
  EventClock(Vendor& vendor, ContextHandle context) : vendor_(vendor), context_(context) {}

  // No value for an event that has not fired, and until there is an anchor.
  std::optional<int64_t> time_of(EventHandle event) const;
  // The same for an event that has fired and that nobody will read again. It may become the anchor,
  // and be exchanged for a spare one.
  std::optional<int64_t> take_time_of(EventHandle& event);

  EventHandle anchor() const { return anchor_; }
  // Whether it has been rounded by a noticeable part of a microsecond since the last call.
  bool take_gap() { return std::exchange(has_gap_, false); }

 private:
  Vendor& vendor_;
  const ContextHandle context_;
  EventHandle anchor_ = nullptr;
  int64_t anchor_ns_ = 0;
  bool has_gap_ = false;
};

}  // namespace gtime
