#pragma once

// Traces the calls of one of the program's threads: every launch, timed or not, and each call that
// blocks. Steps, and the causes of idle time, are found from that trace.

#include <array>
#include <optional>

#include "drain/drain_thread.hpp"
#include "lookup/launch_cache.hpp"
#include "trace/python_sampler.hpp"

namespace gtime {

// The time that a process may spend on stacks without --stacks: 0.5%, or less under a budget.
struct StackBudgets {
  StackBudgets();
  void set_max_overhead(std::optional<double> max_overhead);

  std::atomic<int64_t> thrift = 1;  // how many times less than by default
  UnwindBudget waits;               // for blocking calls, and launches that end a pause
  UnwindBudget first;               // for each kernel's first launch, and for captures
  UnwindBudget new_stacks;          // for launches in a new context, or from a new caller
  // For the others. They take all they get, so its clock is the time in which the program uses a
  // GPU: else a server would spend in each request what it has saved between them.
  UnwindBudget repeats;
};

// How a launch's hook was entered.
struct HookEntry {
  int64_t ticks = 0;
  uintptr_t frame = 0;

  [[gnu::always_inline]] static uintptr_t frame_here() {
    return reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  }
  // As in HostCall. Seven bits take one byte on disk.
  uint8_t depth() const {
    return static_cast<uint8_t>(static_cast<uint16_t>(frame) * 0x9E3779B1U >> 25);
  }
};

// All of it keeps errno.
class CallTracer {
 public:
  CallTracer(CallRing& ring, int32_t thread, StackBudgets& budgets, PythonSampler& sampler,
             DrainThread& drain_thread, IdRegistry& ids);

  // Adds a launch that needs no stack, as most do. Otherwise call add_launch.
  [[gnu::always_inline]] bool try_add_plain_launch(CachedLaunch& cached, HookEntry entered,
                                                   bool may_wait) {
    if (GTIME_UNLIKELY(cached.origin.is_off())) return is_off_;
    if (cached.stack_countdown.is_due(StackCountdown::bit_of(last_row_, entered.depth())) ||
        may_wait || GTIME_UNLIKELY(room_ == 0) ||
        GTIME_UNLIKELY(entered.ticks - ring_.last_call_ticks.load(kRelaxed) > pause_ticks_))
      return false;
    --room_;
    last_row_ = cached.row;
    ring_.add({entered.ticks, 0, thread_, cached.row, static_cast<uint16_t>(cached.stream), 0,
               CallKind::launch, entered.depth()});
    ring_.last_call_ticks.store(entered.ticks, kRelaxed);
    return true;
  }
  void add_launch(CachedLaunch& cached, HookEntry entered, bool may_wait, OriginFinder& origins,
                  Random& random) noexcept;

  // For a launch that went into a graph. 0 if there is no time for it.
  uint32_t capture_stack(OriginFinder& origins, uintptr_t frame);

  // Gives the ticks to pass to end_blocking, unless the call is not to be traced.
  std::optional<int64_t> begin_blocking();
  void end_blocking(CallKind kind, int64_t began, OriginFinder& origins) noexcept;
  // For a range, or gtime's own work.
  void add_span(CallKind kind, int64_t began, int64_t ended, uint32_t id = 0) noexcept;

  // Its latest launch was outside the window, or paused.
  bool is_off() const { return is_off_; }

 private:
  static constexpr size_t kRememberedWaits = 256;

  // The stack from this frame outwards.
  struct Caller {
    OriginFinder& origins;
    uintptr_t frame;
  };

  void add(HostCall call);
  // Fills in the duration and the stack, and adds it.
  void add_blocking(HostCall call, Caller caller);
  void note_stack(StackCountdown& countdown, uint32_t context, const HostCall& launch);
  // 0 if the launch is to have none but for a pause's sake.
  uint16_t sample_stack(const CachedLaunch& cached, uint32_t context, Caller caller);
  uint16_t repeat_stack(Caller caller);
  // 0 if the budget, where there is one, has no time for it.
  uint16_t take_stack(Caller caller, UnwindBudget* budget, CallKind kind);

  CallRing& ring_;
  const int32_t thread_;
  uint32_t room_ = 0;  // in the ring, without asking
  const int64_t pause_ticks_;
  uint32_t last_row_ = 0;
  uint16_t newest_stack_ = 0;
  bool is_off_ = false;
  bool is_native_ = false;  // its latest stack showed no Python
  StackBudgets& budgets_;
  PythonSampler& sampler_;
  DrainThread& drain_thread_;
  IdRegistry& ids_;
  std::optional<HostCall> dropped_;
  // The latest stack of a blocking call, by its kind and the launch before it.
  std::array<uint16_t, kRememberedWaits> wait_stacks_{};
};

}  // namespace gtime
