#pragma once

// The part of HIP's binary interface that gtime uses. No one release of ROCm declares all of it,
// and gtime must build where none is installed, so a test holds it against AMD's headers instead.
// The functions are declared for their types alone, and found at run time.

#include <array>
#include <cstddef>
#include <cstdint>

namespace gtime::hip {

using Error = int;
inline constexpr Error kSuccess = 0;
inline constexpr Error kInvalidValue = 1;
inline constexpr Error kNoDevice = 100;
inline constexpr Error kNotReady = 600;
inline constexpr Error kCaptureInvalidated = 901;
inline constexpr Error kGraphUpdateFailure = 910;
inline constexpr Error kUnknown = 999;

inline constexpr uintptr_t kLegacyStream = 1;  // since ROCm 6.2; it means the null stream
inline constexpr uintptr_t kPerThreadStream = 2;
inline constexpr unsigned kStreamNonBlocking = 1;
// hipErrorIllegalAddress. Lower codes are about a call, not about the GPU.
inline constexpr Error kFirstDeviceError = 700;

inline constexpr int kCaptureStatusNone = 0;
inline constexpr int kCaptureModeRelaxed = 2;
inline constexpr unsigned kEventDisableSystemFence = 0x20000000;
inline constexpr unsigned kAnyOrderLaunch = 1;

// As hipRuntimeGetVersion counts.
constexpr int version_of(int major, int minor) { return major * 10'000'000 + minor * 100'000; }

// The flags of gtime's events. An ordinary event writes back the GPU's caches, which slows the next
// kernel. But before ROCm 6.2, hipStreamQuery takes an event without that fence for the end of the
// stream's work, and the program could then read what a kernel has not yet written back.
constexpr unsigned event_flags_for(int version) {
  return version >= version_of(6, 2) ? kEventDisableSystemFence : 0;
}

// hipGraphNodeType, counted from the kernel's, which is 1 before ROCm 5.3 and 0 since.
constexpr int first_node_type_for(int version) { return version >= version_of(5, 3) ? 0 : 1; }
inline constexpr int kKernelNode = 0;
inline constexpr int kChildGraphNode = 4;

struct Dim3 {
  uint32_t x, y, z;
};

// hipLaunchParams.
struct StubLaunchParams {
  void* stub;
  Dim3 grid, block;
  void** arguments;
  size_t shared_bytes;
  void* stream;
};

// hipFunctionLaunchParams.
struct FunctionLaunchParams {
  void* function;
  Dim3 grid, block;
  unsigned shared_bytes;
  void* stream;
  void** arguments;
};

// hipLaunchConfig_t.
struct StubLaunchConfig {
  Dim3 grid, block;
  size_t shared_bytes;
  void* stream;
  void* attributes;
  unsigned attribute_count;
};

// HIP_LAUNCH_CONFIG.
struct FunctionLaunchConfig {
  Dim3 grid, block;
  unsigned shared_bytes;
  void* stream;
  void* attributes;
  unsigned attribute_count;
};

// hipKernelNodeParams.
struct KernelNodeParams {
  Dim3 block;
  void** extra;
  void* stub_or_function;
  Dim3 grid;
  void** arguments;
  unsigned shared_bytes;
};

// hipGraphNodeParams.
struct NodeParams {
  int type;
  std::array<int, 3> unused_1;
  union {
    KernelNodeParams kernel;
    void* child;
    std::array<int64_t, 30> unused_2;
  };
};

// hipDeviceProp_t as in ROCm 5, which later releases keep behind the same exported name.
struct DeviceProperties {
  std::array<char, 256> name;
  size_t memory_bytes;
  std::array<char, 72> unused_1;
  int multiprocessors;
  std::array<char, 56> unused_2;
  std::array<char, 256> architecture;  // such as gfx90a:sramecc+:xnack-
  std::array<char, 140> unused_3;
};

// hipFuncAttributes, with room to grow.
struct FunctionAttributes {
  std::array<char, 16> unused_1;
  size_t local_bytes;
  std::array<int, 2> unused_2;
  int registers;
  std::array<int, 3> unused_3;
  size_t shared_bytes;
  std::array<char, 200> unused_4;
};
// hipFunction_attribute.
inline constexpr int kSharedBytesAttribute = 1;
inline constexpr int kLocalBytesAttribute = 3;
inline constexpr int kRegistersAttribute = 4;

// hipPointerAttribute_t.
struct PointerAttributes {
  int unused_1;  // the kind of memory, whose numbers differ between releases
  int device;
  void* device_address;
  void* host_address;
  int is_managed;
  unsigned unused_2;
};

// hipPitchedPtr.
struct PitchedAddress {
  void* address;
  std::array<size_t, 3> unused;
};

// hipExtent.
struct Volume {
  size_t width, height, depth;
  size_t bytes() const { return width * height * depth; }
};

// hipMemcpy3DParms.
struct VolumeCopy {
  struct End {
    void* array;
    std::array<size_t, 3> unused;
    PitchedAddress memory;
  };
  End from, to;
  Volume size;
  int kind;
};

// hipMemcpy3DPeerParms.
struct PeerVolumeCopy {
  struct End {
    void* array;
    std::array<size_t, 3> unused;
    PitchedAddress memory;
    int device;
  };
  End from, to;
  Volume size;
};

// hipMemoryType, since ROCm 6.
inline constexpr int kHostMemory = 1;
inline constexpr int kArrayMemory = 10;

// One end of a hip_Memcpy2D or, since ROCm 6, of a HIP_MEMCPY3D.
template <size_t Dimensions>
struct DescribedEnd {
  std::array<size_t, 2 * (Dimensions - 1)> unused_1;
  int memory_type;
  const void* host;
  const void* device;
  void* array;
  std::array<size_t, Dimensions - 1> unused_2;
};
template <size_t Dimensions>
struct DescribedCopy {
  DescribedEnd<Dimensions> from, to;
  std::array<size_t, Dimensions> size;  // the width is in bytes
};

// hipMemcpy3DBatchOp.
struct BatchedVolumeCopy {
  struct End {
    int type;
    const void* address;
    std::array<size_t, 3> unused;
  };
  End from, to;
  Volume size;
  std::array<int, 2> unused;
};
inline constexpr int kPointerOperand = 1;

// A kernel is given either as the host address that its program registered, a stub, or as a
// module's function.
using TracerCallback = int (*)(uint32_t domain, uint32_t operation, void* data);

namespace api {
// clang-format off
Error hipLaunchKernel(const void* stub, Dim3 grid, Dim3 block, void** arguments, size_t shared_bytes, void* stream);
Error hipExtLaunchKernel(const void* stub, Dim3 grid, Dim3 block, void** arguments, size_t shared_bytes, void* stream, void* start, void* stop, int flags);
Error hipLaunchCooperativeKernel(const void* stub, Dim3 grid, Dim3 block, void** arguments, unsigned shared_bytes, void* stream);
Error hipLaunchKernelExC(const StubLaunchConfig* config, const void* stub, void** arguments);
Error hipConfigureCall(Dim3 grid, Dim3 block, size_t shared_bytes, void* stream);
Error hipLaunchByPtr(const void* stub);
Error hipModuleLaunchKernel(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, void* stream, void** arguments, void** extra);
Error hipModuleLaunchCooperativeKernel(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, void* stream, void** arguments);
Error hipExtModuleLaunchKernel(void* function, unsigned items_x, unsigned items_y, unsigned items_z, unsigned block_x, unsigned block_y, unsigned block_z, size_t shared_bytes, void* stream, void** arguments, void** extra, void* start, void* stop, unsigned flags);
Error hipHccModuleLaunchKernel(void* function, unsigned items_x, unsigned items_y, unsigned items_z, unsigned block_x, unsigned block_y, unsigned block_z, size_t shared_bytes, void* stream, void** arguments, void** extra, void* start, void* stop);
Error hipDrvLaunchKernelEx(const FunctionLaunchConfig* config, void* function, void** arguments, void** extra);
Error hipLaunchCooperativeKernelMultiDevice(StubLaunchParams* list, int count, unsigned flags);
Error hipExtLaunchMultiKernelMultiDevice(StubLaunchParams* list, int count, unsigned flags);
Error hipModuleLaunchCooperativeKernelMultiDevice(FunctionLaunchParams* list, unsigned count, unsigned flags);
Error hipGraphLaunch(void* exec, void* stream);

Error hipMemcpy(void* to, const void* from, size_t bytes, int kind);
Error hipMemcpyAsync(void* to, const void* from, size_t bytes, int kind, void* stream);
Error hipMemcpyHtoD(void* to, const void* from, size_t bytes);
Error hipMemcpyHtoDAsync(void* to, const void* from, size_t bytes, void* stream);
Error hipMemcpyDtoH(void* to, const void* from, size_t bytes);
Error hipMemcpyDtoHAsync(void* to, const void* from, size_t bytes, void* stream);
Error hipMemcpyDtoD(void* to, const void* from, size_t bytes);
Error hipMemcpyDtoDAsync(void* to, const void* from, size_t bytes, void* stream);
Error hipMemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t bytes);
Error hipMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, size_t bytes, void* stream);
Error hipMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset, int kind);
Error hipMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes, size_t offset, int kind, void* stream);
Error hipMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset, int kind);
Error hipMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset, int kind, void* stream);
Error hipMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height, int kind);
Error hipMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height, int kind, void* stream);
Error hipMemcpy3D(const VolumeCopy* copy);
Error hipMemcpy3DAsync(const VolumeCopy* copy, void* stream);
Error hipMemcpy3DPeer(PeerVolumeCopy* copy);
Error hipMemcpy3DPeerAsync(PeerVolumeCopy* copy, void* stream);
Error hipMemcpyBatchAsync(void** to, void** from, size_t* sizes, size_t count, void* attributes, size_t* attribute_starts, size_t attribute_count, size_t* failed, void* stream);
Error hipMemcpy3DBatchAsync(size_t count, BatchedVolumeCopy* copies, size_t* failed, unsigned long long flags, void* stream);
Error hipMemcpyParam2D(const DescribedCopy<2>* copy);
Error hipMemcpyParam2DAsync(const DescribedCopy<2>* copy, void* stream);
Error hipDrvMemcpy2DUnaligned(const DescribedCopy<2>* copy);
Error hipDrvMemcpy3D(const DescribedCopy<3>* copy);
Error hipDrvMemcpy3DAsync(const DescribedCopy<3>* copy, void* stream);
Error hipMemcpyHtoA(void* array, size_t offset, const void* from, size_t bytes);
Error hipMemcpyHtoAAsync(void* array, size_t offset, const void* from, size_t bytes, void* stream);
Error hipMemcpyAtoH(void* to, void* array, size_t offset, size_t bytes);
Error hipMemcpyAtoHAsync(void* to, void* array, size_t offset, size_t bytes, void* stream);
Error hipMemcpyDtoA(void* array, size_t offset, const void* from, size_t bytes);
Error hipMemcpyAtoD(void* to, void* array, size_t offset, size_t bytes);
Error hipMemcpyAtoA(void* to_array, size_t to_offset, void* from_array, size_t from_offset, size_t bytes);
Error hipMemcpyToArray(void* array, size_t x, size_t y, const void* from, size_t bytes, int kind);
Error hipMemcpyFromArray(void* to, const void* array, size_t x, size_t y, size_t bytes, int kind);
Error hipMemcpy2DToArray(void* array, size_t x, size_t y, const void* from, size_t pitch, size_t width, size_t height, int kind);
Error hipMemcpy2DToArrayAsync(void* array, size_t x, size_t y, const void* from, size_t pitch, size_t width, size_t height, int kind, void* stream);
Error hipMemcpy2DFromArray(void* to, size_t pitch, const void* array, size_t x, size_t y, size_t width, size_t height, int kind);
Error hipMemcpy2DFromArrayAsync(void* to, size_t pitch, const void* array, size_t x, size_t y, size_t width, size_t height, int kind, void* stream);
Error hipMemcpy2DArrayToArray(void* to_array, size_t to_x, size_t to_y, const void* from_array, size_t from_x, size_t from_y, size_t width, size_t height, int kind);
Error hipMemset(void* to, int byte, size_t bytes);
Error hipMemsetAsync(void* to, int byte, size_t bytes, void* stream);
Error hipMemsetD8(void* to, unsigned char value, size_t count);
Error hipMemsetD8Async(void* to, unsigned char value, size_t count, void* stream);
Error hipMemsetD16(void* to, unsigned short value, size_t count);
Error hipMemsetD16Async(void* to, unsigned short value, size_t count, void* stream);
Error hipMemsetD32(void* to, int value, size_t count);
Error hipMemsetD32Async(void* to, int value, size_t count, void* stream);
Error hipMemsetD2D8(void* to, size_t pitch, unsigned char value, size_t width, size_t height);
Error hipMemsetD2D8Async(void* to, size_t pitch, unsigned char value, size_t width, size_t height, void* stream);
Error hipMemsetD2D16(void* to, size_t pitch, unsigned short value, size_t width, size_t height);
Error hipMemsetD2D16Async(void* to, size_t pitch, unsigned short value, size_t width, size_t height, void* stream);
Error hipMemsetD2D32(void* to, size_t pitch, unsigned value, size_t width, size_t height);
Error hipMemsetD2D32Async(void* to, size_t pitch, unsigned value, size_t width, size_t height, void* stream);
Error hipMemset2D(void* to, size_t pitch, int byte, size_t width, size_t height);
Error hipMemset2DAsync(void* to, size_t pitch, int byte, size_t width, size_t height, void* stream);
Error hipMemset3D(PitchedAddress to, int byte, Volume size);
Error hipMemset3DAsync(PitchedAddress to, int byte, Volume size, void* stream);
Error hipPointerGetAttributes(PointerAttributes* attributes, const void* address);

