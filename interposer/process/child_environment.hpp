#pragma once

namespace gtime {

// Sets the variables that child processes, the driver and NVTX must find.
void export_child_environment();

}  // namespace gtime
