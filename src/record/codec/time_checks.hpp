#pragma once

// Treats a record as damaged if its times are so far out that their differences could overflow.

#include <cstdint>

#include "record/codec/frames.hpp"
#include "record/schema/schema.hpp"

namespace gtime {

inline void check_monotonic_time(int64_t ns) {
  constexpr int64_t kFarthestNs = int64_t{1} << 61;
  if (ns < -kFarthestNs || ns > kFarthestNs) throw BadFrame("a time is out of range");
}

inline void check_unix_time(int64_t ns) {
  constexpr int64_t kYear2116Ns = int64_t{1} << 62;
  if (ns < 0 || ns > kYear2116Ns) throw BadFrame("a date is out of range");
}

inline RunInfo with_checked_times(RunInfo info) {
  check_unix_time(info.started_unix_ns);
  return info;
}

inline RunEnd with_checked_times(RunEnd end) {
  check_unix_time(end.ended_unix_ns);
  return end;
}

inline ProcessInfo with_checked_times(ProcessInfo info) {
  check_unix_time(info.started_unix_ns);
  check_monotonic_time(info.started_monotonic_ns);
  return info;
}

inline ProcessStatus with_checked_times(ProcessStatus status) {
  check_unix_time(status.at_unix_ns);
  for (const auto& [device, activity] : status.activities) {
    check_monotonic_time(activity.first_ns);
    check_monotonic_time(activity.last_ns);
    for (const Gap& gap : activity.longest_gaps) check_monotonic_time(gap.start_ns);
  }
  return status;
}

}  // namespace gtime
