// The few calls of CUDA's runtime that the timer makes, over the driver, because NVIDIA's runtime
// does not run on the simulated one. The two number their errors alike.

#include <cuda.h>
#include <cuda_runtime_api.h>

namespace {

thread_local cudaError_t last_error = cudaSuccess;

// As NVIDIA documents: neither success nor not-ready replaces the last error.
cudaError_t report(CUresult result) {
  const auto error = static_cast<cudaError_t>(result);
  if (error != cudaSuccess && error != cudaErrorNotReady) last_error = error;
  return error;
}

CUresult use_device(int device) {
  CUcontext context = nullptr;
  CUresult result = cuInit(0);
  if (result == CUDA_SUCCESS) result = cuDevicePrimaryCtxRetain(&context, device);
  return result == CUDA_SUCCESS ? cuCtxSetCurrent(context) : result;
}

// A thread's first call puts it on device 0.
template <class... Parameters, class... Arguments>
cudaError_t forward(CUresult (*call)(Parameters...), Arguments... arguments) {
  CUcontext context = nullptr;
  const bool has_context = cuCtxGetCurrent(&context) == CUDA_SUCCESS && context != nullptr;
  const CUresult started = has_context ? CUDA_SUCCESS : use_device(0);
  return report(started == CUDA_SUCCESS ? call(arguments...) : started);
}

cudaStream_t per_thread(cudaStream_t stream) {
  return stream == nullptr ? cudaStreamPerThread : stream;
}

}  // namespace

extern "C" {

cudaError_t cudaPeekAtLastError() { return last_error; }

cudaError_t cudaGetLastError() {
  const cudaError_t error = last_error;
  last_error = cudaSuccess;
  return error;
}

const char* cudaGetErrorName(cudaError_t error) {
  const char* name = "unrecognized error code";
  cuGetErrorName(static_cast<CUresult>(error), &name);
  return name;
}

const char* cudaGetErrorString(cudaError_t error) {
  const char* text = "unrecognized error code";
  cuGetErrorString(static_cast<CUresult>(error), &text);
  return text;
}

cudaError_t cudaSetDevice(int device) { return report(use_device(device)); }
cudaError_t cudaGetDevice(int* device) { return forward(cuCtxGetDevice, device); }

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return forward(cuEventCreate, event, CU_EVENT_DEFAULT);
}
cudaError_t cudaEventDestroy(cudaEvent_t event) { return forward(cuEventDestroy, event); }
cudaError_t cudaEventQuery(cudaEvent_t event) { return forward(cuEventQuery, event); }
cudaError_t cudaEventSynchronize(cudaEvent_t event) { return forward(cuEventSynchronize, event); }

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
  return forward(cuEventElapsedTime, ms, start, end);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return forward(cuEventRecord, event, stream);
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return forward(cuEventRecordWithFlags, event, stream, flags);
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  CUstreamCaptureStatus answer = CU_STREAM_CAPTURE_STATUS_NONE;
  const cudaError_t error = forward(cuStreamIsCapturing, stream, &answer);
  *status = static_cast<cudaStreamCaptureStatus>(answer);
  return error;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  auto exchanged = static_cast<CUstreamCaptureMode>(*mode);
  const cudaError_t error = forward(cuThreadExchangeStreamCaptureMode, &exchanged);
  *mode = static_cast<cudaStreamCaptureMode>(exchanged);
  return error;
}

cudaError_t cudaEventRecord_ptsz(cudaEvent_t event, cudaStream_t stream) {
  return cudaEventRecord(event, per_thread(stream));
}

cudaError_t cudaEventRecordWithFlags_ptsz(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return cudaEventRecordWithFlags(event, per_thread(stream), flags);
}

cudaError_t cudaStreamIsCapturing_ptsz(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return cudaStreamIsCapturing(per_thread(stream), status);
}

}  // extern "C"
