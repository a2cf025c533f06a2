#pragma once

// What event_interval.hpp needs of CUDA's runtime.

#include <cuda_runtime_api.h>

#include "backend.hpp"
#include "types.hpp"

namespace gtime {
inline namespace GTIME_DETAIL_NAMESPACE {
namespace timer_backend {

using timer_detail::Milliseconds;
using Stream = cudaStream_t;
using Event = cudaEvent_t;

constexpr TimerBackend kBackend = TimerBackend::cuda;
constexpr int kInvalidHandle = cudaErrorInvalidResourceHandle;
constexpr int kCapturedEvent = cudaErrorCapturedEvent;

constexpr Milliseconds resolution() { return std::chrono::nanoseconds(500); }

inline void check(cudaError_t result, const char* call) {
  if (result == cudaSuccess) return;
  throw TimerError(std::string(call) + " failed with " + cudaGetErrorName(result) + " (" +
                       cudaGetErrorString(result) + ")",
                   result);
}

// Success and a query's not-ready leave the program's error alone. What our calls leave is cleared:
// a failure is thrown instead.
template <class Calls>
void sparing_last_error(Calls calls) {
  const bool program_has_error = cudaPeekAtLastError() != cudaSuccess;
  try {
    calls();
  } catch (...) {
    if (!program_has_error) cudaGetLastError();
    throw;
  }
  if (!program_has_error) cudaGetLastError();
}

// Any stream can be recorded on while the program has an unread error.
inline void check_can_record(Stream /*stream*/) {}

inline bool is_default(Stream stream) {
  return stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
}

inline int current_device() {
  int device = 0;
  check(cudaGetDevice(&device), "cudaGetDevice");
  return device;
}

inline void set_device(int device) { check(cudaSetDevice(device), "cudaSetDevice"); }

inline Event create_event() {
  Event event = nullptr;
  check(cudaEventCreate(&event), "cudaEventCreate");
  return event;
}

inline void destroy_event(Event event) { check(cudaEventDestroy(event), "cudaEventDestroy"); }

inline bool is_capturing(Stream stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &status), "cudaStreamIsCapturing");
  return status != cudaStreamCaptureStatusNone;
}

inline void record_now(Event event, Stream stream) {
  check(cudaEventRecord(event, stream), "cudaEventRecord");
}

inline void record_in_graph(Event event, Stream stream) {
  check(cudaEventRecordWithFlags(event, stream, cudaEventRecordExternal),
        "cudaEventRecordWithFlags");
}

// In the default mode, looking at any event spoils a capture that any thread has open.
class RelaxedCaptureMode {
 public:
  RelaxedCaptureMode() {
    check(cudaThreadExchangeStreamCaptureMode(&mode_), "cudaThreadExchangeStreamCaptureMode");
  }
  RelaxedCaptureMode(const RelaxedCaptureMode&) = delete;
  RelaxedCaptureMode& operator=(const RelaxedCaptureMode&) = delete;
  ~RelaxedCaptureMode() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

// False while either event is pending.
inline bool try_read(Event start, Event stop, float& elapsed_ms) {
  const RelaxedCaptureMode relaxed;
  // Only a query is sure to report that the work has failed.
  for (Event event : {stop, start}) {
    const cudaError_t result = cudaEventQuery(event);
    if (result == cudaErrorNotReady) return false;
    check(result, "cudaEventQuery");
  }
  const cudaError_t result = cudaEventElapsedTime(&elapsed_ms, start, stop);
  if (result == cudaErrorNotReady) return false;
  check(result, "cudaEventElapsedTime");
  return true;
}

inline void pause_for(Event start, Event stop) {
  const RelaxedCaptureMode relaxed;
  for (Event event : {stop, start}) check(cudaEventSynchronize(event), "cudaEventSynchronize");
}

}  // namespace timer_backend
}  // namespace GTIME_DETAIL_NAMESPACE
}  // namespace gtime
