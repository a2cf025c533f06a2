#include "timing/event_clock.hpp"

#include <cfloat>
#include <cmath>
#include <utility>

namespace gtime {
namespace {

// Elapsed times are float milliseconds, which at this age still resolve 8 ns.
constexpr int64_t kMaxAnchorAgeNs = 100'000'000;

}  // namespace

EventClock::EventClock(Vendor& vendor, ContextHandle context) : vendor_(vendor) {
  if (vendor.create_events(context, {&spare_, 1}, EventKind::timed) == 0) spare_ = nullptr;
}

std::optional<int64_t> EventClock::time_of(EventHandle event) const {
  const auto since_ns = anchor_ != nullptr ? vendor_.elapsed_ns(anchor_, event) : std::nullopt;
  return since_ns ? std::optional(anchor_ns_ + *since_ns) : std::nullopt;
}

std::optional<int64_t> EventClock::take_time_of(EventHandle& event) {
  if (anchor_ == nullptr) {
    if (spare_ == nullptr) return std::nullopt;
    anchor_ = std::exchange(event, spare_);
    return anchor_ns_;
  }
  const std::optional<int64_t> time_ns = time_of(event);
  if (time_ns && *time_ns - anchor_ns_ >= kMaxAnchorAgeNs) {
    rounding_ns_ = std::llround(std::hypot(rounding_ns_, (*time_ns - anchor_ns_) >> FLT_MANT_DIG));
    std::swap(anchor_, event);
    anchor_ns_ = *time_ns;
  }
  return time_ns;
}

}  // namespace gtime
