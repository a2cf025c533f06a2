#pragma once

#include <sys/types.h>

#include "os/descriptors.hpp"
#include "recorder/open_run.hpp"

namespace gtime {

// A process that records the GPUs' metrics through NVML. As a thread, a crash in NVML would end
// gtime-run and with it the program, and a call that is stuck in the driver would delay its exit.
class GpuPoller {
 public:
  // Call it with signals blocked, and before any thread starts. At a limit on processes, the run
  // goes without. The run's processes descend from `ancestor`.
  void start(const OpenRun& run, pid_t ancestor);
  // Gives it a moment for its last sample, and then kills it.
  void finish();

 private:
  Descriptor control_;
  pid_t pid_ = -1;
};

}  // namespace gtime
