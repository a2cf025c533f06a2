#pragma once

// What gtime export makes every format from, and the function that writes each.
// docs/reference/exports.md has them all.

#include <algorithm>
#include <functional>

#include "analysis/summary/summary.hpp"
#include "export/destination.hpp"

namespace gtime {

// In nanoseconds from the start of the run.
struct Period {
  int64_t from_ns = 0;
  int64_t to_ns = INT64_MAX;

  int64_t ns() const { return to_ns - from_ns; }
  bool overlaps(const Period& other) const {
    return to_ns >= other.from_ns && from_ns < other.to_ns;
  }
  bool operator==(const Period&) const = default;
};

// The time since `origin_ns`. A run that is centuries long is damaged, and must not overflow a sum.
inline int64_t plausible_ns(int64_t ns, int64_t origin_ns = 0) {
  const auto since_ns = static_cast<int64_t>(static_cast<uint64_t>(ns) - origin_ns);
  return std::clamp<int64_t>(since_ns, 0, int64_t{1} << 60);
}

struct ExportJob {
  const Run& run;
  const Summary& summary;  // as the view asks
  View view;
  Period period;
  SegmentsByProcess segments;
  SegmentsByProcess call_segments;
  std::optional<int32_t> rank;  // set where each rank has a file
  // What a reader must know to trust the figures. Reading the timeline adds to them.
  std::vector<std::string> caveats;
  // Is told the size of each piece of the timeline that has been read. It may throw.
  std::function<void(uint64_t bytes)> on_progress;

  TraceFiles files_of(const Process& process) const;
  // From the process's clock.
  int64_t run_ns(const Process& process, int64_t monotonic_ns) const {
    return plausible_ns(monotonic_ns, run.start_ns(process));
  }
  // By --steady. --last sets the period, which also keeps what began before it and reaches into it.
  bool shows_call(const Process& process, int64_t call_ns) const {
    return !run.is_steady || run.shows_call(process, call_ns);
  }
};

std::vector<std::string> caveats_of(const Run& run, const Summary& summary);

void export_perfetto(ExportJob& job, const Destination& destination);
void export_chrome(ExportJob& job, const Destination& destination);
void export_html(ExportJob& job, const Destination& destination);
void export_sqlite(ExportJob& job, const Destination& destination);
void export_csv(ExportJob& job, const Destination& destination);
void export_nsys_csv(ExportJob& job, const Destination& destination);
void export_rocprof_csv(ExportJob& job, const Destination& destination);
void export_markdown(ExportJob& job, const Destination& destination);
void export_folded(ExportJob& job, const Destination& destination);

}  // namespace gtime
