#pragma once

#include <sys/types.h>

#include "os/descriptors.hpp"
#include "recorder/open_run.hpp"

namespace gtime {

// A process that holds the journals of the program's processes, and completes the files of each one
// that ends without its last write. It has its own name and session, so that it survives what kills
// the program. It ends once gtime-run and those processes have.
class Collector {
 public:
  // Sets the variable through which the program finds it. Journals wait until it has started.
  explicit Collector(const OpenRun& run);

  // Call it with signals blocked. At a limit on processes, the run goes without.
  void start();
  // Waits until it has seen to all the processes that have ended.
  void finish();

 private:
  const OpenRun& run_;
  std::string greeting_;
  Descriptor listener_;
  Descriptor control_;
  pid_t pid_ = -1;
};

}  // namespace gtime
