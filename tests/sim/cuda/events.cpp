#include <algorithm>

#include "api.h"
#include "internal.h"

namespace gtime::sim {
namespace {

Event& find_event(CUevent handle) {
  Event& event = driver().events.get(handle);
  require_healthy(*event.context);
  return event;
}

Event& event_to_read(CUevent handle) {
  Event& event = find_event(handle);
  check_not_captured(event);
  check_unsafe_call();
  apply_due_effects();
  return event;
}

void record(CUevent handle, CUstream stream_handle, bool external, int64_t submit_ns) {
  Lock lock = lock_driver();
  Stream& stream = stream_with_room(lock, stream_handle);
  Event& event = find_event(handle);
  require(event.context == stream.context, CUDA_ERROR_INVALID_HANDLE);
  if (external) {
    require(stream.capture != nullptr, CUDA_ERROR_ILLEGAL_STATE);
    capture_work(stream, event_work(handle, CU_GRAPH_NODE_TYPE_EVENT_RECORD));
  } else if (stream.capture != nullptr) {
    event.capture_id = stream.capture->id;
    event.frontier = stream.frontier;
  } else {
    // An event that takes no timestamp costs the device nothing.
    const int64_t gap_ns = event.timed ? kGapBeforeEventNs : 0;
    event.capture_id = 0;
    event.fire_ns = std::max(submit_ns + kEventLatencyNs, ready_ns(stream) + gap_ns);
    enqueue(stream, event.fire_ns, event.timed || stream.ends_in_event);
  }
}

}  // namespace

Work event_work(CUevent handle, CUgraphNodeType type) {
  return {.type = type, .event = handle, .event_id = find_event(handle).id};
}

void event_create(CUevent* handle, unsigned flags) {
  CUevent& result = required(handle);
  const bool timed = (flags & CU_EVENT_DISABLE_TIMING) == 0;
  require(flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS));
  require(!timed || (flags & CU_EVENT_INTERPROCESS) == 0);
  const Lock lock = lock_driver();
  Context& context = current_context();
  Event& event = driver().events.create();
  event.id = next_id();
  event.context = &context;
  event.timed = timed;
  result = driver().events.handle(event);
}

void event_destroy(CUevent handle) {
  const Lock lock = lock_driver();
  driver().events.destroy(find_event(handle));
}

void event_record(CUevent handle, CUstream stream) {
  event_record_with_flags(handle, stream, CU_EVENT_RECORD_DEFAULT);
}

void event_record_with_flags(CUevent handle, CUstream stream, unsigned flags) {
  const int64_t submit_ns = now_ns();
  require(flags <= CU_EVENT_RECORD_EXTERNAL);
  record(handle, stream, flags == CU_EVENT_RECORD_EXTERNAL, submit_ns);
  spin_until(submit_ns + kRecordCallNs);
}

void context_record_event(CUcontext context_handle, CUevent handle) {
  const Lock lock = lock_driver();
  Event& event = find_event(handle);
  require(event.context == &driver().contexts.get(context_handle), CUDA_ERROR_INVALID_HANDLE);
  check_not_capturing(*event.context);
  event.capture_id = 0;
  event.fire_ns = std::max(now_ns(), event.context->done_ns);
}

CUresult event_query(CUevent handle) {
  // Read first, so that a fault just before the event cannot pass for success.
  const int64_t time_ns = now_ns();
  const Lock lock = lock_driver();
  return event_to_read(handle).fire_ns <= time_ns ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

void event_synchronize(CUevent handle) {
  Lock lock = lock_driver();
  const Event& event = event_to_read(handle);
  finish(lock, *event.context, event.fire_ns);
}

CUresult event_elapsed_time(float* elapsed_ms, CUevent start, CUevent stop) {
  float& result = required(elapsed_ms);
  const int64_t time_ns = now_ns();
  const Lock lock = lock_driver();
  const Event& first = event_to_read(start);
  const Event& last = event_to_read(stop);
  if (!first.timed || !last.timed || first.fire_ns == 0 || last.fire_ns == 0 ||
      first.context != last.context) {
    return CUDA_ERROR_INVALID_HANDLE;
  }
  if (std::max(first.fire_ns, last.fire_ns) > time_ns) return CUDA_ERROR_NOT_READY;
  result = static_cast<float>(static_cast<double>(last.fire_ns - first.fire_ns) * 1e-6);
  return CUDA_SUCCESS;
}

void stream_wait_event(CUstream stream_handle, CUevent handle, unsigned flags) {
  require(flags <= CU_EVENT_WAIT_EXTERNAL);
  Lock lock = lock_driver();
  Stream& stream = stream_with_room(lock, stream_handle);
  Event& event = find_event(handle);
  if (flags == CU_EVENT_WAIT_EXTERNAL) {
    require(stream.capture != nullptr, CUDA_ERROR_ILLEGAL_STATE);
    capture_work(stream, event_work(handle, CU_GRAPH_NODE_TYPE_WAIT_EVENT));
  } else if (stream.capture != nullptr || event.capture_id != 0) {
    capture_wait(stream, event);
  } else {
    enqueue(stream, std::max(ready_ns(stream), event.fire_ns), stream.ends_in_event);
  }
}

}  // namespace gtime::sim
