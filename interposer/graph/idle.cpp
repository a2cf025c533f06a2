#include "graph/idle.hpp"

#include <thread>

#include "core/generation.hpp"

namespace gtime {
namespace {

using namespace std::chrono_literals;

// While the graph's own stream has work, waiting costs the GPU nothing.
constexpr auto kStreamPatience = 250ms;
constexpr int64_t kReplaysWaitedFor = 2;
constexpr auto kOtherStreamsPatience = 50ms;

template <class Condition>
bool comes_true(std::chrono::nanoseconds patience, const Condition& condition) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(20us);
  }
  return true;
}

}  // namespace

void await_idle_stream(GraphCopier& copier, StreamHandle stream, int64_t replay_ns) {
  const auto patience = kStreamPatience + std::chrono::nanoseconds(kReplaysWaitedFor * replay_ns);
  if (!comes_true(patience, [&] { return copier.is_idle(stream); })) {
    throw WholeOnly{WholeReason::gpu_busy};
  }
}

void await_idle_context(GraphCopier& copier, Context& context, StreamHandle stream,
                        int64_t replay_ns) {
  await_idle_stream(copier, stream, replay_ns);
  const std::vector<EventHandle> events = context.replays.take_events(1);
  if (events.empty()) throw WholeOnly();
  bool is_marked = false;
  // Marking the work would spoil a capture.
  const bool is_idle = Generation::between_captures(
                           [&] { is_marked = copier.mark_all_work(context.handle, events[0]); }) &&
                       (!is_marked || comes_true(kOtherStreamsPatience, [&] {
                         return context.vendor.query(events[0]) != Progress::pending;
                       }));
  context.replays.give_back(events);
  if (!is_idle) throw WholeOnly{WholeReason::gpu_busy};
}

}  // namespace gtime
