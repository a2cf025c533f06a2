#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>

#include "correction/bracket.hpp"

namespace gtime {

// Finds the replays whose reading holds a delay of the launching thread. A graph's first nodes run
// during its launch call, so the call cannot be taken out of a reading, as a kernel's is. How long
// it rightly takes depends on the graph, and is learnt from each row's latest calls.
class ReplayDelays {
 public:
  // Also learns from this call.
  bool holds_delay(uint32_t row, const HostTimestamps& host, const Execution& execution);

 private:
  struct Calls {
    std::array<int64_t, 5> latest_ns{};
    uint64_t count = 0;

    int64_t longest_usual_ns(int64_t upload_ns) const;
  };

  std::unordered_map<uint32_t, Calls> rows_;
};

}  // namespace gtime
