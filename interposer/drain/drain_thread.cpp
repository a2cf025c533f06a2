#include "drain/drain_thread.hpp"

#include <algorithm>
#include <cmath>
#include <thread>
#include <utility>

#include "base/guards.hpp"
#include "os/host.hpp"
#include "vendor/generation.hpp"
#include "vendor/late_start.hpp"

namespace gtime {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::nanoseconds kBusySleep = 1ms;
// While most launches are only counted.
constexpr std::chrono::nanoseconds kCountingSleep = 4ms;
constexpr std::chrono::nanoseconds kIdleSleep = 32ms;
constexpr std::chrono::nanoseconds kUnattachedSleep = 1s;
// Polling thousands of busy streams takes no more than a quarter of a core.
constexpr int kSleepPerWork = 3;
// The thread holds its lock this long only if it is stuck in the driver.
constexpr auto kPauseWait = 10s;
// It comes once a second at most.
constexpr auto kFlushWait = 3ms;

// Polling rests this long after each round, since a query holds up launches in the driver.
constexpr int64_t kPollRestNs = 1'000;
constexpr uint32_t kRoundsPerYield = 16;
// Once nothing has moved for this long, the thread sleeps for 1% of that time between polls.
constexpr int64_t kLongestSpinNs = 20'000'000;
constexpr int64_t kWaitPerSleep = 100;

}  // namespace

void DrainThread::start(std::function<void()> on_fault, std::function<void()> on_read) {
  if (thread_.is_started()) return;
  on_read_ = std::move(on_read);
  on_fault_ = std::move(on_fault);
  thread_.start("gtime-drain", [this] { return pass(); });
}

void DrainThread::read_soon() {
  if (!is_read_wanted_.exchange(true) && wake_ups_.try_take()) wake();
}

void DrainThread::flush_overdue_timestamps() {
  if (!has_overdue_timestamps_ || !has_overdue_timestamps_.exchange(false) || suspended_) return;
  const ErrnoCancelGuard guard;
  is_flush_asked_ = true;
  thread_.await_pass(std::chrono::steady_clock::now() + kFlushWait);
}

void DrainThread::stop() {
  stopped_ = true;
  wake();
}

PollingThread::Sleep DrainThread::pass() {
  if (stopped_) return std::nullopt;
  if (suspended_) return kIdleSleep;
  const std::lock_guard lock(mutex_);
  if (const Settings* settings = new_settings_.exchange(nullptr)) {
    overhead_.set_budget(settings->max_overhead, 0);
    tracker_.set_hang_after(settings->hang_after_ns);
  }
  // Between two recordings, the driver is left alone.
  if (began_late && idle_ && Generation::is_bypass(Generation::now()) &&
      (submitted_ += collect()) == 0)
    return kUnattachedSleep;
  const auto began = std::chrono::steady_clock::now();
  std::chrono::nanoseconds took{};
  PollingThread::Sleep polling_sleep;
  ++steps_;
  try {
    const bool is_read_wanted = is_read_wanted_.exchange(false);
    sleep_ = drain(true).value_or(std::clamp(sleep_ * 2, kBusySleep, kIdleSleep));
    if (is_read_wanted) on_read_();
    took = std::chrono::steady_clock::now() - began;
    polling_sleep = poll_ends();
  } catch (const std::bad_alloc&) {
    // The launches concerned stay counted, and end up among the launches that did not finish.
    sleep_ = kIdleSleep;
  }
  ++steps_;
  const std::chrono::nanoseconds sleep = std::min(
      polling_sleep.value_or(kIdleSleep), std::clamp(kSleepPerWork * took, sleep_, kIdleSleep));
  polling_.note_sleep(sleep > kBusySleep);
  // A launch that was under way just now has not seen that.
  const auto is_deferring = [&] {
    for (DeviceQueues* device = contexts_.first_queues(); device != nullptr;
         device = device->next) {
      if (device->deferred.is_set()) return true;
    }
    return false;
  };
  return !polling_sleep && is_deferring() ? std::min(sleep, kBusySleep) : sleep;
}

