#pragma once

#include <atomic>
#include <cstdint>

namespace gtime {

// Counts the changes to the open ranges and to the timing window, so that a launch can tell with
// one comparison that there were none.
class OriginChanges {
 public:
  static uint64_t now() { return of_thread_ + of_process(); }
  static uint64_t of_process() { return of_process_.load(std::memory_order_acquire); }

  static void note_on_thread() { ++of_thread_; }
  static void note_in_process() { ++of_process_; }

 private:
  static constinit inline thread_local uint64_t of_thread_ = 0;
  alignas(64) static constinit inline std::atomic<uint64_t> of_process_ = 0;
};

}  // namespace gtime
