#pragma once

#include "recorder/open_run.hpp"

namespace gtime {

// What gtime-run does after the program has ended: it records how, and prints the summary; in a
// job, only if this rank is the last, or the first to fail. It throws nothing, since trouble here
// must not hide the program's exit status.
void close_run(const OpenRun& run, const RunEnd& end, const Settings& settings);

}  // namespace gtime
