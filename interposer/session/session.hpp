#pragma once

#include <sys/types.h>

#include <atomic>
#include <set>

#include "session/thread_state.hpp"
#include "stacks/capture_origins.hpp"
#include "writer/run_writer.hpp"

namespace gtime {

// Owns all that a process has for timing, hands each part the others that it uses, and starts and
// ends the background threads. It is made at the first launch, or for gtime attach, and never
// destroyed, since other threads and the program's destructors can launch while it exits. A forked
// child starts without one.
class Session {
 public:
  enum class Phase {
    timing,
    no_threads,  // launches are only counted, until the threads can be started
    exiting,     // launches are only counted
    off,         // launches are only passed on
  };

  // Null before the first launch.
  static Session* current() { return current_.load(std::memory_order_acquire); }
  // Null if this process is not to be timed.
  static Session* open();

  // For gtime attach and gtime.record(): opens one even in a process that has no run.
  static void invite_attach();
  // Before there is one, in a process whose calls the shim has not seen so far.
  static void begin_late();

  Phase phase() const { return phase_.load(std::memory_order_relaxed); }
  // Runs `work`. If that throws, the trouble is the shim's own, and timing stops for good.
  template <class Work>
  static void run_or_give_up(const Work& work) noexcept {
    try {
      work();
    } catch (const std::exception& error) {
      if (Session* session = current()) session->give_up(error.what());
    }
  }
  void give_up(const char* cause) noexcept;
  // In the phase `no_threads`. It tries only now and then.
  void retry_threads();
  // Why a launch is only counted, which has found a phase other than `timing`.
  Reason why_untimed() const {
    return phase() == Phase::exiting ? Reason::unfinished_at_exit : Reason::no_thread;
  }
  // The program has waited for its timed work.
  void read_soon() { drain_thread_.read_soon(); }
  void flush_overdue_timestamps() { drain_thread_.flush_overdue_timestamps(); }

  // The process image is about to end: drains for a bounded time, and writes the final totals.
  // Safe in a signal handler and in the child of vfork. Returns whether it was timing.
  bool finish() noexcept;
  // The process is about to abort, as programs and HIP do after a fault: writes what was in flight.
  // It waits less, and is as safe.
  void note_abort() noexcept;
  // For when the process goes on after all, as after an exec that failed.
  void resume() noexcept;

  // Resumes if the caller is the thread that is running the exit handlers.
  void resume_for_exit_handler() noexcept;

  // Called by the thread that runs the exit handlers, before the wait for the work in flight.
  static constinit inline std::atomic<void (*)() noexcept> before_exit = nullptr;

  ThreadState make_thread_state();
  DrainThread::Pause pause_drain_thread() { return DrainThread::Pause(drain_thread_); }

  bool has_opened(ContextHandle context) const { return contexts_.find(context) != nullptr; }
  // The first of each device's, in a list that needs no lock.
  DeviceQueues* first_queues() const { return contexts_.first_queues(); }

  CaptureOrigins& capture_origins() { return capture_origins_; }

 private:
  friend struct Teardown;  // which takes destroyed handles out of the tables

  Session(const Startup& startup, bool has_own_run);
  static Session* create(bool has_own_run);
  // Only while no launch is timed.
  void use_settings(const Settings& settings);
  void set_sampling_costs(const Settings& settings);
  HandleTables handle_tables() { return {ids_, streams_, context_manager_}; }
  void start();
  bool start_threads();
  void turn_off();
  Definitions take_new_definitions();
  void warn_of_limits();
  void finish_before_exit_of(const Vendor& vendor);
  static void finish_at_exit();

  static constinit inline std::atomic<Session*> current_ = nullptr;

  const Startup& startup_;
  WarningLog warnings_;
  Journal journal_;
  ResultBuffer results_;
  IdRegistry ids_;
  RangeTree ranges_;
  StackTable stacks_;
  CaptureOrigins capture_origins_;
  Contexts contexts_;
  Strata strata_;
  Sampler sampler_;
  LaunchHistories histories_;
  IdleStreamProbe idle_probe_;
  ThreadBuffers buffers_;
  PollingSwitch polling_;
  DrainThread drain_thread_;
  RunWriter writer_;
  StackBudgets stack_budgets_;
  PythonSampler python_sampler_;
  ContextManager context_manager_;
  StreamTable streams_;

  const pid_t pid_;
  std::mutex retry_mutex_;
  RateLimit retries_{std::chrono::milliseconds(10), 16};
  std::array<char, 256> give_up_message_{};  // the cause may be a lack of memory
  std::set<const Vendor*> vendors_;
  std::atomic<bool> may_precede_driver_ = false;
  std::atomic<pid_t> exiting_thread_ = 0;
  std::atomic<Deadline> wait_ends_ = Deadline();
  std::atomic<Deadline> next_wait_ = Deadline();
  alignas(64) std::atomic<Phase> phase_ = Phase::timing;
};

}  // namespace gtime