Error hipMalloc(void** at, size_t bytes);
Error hipMallocManaged(void** at, size_t bytes, unsigned flags);
Error hipMallocPitch(void** at, size_t* pitch, size_t width, size_t height);
Error hipExtMallocWithFlags(void** at, size_t bytes, unsigned flags);
Error hipFree(void* at);
Error hipMemCreate(void** handle, size_t bytes, const void* properties, unsigned long long flags);
Error hipMemSetAccess(void* at, size_t bytes, const void* access, size_t count);
Error hipMemUnmap(void* at, size_t bytes);
Error hipMemRelease(void* handle);
Error hipHostMalloc(void** at, size_t bytes, unsigned flags);
Error hipHostAlloc(void** at, size_t bytes, unsigned flags);
Error hipMallocHost(void** at, size_t bytes);
Error hipHostRegister(void* at, size_t bytes, unsigned flags);
Error hipHostFree(void* at);
Error hipFreeHost(void* at);
Error hipHostUnregister(void* at);

void hipRegisterTracerCallback(TracerCallback callback);
Error hipProfilerStart();
Error hipProfilerStop();
Error hipGetProcAddress(const char* name, void** found, int version, uint64_t flags, int* status);
Error hipGetDriverEntryPoint(const char* name, void** found, unsigned long long flags, int* status);
const char* hipGetErrorName(Error error);
Error hipGetLastError();
Error hipPeekAtLastError();
Error hipExtGetLastError();
Error hipRuntimeGetVersion(int* version);

