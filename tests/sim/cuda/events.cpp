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

int64_t fire_ns(const Event& event) { return event.fired != nullptr ? *event.fired : 0; }

// An event without timing needs no room in the queue.
Stream& stream_to_record_on(Lock& lock, CUstream handle, CUevent event_handle) {
  const Event* event = driver().events.find(event_handle);
  if (event == nullptr || event->timed) return stream_with_room(lock, handle);
  Stream& stream = find_stream(handle);
  check_stream_use(stream);
  return stream;
}

// Returns the host time that the call takes.
int64_t record(CUevent handle, CUstream stream_handle, bool external, int64_t submit_ns) {
  Lock lock = lock_driver();
  Stream& stream = stream_to_record_on(lock, stream_handle, handle);
  Event& event = find_event(handle);
  require(event.context == stream.context, CUDA_ERROR_INVALID_HANDLE);
  if (external) {
    require(stream.capture != nullptr, CUDA_ERROR_ILLEGAL_STATE);
    capture_work(stream, event_work(handle, CU_GRAPH_NODE_TYPE_EVENT_RECORD));
  } else if (stream.capture != nullptr) {
    event.capture_id = stream.capture->id;
    event.frontier = stream.frontier;
  } else {
    const auto kind = event.timed ? Command::Kind::kTimedEvent : Command::Kind::kUntimedEvent;
    event.capture_id = 0;
    event.fired = submit(stream, {.kind = kind, .submit_ns = submit_ns});
  }
  return event.timed ? kRecordCallNs : kUntimedRecordCallNs;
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
  spin_until(submit_ns + record(handle, stream, flags == CU_EVENT_RECORD_EXTERNAL, submit_ns));
}

void context_record_event(CUcontext context_handle, CUevent handle) {
  const Lock lock = lock_driver();
  Event& event = find_event(handle);
  require(event.context == &driver().contexts.get(context_handle), CUDA_ERROR_INVALID_HANDLE);
  check_not_capturing(*event.context);
  event.capture_id = 0;
  event.fired = end_of_work(*event.context);
  *event.fired = std::max(*event.fired, now_ns());
}

CUresult event_query(CUevent handle) {
  // Read first, so that a fault just before the event cannot pass for success.
  const int64_t time_ns = now_ns();
  const Lock lock = lock_driver();
  return fire_ns(event_to_read(handle)) <= time_ns ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

void event_synchronize(CUevent handle) {
  Lock lock = lock_driver();
  const Event& event = event_to_read(handle);
  const Moment fired = event.fired;
  if (fired != nullptr) finish(lock, *event.context, fired);
}

CUresult event_elapsed_time(float* elapsed_ms, CUevent start, CUevent stop) {
  float& result = required(elapsed_ms);
  const int64_t time_ns = now_ns();
  const Lock lock = lock_driver();
  const Event& first = event_to_read(start);
  const Event& last = event_to_read(stop);
  if (!first.timed || !last.timed || first.fired == nullptr || last.fired == nullptr ||
      first.context != last.context) {
    return CUDA_ERROR_INVALID_HANDLE;
  }
  if (std::max(*first.fired, *last.fired) > time_ns) return CUDA_ERROR_NOT_READY;
  result = static_cast<float>(static_cast<double>(*last.fired - *first.fired) * 1e-6);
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
    submit(stream, {.kind = Command::Kind::kWait,
                    .awaited = {event.fired != nullptr ? event.fired : make_moment(0)}});
  }
}

}  // namespace gtime::sim
