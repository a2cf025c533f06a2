#include "trace/call_tracer.hpp"

#include <cmath>

#include "base/guards.hpp"
#include "base/hash.hpp"
#include "results/row_tag.hpp"

namespace gtime {
namespace {

using namespace std::chrono_literals;

constexpr double kPauseNs = 100'000;
// Beside a call of 1 ms, a stack that has been seen before costs next to nothing.
constexpr int64_t kPausesPerLongCall = 10;
// Between a row's stacks, in launches. If it went by what they show, short phases would count less.
constexpr uint8_t kUsualLongestGap = 15;
// A budget up to this leaves less for stacks.
constexpr double kAmpleOverhead = 0.02;

}  // namespace

StackBudgets::StackBudgets()
    : waits(10ms, 500), first(30ms, 1000), new_stacks(40ms, 1000), repeats(4ms, 1000) {}

void StackBudgets::set_max_overhead(std::optional<double> max_overhead) {
  thrift = std::llround(std::ceil(kAmpleOverhead / max_overhead.value_or(kAmpleOverhead)));
  for (UnwindBudget* budget : {&waits, &first, &new_stacks, &repeats}) budget->set_thrift(thrift);
}

CallTracer::CallTracer(CallRing& ring, int32_t thread, StackBudgets& budgets,
                       PythonSampler& sampler, DrainThread& drain_thread, IdRegistry& ids)
    : ring_(ring),
      thread_(thread),
      pause_ticks_(std::llround(kPauseNs / TickClock::measure_ns_per_tick())),
      budgets_(budgets),
      sampler_(sampler),
      drain_thread_(drain_thread),
      ids_(ids) {
  ring.thread = thread;
}

void CallTracer::add(HostCall call) {
  constexpr uint32_t kHalf = CallRing::kCapacity / 2;
  call.thread = thread_;
  if (room_ < 2) {
    const uint32_t room = ring_.room();
    // It comes back here once the ring is half full, when the drain thread may be in a long sleep.
    room_ = room > kHalf + 1 ? room - kHalf : room;
    if (room <= kHalf + 1 && !dropped_) drain_thread_.wake();
  }
  if (room_ < 2) {
    room_ = 0;
    (dropped_ ? *dropped_ : dropped_.emplace(call)).become_untraced_until(call);
    return;
  }
  if (dropped_) {
    --room_;
    ring_.add(*std::exchange(dropped_, std::nullopt));
  }
  --room_;
  ring_.add(call);
}

void CallTracer::add_launch(CachedLaunch& cached, HookEntry entered, bool may_wait,
                            OriginFinder& origins, Random& random) noexcept {
  const ErrnoCancelGuard guard;
  is_off_ = cached.origin.is_off();
  if (is_off_) {
    add({.start_ns = read_ticks(), .kind = CallKind::untraced});
    ring_.python_thread = 0;
    room_ = 0;  // so that the next launch within the window comes here
    return;
  }
  HostCall call{.start_ns = entered.ticks,
                .id = cached.row,
                .stream = static_cast<uint16_t>(cached.stream),
                .kind = may_wait ? CallKind::blocking_copy : CallKind::launch,
                .depth = entered.depth()};
  const Caller caller{origins, entered.frame};
  if (may_wait) return add_blocking(call, caller);
  const int64_t previous = ring_.last_call_ticks.exchange(entered.ticks, kRelaxed);
  const bool ends_pause = previous != 0 && entered.ticks - previous > pause_ticks_;
  StackCountdown& countdown = cached.stack_countdown;
  const uint32_t context = StackCountdown::bit_of(last_row_, entered.depth());
  // A thread of Python's own, such as autograd's, has no line of the user's to explain a pause.
  const bool explains_pause = ends_pause && !(sampler_.is_running() && is_native_);
  if (explains_pause) call.stack = take_stack(caller, &budgets_.waits, call.kind);
  if (call.stack == 0) call.stack = sample_stack(cached, context, caller);
  if (call.stack != 0) note_stack(countdown, context, call);
  if (countdown.left == 0) {
    // Asking takes time too, so a row asks ever more rarely while there is none for stacks.
    if (call.stack == 0 && countdown.has_stack())
      countdown.longest_gap = static_cast<uint8_t>(std::min(UINT8_MAX, 2 * countdown.longest_gap));
    const uint32_t most = std::max<uint32_t>(1, countdown.longest_gap);
    countdown.left = static_cast<uint8_t>(most - random.below(most / 2 + 1));
  }
  last_row_ = cached.row;
  add(call);
}

void CallTracer::note_stack(StackCountdown& countdown, uint32_t context, const HostCall& launch) {
  if (!countdown.has_stack()) countdown.contexts = 0;
  countdown.longest_gap = kUsualLongestGap;
  if (!countdown.is_new(context)) return;
  countdown.contexts |= context;
  try {
    ids_.add_first_stack(
        {without_tag(launch.id), without_tag(last_row_), launch.depth, thread_, launch.stack});
  } catch (const std::bad_alloc&) {
    // The trace has it, for a while.
  }
}

uint16_t CallTracer::sample_stack(const CachedLaunch& cached, uint32_t context, Caller caller) {
  const StackCountdown& countdown = cached.stack_countdown;
  // A kernel's resources are read just after its first launch.
  if (cached.lacks_resources && countdown.left == 0)
    return take_stack(caller, &budgets_.first, CallKind::launch);
  if (countdown.is_new(context) || (countdown.left == 0 && !countdown.has_stack()))
    return take_stack(caller, &budgets_.new_stacks, CallKind::launch);
  return countdown.left == 0 ? repeat_stack(caller) : 0;
}

uint16_t CallTracer::repeat_stack(Caller caller) {
  using Clock = UnwindBudget::Clock;
  const Clock::time_point active(drain_thread_.active_time());
  if (!budgets_.repeats.has_time(active)) return 0;
  const uint16_t newest = newest_stack_;
  const Clock::time_point began = Clock::now();
  const uint16_t stack = take_stack(caller, nullptr, CallKind::launch);
  const Clock::time_point ended = Clock::now();
  // When the program moves on to another loop, all its stacks are new at once.
  if (stack > newest && budgets_.new_stacks.has_time(began)) {
    budgets_.new_stacks.charge(began, ended);
  } else {
    budgets_.repeats.charge(active, active + (ended - began));
  }
  return stack;
}

std::optional<int64_t> CallTracer::begin_blocking() {
  // One entry point may call another.
  if (is_off_ || ring_.is_blocked.load(kRelaxed)) return std::nullopt;
  ring_.is_blocked.store(true, kRelaxed);
  return read_ticks();
}

void CallTracer::end_blocking(CallKind kind, int64_t began, OriginFinder& origins) noexcept {
  const ErrnoCancelGuard guard;
  add_blocking({.start_ns = began, .kind = kind}, {origins, HookEntry::frame_here()});
  ring_.is_blocked.store(false, kRelaxed);
}

void CallTracer::add_blocking(HostCall call, Caller caller) {
  const int64_t ended = read_ticks();
  ring_.last_call_ticks.store(ended, kRelaxed);
  call.duration_ns = ended - call.start_ns;
  const bool is_long = call.duration_ns > pause_ticks_ * kPausesPerLongCall * budgets_.thrift;
  const uint64_t place =
      mix(mix(caller.frame, last_row_), call.id << 8 | static_cast<uint8_t>(call.kind));
  uint16_t& remembered = wait_stacks_[place % kRememberedWaits];
  call.stack = take_stack(caller, is_long ? nullptr : &budgets_.waits, call.kind);
  if (call.stack == 0 && remembered == 0)
    call.stack = take_stack(caller, &budgets_.new_stacks, call.kind);
  // A long call has its own stack, so it need not stand for the short ones.
  if (call.stack != 0 && (!is_long || remembered == 0)) remembered = call.stack;
  if (call.stack == 0) call.stack = remembered;
  add(call);
}

void CallTracer::add_span(CallKind kind, int64_t began, int64_t ended, uint32_t id) noexcept {
  const ErrnoCancelGuard guard;
  add({.start_ns = began, .duration_ns = ended - began, .id = id, .kind = kind});
}

uint32_t CallTracer::capture_stack(OriginFinder& origins, uintptr_t frame) {
  return take_stack({origins, frame}, &budgets_.first, CallKind::launch);
}

uint16_t CallTracer::take_stack(Caller caller, UnwindBudget* budget, CallKind kind) {
  const UnwindBudget::Clock::time_point began = UnwindBudget::Clock::now();
  if (budget != nullptr && !budget->has_time(began)) return 0;
  const auto [origins, frame] = caller;
  uint32_t stack = 0;
  try {
    stack = is_launch(kind) ? origins.safe_stack(frame) : origins.brief_stack(frame);
  } catch (const std::bad_alloc&) {
    // The call has no site.
  }
  is_native_ = stack != 0 && origins.python() == nullptr;
  if (const PythonStack* python = origins.python()) {
    ring_.python_thread = python->thread_state();
    sampler_.start(*python);
  }
  const UnwindBudget::Clock::time_point ended = UnwindBudget::Clock::now();
  if (budget != nullptr) budget->charge(began, ended);
  ring_.cost_ns += (ended - began) / 1ns;
  newest_stack_ = std::max(newest_stack_, static_cast<uint16_t>(stack));
  return static_cast<uint16_t>(stack);
}

}  // namespace gtime
