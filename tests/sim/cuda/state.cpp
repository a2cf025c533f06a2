#include "state.h"

#include <atomic>

namespace gtime::sim {

Driver& driver() {
  static auto* const state = new Driver;
  return *state;
}

Lock lock_driver() { return Lock(driver().lock); }

ThreadState& this_thread() {
  thread_local constinit ThreadState state;
  if (state.id == 0) state.id = next_id();
  return state;
}

uint64_t next_id() {
  static std::atomic<uint64_t> last{0};
  return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

}  // namespace gtime::sim
