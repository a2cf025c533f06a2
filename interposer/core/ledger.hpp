#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "core/lookout.hpp"
#include "core/outcomes.hpp"
#include "record/schema/schema.hpp"
#include "record/schema/whole_reason.hpp"

namespace gtime {

// Holds what has been drained until it is written. Nobody calls the driver or touches the disk
// while holding its lock, so a stuck GPU cannot stop the writing, nor a stuck disk the draining.
class Ledger {
 public:
  struct Page {
    TotalsByRow totals;
    std::vector<TimelineEntry> timeline;
    uint64_t timeline_dropped = 0;
    std::vector<Fault> faults;
    // These two are the latest, not changes.
    std::map<uint32_t, Calibration> calibrations;
    Overhead overhead;
  };

  void add(const Outcomes& outcomes);
  void add_fault(Fault fault);
  void set_whole_reason(uint32_t graph_row, WholeReason reason);
  void set_calibration(uint32_t device, const Calibration& calibration);
  void set_overhead(const Overhead& overhead);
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