PollingThread::Sleep DrainThread::poll_ends() {
  const Contexts::List contexts = contexts_.all();
  const int64_t began_ns = monotonic_now_ns();
  std::optional<int64_t> moved_ns;
  for (const auto& context : contexts)
    moved_ns = std::max(moved_ns, context->reader.needs_polling());
  const int64_t still_ns = moved_ns ? began_ns - *moved_ns : INT64_MAX;
  if (still_ns > kLongestSpinNs && polling_.try_stop(began_ns)) {
    if (moved_ns) return std::chrono::nanoseconds(still_ns / kWaitPerSleep);
    const auto may_need_it = [](const auto& context) { return context->reader.may_need_polling(); };
    return std::ranges::any_of(contexts, may_need_it) ? PollingThread::Sleep(kBusySleep)
                                                      : std::nullopt;
  }
  uint32_t rounds = 0;
  for (int64_t now_ns = began_ns; now_ns - began_ns < kBusySleep.count();) {
    polling_.note_polling();
    // Whoever waits for the lock would never get it.
    if (pauses_ > 0) return kBusySleep;
    submitted_ += collect();
    bool needs_more = polling_.is_wanted(now_ns);
    for (const auto& context : contexts) {
      if (context->retired || context->reader.is_idle()) continue;
      const RelaxedCaptureMode relaxed(context->vendor);
      needs_more = context->reader.poll() || needs_more;
    }
    if (!needs_more) break;
    // The program's own threads come first.
    if (++rounds % kRoundsPerYield == 0 && polling_.may_yield(now_ns)) std::this_thread::yield();
    for (const int64_t rested_ns = monotonic_now_ns() + kPollRestNs; now_ns < rested_ns;)
      now_ns = monotonic_now_ns();
  }
  return 0ns;
}

uint64_t DrainThread::collect() {
  uint64_t launches = 0;
  for (ThreadBuffer* buffer = buffers_.first(); buffer != nullptr; buffer = buffer->next()) {
    TimedLaunch* launch = buffer->take_submitted();
    if (launch != nullptr) ticks_.refresh();
    for (; launch != nullptr; ++launches) {
      HostTimestamps& host = launch->timestamps;
      for (int64_t* timestamp : {&launch->entered, &host.before_start, &host.before_call,
                                 &host.after_call, &host.after_stop}) {
        *timestamp = ticks_.to_ns(*timestamp);
      }
      if (launch->correlation_id == 0 && launch->has_calibration_event)
        launch->after_calibration = ticks_.to_ns(launch->after_calibration);
      TimedLaunch& taken = *std::exchange(launch, launch->next);
      Context& context = *taken.context;
      taken.correlation_id != 0 ? context.timestamps.follow(taken) : context.reader.follow(taken);
    }
  }
  return launches;
}

void DrainThread::collect_calls() {
  for (ThreadBuffer* buffer = buffers_.first(); buffer != nullptr; buffer = buffer->next()) {
    buffer->calls.take(calls_);
    if (calls_.empty()) continue;
    ticks_.refresh();
    for (HostCall& call : calls_) {
      call.start_ns = ticks_.to_ns(call.start_ns);
      call.duration_ns = std::llround(static_cast<double>(std::max<int64_t>(0, call.duration_ns)) *
                                      ticks_.ns_per_tick());
    }
    results_.add_calls(calls_);
  }
}

void DrainThread::trace_cost(uint64_t cost_ns) {
  constexpr uint64_t kSmallestNs = 100'000;
  if (cost_ns < traced_cost_ns_ + kSmallestNs) return;
  const auto more_ns = static_cast<int64_t>(cost_ns - std::exchange(traced_cost_ns_, cost_ns));
  const HostCall call{
      .start_ns = monotonic_now_ns(), .duration_ns = more_ns, .kind = CallKind::overhead};
  results_.add_calls({&call, 1});
}

