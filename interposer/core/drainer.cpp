#include "core/drainer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>
#include <utility>

namespace gtime {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::nanoseconds kBusyRest = 1ms;
// While most launches are only counted.
constexpr std::chrono::nanoseconds kCountingRest = 4ms;
constexpr std::chrono::nanoseconds kIdleRest = 32ms;
// Polling thousands of busy streams takes no more than a quarter of a core.
constexpr int kRestPerWork = 3;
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

void Drainer::start(std::function<void()> on_fault) {
  on_fault_ = std::move(on_fault);
  worker_.start("gtime-drain", [this] { return pass(); });
}

void Drainer::stop() {
  stopped_ = true;
  wake();
}

Worker::Rest Drainer::pass() {
  if (stopped_) return std::nullopt;
  if (parked_) return kIdleRest;
  const std::lock_guard lock(mutex_);
  const auto began = std::chrono::steady_clock::now();
  ++steps_;
  try {
    rest_ = drain().value_or(std::clamp(rest_ * 2, kBusyRest, kIdleRest));
  } catch (const std::bad_alloc&) {
    // The pairs concerned stay counted, and end up among the launches that did not finish.
    rest_ = kIdleRest;
  }
  ++steps_;
  const auto took = std::chrono::steady_clock::now() - began;
  return std::clamp(kRestPerWork * took, rest_, kIdleRest);
}

uint64_t Drainer::collect() {
  uint64_t pairs = 0;
  for (Outbox* outbox = outboxes_.first(); outbox != nullptr; outbox = outbox->next()) {
    EventPair* pair = outbox->take_submitted();
    if (pair != nullptr) ticks_.refresh();
    for (; pair != nullptr; ++pairs) {
      HostTimestamps& stamps = pair->stamps;
      for (int64_t* stamp :
           {&stamps.before_start, &stamps.before_call, &stamps.after_call, &stamps.after_stop}) {
        *stamp = ticks_.to_ns(*stamp);
      }
      if (pair->probes) pair->after_probe = ticks_.to_ns(pair->after_probe);
      EventPair* next = pair->next;
      pair->context->reader.follow(pair);
      pair = next;
    }
  }
  return pairs;
}

void Drainer::read(Context& context) {
  Outcomes outcomes;
  if (context.retired) {
    context.reader.abandon(Reason::context_destroyed, outcomes);
    context.replays.abandon(Reason::context_destroyed, outcomes);
  } else {
    context.reader.poll(outcomes);
    context.replays.poll(context.reader, outcomes);
  }
  if (!outcomes.timed.empty()) {
    ledger_.set_calibration(context.info.device.id, context.reader.calibration());
  }
  ledger_.add(outcomes);
  accountant_.add(context.info, outcomes);
  if (tracker_.follow(context, outcomes)) on_fault_();
  if (context.reader.streams_share_queues() && !accountant_.has_budget() &&
      !std::exchange(warned_of_queues_, true)) {
    ledger_.warn(queue_warning(context.info.queues));
  }
}

Worker::Rest Drainer::drain() {
  // Taken before collecting, so that every pair that was ever submitted in these is collected.
  const Contexts::List unused = contexts_.take_unused();
  const uint64_t launches = accountant_.begin_pass(ticks_);
  const uint64_t pairs = collect();
  tracker_.begin_pass(launches > 0);
  Contexts::List contexts = contexts_.all();
  contexts.insert(contexts.end(), unused.begin(), unused.end());
  bool idle = true;
  for (const auto& context : contexts) {
    read(*context);
    idle = idle && context->is_idle();
  }
  Overhead overhead = accountant_.end_pass();
  overhead.leaves_out_overlap = warned_of_queues_;
  ledger_.set_overhead(overhead);
  idle_ = idle;
  if (launches == 0 && pairs == 0) return std::nullopt;
  return launches > 2 * pairs ? kCountingRest : kBusyRest;
}

void Drainer::settle_and_park(Deadline deadline) {
  if (parked_) return;
  // The driver is asked from the thread, not from here, so that it cannot hang the exit.
  while (worker_.await_pass(deadline) && !idle_) std::this_thread::sleep_for(200us);
  // A pass that follows no launch looks for a fault.
  worker_.await_pass(deadline);
  parked_ = true;
  worker_.await_pass(std::chrono::steady_clock::now() + 100ms);
}

Drainer::Pause::Pause(Drainer& drainer)
    : drainer_(drainer), lock_(drainer.mutex_, std::defer_lock) {
  // On the system clock, because ThreadSanitizer does not know the call for the steady one.
  if (!drainer.parked_) (void)lock_.try_lock_until(std::chrono::system_clock::now() + kPauseWait);
}

bool Drainer::Pause::drain() {
  if (lock_) drainer_.drain();
  return lock_.owns_lock();
}

}  // namespace gtime