Error hipGetDevice(int* device);
Error hipSetDevice(int device);
Error hipDeviceReset();
Error hipDeviceSynchronize();
Error hipGetDeviceProperties(DeviceProperties* properties, int device);
Error hipDeviceGetUuid(std::array<char, 16>* uuid, int device);
Error hipDeviceGetPCIBusId(char* text, int size, int device);

Error hipStreamCreate(void** stream);
Error hipStreamCreateWithFlags(void** stream, unsigned flags);
Error hipStreamCreateWithPriority(void** stream, unsigned flags, int priority);
Error hipExtStreamCreateWithCUMask(void** stream, uint32_t words, const uint32_t* mask);
Error hipStreamDestroy(void* stream);
Error hipStreamSynchronize(void* stream);
Error hipExtStreamGetCUMask(void* stream, uint32_t words, uint32_t* mask);
Error hipStreamQuery(void* stream);
Error hipStreamIsCapturing(void* stream, int* status);
Error hipStreamGetCaptureInfo_v2(void* stream, int* status, unsigned long long* id, void** graph, void* const** latest, size_t* count);
Error hipStreamBeginCapture(void* stream, int mode);
Error hipStreamBeginCaptureToGraph(void* stream, void* graph, void* const* nodes, const void* edges, size_t count, int mode);
Error hipStreamEndCapture(void* stream, void** graph);
Error hipThreadExchangeStreamCaptureMode(int* mode);

