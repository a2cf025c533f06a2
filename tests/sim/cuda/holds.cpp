// Commands whose times cannot be known yet, because they come behind a wait for a word in memory.
// The host stores such a word without telling the driver, so every call looks at them.

#include <algorithm>
#include <atomic>
#include <utility>

#include "internal.h"

namespace gtime::sim {
namespace {

// Lets a call skip the lock when nothing is held, which is nearly always.
std::atomic<bool> is_any_held{false};

bool is_any_unknown(const std::vector<Moment>& moments) {
  return std::ranges::any_of(moments, [](const Moment& each) { return *each == kNever; });
}

bool follows_held_command(const Command& command) {
  return is_held(*command.timeline) ||
         (command.queue != nullptr && command.queue->held_commands > 0) ||
         is_any_unknown(command.awaited) || is_any_unknown(command.needed);
}

template <class Change>
void change_held_counts(const Command& command, Change change) {
  change(command.timeline->held_commands);
  if (command.timeline->is_blocking) change(command.timeline->context->held_blocking_commands);
  if (command.queue != nullptr) change(command.queue->held_commands);
}

// Leaves the driver as if they had not been submitted yet.
std::vector<Command> take_held_commands() {
  std::vector<Command> commands = std::exchange(driver().held, {});
  for (const Command& command : commands) change_held_counts(command, [](size_t& n) { --n; });
  driver().closed_waits.clear();
  return commands;
}

void admit(Command command) {
  if (!follows_held_command(command) && place(command)) return;
  change_held_counts(command, [](size_t& n) { ++n; });
  if (command.word_wait != nullptr && command.word_wait->opened_ns == kNever) {
    driver().closed_waits.push_back(command.word_wait);
  }
  driver().held.push_back(std::move(command));
  is_any_held = true;
}

// The store came at some time since the last look. A gate's follows the last call that saw it
// closed at once. Of any other, only that it has happened by now is certain.
bool has_opened(WordWait& wait, int64_t time_ns) {
  if (wait.is_open()) {
    wait.opened_ns = wait.is_gate ? wait.seen_closed_ns : time_ns;
  } else if (time_ns >= wait.deadline_ns) {
    wait.opened_ns = wait.deadline_ns;
  }
  wait.seen_closed_ns = time_ns;
  return wait.opened_ns != kNever;
}

bool has_any_opened() {
  // A copy, a fill or a host function may be what stores the word.
  apply_due_effects();
  const int64_t time_ns = now_ns();
  bool any = false;
  for (const auto& wait : driver().closed_waits) any = has_opened(*wait, time_ns) || any;
  return any;
}

template <class Predicate>
Moment after_held(Context& context, int64_t known_ns, Predicate is_awaited) {
  Command join{.kind = Command::Kind::kWait, .end = make_moment(known_ns)};
  for (const Command& command : driver().held) {
    if (is_awaited(*command.timeline)) join.awaited.push_back(command.end);
  }
  Moment end = join.end;
  if (join.awaited.empty()) return end;
  *end = kNever;
  join.timeline = std::make_shared<Timeline>(Timeline{.context = &context, .done_ns = known_ns});
  admit(std::move(join));
  return end;
}

bool belongs_to(const Timeline& timeline, const Context& context) {
  return timeline.context == &context || timeline.context->parent == &context;
}

}  // namespace

bool is_held(const Timeline& timeline) {
  const Context& context = *timeline.context;
  if (!timeline.is_blocking) return timeline.held_commands > 0;
  if (is_legacy(timeline)) return context.held_blocking_commands > 0;
  return timeline.held_commands + context.legacy_stream->timeline->held_commands > 0;
}

void place_or_hold(Command command) {
  if (command.word_wait != nullptr) {
    command.word_wait->seen_closed_ns = command.submit_ns;
    has_opened(*command.word_wait, command.submit_ns);
  }
  admit(std::move(command));
}

void release_held_commands() {
  while (!driver().held.empty() && has_any_opened()) {
    for (Command& command : take_held_commands()) admit(std::move(command));
  }
  is_any_held = !driver().held.empty();
}

void look_at_words() {
  if (!is_any_held) return;
  const Lock lock = lock_driver();
  release_held_commands();
}

void drop_held_commands_of(const Context& context) {
  for (Command& command : take_held_commands()) {
    if (belongs_to(*command.timeline, context)) {
      *command.end = now_ns();
      for (const Moment& event_node : command.event_nodes) *event_node = *command.end;
    } else {
      admit(std::move(command));
    }
  }
}

Moment end_of_work(const Stream& stream) {
  const Timeline& own = *stream.timeline;
  const bool legacy = stream.is_legacy();
  return after_held(
      *stream.context, legacy ? ready_ns(own) : own.done_ns, [&](const Timeline& other) {
        return &other == &own || (legacy && other.is_blocking && other.context == own.context);
      });
}

Moment end_of_work(Context& context) {
  return after_held(context, context.done_ns,
                    [&](const Timeline& timeline) { return belongs_to(timeline, context); });
}

}  // namespace gtime::sim
