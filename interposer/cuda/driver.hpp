#pragma once

// The CUDA driver, libcuda.so.1, behind the Vendor interface.

#include <cuda.h>

#include "cuda/graph_reader.hpp"
#include "loader/routes.hpp"
#include "vendor/handle_names.hpp"
#include "vendor/open_captures.hpp"
#include "vendor/transfer.hpp"
#include "vendor/vendor.hpp"

static_assert(CUDA_VERSION >= 13000, "gtime needs the headers of CUDA 13.0 or later");

// The driver functions that the shim calls: those that every driver since CUDA 10.1 has, then
// those that it can do without.
// clang-format off
#define GTIME_CUDA_REQUIRED(X) \
  X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuCtxPopCurrent_v2) X(cuCtxPushCurrent_v2) \
  X(cuDeviceGetAttribute) X(cuDeviceGetName) X(cuDeviceGetUuid) X(cuDeviceTotalMem_v2) \
  X(cuDevicePrimaryCtxGetState) X(cuDevicePrimaryCtxRelease) X(cuDevicePrimaryCtxRetain) \
  X(cuDriverGetVersion) X(cuEventCreate) X(cuEventElapsedTime) X(cuEventQuery) X(cuEventRecord) \
  X(cuStreamGetCtx) X(cuStreamIsCapturing) X(cuThreadExchangeStreamCaptureMode)
#define GTIME_CUDA_OPTIONAL(X) \
  X(cuCtxFromGreenCtx) X(cuDeviceGetUuid_v2) X(cuDevicePrimaryCtxRelease_v2) X(cuFuncGetName) \
  X(cuFuncLoad) X(cuKernelGetFunction) X(cuKernelGetName) X(cuStreamGetGreenCtx) X(cuStreamGetId) \
  X(cuFuncGetAttribute) X(cuPointerGetAttributes) X(cuStreamGetCaptureInfo_v2) X(cuStreamGetCaptureInfo_v3) \
  X(cuEventElapsedTime_v2) X(cuGetErrorName) X(cuStreamQuery) X(cuStreamGetFlags) \
  X(cuLaunchKernelEx) X(cuMemHostAlloc) X(cuModuleGetFunction) X(cuModuleLoadData) \
  X(cuCtxGetDevResource) X(cuCtxGetExecAffinity) X(cuCtxGetStreamPriorityRange) X(cuCtxGetId)
// clang-format on

namespace gtime::cuda {

// One loaded CUDA driver.
class Driver final : public Vendor {
 public:
  static constexpr VendorLibrary kLibrary{"libcuda.so", "cuEventElapsedTime"};
  static constexpr CUresult kNoLibrary = CUDA_ERROR_NOT_INITIALIZED;
  static constexpr const char* kIncompleteWarning =
      "this CUDA driver lacks calls that timing needs; the program runs untimed";

  // Makes a context current for a while, leaving the thread's context stack as it was.
  class CurrentContext {
   public:
    CurrentContext(const Driver& driver, ContextHandle context);
    CurrentContext(const CurrentContext&) = delete;
    CurrentContext& operator=(const CurrentContext&) = delete;
    ~CurrentContext();
    explicit operator bool() const { return current_ || pushed_; }

   private:
    const Driver& driver_;
    bool current_;
    bool pushed_;
  };

  explicit Driver(const void* library);
  bool is_complete() const { return complete_; }

  ContextHandle current_context() const override {
    CUcontext context = nullptr;
    api_.cuCtxGetCurrent(&context);
    return context;
  }
  bool runs_now(StreamHandle stream) override;
  // A capture that began through a call without a hook must still get no event of ours.
  bool still_runs_now(StreamHandle stream) override { return runs_now(stream); }
  std::optional<StreamKey> identify(StreamHandle stream) override;
  bool record(EventHandle event, StreamHandle stream) override;
  std::optional<StreamInfo> describe_stream(StreamHandle stream) override;
  ContextInfo describe_context(ContextHandle context, StreamHandle stream) override;
  std::optional<uint64_t> context_id(ContextHandle context) override;
  std::string kernel_name(WorkHandle kernel, StreamHandle stream) override;
  bool load_kernel(WorkHandle kernel, ContextHandle context) override;
  std::optional<Resources> resources(WorkHandle kernel, ContextHandle context) override;
  NodeHandle captured_node(StreamHandle stream) override;
  size_t create_events(ContextHandle context, std::span<EventHandle> events,
                       EventKind kind) override;
  std::optional<StampModule> load_stamp_kernels(ContextHandle context, size_t slot_count) override;
  bool launch_stamp_kernel(const StampModule& module, StampKernel kernel, StampSlot* slot,
                           StreamHandle stream) override;
  bool has_timing(EventHandle event) override;
  void wait_briefly(EventHandle event) override;
  Progress query(EventHandle event) override;
  std::optional<int64_t> elapsed_ns(EventHandle from, EventHandle to) override;
  std::string fault_at(EventHandle event) override;
  Progress query_stream(ContextHandle context, StreamHandle stream) override;
  int relax_capture_mode() override;
  void restore_capture_mode(int previous) override;

  GraphInspector& graphs() { return graphs_; }
  // For a capture that is about to begin on the stream.
  Capture describe_capture(CUstream stream);
  Location locate(CUdeviceptr address) const;
  Location locate(const void* address) const {
    return locate(reinterpret_cast<CUdeviceptr>(address));
  }
  int version() const;
  CUdevice current_device() const;
  // The same, or -1 if the current context is known to outlive that device's primary one.
  CUdevice current_primary_device();
  // Null if the handle is bad.
  CUcontext context_of(CUgreenCtx green) const;
  bool is_primary_active(CUdevice device) const;
  // Null for a driver that can be asked for names.
  HandleNames* handle_names() { return api_.cuFuncGetName == nullptr ? &names_ : nullptr; }

 private:
  struct Api {
#define GTIME_DECLARE(name) decltype(&::name) name = nullptr;
    GTIME_CUDA_REQUIRED(GTIME_DECLARE)
    GTIME_CUDA_OPTIONAL(GTIME_DECLARE)
#undef GTIME_DECLARE
  };

  // Null if there is none in the current context.
  CUfunction function_of(WorkHandle kernel) const;
  Device describe_device(CUdevice device) const;
  int attribute(CUdevice_attribute which, CUdevice device) const;
  // The context must be current.
  uint32_t usable_multiprocessors(CUcontext context) const;
  bool is_green(CUstream stream) const;
  bool is_primary(CUcontext context, CUstream stream, CUdevice device) const;

  Api api_;
  bool complete_ = true;
  bool simulated_ = false;
  HandleNames names_;
  GraphCalls graph_calls_;
  GraphInspector graphs_{*this, graph_calls_};
};

}  // namespace gtime::cuda
