#include "graph/idle.hpp"

#include <thread>

#include "core/generation.hpp"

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

void await_idle_stream(GraphCopier& copier, StreamHandle stream, Deadline deadline) {
  if (!comes_true(deadline, [&] { return copier.is_idle(stream); })) {
    throw WholeOnly{WholeReason::gpu_busy};
  }
}

void await_idle_context(GraphCopier& copier, Context& context, StreamHandle stream,
                        Deadline deadline) {
  await_idle_stream(copier, stream, deadline);
  const std::vector<EventHandle> events = context.replays.take_events(1);
  if (events.empty()) throw WholeOnly();
  bool is_marked = false;
  // Marking the work would spoil a capture.
  const bool is_idle = Generation::between_captures(
                           [&] { is_marked = copier.mark_all_work(context.handle, events[0]); }) &&
                       (!is_marked || comes_true(deadline, [&] {
                         return context.vendor.query(events[0]) != Progress::pending;
                       }));
  context.replays.give_back(events);
  if (!is_idle) throw WholeOnly{WholeReason::gpu_busy};
}

}  // namespace gtime
