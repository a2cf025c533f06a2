#pragma once

// Reads the timed launches of a run for an export, in the order of their calls.

#include "export/export.hpp"
#include "export/variants.hpp"

namespace gtime {

// A timeline entry whose times are from the start of the run.
struct TimedLaunch : TimelineEntry {
  const Variant* variant = nullptr;

  int64_t end_ns() const { return start_ns + duration_ns; }
  bool overlaps(const Period& period) const {
    return end_ns() >= period.from_ns && start_ns < period.to_ns;
  }
};

// Streams a run's launches in bounded memory.
class LaunchReader {
 public:
  LaunchReader(ExportJob& job, const Variants& variants) : job_(job), variants_(variants) {}

  // Visits all of a process's launches, whatever the period, in the order of their calls. One that
  // ended a very great many launches later than its neighbours comes late.
  void read(const Process& process, const std::function<void(const TimedLaunch&)>& visit);
  // Visits the latest of its launches that have no reading, within the period, where the analysis
  // of steps places them. Their calls have no length.
  void read_estimates(const Process& process,
                      const std::function<void(const TimedLaunch&)>& visit) const;
  // Adds to the caveats what the timeline turned out to lack.
  void note_losses();

  // From the first start to the last end within the period; from 0 to 0 if nothing is there.
  Period extent() const;

 private:
  // Returns whether the timeline is damaged.
  template <class Visit>
  bool read_unsorted(const Process& process, bool tells_progress, const Visit& visit) const;

  ExportJob& job_;
  const Variants& variants_;
  uint64_t timed_ = 0;
  uint64_t found_ = 0;
  bool is_damaged_ = false;
};

}  // namespace gtime
