#include "drain/drain_thread.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>
#include <utility>

namespace gtime {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::nanoseconds kBusySleep = 1ms;
// While most launches are only counted.
constexpr std::chrono::nanoseconds kCountingSleep = 4ms;
constexpr std::chrono::nanoseconds kIdleSleep = 32ms;
// Polling thousands of busy streams takes no more than a quarter of a core.
constexpr int kSleepPerWork = 3;
// The thread holds its lock this long only if it is stuck in the driver.
constexpr auto kPauseWait = 10s;

std::string queue_warning(uint32_t queues) {
  const std::string more = queues < kMaxQueues ? fmt::format("--queues {}, or ", kMaxQueues) : "";
  return fmt::format(
      "more streams are busy than there are hardware queues ({}), and timing makes streams on one "
      "queue wait for each other, so the program may be much slower; use {}--max-overhead 1%",
      queues, more);
}

}  // namespace

void DrainThread::start(std::function<void()> on_fault) {
  on_fault_ = std::move(on_fault);
  thread_.start("gtime-drain", [this] { return pass(); });
}

void DrainThread::stop() {
  stopped_ = true;
  wake();
}

PollingThread::Sleep DrainThread::pass() {
  if (stopped_) return std::nullopt;
  if (suspended_) return kIdleSleep;
  const std::lock_guard lock(mutex_);
  const auto began = std::chrono::steady_clock::now();
  ++steps_;
  try {
    sleep_ = drain().value_or(std::clamp(sleep_ * 2, kBusySleep, kIdleSleep));
  } catch (const std::bad_alloc&) {
    // The pairs concerned stay counted, and end up among the launches that did not finish.
    sleep_ = kIdleSleep;
  }
  ++steps_;
  const auto took = std::chrono::steady_clock::now() - began;
  return std::clamp(kSleepPerWork * took, sleep_, kIdleSleep);
}

uint64_t DrainThread::collect() {
  uint64_t pairs = 0;
  for (ThreadBuffer* buffer = buffers_.first(); buffer != nullptr; buffer = buffer->next()) {
    EventPair* pair = buffer->take_submitted();
    if (pair != nullptr) ticks_.refresh();
    for (; pair != nullptr; ++pairs) {
      HostTimestamps& timestamps = pair->timestamps;
      for (int64_t* timestamp : {&timestamps.before_start, &timestamps.before_call,
                                 &timestamps.after_call, &timestamps.after_stop}) {
        *timestamp = ticks_.to_ns(*timestamp);
      }
      if (pair->has_calibration_event)
        pair->after_calibration = ticks_.to_ns(pair->after_calibration);
      EventPair* next = pair->next;
      pair->context->reader.follow(pair);
      pair = next;
    }
  }
  return pairs;
}

void DrainThread::read(Context& context) {
  PollResult polled;
  if (context.retired) {
    context.reader.abandon(Reason::context_destroyed, polled);
    context.replays.abandon(Reason::context_destroyed, polled);
  } else {
    context.reader.poll(polled);
    context.replays.poll(context.reader, polled);
  }
  if (!polled.timed.empty()) {
    results_.set_calibration(context.info.device.id, context.reader.calibration());
  }
  results_.add(polled);
  overhead_.add(context.info, polled);
  if (tracker_.update(context, polled)) on_fault_();
  if (context.reader.streams_share_queues() && !overhead_.has_budget() &&
      !std::exchange(warned_of_queues_, true)) {
    warnings_.warn(queue_warning(context.info.queues));
  }
}

PollingThread::Sleep DrainThread::drain() {
  // Taken before collecting, so that every pair that was ever submitted in these is collected.
  const Contexts::List unused = contexts_.take_unused();
  const uint64_t launches = overhead_.begin_pass(ticks_);
  const uint64_t pairs = collect();
  tracker_.begin_pass(launches > 0);
  Contexts::List contexts = contexts_.all();
  contexts.insert(contexts.end(), unused.begin(), unused.end());
  bool idle = true;
  for (const auto& context : contexts) {
    read(*context);
    idle = idle && context->is_idle();
  }
  Overhead overhead = overhead_.end_pass();
  overhead.leaves_out_overlap = warned_of_queues_;
  results_.set_overhead(overhead);
  idle_ = idle;
  if (launches == 0 && pairs == 0) return std::nullopt;
  return launches > 2 * pairs ? kCountingSleep : kBusySleep;
}

void DrainThread::drain_and_suspend(Deadline deadline) {
  if (suspended_) return;
  // The driver is asked from the thread, not from here, so that it cannot hang the exit.
  while (thread_.await_pass(deadline) && !idle_) std::this_thread::sleep_for(200us);
  // A pass that follows no launch looks for a fault.
  thread_.await_pass(deadline);
  suspended_ = true;
  thread_.await_pass(std::chrono::steady_clock::now() + 100ms);
}

DrainThread::Pause::Pause(DrainThread& drain_thread)
    : drain_thread_(drain_thread), lock_(drain_thread.mutex_, std::defer_lock) {
  // On the system clock, because ThreadSanitizer does not know the call for the steady one.
  if (!drain_thread.suspended_)
    (void)lock_.try_lock_until(std::chrono::system_clock::now() + kPauseWait);
}

bool DrainThread::Pause::drain() {
  if (lock_) drain_thread_.drain();
  return lock_.owns_lock();
}

}  // namespace gtime
