#pragma once

// Holds the measured times until they are written to the run folder.

#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "record/schema/schema.hpp"
#include "record/schema/whole_reason.hpp"
#include "results/poll_result.hpp"

namespace gtime {

class Journal;

// A GPU context's first error.
struct Fault {
  uint64_t context = 0;
  std::string error;
};

// Nobody calls the driver or touches the disk while holding its lock, so a stuck GPU cannot stop
// the writing, nor a stuck disk the draining.
class ResultBuffer {
 public:
  struct Batch {
    TotalsByRow totals;
    std::vector<TimelineEntry> timeline;
    uint64_t timeline_dropped = 0;
    std::vector<HostCall> calls;
    CallTotals call_totals;
    std::vector<Fault> faults;
    // These two are the latest, not changes.
    std::map<uint32_t, Calibration> calibrations;
    Overhead overhead;
  };

  explicit ResultBuffer(Journal* journal = nullptr) : journal_(journal) {}

  void add(const PollResult& polled);
  void add_calls(std::span<const HostCall> calls);
  void add_fault(Fault fault);
  void set_whole_reason(uint32_t graph_row, WholeReason reason);
  // Says that the row may have more launches than are counted. It is then listed even with none.
  void set_lower_bound(uint32_t row);
  void set_calibration(uint32_t device, const Calibration& calibration);
  void set_overhead(const Overhead& overhead);
  Batch take();

 private:
  Journal* journal_;
  std::mutex mutex_;
  Batch batch_;
};

}  // namespace gtime
