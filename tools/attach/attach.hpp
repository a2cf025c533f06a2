#pragma once

#include "common/command_line.hpp"

namespace gtime::attach {

// gtime attach.
int attach(const CommandLine& line);

// The same for gtime.record(), whose process has loaded the shim itself. Once launches are
// recorded, it prints a line of JSON with the run's folder and the options that are for showing it.
int record_block(const CommandLine& line);

}  // namespace gtime::attach
