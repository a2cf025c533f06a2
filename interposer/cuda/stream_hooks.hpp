#pragma once

// The hooks of the stream commands and waits that gtime does not time, but must know of in order to
// place its markers: their part of the hook list, and their handlers.

#include <cuda.h>

#include <tuple>

#include "cuda/handlers.hpp"
#include "cuda/newer_calls.hpp"
#include "graph/updates.hpp"
#include "launch/other_commands.hpp"
#include "vendor/created_streams.hpp"

// clang-format off
#define GTIME_EITHER_STREAM(X, name, suffix, handler, ...) \
  X(name,         handler<NullStream::legacy>,     __VA_ARGS__) \
  X(name##suffix, handler<NullStream::per_thread>, __VA_ARGS__)
#define GTIME_ON_STREAM(X, name, ...) GTIME_EITHER_STREAM(X, name, _ptsz, __VA_ARGS__)
#define GTIME_COMMAND(X, name, ...) GTIME_ON_STREAM(X, name, on_command, __VA_ARGS__)
#define GTIME_IN_BOTH_FORMS(X, name, ...) GTIME_ON_STREAM(X, name, __VA_ARGS__) GTIME_ON_STREAM(X, name##_v2, __VA_ARGS__)
#define GTIME_VALUE(Value) (CUstream s, CUdeviceptr at, Value v, unsigned f), (s, at, v, f)
#define GTIME_RESOURCES (unsigned n, CUgraphicsResource* r, CUstream s), (n, r, s)
#define GTIME_SEMAPHORES(Parameters) (const CUexternalSemaphore* e, const Parameters* p, unsigned n, CUstream s), (e, p, n, s)
#define GTIME_PREFETCH_BATCH \
  (CUdeviceptr* at, size_t* sizes, size_t n, CUmemLocation* to, size_t* i, size_t m, unsigned long long f, CUstream s), (at, sizes, n, to, i, m, f, s)

#define GTIME_CUDA_STREAM_HOOKS(X) \
  X(cuStreamCreate,             on_stream_create, (CUstream* s, unsigned f), (s, f)) \
  X(cuStreamCreateWithPriority, on_stream_create, (CUstream* s, unsigned f, int p), (s, f, p)) \
  X(cuGreenCtxStreamCreate,     on_stream_create, (CUstream* s, CUgreenCtx g, unsigned f, int p), (s, g, f, p)) \
  X(cuStreamDestroy,            on_stream_destroy,      (CUstream s), (s)) \
  X(cuStreamDestroy_v2,         on_stream_destroy,      (CUstream s), (s)) \
  X(cuCtxSynchronize,           on_context_synchronize, (), ()) \
  X(cuCtxSynchronize_v2,        on_context_synchronize, (CUcontext c), (c)) \
  X(cuEventSynchronize,         on_event_synchronize,   (CUevent e), (e)) \
  X(cuCtxWaitEvent,             on_context_command,     (CUcontext c, CUevent e), (c, e)) \
  X(cuGreenCtxWaitEvent,        on_context_command,     (CUgreenCtx c, CUevent e), (c, e)) \
  GTIME_ON_STREAM(X, cuStreamSynchronize,    on_stream_synchronize, (CUstream s), (s)) \
  GTIME_ON_STREAM(X, cuStreamQuery,          on_stream_query,       (CUstream s), (s)) \
  GTIME_ON_STREAM(X, cuEventRecord,          on_event_record, (CUevent e, CUstream s), (e, s)) \
  GTIME_ON_STREAM(X, cuEventRecordWithFlags, on_event_record, (CUevent e, CUstream s, unsigned f), (e, s, f)) \
  GTIME_ON_STREAM(X, cuStreamWaitEvent,      on_event_wait,   (CUstream s, CUevent e, unsigned f), (s, e, f)) \
  GTIME_ON_STREAM(X, cuLaunchHostFunc,       on_host_wait,    (CUstream s, CUhostFn fn, void* data), (s, fn, data)) \
  GTIME_ON_STREAM(X, cuLaunchHostFunc_v2,    on_host_wait,    (CUstream s, CUhostFn fn, void* data, unsigned mode), (s, fn, data, mode)) \
  GTIME_ON_STREAM(X, cuStreamAddCallback,    on_host_wait,    (CUstream s, CUstreamCallback fn, void* data, unsigned f), (s, fn, data, f)) \
  GTIME_ON_STREAM(X, cuWaitExternalSemaphoresAsync, on_host_wait, GTIME_SEMAPHORES(CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS)) \
  GTIME_IN_BOTH_FORMS(X, cuStreamWaitValue32,  on_host_wait, GTIME_VALUE(cuuint32_t)) \
  GTIME_IN_BOTH_FORMS(X, cuStreamWaitValue64,  on_host_wait, GTIME_VALUE(cuuint64_t)) \
  GTIME_IN_BOTH_FORMS(X, cuStreamWriteValue32, on_command,   GTIME_VALUE(cuuint32_t)) \
  GTIME_IN_BOTH_FORMS(X, cuStreamWriteValue64, on_command,   GTIME_VALUE(cuuint64_t)) \
  GTIME_IN_BOTH_FORMS(X, cuStreamBatchMemOp,   on_memory_operations, (CUstream s, unsigned n, CUstreamBatchMemOpParams* p, unsigned f), (s, n, p, f)) \
  GTIME_COMMAND(X, cuSignalExternalSemaphoresAsync, GTIME_SEMAPHORES(CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS)) \
  GTIME_COMMAND(X, cuGraphicsMapResources,   GTIME_RESOURCES) \
  GTIME_COMMAND(X, cuGraphicsUnmapResources, GTIME_RESOURCES) \
  GTIME_COMMAND(X, cuStreamAttachMemAsync,   (CUstream s, CUdeviceptr at, size_t n, unsigned f), (s, at, n, f)) \
  GTIME_COMMAND(X, cuMemAllocAsync,          (CUdeviceptr* at, size_t n, CUstream s), (at, n, s)) \
  GTIME_COMMAND(X, cuMemAllocFromPoolAsync,  (CUdeviceptr* at, size_t n, CUmemoryPool p, CUstream s), (at, n, p, s)) \
  GTIME_COMMAND(X, cuMemMapArrayAsync,       (CUarrayMapInfo* list, unsigned n, CUstream s), (list, n, s)) \
  GTIME_COMMAND(X, cuMemPrefetchAsync,       (CUdeviceptr at, size_t n, CUdevice to, CUstream s), (at, n, to, s)) \
  GTIME_COMMAND(X, cuMemPrefetchAsync_v2,    (CUdeviceptr at, size_t n, CUmemLocation to, unsigned f, CUstream s), (at, n, to, f, s)) \
  GTIME_COMMAND(X, cuMemPrefetchBatchAsync,           GTIME_PREFETCH_BATCH) \
  GTIME_COMMAND(X, cuMemDiscardAndPrefetchBatchAsync, GTIME_PREFETCH_BATCH) \
  GTIME_COMMAND(X, cuMemDiscardBatchAsync,    (CUdeviceptr* at, size_t* sizes, size_t n, unsigned long long f, CUstream s), (at, sizes, n, f, s)) \
  GTIME_COMMAND(X, cuMemBatchDecompressAsync, (CUmemDecompressParams* p, size_t n, unsigned f, size_t* failed, CUstream s), (p, n, f, failed, s))
// clang-format on

namespace gtime::cuda {

template <NullStream Meaning, class... Arguments>
CommandStream stream_in(Arguments... arguments) {
  return command_stream(explicit_stream(Meaning, std::get<CUstream>(std::tuple(arguments...))));
}

constexpr auto on_stream_create = [](auto real, auto... arguments) {
  const CUresult result = real(arguments...);
  if (result == CUDA_SUCCESS) CreatedStreams::add();
  return result;
};

constexpr auto on_stream_destroy = [](auto real, CUstream stream) {
  // Before, since another thread may be given the handle as soon as it is free.
  before_command({stream});
  before_stream_destroy(stream);
  const CUresult result = destroy_stream(stream, [&] { return real(stream); });
  if (result == CUDA_SUCCESS) CreatedStreams::remove();
  return result;
};

template <NullStream Meaning>
constexpr auto on_command = [](auto real, auto... arguments) {
  before_command(stream_in<Meaning>(arguments...));
  return real(arguments...);
};

constexpr auto on_context_command = [](auto real, auto... arguments) {
  before_command({});
  return real(arguments...);
};

inline CUresult after_wait(CUresult result) {
  if (result == CUDA_SUCCESS) instrument_waiting_graphs();
  return result;
}

constexpr auto on_event_synchronize = [](auto real, CUevent event) {
  before_synchronize();
  return after_wait(trace_blocking(CallKind::event_synchronize, [&] { return real(event); }));
};

constexpr auto on_context_synchronize = [](auto real, auto... context) {
  before_synchronize();
  const CUresult result =
      trace_blocking(CallKind::device_synchronize, [&] { return real(context...); });
  if (result == CUDA_SUCCESS) after_synchronize({});
  return after_wait(result);
};

template <NullStream Meaning>
constexpr auto on_stream_query = [](auto real, CUstream stream) {
  before_synchronize();
  const CUresult result = real(stream);
  if (result == CUDA_SUCCESS) after_synchronize(stream_in<Meaning>(stream));
  return after_wait(result);
};

template <NullStream Meaning>
constexpr auto on_stream_synchronize = [](auto real, CUstream stream) {
  return on_stream_query<Meaning>(
      [&](CUstream same) { return on_blocking_call<CallKind::stream_synchronize>(real, same); },
      stream);
};

template <NullStream Meaning>
constexpr auto on_event_record = [](auto real, CUevent event, auto... rest) {
  const CommandStream stream = stream_in<Meaning>(rest...);
  before_command(stream);
  const CUresult result = real(event, rest...);
  Driver* driver = result == CUDA_SUCCESS ? real.vendor() : nullptr;
  if (driver != nullptr) after_event_record(*driver, stream, event);
  return result;
};

template <NullStream Meaning>
constexpr auto on_event_wait = [](auto real, CUstream handle, CUevent event, unsigned flags) {
  const CommandStream stream = stream_in<Meaning>(handle);
  Driver* driver = real.vendor();
  if (driver != nullptr) before_event_wait(*driver, stream);
  const CUresult result = real(handle, event, flags);
  if (driver != nullptr && result == CUDA_SUCCESS) after_event_wait(*driver, stream, event);
  return result;
};

template <NullStream Meaning>
constexpr auto on_host_wait = [](auto real, auto... arguments) {
  const CommandStream stream = stream_in<Meaning>(arguments...);
  Driver* driver = real.vendor();
  if (driver != nullptr) before_host_wait(*driver, stream);
  const CUresult result = real(arguments...);
  if (driver != nullptr && result == CUDA_SUCCESS) after_host_wait(*driver, stream);
  return result;
};

template <NullStream Meaning>
constexpr auto on_memory_operations =
    [](auto real, CUstream stream, unsigned count, CUstreamBatchMemOpParams* list, unsigned flags) {
      const bool waits = list != nullptr && std::any_of(list, list + count, [](const auto& each) {
                           return each.operation == CU_STREAM_MEM_OP_WAIT_VALUE_32 ||
                                  each.operation == CU_STREAM_MEM_OP_WAIT_VALUE_64;
                         });
      return waits ? on_host_wait<Meaning>(real, stream, count, list, flags)
                   : on_command<Meaning>(real, stream, count, list, flags);
    };

}  // namespace gtime::cuda
