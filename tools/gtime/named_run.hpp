#pragma once

#include "analysis/run.hpp"
#include "common/command_line.hpp"

namespace gtime {

// The run that the command line names, or else the newest here, after the line's name filters.
Run load_named_run(const CommandLine& line);

}  // namespace gtime
