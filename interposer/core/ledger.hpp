#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "record/schema.hpp"

namespace gtime {

// What became of the pairs that one poll took off their streams.
struct Outcomes {
  struct Loss {
    uint32_t row = 0;
    Reason reason = Reason::fault;
  };
  std::vector<TimelineEntry> timed;
  std::vector<Loss> lost;
};

// Holds what has been drained until it is written. Nobody calls the driver or touches the disk
// while holding its lock, so a stuck GPU cannot stop the writing, nor a stuck disk the draining.
class Ledger {
 public:
  struct Page {
    TotalsByRow totals;
    std::vector<TimelineEntry> timeline;
    uint64_t timeline_dropped = 0;
  };

  void add(const Outcomes& outcomes);
  Page take();

  // Says it on stderr and keeps it for the run, the first time only.
  void warn(const std::string& message);
  std::vector<std::string> warnings() const;

 private:
  mutable std::mutex mutex_;
  Page page_;
  std::vector<std::string> warnings_;
};

}  // namespace gtime
