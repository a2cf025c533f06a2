#pragma once

#include <sys/types.h>

#include "os/descriptors.hpp"
#include "run/open_run.hpp"

namespace gtime {

// A process that records the GPUs' metrics through NVML. As a thread, a crash in NVML would end
// gtime-run and with it the program, and a call that is stuck in the driver would delay its exit.
class GpuPoller {
 public:
  // Call it with signals blocked, and before any thread starts. At a limit on processes, the run
  // goes without.
  void start(const OpenRun& run);
  // Gives it a moment for its last sample, and then kills it.
  void finish();

 private:
  Descriptor control_;
  pid_t pid_ = -1;
};

}  // namespace gtime
