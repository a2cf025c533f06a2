#pragma once

// The background thread that collects timed launches from the launching threads, reads them once
// the GPU has finished, and leaves the times in the ResultBuffer.

#include <atomic>
#include <mutex>

#include "base/polling_thread.hpp"
#include "base/rate_limit.hpp"
#include "base/tick_clock.hpp"
#include "drain/overhead_controller.hpp"
#include "drain/thread_buffer.hpp"
#include "hang/progress_tracker.hpp"
#include "markers/polling_switch.hpp"
#include "results/result_buffer.hpp"
#include "timing/context.hpp"

namespace gtime {

// How long an exit or a context's end waits for kernels that the program did not wait for.
inline constexpr auto kPendingWorkWait = std::chrono::seconds(2);

class DrainThread {
 public:
  DrainThread(ThreadBuffers& buffers, Contexts& contexts, ResultBuffer& results,
              PollingSwitch& polling, OverheadController overhead, ProgressTracker tracker)
      : buffers_(buffers),
        contexts_(contexts),
        results_(results),
        polling_(polling),
        overhead_(std::move(overhead)),
        tracker_(std::move(tracker)) {}

  // `on_read` ends the pass that read_soon() asks for. Throws std::system_error, and may be tried
  // again.
  void start(std::function<void()> on_fault, std::function<void()> on_read);
  // The program has waited for its work, and may be killed for being idle, as a pool's worker is.
  void read_soon();
  // For a thread of the program that has left the GPU idle. If the runtime holds timestamps back,
  // it waits briefly, so that the GPU stays so while they are flushed. It keeps errno.
  void flush_overdue_timestamps();
  void wake() { thread_.wake(); }
  void wake_on_another_core() { thread_.wake_on_another_core(); }
  void stop();
  // From its next pass on, with a new budget. They must last.
  void use_settings(const Settings& settings) { new_settings_ = &settings; }

  // Waits until nothing is in flight or the deadline has passed, and then keeps the thread out of
  // the driver, which is about to shut down. Safe in a signal handler.
  void drain_and_suspend(Deadline deadline);
  void resume() {
    ending_ = Ending::none;
    suspended_ = false;
  }
  // Safe in a signal handler.
  void drain_before_abort(Deadline deadline);
  // While gtime attach waits for its last launches.
  void set_recording_ending(bool is_ending) { is_recording_ending_ = is_ending; }
  // Waits for one whole pass. Safe in a signal handler.
  void catch_up(Deadline deadline) { thread_.await_pass(deadline); }
  // The number of the pass that is under way.
  std::optional<uint64_t> current_pass() const {
    const uint64_t steps = steps_;
    return steps % 2 == 1 ? std::optional(steps) : std::nullopt;
  }

  // For how long the program has used a GPU, as of the last pass.
  std::chrono::nanoseconds active_time() const { return std::chrono::nanoseconds(active_ns_); }

  // Keeps the thread away from all events, for as long as it lives.
  class Pause {
   public:
    explicit Pause(DrainThread& drain_thread);
    // Drains on the calling thread. False if that cannot be done now.
    bool drain();

   private:
    DrainThread& drain_thread_;
    std::unique_lock<std::timed_mutex> lock_;
  };

 private:
  PollingThread::Sleep pass();
  // These need the lock.
  uint64_t collect();
  void collect_calls();
  // So that a report can tell the cost within the steps from that of starting.
  void trace_cost(uint64_t cost_ns);
  void read(Context& context);
  // Returns how long to sleep, if the program is launching. A flush may block, so it is only for
  // this thread.
  PollingThread::Sleep drain(bool may_flush);
  // Spins for a while if the end of a launch may have no marker. Returns how long to sleep at most.
  PollingThread::Sleep poll_ends();

  ThreadBuffers& buffers_;
  Contexts& contexts_;
  ResultBuffer& results_;
  PollingSwitch& polling_;
  PollingThread thread_;
  std::atomic<bool> suspended_ = false;
  std::atomic<Ending> ending_ = Ending::none;
  std::atomic<bool> is_recording_ending_ = false;
  std::atomic<bool> stopped_ = false;
  std::atomic<const Settings*> new_settings_ = nullptr;
  std::atomic<int> pauses_ = 0;  // that wait for the lock
  std::atomic<bool> idle_ = true;
  std::atomic<uint64_t> steps_ = 0;  // odd during a pass
  std::atomic<uint64_t> active_ns_ = 0;
  std::chrono::nanoseconds sleep_{};
  std::function<void()> on_fault_;
  std::function<void()> on_read_;
  std::atomic<bool> is_read_wanted_ = false;
  std::atomic<bool> is_flush_asked_ = false;
  std::atomic<bool> has_overdue_timestamps_ = false;
  // A wake-up costs the program up to 50 µs. Past the limit the thread is busy, and so
  // prompt.
  RateLimit wake_ups_{std::chrono::milliseconds(100), 64};

  std::timed_mutex mutex_;
  TickClock ticks_;
  OverheadController overhead_;
  ProgressTracker tracker_;
  std::vector<HostCall> calls_;
  uint64_t traced_cost_ns_ = 0;
  uint64_t submitted_ = 0;  // collected while polling
};

}  // namespace gtime
