#pragma once

// The calls that wait for the GPU, or allocate and free memory: their part of the hook list, and
// their handlers.

#include "hip/launch_handlers.hpp"

// clang-format off
#define GTIME_TRACED(X, name, kind, ...) X(name, on_blocking_call<CallKind::kind>, name, __VA_ARGS__)
#define GTIME_WITH_FLAGS (void** at, size_t n, unsigned flags), (at, n, flags)

#define GTIME_HIP_BLOCKING_HOOKS(X) \
  X(hipDeviceSynchronize,     on_device_synchronize, hipDeviceSynchronize, (), ()) \
  X(hipStreamSynchronize,     on_stream_synchronize<NullStream::legacy>,     hipStreamSynchronize, (void* s), (s)) \
  X(hipStreamSynchronize_spt, on_stream_synchronize<NullStream::per_thread>, hipStreamSynchronize, (void* s), (s)) \
  X(hipEventSynchronize,      on_event_synchronize,  hipEventSynchronize, (void* e), (e)) \
  GTIME_TRACED(X, hipMalloc,             allocate, (void** at, size_t n), (at, n)) \
  GTIME_TRACED(X, hipMallocManaged,      allocate, GTIME_WITH_FLAGS) \
  GTIME_TRACED(X, hipExtMallocWithFlags, allocate, GTIME_WITH_FLAGS) \
  GTIME_TRACED(X, hipMallocPitch,        allocate, (void** at, size_t* pitch, size_t w, size_t h), (at, pitch, w, h)) \
  GTIME_TRACED(X, hipMemCreate,          allocate, (void** h, size_t n, const void* p, unsigned long long f), (h, n, p, f)) \
  GTIME_TRACED(X, hipMemSetAccess,       allocate, (void* at, size_t n, const void* a, size_t count), (at, n, a, count)) \
  GTIME_TRACED(X, hipFree,               free, (void* at), (at)) \
  GTIME_TRACED(X, hipMemUnmap,           free, (void* at, size_t n), (at, n)) \
  GTIME_TRACED(X, hipMemRelease,         free, (void* h), (h)) \
  GTIME_TRACED(X, hipHostMalloc,         allocate_pinned, GTIME_WITH_FLAGS) \
  GTIME_TRACED(X, hipHostAlloc,          allocate_pinned, GTIME_WITH_FLAGS) \
  GTIME_TRACED(X, hipMallocHost,         allocate_pinned, (void** at, size_t n), (at, n)) \
  GTIME_TRACED(X, hipHostRegister,       allocate_pinned, (void* at, size_t n, unsigned flags), (at, n, flags)) \
  GTIME_TRACED(X, hipHostFree,           free_pinned, (void* at), (at)) \
  GTIME_TRACED(X, hipFreeHost,           free_pinned, (void* at), (at)) \
  GTIME_TRACED(X, hipHostUnregister,     free_pinned, (void* at), (at))
// clang-format on

namespace gtime::hip {

constexpr auto on_device_synchronize = [](auto real) {
  const Error result = trace_blocking(CallKind::device_synchronize, real);
  if (result == kSuccess) after_synchronize({});
  return result;
};

template <NullStream Meaning>
constexpr auto on_stream_synchronize = [](auto real, void* stream) {
  const Error result = on_blocking_call<CallKind::stream_synchronize>(real, stream);
  if (result != kSuccess) return result;
  after_synchronize({explicit_stream(Meaning, stream)});
  flush_overdue_timestamps();
  return result;
};

constexpr auto on_event_synchronize = [](auto real, void* event) {
  const Error result = on_blocking_call<CallKind::event_synchronize>(real, event);
  if (result == kSuccess) flush_overdue_timestamps();
  return result;
};

}  // namespace gtime::hip
