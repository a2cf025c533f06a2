#include "timeline.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "packet_log.h"

namespace gtime::sim::hsa {
namespace {

// A program can write a signal's value as plain memory, which no call announces.
constexpr int64_t kRecheckConditionsNs = 100'000;

// Outside the timeline, so that the exit of a process that never used HSA need not make one.
std::atomic<PacketLog*> open_log{nullptr};

// A condition that has held once stays met, though the runtime reuses its signal.
bool drop_met_conditions(Command& command) {
  std::erase_if(command.awaited, [](const Condition& condition) {
    if (!condition.holds()) return false;
    condition.signal->release();
    return true;
  });
  return command.awaited.empty();
}

// A library destructor runs after the runtime's own, so the packets of its teardown are logged.
[[gnu::destructor]] void flush_log_at_exit() {
  PacketLog* log = open_log;
  if (log == nullptr || !log->belongs_to_this_process()) return;
  timeline().catch_up();
  log->flush();
}

}  // namespace

bool Condition::holds_for(hsa_signal_value_t value) const {
  value &= mask;
  switch (relation) {
    case HSA_SIGNAL_CONDITION_EQ:
      return value == operand;
    case HSA_SIGNAL_CONDITION_NE:
      return value != operand;
    case HSA_SIGNAL_CONDITION_LT:
      return value < operand;
    default:
      return value >= operand;
  }
}

Timeline::Timeline() : log_(PacketLog::open_if_asked()) { open_log = log_; }

void Timeline::submit(Engine& engine, Command command) {
  for (const Condition& condition : command.awaited) condition.signal->retain();
  if (command.completion != nullptr) command.completion->retain();

  const std::lock_guard guard(lock_);
  const int64_t time_ns = replay_to_now();
  if (engine.commands.empty()) busy_.push_back(&engine);
  engine.commands.push_back(std::move(command));
  start_ready_commands(time_ns);
  publish_next_change(time_ns);
}

void Timeline::abandon(Engine& engine) {
  const std::lock_guard guard(lock_);
  const int64_t time_ns = replay_to_now();
  for (const Command& command : engine.commands) {
    for (const Condition& condition : command.awaited) condition.signal->release();
    if (command.completion != nullptr) command.completion->release();
  }
  engine.commands.clear();
  engine.end_ns = kNever;
  std::erase(busy_, &engine);
  publish_next_change(time_ns);
}

void Timeline::catch_up() {
  const int64_t change_ns = next_change_ns();
  if (change_ns == kNever || now_ns() < change_ns) return;
  const std::lock_guard guard(lock_);
  const int64_t time_ns = replay_to_now();
  start_ready_commands(time_ns);
  publish_next_change(time_ns);
}

void Timeline::store(Signal& signal, hsa_signal_value_t value) {
  // Most stores arm a signal that no command names, and need neither the lock nor the clock.
  if (signal.owners.load(std::memory_order_acquire) == 1) {
    signal.value.store(value, std::memory_order_release);
    return;
  }
  const std::lock_guard guard(lock_);
  const int64_t time_ns = replay_to_now();
  signal.value.store(value, std::memory_order_release);
  start_ready_commands(time_ns);
  publish_next_change(time_ns);
}

void Timeline::add(Signal& signal, hsa_signal_value_t amount) {
  const std::lock_guard guard(lock_);
  const int64_t time_ns = replay_to_now();
  signal.value.fetch_add(amount, std::memory_order_acq_rel);
  start_ready_commands(time_ns);
  publish_next_change(time_ns);
}

// Takes ends in order of time, so a command starts exactly at the end that released it.
int64_t Timeline::replay_to_now() {
  const int64_t time_ns = now_ns();
  for (;;) {
    Engine* earliest = nullptr;
    for (Engine* engine : busy_) {
      if (earliest == nullptr || engine->end_ns < earliest->end_ns) earliest = engine;
    }
    if (earliest == nullptr || earliest->end_ns > time_ns) return time_ns;
    const int64_t end_ns = earliest->end_ns;
    finish_first_command(*earliest);
    start_ready_commands(end_ns);
  }
}

void Timeline::finish_first_command(Engine& engine) {
  if (Signal* completion = engine.commands.front().completion) {
    completion->start_ns.store(engine.start_ns, std::memory_order_relaxed);
    completion->end_ns.store(engine.end_ns, std::memory_order_relaxed);
    completion->value.fetch_sub(1, std::memory_order_acq_rel);
    completion->release();
  }
  engine.commands.pop_front();
  engine.end_ns = kNever;
  engine.finished.fetch_add(1, std::memory_order_release);
  if (engine.commands.empty()) std::erase(busy_, &engine);
}

void Timeline::start_ready_commands(int64_t time_ns) {
  for (Engine* engine : busy_) {
    Command& first = engine->commands.front();
    if (engine->end_ns != kNever || !drop_met_conditions(first)) continue;
    engine->start_ns = time_ns;
    engine->end_ns = time_ns + first.duration_ns;
    if (log_ != nullptr) log_->add(first.info, engine->start_ns, engine->end_ns);
  }
}

void Timeline::publish_next_change(int64_t time_ns) {
  int64_t next_ns = kNever;
  for (const Engine* engine : busy_) {
    const bool waiting = engine->end_ns == kNever;
    next_ns = std::min(next_ns, waiting ? time_ns + kRecheckConditionsNs : engine->end_ns);
  }
  next_change_ns_.store(next_ns, std::memory_order_release);
}

// Never destroyed: the runtime calls in from its own destructors.
Timeline& timeline() {
  static auto* const only = new Timeline;
  return *only;
}

}  // namespace gtime::sim::hsa
