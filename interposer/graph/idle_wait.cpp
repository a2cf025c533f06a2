#include "graph/idle_wait.hpp"

#include <thread>

#include "vendor/generation.hpp"

namespace gtime {
namespace {

template <class Condition>
bool comes_true(Deadline deadline, const Condition& condition) {
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
  return true;
}

}  // namespace

void await_idle_stream(GraphEditor& editor, StreamHandle stream, Deadline deadline) {
  if (!comes_true(deadline, [&] { return editor.is_idle(stream); })) {
    throw CannotInstrument{WholeReason::gpu_busy};
  }
}

void await_idle_context(GraphEditor& editor, Context& context, StreamHandle stream,
                        Deadline deadline) {
  await_idle_stream(editor, stream, deadline);
  const std::vector<EventHandle> events = context.replays.take_events(1);
  if (events.empty()) throw CannotInstrument();
  bool is_marked = false;
  // Marking the work would spoil a capture.
  const bool is_idle = Generation::run_if_no_capture(
                           [&] { is_marked = editor.mark_all_work(context.handle, events[0]); }) &&
                       (!is_marked || comes_true(deadline, [&] {
                         return context.vendor.query(events[0]) != Progress::pending;
                       }));
  context.replays.give_back(events);
  if (!is_idle) throw CannotInstrument{WholeReason::gpu_busy};
}

}  // namespace gtime