void DrainThread::read(Context& context) {
  PollResult polled;
  context.notice_unseen_end();
  if (context.retired) {
    context.reader.abandon(Reason::context_destroyed, polled);
    context.replays.abandon(Reason::context_destroyed, polled);
    context.timestamps.abandon(Reason::context_destroyed, polled);
  } else {
    const size_t unread = context.reader.unread();
    context.reader.read_finished(polled);
    if (context.info.max_queued_pairs)
      context.queued_pairs -= static_cast<int32_t>(unread - context.reader.unread());
    context.host_waits.prune();
    context.replays.poll(context.reader, polled);
    if (!polled.timed.empty())
      results_.set_calibration(context.info.device.id, context.calibration());
    context.timestamps.read(polled);
    const Ending ending = std::max({ending_.load(), context.is_ending ? Ending::exit : Ending::none,
                                    is_recording_ending_ ? Ending::recording : Ending::none});
    if (ending != Ending::none) context.timestamps.flush(ending, polled);
  }
  results_.add(polled);
  overhead_.add(polled);
  if (tracker_.update(context, polled)) on_fault_();
}

PollingThread::Sleep DrainThread::drain(bool may_flush) {
  const bool is_flush_asked = may_flush && is_flush_asked_.exchange(false);
  // Taken before collecting, so that every launch that was ever submitted in these is collected.
  const Contexts::List unused = contexts_.take_unused();
  const uint64_t launches = overhead_.begin_pass(ticks_);
  // Before collecting, or a stream could fade twice before its launch is seen to be unfinished.
  for (DeviceQueues* device = contexts_.first_queues(); device != nullptr; device = device->next)
    device->age_streams(monotonic_now_ns());
  const uint64_t timed = collect() + std::exchange(submitted_, 0);
  collect_calls();
  tracker_.begin_pass(launches > 0);
  Contexts::List contexts = contexts_.all();
  contexts.insert(contexts.end(), unused.begin(), unused.end());
  bool idle = true;
  for (const auto& context : contexts) {
    read(*context);
    if (may_flush && !context->retired && context->timestamps.flush_overdue(is_flush_asked))
      has_overdue_timestamps_ = true;
    idle = idle && context->is_idle();
  }
  const Overhead overhead = overhead_.end_pass();
  results_.set_overhead(overhead);
  active_ns_ = overhead.active_ns;
  trace_cost(overhead.cost_ns);
  idle_ = idle;
  if (launches == 0 && timed == 0) return std::nullopt;
  return launches > 2 * timed ? kCountingSleep : kBusySleep;
}

void DrainThread::drain_and_suspend(Deadline deadline) {
  if (suspended_) return;
  ending_ = Ending::exit;
  // The driver is asked from the thread, not from here, so that it cannot hang the exit.
  while (thread_.await_pass(deadline) && !idle_) std::this_thread::sleep_for(200us);
  // A pass that follows no launch looks for a fault.
  thread_.await_pass(deadline);
  suspended_ = true;
  thread_.await_pass(std::chrono::steady_clock::now() + 100ms);
}

void DrainThread::drain_before_abort(Deadline deadline) {
  ending_ = Ending::abort;
  // The first takes the last launches, and the second looks for a fault.
  thread_.await_pass(deadline);
  thread_.await_pass(deadline);
  ending_ = Ending::none;
}

DrainThread::Pause::Pause(DrainThread& drain_thread)
    : drain_thread_(drain_thread), lock_(drain_thread.mutex_, std::defer_lock) {
  // On the system clock, because ThreadSanitizer does not know the call for the steady one.
  if (drain_thread.suspended_) return;
  ++drain_thread.pauses_;
  (void)lock_.try_lock_until(std::chrono::system_clock::now() + kPauseWait);
  --drain_thread.pauses_;
}

bool DrainThread::Pause::drain() {
  if (lock_) drain_thread_.drain(false);
  return lock_.owns_lock();
}

}  // namespace gtime
