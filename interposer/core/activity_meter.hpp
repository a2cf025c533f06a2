#pragma once

#include <map>
#include <span>
#include <vector>

#include "record/schema.hpp"

namespace gtime {

// Each device's busy time, from all timed launches, whether or not the timeline keeps them.
class ActivityMeter {
 public:
  // `new_rows` and those of earlier calls must define every entry's row.
  void add(std::span<const Row> new_rows, std::span<const TimelineEntry> entries);
  const std::map<uint32_t, Activity>& activities() const { return activities_; }

 private:
  std::vector<uint32_t> devices_by_row_;
  std::map<uint32_t, BusyTime> busy_;
  std::map<uint32_t, Activity> activities_;
};

}  // namespace gtime
