#pragma once

// Keeps track of the handlers that the runtime has asked HSA to run when a signal completes. They
// hand out a stream's records, and a wait for that stream may return before they have run.

#include "base/polling_thread.hpp"

namespace gtime::hip::completion_handlers {

using Signal = uint64_t;
using Function = bool(int64_t value, void* argument);

// HSA_SIGNAL_CONDITION_LT, the only one that the runtime uses.
inline constexpr int kLessThan = 2;

struct Hsa {
  // hsa_amd_signal_async_handler and hsa_signal_load_relaxed.
  int (*add_handler)(Signal signal, int condition, int64_t value, Function* function,
                     void* argument);
  int64_t (*load)(Signal signal);
};

// In place of the first of those.
int add(Hsa hsa, Signal signal, int condition, int64_t value, Function* function, void* argument);

// Waits for those whose signals have completed by now, and so for no work of the GPU. False if they
// have not all run by the deadline.
bool await_due(Deadline deadline);

}  // namespace gtime::hip::completion_handlers
