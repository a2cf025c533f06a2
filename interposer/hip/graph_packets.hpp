#pragma once

// Collects the records of a graph whose packets the runtime made in advance, and mends them.
//
// The runtime keeps a list of their names and one of their times. On ROCm 6.2 and 6.3 the barrier
// behind the last packet can get into the second list ahead of its turn. Each later time then goes
// to the wrong kernel, and the last kernel's is cut off. But that is the last time which the
// runtime has asked HSA for.

#include <vector>

#include "hip_abi/tracer.hpp"
#include "vendor/timestamps.hpp"

namespace gtime::hip {

// Gives each record of one launch its own kernel's time, or none.
void mend_times(std::vector<ActivityRecord>& records, DispatchTime last_asked);

// Not thread-safe.
class GraphPackets {
 public:
  // From ROCm 7.1 on, one list can hold several branches, whose times have no order.
  explicit GraphPackets(int version) : needs_mending_(version < version_of(7, 1)) {}

  // `last_asked` comes with the first record of a launch.
  void begin(uint64_t correlation_id, DispatchTime last_asked);
  void add(const ActivityRecord& record);
  // Appends the launches whose records have all come. Nothing marks the last one.
  void take_complete(int64_t now_ns, std::vector<ActivityRecord>& records);

 private:
  struct Launch {
    uint64_t correlation_id = 0;
    DispatchTime last_asked;
    std::vector<ActivityRecord> records;
    int64_t unchanged_since_ns = 0;  // 0 until take_complete has seen the latest record
  };

  const bool needs_mending_;
  std::vector<Launch> launches_;
};

}  // namespace gtime::hip
