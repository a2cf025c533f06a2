#pragma once

#include "analysis/summary.hpp"

namespace gtime {

// Fills in the summary's warnings: the run's own, and those that follow from its counts.
void add_warnings(Summary& summary, const Run& run, const View& view);

}  // namespace gtime
