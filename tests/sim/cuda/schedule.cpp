// Works out when commands start and end. Nothing runs: a command is finished once the clock has
// passed the end that was computed when it was queued.

#include <algorithm>

#include "internal.h"

namespace gtime::sim {
namespace {

// Null if the event has been destroyed since the node was made.
Event* event_of(const Work& work) {
  Event* event = driver().events.find(work.event);
  return event != nullptr && event->id == work.event_id ? event : nullptr;
}

}  // namespace

int64_t ready_ns(const Stream& stream) {
  const Context& context = *stream.context;
  if (stream.is_legacy()) return context.blocking_done_ns;
  if (stream.is_blocking()) return std::max(stream.done_ns, context.legacy_stream->done_ns);
  return stream.done_ns;
}

int64_t work_start_ns(const Stream& stream, int64_t submit_ns) {
  const int64_t gap_ns = stream.ends_in_event ? kGapAfterEventNs : kGapBetweenKernelsNs;
  return std::max(submit_ns + kKernelLatencyNs, ready_ns(stream) + gap_ns);
}

int64_t run(const Work& work, Context& context, int64_t start_ns) {
  if (work.effect) work.effect({&context, start_ns, start_ns + work.duration_ns});
  if (work.traps) context.root().fault_ns = std::min(context.root().fault_ns, start_ns);
  if (Event* event = work.event != nullptr ? event_of(work) : nullptr) {
    if (work.type == CU_GRAPH_NODE_TYPE_WAIT_EVENT) return std::max(start_ns, event->fire_ns);
    event->fire_ns = start_ns;
    event->capture_id = 0;
    return event->fire_ns;
  }
  return start_ns + work.duration_ns;
}

void enqueue(Stream& stream, int64_t end_ns, bool is_event) {
  stream.done_ns = end_ns;
  stream.ends_in_event = is_event;
  stream.command_end_ns[stream.oldest_command] = end_ns;
  stream.oldest_command = (stream.oldest_command + 1) % kQueueDepth;
  Context& context = *stream.context;
  if (stream.is_blocking()) context.blocking_done_ns = std::max(context.blocking_done_ns, end_ns);
  context.done_ns = std::max(context.done_ns, end_ns);
  context.root().done_ns = std::max(context.root().done_ns, end_ns);
}

int64_t submit(Stream& stream, const Work& work) {
  if (stream.capture != nullptr) {
    capture_work(stream, work);
    return 0;
  }
  limit_pending_effects();
  // The clock is read last, so that on an idle stream the whole call falls between a pair of
  // events.
  const int64_t end_ns = run(work, *stream.context, work_start_ns(stream, now_ns()));
  enqueue(stream, end_ns, false);
  return end_ns;
}

void finish(Lock& lock, Context& context, int64_t end_ns) {
  const int64_t fault_ns = context.root().fault_ns;
  const bool has_effects = !driver().pending_effects.empty();
  lock.unlock();
  wait_until(std::min(end_ns, fault_ns));
  if (has_effects) {
    const Lock again = lock_driver();
    apply_due_effects();
  }
  require(end_ns < fault_ns, CUDA_ERROR_LAUNCH_FAILED);
}

}  // namespace gtime::sim
