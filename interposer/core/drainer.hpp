#pragma once

#include <atomic>
#include <mutex>

#include "core/accountant.hpp"
#include "core/context.hpp"
#include "core/ledger.hpp"
#include "core/outbox.hpp"
#include "core/tick_clock.hpp"
#include "core/tracker.hpp"
#include "core/worker.hpp"

namespace gtime {

// How long an exit or a context's end waits for kernels that the program did not wait for.
inline constexpr auto kPendingWorkWait = std::chrono::seconds(2);

// The background thread that turns submitted pairs into ledger entries.
class Drainer {
 public:
  Drainer(Outboxes& outboxes, Contexts& contexts, Ledger& ledger, Accountant accountant,
          Tracker tracker)
      : outboxes_(outboxes),
        contexts_(contexts),
        ledger_(ledger),
        accountant_(std::move(accountant)),
        tracker_(std::move(tracker)) {}

  void start(std::function<void()> on_fault);
  void wake() { worker_.wake(); }
  void stop();

  // Waits until nothing is in flight or the deadline has passed, and then keeps the thread out of
  // the driver, which is about to shut down. Safe in a signal handler.
  void settle_and_park(Deadline deadline);
  void resume() { parked_ = false; }
  // Waits for one whole pass. Safe in a signal handler.
  void catch_up(Deadline deadline) { worker_.await_pass(deadline); }
  // The number of the pass that is under way.
  std::optional<uint64_t> current_pass() const {
    const uint64_t steps = steps_;
    return steps % 2 == 1 ? std::optional(steps) : std::nullopt;
  }

  // Keeps the thread away from all events, for as long as it lives.
  class Pause {
   public:
    explicit Pause(Drainer& drainer);
    // Drains on the calling thread. False if that cannot be done now.
    bool drain();

   private:
    Drainer& drainer_;
    std::unique_lock<std::timed_mutex> lock_;
  };

 private:
  Worker::Rest pass();
  // These need the lock.
  uint64_t collect();
  void read(Context& context);
  // Returns how long to rest, if the program is launching.
  Worker::Rest drain();

  Outboxes& outboxes_;
  Contexts& contexts_;
  Ledger& ledger_;
  Worker worker_;
  std::atomic<bool> parked_ = false;
  std::atomic<bool> stopped_ = false;
  std::atomic<bool> idle_ = true;
  std::atomic<uint64_t> steps_ = 0;  // into a pass and out of it
  std::chrono::nanoseconds rest_{};
  std::function<void()> on_fault_;

  std::timed_mutex mutex_;
  TickClock ticks_;
  Accountant accountant_;
  Tracker tracker_;
  bool warned_of_queues_ = false;
};

}  // namespace gtime
