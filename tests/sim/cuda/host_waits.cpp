// How a call waits for the device.

#include <algorithm>
#include <thread>

#include "internal.h"

namespace gtime::sim {
namespace {

// Spins for as long as a gate can stay closed. After that another thread must store the word, and
// may need this core.
void pause_between_looks(int64_t waiting_since_ns) {
  if (now_ns() - waiting_since_ns < 2 * kGateTimeoutNs) {
    spin_until(now_ns() + 1'000);
  } else {
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
}

}  // namespace

bool await(Lock& lock, Context& context, const Moment& end) {
  for (const int64_t since_ns = now_ns(); *end == kNever && now_ns() < context.root().fault_ns;) {
    lock.unlock();
    pause_between_looks(since_ns);
    lock.lock();
    release_held_commands();
  }
  const int64_t end_ns = *end;
  const int64_t fault_ns = context.root().fault_ns;
  const bool has_effects = !driver().pending_effects.empty();
  lock.unlock();
  wait_until(std::min(end_ns, fault_ns));
  if (has_effects) {
    const Lock again = lock_driver();
    apply_due_effects();
  }
  return end_ns < fault_ns;
}

void finish(Lock& lock, Context& context, const Moment& end) {
  require(await(lock, context, end), CUDA_ERROR_LAUNCH_FAILED);
}

}  // namespace gtime::sim
