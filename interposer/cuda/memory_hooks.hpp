#pragma once

// The calls that allocate and free memory, as a part of the hook list. They are only traced.

// clang-format off
#define GTIME_TRACED(X, name, kind, ...) X(name, on_blocking_call<CallKind::kind>, __VA_ARGS__)

#define GTIME_CUDA_MEMORY_HOOKS(X) \
  GTIME_TRACED(X, cuMemAlloc_v2,        allocate, (CUdeviceptr* at, size_t n), (at, n)) \
  GTIME_TRACED(X, cuMemAllocManaged,    allocate, (CUdeviceptr* at, size_t n, unsigned f), (at, n, f)) \
  GTIME_TRACED(X, cuMemAllocPitch_v2,   allocate, (CUdeviceptr* at, size_t* pitch, size_t w, size_t h, unsigned n), (at, pitch, w, h, n)) \
  GTIME_TRACED(X, cuMemCreate,          allocate, \
    (CUmemGenericAllocationHandle* h, size_t n, const CUmemAllocationProp* p, unsigned long long f), (h, n, p, f)) \
  GTIME_TRACED(X, cuMemSetAccess,       allocate, (CUdeviceptr at, size_t n, const CUmemAccessDesc* d, size_t count), (at, n, d, count)) \
  GTIME_TRACED(X, cuMemFree_v2,         free, (CUdeviceptr at), (at)) \
  GTIME_TRACED(X, cuMemUnmap,           free, (CUdeviceptr at, size_t n), (at, n)) \
  GTIME_TRACED(X, cuMemRelease,         free, (CUmemGenericAllocationHandle h), (h)) \
  GTIME_TRACED(X, cuMemAllocHost_v2,    allocate_pinned, (void** at, size_t n), (at, n)) \
  GTIME_TRACED(X, cuMemHostAlloc,       allocate_pinned, (void** at, size_t n, unsigned f), (at, n, f)) \
  GTIME_TRACED(X, cuMemHostRegister_v2, allocate_pinned, (void* at, size_t n, unsigned f), (at, n, f)) \
  GTIME_TRACED(X, cuMemFreeHost,        free_pinned, (void* at), (at)) \
  GTIME_TRACED(X, cuMemHostUnregister,  free_pinned, (void* at), (at))
// clang-format on