Error hipEventCreateWithFlags(void** event, unsigned flags);
Error hipEventRecord(void* event, void* stream);
Error hipEventSynchronize(void* event);
Error hipEventElapsedTime(float* ms, void* from, void* to);

Error hipFuncGetAttributes(FunctionAttributes* attributes, const void* stub);
Error hipFuncGetAttribute(int* value, int attribute, void* function);
Error hipModuleGetFunction(void** function, void* module, const char* name);
Error hipLibraryGetKernel(void** kernel, void* library, const char* name);
Error hipGetFuncBySymbol(void** function, const void* stub);
Error hipModuleUnload(void* module);
Error hipLibraryUnload(void* library);

Error hipGraphInstantiate(void** exec, void* graph, void** error_node, char* log, size_t log_size);
Error hipGraphInstantiateWithFlags(void** exec, void* graph, unsigned long long flags);
Error hipGraphInstantiateWithParams(void** exec, void* graph, void* parameters);
Error hipGraphExecKernelNodeSetParams(void* exec, void* node, const KernelNodeParams* parameters);
Error hipGraphExecNodeSetParams(void* exec, void* node, NodeParams* parameters);
Error hipGraphExecChildGraphNodeSetParams(void* exec, void* node, void* child);
Error hipGraphExecUpdate(void* exec, void* update, void** error_node, int* verdict);
Error hipGraphNodeSetEnabled(void* exec, void* node, unsigned enabled);
Error hipGraphExecDestroy(void* exec);
Error hipGraphGetNodes(void* graph, void** nodes, size_t* count);
Error hipGraphNodeGetDependentNodes(void* node, void** dependents, size_t* count);
Error hipGraphNodeGetDependencies(void* node, void** dependencies, size_t* count);
Error hipGraphNodeGetType(void* node, int* type);
Error hipGraphKernelNodeGetParams(void* node, KernelNodeParams* parameters);
Error hipGraphChildGraphNodeGetGraph(void* node, void** child);

// These three leave the thread's last error alone.
int hipGetStreamDeviceId(void* stream);
const char* hipKernelNameRef(void* function);
const char* hipKernelNameRefByPtr(const void* stub, void* stream);
// clang-format on
}  // namespace api

}  // namespace gtime::hip
