#pragma once

#include <atomic>
#include <thread>

#include "markers/timed_launch.hpp"

namespace gtime {

// Holds a device's latest launch while that has no stop marker. The marker is placed directly ahead
// of the program's next command on the stream, where the command would wait in the same way, so it
// makes nothing wait that would not have. Any other command ends the deferral.
//
// Whoever takes the launch must then settle it. Thread-safe.
class DeferredStop {
 public:
  bool is_set() const { return launch_.load(kRelaxed) != nullptr; }
  // Of the launch, if there is one. Another thread may be changing them.
  bool is_of(int32_t thread) const { return is_set() && thread_.load(kRelaxed) == thread; }
  bool is_on_default_stream() const { return is_default_.load(kRelaxed); }
  StreamHandle stream() const { return stream_.load(kRelaxed); }

  void set(TimedLaunch& launch, bool on_default_stream) {
    thread_.store(launch.thread, kRelaxed);
    is_default_.store(on_default_stream, kRelaxed);
    stream_.store(launch.stream_handle, kRelaxed);
    TimedLaunch* earlier = launch_.exchange(&launch);
    leave_to_polling(earlier);
    // Another thread has been here at the same moment, and the fields may be its launch's.
    if (thread_ != launch.thread || stream_ != launch.stream_handle) try_leave_to_polling(launch);
  }
  // Null if there is none.
  TimedLaunch* take() { return is_set() ? launch_.exchange(nullptr) : nullptr; }
  // False if another thread has taken it, and may not have settled it yet.
  bool try_leave_to_polling(TimedLaunch& launch) {
    TimedLaunch* expected = &launch;
    if (launch_.compare_exchange_strong(expected, nullptr)) leave_to_polling(&launch);
    return launch.stop_marker.load(std::memory_order_acquire) != Marker::deferred;
  }
  // Returns once no other thread can touch the launch.
  void withdraw(TimedLaunch& launch) {
    while (!try_leave_to_polling(launch)) std::this_thread::yield();
  }

  // For a launch that the caller has taken, once its marker is queued. It also opens its gate.
  static void settle(TimedLaunch& launch, Marker stop);
  static void leave_to_polling(TimedLaunch* launch) {
    if (launch != nullptr) settle(*launch, Marker::polled);
  }

 private:
  std::atomic<TimedLaunch*> launch_ = nullptr;
  std::atomic<StreamHandle> stream_ = nullptr;
  std::atomic<int32_t> thread_ = 0;
  std::atomic<bool> is_default_ = false;
};

}  // namespace gtime
