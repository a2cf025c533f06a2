#pragma once

// What gtime export makes every format from, and the function that writes each.
// docs/reference/exports.md has them all.

#include <functional>

#include "analysis/summary/summary.hpp"
#include "export/destination.hpp"

namespace gtime {

// In nanoseconds from the start of the run.
struct Period {
  int64_t from_ns = 0;
  int64_t to_ns = INT64_MAX;
  bool operator==(const Period&) const = default;
};

struct ExportJob {
  const Run& run;
  const Summary& summary;  // as the view asks
  View view;
  Period period;
  SegmentsByProcess segments;
  std::optional<int32_t> rank;  // set where each rank has a file
  // What a reader must know to trust the figures. Reading the timeline adds to them.
  std::vector<std::string> caveats;
  // Is told the size of each piece of the timeline that has been read. It may throw.
  std::function<void(uint64_t bytes)> on_progress;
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
