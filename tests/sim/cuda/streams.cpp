#include <algorithm>
#include <atomic>

#include "api.h"
#include "internal.h"

namespace gtime::sim {
namespace {

Stream& stream_of_this_thread(Context& context) {
  Stream*& stream = context.stream_of_thread[this_thread().id];
  if (stream == nullptr) stream = &create_stream(context, CU_STREAM_DEFAULT, 0);
  return *stream;
}

Stream& stream_to_wait_for(CUstream handle) {
  Stream& stream = find_stream(handle);
  check_stream_use(stream);
  check_not_capturing(stream);
  check_unsafe_call();
  return stream;
}

bool is_drained(const Stream& stream, int64_t time_ns) {
  const Timeline& timeline = *stream.timeline;
  if (stream.is_legacy()) return !is_held(timeline) && ready_ns(timeline) <= time_ns;
  return timeline.held_commands == 0 && timeline.done_ns <= time_ns;
}

bool satisfies(uint32_t word, uint32_t value, unsigned comparison) {
  switch (comparison) {
    case CU_STREAM_WAIT_VALUE_EQ:
      return word == value;
    case CU_STREAM_WAIT_VALUE_AND:
      return (word & value) != 0;
    case CU_STREAM_WAIT_VALUE_NOR:
      return ~(word | value) != 0;
    default:
      return static_cast<int32_t>(word - value) >= 0;
  }
}

}  // namespace

Stream& create_stream(Context& context, unsigned flags, int priority) {
  Stream& stream = driver().streams.create();
  stream.id = next_id();
  stream.context = &context;
  stream.flags = flags;
  stream.priority = std::clamp(priority, kHighestPriority, 0);
  stream.timeline = std::make_shared<Timeline>(
      Timeline{.context = &context, .is_blocking = stream.is_blocking()});
  return stream;
}

Stream& find_stream(CUstream handle) {
  if (handle == nullptr) {
    handle = this_thread().in_per_thread_call ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  }
  if (handle == CU_STREAM_LEGACY) return *current_context().legacy_stream;
  if (handle == CU_STREAM_PER_THREAD) return stream_of_this_thread(current_context());
  Stream& stream = driver().streams.get(handle);
  require_healthy(*stream.context);
  return stream;
}

Stream& stream_with_room(Lock& lock, CUstream handle) {
  for (;;) {
    Stream& stream = find_stream(handle);
    check_stream_use(stream);
    const Moment room = room_for(stream, 1);
    if (stream.capture != nullptr || room == nullptr || *room <= now_ns()) return stream;
    finish(lock, *stream.context, room);
    lock.lock();
  }
}

void stream_create(CUstream* handle, unsigned flags) {
  stream_create_with_priority(handle, flags, 0);
}

void stream_create_with_priority(CUstream* handle, unsigned flags, int priority) {
  CUstream& result = required(handle);
  require(flags <= CU_STREAM_NON_BLOCKING);
  const Lock lock = lock_driver();
  result = driver().streams.handle(create_stream(current_context(), flags, priority));
}

// Pending work carries on: nothing that it needs belongs to the stream.
void stream_destroy(CUstream handle) {
  const Lock lock = lock_driver();
  Stream& stream = driver().streams.get(handle);
  require_healthy(*stream.context);
  leave_capture(stream);
  driver().streams.destroy(stream);
}

CUresult stream_query(CUstream handle) {
  const Lock lock = lock_driver();
  // Read first, so that a fault just before the end cannot pass for success.
  const int64_t time_ns = now_ns();
  apply_due_effects();
  return is_drained(stream_to_wait_for(handle), time_ns) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

void stream_synchronize(CUstream handle) {
  Lock lock = lock_driver();
  const Stream& stream = stream_to_wait_for(handle);
  finish(lock, *stream.context, end_of_work(stream));
}

void stream_wait_value(CUstream handle, CUdeviceptr address, cuuint32_t value, unsigned flags) {
  Lock lock = lock_driver();
  Stream& stream = stream_with_room(lock, handle);
  check_not_capturing(stream);
  require(address % sizeof value == 0 && find_range(address, sizeof value) != nullptr);
  const auto is_open = [=, comparison = flags & ~unsigned{CU_STREAM_WAIT_VALUE_FLUSH}] {
    auto* word = reinterpret_cast<uint32_t*>(find_range(address, sizeof value));
    return word == nullptr || satisfies(std::atomic_ref(*word).load(), value, comparison);
  };
  submit(stream, {.kind = Command::Kind::kValueWait,
                  .word_wait = std::make_shared<WordWait>(WordWait{.is_open = is_open})});
}

void stream_get_context(CUstream handle, CUcontext* context) {
  const Lock lock = lock_driver();
  required(context) = driver().contexts.handle(*find_stream(handle).context);
}

void stream_get_id(CUstream handle, unsigned long long* id) {
  const Lock lock = lock_driver();
  Stream& stream = find_stream(handle);
  check_not_capturing(stream);
  required(id) = stream.id;
}

void stream_get_flags(CUstream handle, unsigned* flags) {
  const Lock lock = lock_driver();
  required(flags) = find_stream(handle).flags;
}

void stream_get_priority(CUstream handle, int* priority) {
  const Lock lock = lock_driver();
  required(priority) = find_stream(handle).priority;
}

}  // namespace gtime::sim
