#pragma once

// Cuts a process's totals to a part of its run, for --last and --steady.

#include <functional>

#include "analysis/load/run.hpp"

namespace gtime {

// One row's entries in the timeline, which have no weights.
struct RowEntries {
  Distribution times;
  Distribution raw_times;
  MeanAndMax calls;
  MeanAndMax delays;

  void add(const TimelineEntry& entry);
};

// `sums` has the part's counts and times. `earlier` has readings for a row with none in the part.
void cut_row_to(Process& process, uint32_t id, const TimeSeries::Bucket& sums,
                const TimeSeries::Bucket& earlier, const RowEntries* entries);

// Calls `cut_rows`, and makes the rest of the totals agree with the rows.
void cut_totals(Process& process, const std::function<void()>& cut_rows);

}  // namespace gtime
