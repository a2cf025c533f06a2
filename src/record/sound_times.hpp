#pragma once

// Bounds within which the differences of a run's times cannot overflow. A frame past them is
// damage.

#include <cstdint>

#include "record/frames.hpp"

namespace gtime {

inline void check_monotonic_time(int64_t ns) {
  constexpr int64_t kFarthestNs = int64_t{1} << 61;
  if (ns < -kFarthestNs || ns > kFarthestNs) throw BadFrame("a time is out of range");
}

inline void check_unix_time(int64_t ns) {
  constexpr int64_t kYear2116Ns = int64_t{1} << 62;
  if (ns < 0 || ns > kYear2116Ns) throw BadFrame("a date is out of range");
}

}  // namespace gtime
