#pragma once

#include "analysis/summary/summary.hpp"

namespace gtime {

// One stack of a flame graph: a kernel or copy, under the origins of its launch.
struct FlameStack {
  std::vector<std::string> frames;  // clean text, outermost first, and last the work itself
  const ReportLine* line = nullptr;
};

// Of all lines with a time. Names are whole if `name_width` has no value.
std::vector<FlameStack> flame_stacks(const Summary& summary, std::optional<size_t> name_width);

// Range and site, as far as the run has them.
std::set<Dimension> recorded_origins(const Run& run);

}  // namespace gtime
