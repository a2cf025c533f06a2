#include "timing/event_clock.hpp"

#include <utility>

namespace gtime {
namespace {

// Elapsed times are float milliseconds, which resolve 8 ns at the first age and 60 at the second.
constexpr int64_t kMaxAnchorAgeNs = 100'000'000;
constexpr int64_t kGapNs = 1'000'000'000;

}  // namespace

std::optional<int64_t> EventClock::time_of(EventHandle event) const {
  const auto since_ns = anchor_ != nullptr ? vendor_.elapsed_ns(anchor_, event) : std::nullopt;
  return since_ns ? std::optional(anchor_ns_ + *since_ns) : std::nullopt;
}

std::optional<int64_t> EventClock::take_time_of(EventHandle& event) {
  if (anchor_ == nullptr) {
    if (vendor_.create_events(context_, {&anchor_, 1}, EventKind::timed) == 0) {
      anchor_ = nullptr;
      return std::nullopt;
    }
    std::swap(anchor_, event);
    return anchor_ns_;
  }
  const std::optional<int64_t> time_ns = time_of(event);
  if (time_ns && *time_ns - anchor_ns_ >= kMaxAnchorAgeNs) {
    has_gap_ = has_gap_ || *time_ns - anchor_ns_ >= kGapNs;
    std::swap(anchor_, event);
    anchor_ns_ = *time_ns;
  }
  return time_ns;
}

}  // namespace gtime
