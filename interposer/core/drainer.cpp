#include "core/drainer.hpp"

#include <algorithm>
#include <thread>

namespace gtime {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::nanoseconds kBusyRest = 1ms;
constexpr std::chrono::nanoseconds kIdleRest = 32ms;
// Polling thousands of busy streams takes no more than a quarter of a core.
constexpr int kRestPerWork = 3;
// The thread holds its lock this long only if it is stuck in the driver.
constexpr auto kPauseWait = 10s;

}  // namespace

void Drainer::start() {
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
  try {
    rest_ = drain() ? kBusyRest : std::clamp(rest_ * 2, kBusyRest, kIdleRest);
  } catch (const std::bad_alloc&) {
    // The pairs concerned stay counted, and end up among the launches that did not finish.
    rest_ = kIdleRest;
  }
  const auto took = std::chrono::steady_clock::now() - began;
  return std::clamp(kRestPerWork * took, rest_, kIdleRest);
}

bool Drainer::collect() {
  bool any = false;
  for (Outbox* outbox = outboxes_.first(); outbox != nullptr; outbox = outbox->next()) {
    EventPair* pair = outbox->take_submitted();
    if (pair != nullptr) ticks_.refresh();
    while (pair != nullptr) {
      for (int64_t* stamp :
           {&pair->before_start, &pair->before_call, &pair->after_call, &pair->after_stop}) {
        *stamp = ticks_.to_ns(*stamp);
      }
      EventPair* next = pair->next;
      pair->context->reader.follow(pair);
      pair = next;
      any = true;
    }
  }
  return any;
}

bool Drainer::drain() {
  // Taken before collecting, so that every pair that was ever submitted in these is collected.
  const Contexts::List unused = contexts_.take_unused();
  const bool any_new = collect();
  Contexts::List contexts = contexts_.all();
  contexts.insert(contexts.end(), unused.begin(), unused.end());
  bool idle = true;
  for (const auto& context : contexts) {
    Outcomes outcomes;
    if (context->retired) {
      context->reader.abandon(Reason::context_destroyed, outcomes);
    } else {
      context->reader.poll(outcomes);
    }
    ledger_.add(outcomes);
    idle = idle && context->reader.is_idle();
  }
  idle_ = idle;
  return any_new;
}

void Drainer::settle_and_park(Deadline deadline) {
  if (parked_) return;
  // The driver is asked from the thread, not from here, so that it cannot hang the exit.
  while (worker_.await_pass(deadline) && !idle_) std::this_thread::sleep_for(200us);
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
