#pragma once

// A card's metrics as the counters of a timeline.

#include "analysis/load/gpus.hpp"
#include "export/export.hpp"

namespace gtime {

struct CounterSeries {
  // It holds until the next.
  struct Point {
    int64_t at_ns = 0;
    double value = 0;
  };

  const char* name = "";  // with its unit
  std::vector<Point> points;
};

// Those that the card gave within the export's period, and under --steady within the steps.
std::vector<CounterSeries> counters_of(const ExportJob& job, const Gpu& gpu);

}  // namespace gtime
