#pragma once

// What event_interval.hpp needs of AMD's HIP runtime.

#ifndef __HIP_PLATFORM_AMD__
#define __HIP_PLATFORM_AMD__
#endif
#include <hip/hip_runtime_api.h>

#include <exception>
#include <thread>

#include "backend.hpp"
#include "types.hpp"

// For the per-thread default stream HIP renames this call, to one that ROCm 5.2 does not export.
#pragma push_macro("hipEventRecord")
#ifdef hipEventRecord
#undef hipEventRecord
extern "C" hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream);
#endif

namespace gtime {
inline namespace GTIME_DETAIL_NAMESPACE {
namespace timer_backend {

using timer_detail::Milliseconds;
using Stream = hipStream_t;
using Event = hipEvent_t;

constexpr TimerBackend kBackend = TimerBackend::hip;
constexpr int kInvalidHandle = hipErrorInvalidHandle;
constexpr int kCapturedEvent = hipErrorCapturedEvent;

constexpr Milliseconds resolution() { return std::chrono::microseconds(1); }

inline std::string describe(hipError_t error) {
  const std::string name = hipGetErrorName(error);
  const std::string text = hipGetErrorString(error);
  return text == name ? name : name + " (" + text + ")";
}

inline void check(hipError_t result, const char* call) {
  if (result == hipSuccess) return;
  throw TimerError(std::string(call) + " failed with " + describe(result), result);
}

inline Stream explicit_handle(Stream stream) {
#ifdef HIP_API_PER_THREAD_DEFAULT_STREAM
  if (stream == nullptr) return hipStreamPerThread;
#endif
  return stream;
}

inline bool is_default(Stream stream) {
#ifdef hipStreamLegacy
  if (stream == hipStreamLegacy) return true;
#endif
  return stream == nullptr || stream == hipStreamPerThread;
}

inline int current_device() {
  int device = 0;
  check(hipGetDevice(&device), "hipGetDevice");
  return device;
}

inline void set_device(int device) { check(hipSetDevice(device), "hipSetDevice"); }

template <class Calls>
void call_on_another_thread(Calls& calls) {
  // Unlike hipGetDevice, this leaves the last error alone.
  const int device = hipGetStreamDeviceId(nullptr);
  std::exception_ptr failure;
  std::thread([&] {
    try {
      if (device >= 0) set_device(device);
      calls();
    } catch (...) {
      failure = std::current_exception();
    }
  }).join();
  if (failure) std::rethrow_exception(failure);
}

// Before ROCm 7 every call replaces its thread's last error, with success too.
constexpr bool kSuccessErasesError = HIP_VERSION_MAJOR < 7;

inline hipError_t unread_error() {
  const hipError_t error = hipPeekAtLastError();
  return error == hipErrorNotReady ? hipSuccess : error;
}

// No other thread can reach this thread's own stream.
inline void check_can_record(Stream stream) {
  if (!kSuccessErasesError || explicit_handle(stream) != hipStreamPerThread) return;
  const hipError_t error = unread_error();
  if (error == hipSuccess) return;
  throw TimerError("an earlier call failed with " + describe(error) +
                       ", which a record on the per-thread stream would erase; read it with "
                       "hipGetLastError() first",
                   error);
}

// What our calls leave, not-ready too, is cleared: a failure is thrown instead.
template <class Calls>
void sparing_last_error(Calls calls) {
  const bool program_has_error = unread_error() != hipSuccess;
  if (program_has_error && kSuccessErasesError) return call_on_another_thread(calls);
  try {
    calls();
  } catch (...) {
    if (!program_has_error) static_cast<void>(hipGetLastError());
    throw;
  }
  if (!program_has_error) static_cast<void>(hipGetLastError());
}

inline Event create_event() {
  Event event = nullptr;
  check(hipEventCreate(&event), "hipEventCreate");
  return event;
}

inline void destroy_event(Event event) { check(hipEventDestroy(event), "hipEventDestroy"); }

inline bool is_capturing(Stream stream) {
  hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
  check(hipStreamIsCapturing(explicit_handle(stream), &status), "hipStreamIsCapturing");
  return status != hipStreamCaptureStatusNone;
}

inline void record_now(Event event, Stream stream) {
  check(hipEventRecord(event, explicit_handle(stream)), "hipEventRecord");
}

// ROCm 6.3 and older have no hipEventRecordWithFlags. Adding the node by hand needs none.
inline void record_in_graph(Event event, Stream stream) {
  stream = explicit_handle(stream);
  hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
  hipGraph_t graph = nullptr;
  const hipGraphNode_t* last_nodes = nullptr;
  size_t count = 0;
  check(hipStreamGetCaptureInfo_v2(stream, &status, nullptr, &graph, &last_nodes, &count),
        "hipStreamGetCaptureInfo_v2");
  if (status != hipStreamCaptureStatusActive) {
    check(hipErrorStreamCaptureInvalidated, "the capture");
  }
  hipGraphNode_t node = nullptr;
  check(hipGraphAddEventRecordNode(&node, graph, count > 0 ? last_nodes : nullptr, count, event),
        "hipGraphAddEventRecordNode");
  check(hipStreamUpdateCaptureDependencies(stream, &node, 1, hipStreamSetCaptureDependencies),
        "hipStreamUpdateCaptureDependencies");
}

// False while either event is pending. hipEventQuery and hipEventSynchronize are never used: they
// look at the event's stream, which may be gone, and can spoil a capture.
inline bool try_read(Event start, Event stop, float& elapsed_ms) {
  const hipError_t result = hipEventElapsedTime(&elapsed_ms, start, stop);
  if (result == hipErrorNotReady) return false;
  check(result, "hipEventElapsedTime");
  return true;
}

inline void pause_for(Event /*start*/, Event /*stop*/) { std::this_thread::yield(); }

}  // namespace timer_backend
}  // namespace GTIME_DETAIL_NAMESPACE
}  // namespace gtime

#pragma pop_macro("hipEventRecord")
