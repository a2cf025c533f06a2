#pragma once

namespace gtime {

// Sets the variables that child processes, the driver and NVTX must find. Other threads may be
// reading the environment, so call it only where the program itself might set one.
void export_child_environment();

}  // namespace gtime
