#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <mutex>
#include <set>

#include "context/stack_book.hpp"
#include "core/captures.hpp"
#include "core/catalog.hpp"
#include "core/context.hpp"
#include "core/drainer.hpp"
#include "core/generation.hpp"
#include "core/ledger.hpp"
#include "core/outbox.hpp"
#include "core/publisher.hpp"
#include "core/range_tree.hpp"
#include "core/sampler.hpp"
#include "core/startup.hpp"
#include "core/stream_turn.hpp"

namespace gtime {

// All that a process has for timing. It is made at the first launch and never destroyed, since
// other threads and the program's destructors can launch while it exits. A forked child starts
// without one.
class Session {
 public:
  enum class Phase {
    timing,
    exiting,  // launches are only counted
    off,      // launches are only passed on
  };

  // Null before the first launch.
  static Session* current() { return current_.load(std::memory_order_acquire); }
  // Null if this process is not to be timed.
  static Session* open();

  Phase phase() const { return phase_.load(std::memory_order_relaxed); }
  // Stops timing for good, after trouble in the shim itself.
  void give_up(const char* cause) noexcept;

  // The process image is about to end: drains for a bounded time, and writes the final totals.
  // Safe in a signal handler and in the child of vfork. Returns whether it was timing.
  bool finish() noexcept;
  // The process is about to abort, as programs and HIP do after a fault: writes what was in flight.
  // It waits less, and is as safe.
  void note_abort() noexcept;
  // The image goes on after all.
  void resume() noexcept;
  // Makes the exit drain before this vendor's library shuts down, although it may have been loaded
  // after the first launch. Needs device_life_mutex.
  void finish_before_exit_of(const Vendor& vendor);
  // Resumes if the caller is the thread that is running the exit handlers.
  void resume_for_exit_handler() noexcept;

  // Advances whenever a handle may come to mean something else, which empties the threads' caches.
  uint64_t epoch() const { return epoch_.load(std::memory_order_acquire); }
  void advance_epoch() {
    ++epoch_;
    Generation::advance();
  }

  // Streams are numbered consecutively, so two share a turn only among over a thousand.
  StreamTurn& turn(uint64_t stream) { return turns_[stream % turns_.size()]; }

  const Settings& settings;
  const int64_t run_started_unix_ns;
  Ledger ledger;
  Outboxes outboxes;
  Contexts contexts;
  Catalog catalog;
  RangeTree ranges;
  StackBook stacks;
  Captures captures;
  Sampler sampler;
  Trails trails;
  StreamScout scout;
  Drainer drainer;
  // Held while a device's shared context may end, and to begin using one. Before the drainer's.
  std::mutex device_life_mutex;

 private:
  explicit Session(const Startup& startup);
  void start();
  void turn_off();
  Definitions take_new_definitions();
  static void finish_at_exit();

  static constinit inline std::atomic<Session*> current_ = nullptr;

  Publisher publisher_;
  const pid_t pid_;
  std::set<const Vendor*> vendors_;
  std::atomic<pid_t> exiting_thread_ = 0;
  std::atomic<Deadline> patience_ends_ = Deadline();
  std::atomic<Deadline> next_wait_ = Deadline();
  alignas(64) std::atomic<Phase> phase_ = Phase::timing;
  std::atomic<uint64_t> epoch_ = 0;
  std::array<StreamTurn, 1024> turns_;
};

}  // namespace gtime
