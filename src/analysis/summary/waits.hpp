#pragma once

// The time for which the host was blocked in the driver, by the kind of call and the line.

#include "analysis/load/run.hpp"
#include "analysis/sites/call_sites.hpp"

namespace gtime {

struct WaitLine {
  CallKind kind = CallKind::stream_synchronize;
  CallSite site;
  CallTotal total;
};

// Of all processes, longest first.
std::vector<WaitLine> wait_lines(const Run& run);

}  // namespace gtime
