#pragma once

#include <sched.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>

namespace gtime {

using Deadline = std::chrono::steady_clock::time_point;

// A background thread that repeats one pass of work, and sleeps in between.
class PollingThread {
 public:
  // A pass returns how long to sleep before the next, or no value to end the thread.
  using Sleep = std::optional<std::chrono::nanoseconds>;

  // This object must outlive its thread. Throws std::system_error, and may be tried again.
  void start(const char* name, std::function<Sleep()> pass);
  bool is_started() const { return is_started_; }
  bool is_running() const { return is_started_ && !has_ended_; }

  // Keeps the thread off the caller's core for one pass. Unless a core is idle, the scheduler would
  // queue it behind a caller that goes on running, for milliseconds.
  void wake_on_another_core();

  // Both are safe in a signal handler.
  void wake();
  // Waits for the end of a pass that began after this call. False if none came in time.
  bool await_pass(Deadline deadline);

 private:
  enum class Affinity : uint8_t { changing, whole, narrowed };

  void run();
  bool narrow_affinity();
  void restore_affinity();

  std::function<Sleep()> pass_;
  std::atomic<uint32_t> requested_ = 0;
  std::atomic<uint32_t> served_ = 0;
  std::atomic<bool> is_started_ = false;
  std::atomic<bool> has_ended_ = false;
  // Whoever sets it to `changing` owns the three below. At first the starting thread does.
  std::atomic<Affinity> affinity_ = Affinity::changing;
  pid_t id_ = 0;
  cpu_set_t allowed_{};
  cpu_set_t narrowed_{};
};

}  // namespace gtime
