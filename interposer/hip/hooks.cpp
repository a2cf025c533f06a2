// The one list of hooked HIP functions. It yields the exports, for programs that link the runtime,
// and the wrappers that dlsym and the runtime's own lookups hand out.

#include "hip/hooks.hpp"

#include <type_traits>

#include "hip/blocking_hooks.hpp"
#include "hip/graph_handlers.hpp"
#include "hip/handlers.hpp"
#include "hip/launch_handlers.hpp"
#include "hip/transfer_hooks.hpp"
#include "hooks/entries.hpp"

// Each signature as the function in api.hpp that has it, (parameters), (arguments).
// clang-format off
#define GTIME_SHAPE unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz
#define GTIME_LAUNCH hipLaunchKernel, (const void* k, Dim3 g, Dim3 b, void** a, size_t shared, void* s), (k, g, b, a, shared, s)
#define GTIME_COOPERATIVE hipLaunchCooperativeKernel, (const void* k, Dim3 g, Dim3 b, void** a, unsigned shared, void* s), (k, g, b, a, shared, s)
#define GTIME_EXT_MODULE hipExtModuleLaunchKernel, \
  (void* f, GTIME_SHAPE, size_t shared, void* s, void** a, void** e, void* start, void* stop, unsigned flags), \
  (f, gx, gy, gz, bx, by, bz, shared, s, a, e, start, stop, flags)
#define GTIME_HCC_MODULE hipHccModuleLaunchKernel, \
  (void* f, GTIME_SHAPE, size_t shared, void* s, void** a, void** e, void* start, void* stop), \
  (f, gx, gy, gz, bx, by, bz, shared, s, a, e, start, stop)
#define GTIME_GRAPH_LAUNCH hipGraphLaunch, (void* g, void* s), (g, s)
#define GTIME_MULTI_DEVICE(like, Each, Count) like, (Each list[], Count n, unsigned flags), (list, n, flags)
#define GTIME_PROC_ADDRESS hipGetProcAddress, (const char* name, void** found, int v, uint64_t flags, int* status), (name, found, v, flags, status)
#define GTIME_ENTRY_POINT hipGetDriverEntryPoint, (const char* name, void** found, unsigned long long flags, int* status), (name, found, flags, status)
#define GTIME_BEGIN_CAPTURE hipStreamBeginCapture, (void* s, int mode), (s, mode)
#define GTIME_END_CAPTURE hipStreamEndCapture, (void* s, void** g), (s, g)
#define GTIME_NODE(like, Value) like, (void* e, void* node, Value value), (e, node, value)
#define GTIME_BY_NAME(like) like, (void** f, void* owner, const char* name), (f, owner, name)
#define GTIME_ONE(like) like, (void* handle), (handle)
#define GTIME_NONE(like) like, (), ()

#define GTIME_HIP_HOOKS(X) \
  X(hipLaunchKernel,                on_launch<NullStream::legacy>,           GTIME_LAUNCH) \
  X(hipLaunchKernel_spt,            on_launch<NullStream::per_thread>,       GTIME_LAUNCH) \
  X(hipLaunchCooperativeKernel,     on_launch<NullStream::legacy>,           GTIME_COOPERATIVE) \
  X(hipLaunchCooperativeKernel_spt, on_launch<NullStream::per_thread>,       GTIME_COOPERATIVE) \
  X(hipGraphLaunch,                 on_graph_launch<NullStream::legacy>,     GTIME_GRAPH_LAUNCH) \
  X(hipGraphLaunch_spt,             on_graph_launch<NullStream::per_thread>, GTIME_GRAPH_LAUNCH) \
  X(hipExtLaunchKernel,             on_ext_launch, hipExtLaunchKernel, \
    (const void* k, Dim3 g, Dim3 b, void** a, size_t shared, void* s, void* start, void* stop, int flags), \
    (k, g, b, a, shared, s, start, stop, flags)) \
  X(hipModuleLaunchKernel,          on_module_launch, hipModuleLaunchKernel, \
    (void* f, GTIME_SHAPE, unsigned shared, void* s, void** a, void** e), (f, gx, gy, gz, bx, by, bz, shared, s, a, e)) \
  X(hipModuleLaunchCooperativeKernel, on_module_launch, hipModuleLaunchCooperativeKernel, \
    (void* f, GTIME_SHAPE, unsigned shared, void* s, void** a), (f, gx, gy, gz, bx, by, bz, shared, s, a)) \
  X(hipExtModuleLaunchKernel,       on_work_item_launch, GTIME_EXT_MODULE) \
  X(hipHccModuleLaunchKernel,       on_work_item_launch, GTIME_HCC_MODULE) \
  X(_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j, \
    on_work_item_launch, GTIME_EXT_MODULE) \
  X(_Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_, \
    on_work_item_launch, GTIME_HCC_MODULE) \
  X(hipLaunchKernelExC,   on_configured_launch<stub_handle>, hipLaunchKernelExC, \
    (const StubLaunchConfig* c, const void* k, void** a), (c, k, a)) \
  X(hipDrvLaunchKernelEx, on_configured_launch<function_handle>, hipDrvLaunchKernelEx, \
    (const FunctionLaunchConfig* c, void* f, void** a, void** e), (c, f, a, e)) \
  X(hipConfigureCall,     on_configure_call, hipConfigureCall, (Dim3 g, Dim3 b, size_t shared, void* s), (g, b, shared, s)) \
  X(hipLaunchByPtr,       on_launch_by_pointer, hipLaunchByPtr, (const void* k), (k)) \
  X(hipLaunchCooperativeKernelMultiDevice, on_multi_device_launch, \
    GTIME_MULTI_DEVICE(hipLaunchCooperativeKernelMultiDevice, StubLaunchParams, int)) \
  X(hipExtLaunchMultiKernelMultiDevice, on_multi_device_launch, \
    GTIME_MULTI_DEVICE(hipExtLaunchMultiKernelMultiDevice, StubLaunchParams, int)) \
  X(hipModuleLaunchCooperativeKernelMultiDevice, on_multi_device_launch, \
    GTIME_MULTI_DEVICE(hipModuleLaunchCooperativeKernelMultiDevice, FunctionLaunchParams, unsigned)) \
  X(hipGetProcAddress,            on_look_up, GTIME_PROC_ADDRESS) \
  X(hipGetProcAddress_spt,        on_look_up, GTIME_PROC_ADDRESS) \
  X(hipGetDriverEntryPoint,       on_look_up, GTIME_ENTRY_POINT) \
  X(hipGetDriverEntryPoint_spt,   on_look_up, GTIME_ENTRY_POINT) \
  X(hipGetLastError,              on_last_error<&LastError::take>, GTIME_NONE(hipGetLastError)) \
  X(hipPeekAtLastError,           on_last_error<&LastError::peek>, GTIME_NONE(hipPeekAtLastError)) \
  X(hipStreamBeginCapture,        on_capture_begin<NullStream::legacy>,     GTIME_BEGIN_CAPTURE) \
  X(hipStreamBeginCapture_spt,    on_capture_begin<NullStream::per_thread>, GTIME_BEGIN_CAPTURE) \
  X(hipStreamBeginCaptureToGraph, on_capture_begin<NullStream::legacy>, hipStreamBeginCaptureToGraph, \
    (void* s, void* g, void* const* nodes, const void* edges, size_t n, int mode), (s, g, nodes, edges, n, mode)) \
  X(hipStreamEndCapture,          on_capture_end<NullStream::legacy>,       GTIME_END_CAPTURE) \
  X(hipStreamEndCapture_spt,      on_capture_end<NullStream::per_thread>,   GTIME_END_CAPTURE) \
  X(hipStreamCreate,              on_stream_create, hipStreamCreate, (void** s), (s)) \
  X(hipStreamCreateWithFlags,     on_stream_create, hipStreamCreateWithFlags, (void** s, unsigned flags), (s, flags)) \
  X(hipStreamCreateWithPriority,  on_stream_create, hipStreamCreateWithPriority, \
    (void** s, unsigned flags, int priority), (s, flags, priority)) \
  X(hipExtStreamCreateWithCUMask, on_masked_stream_create, hipExtStreamCreateWithCUMask, \
    (void** s, uint32_t n, const uint32_t* mask), (s, n, mask)) \
  X(hipStreamDestroy,             on_stream_destroy, GTIME_ONE(hipStreamDestroy)) \
  X(hipModuleGetFunction,         on_get_by_name, GTIME_BY_NAME(hipModuleGetFunction)) \
  X(hipLibraryGetKernel,          on_get_by_name, GTIME_BY_NAME(hipLibraryGetKernel)) \
  X(hipGetFuncBySymbol,           on_get_by_stub, hipGetFuncBySymbol, (void** f, const void* k), (f, k)) \
  X(hipModuleUnload,              on_unload,         GTIME_ONE(hipModuleUnload)) \
  X(hipLibraryUnload,             on_unload,         GTIME_ONE(hipLibraryUnload)) \
  X(hipGraphInstantiate,           on_instantiate, hipGraphInstantiate, \
    (void** e, void* g, void** node, char* log, size_t size), (e, g, node, log, size)) \
  X(hipGraphInstantiateWithFlags,  on_instantiate, hipGraphInstantiateWithFlags, \
    (void** e, void* g, unsigned long long flags), (e, g, flags)) \
  X(hipGraphInstantiateWithParams, on_instantiate, hipGraphInstantiateWithParams, (void** e, void* g, void* p), (e, g, p)) \
  X(hipGraphExecKernelNodeSetParams, on_kernel_update, GTIME_NODE(hipGraphExecKernelNodeSetParams, const KernelNodeParams*)) \
  X(hipGraphExecNodeSetParams,     on_any_node_update, GTIME_NODE(hipGraphExecNodeSetParams, NodeParams*)) \
  X(hipGraphExecChildGraphNodeSetParams, on_hip_child_update, GTIME_NODE(hipGraphExecChildGraphNodeSetParams, void*)) \
  X(hipGraphNodeSetEnabled,        on_hip_set_enabled, GTIME_NODE(hipGraphNodeSetEnabled, unsigned)) \
  X(hipGraphExecUpdate,            on_hip_graph_update, hipGraphExecUpdate, \
    (void* e, void* g, void** node, int* update_result), (e, g, node, update_result)) \
  X(hipGraphExecDestroy,          on_hip_graph_destroy,  GTIME_ONE(hipGraphExecDestroy)) \
  X(hipProfilerStart,             on_profiler_start, GTIME_NONE(hipProfilerStart)) \
  X(hipProfilerStop,              on_profiler_stop,  GTIME_NONE(hipProfilerStop)) \
  X(hipRegisterTracerCallback,    on_register_tracer, hipRegisterTracerCallback, (TracerCallback f), (f)) \
  GTIME_HIP_TRANSFER_HOOKS(X) \
  GTIME_HIP_BLOCKING_HOOKS(X) \
  X(hipDeviceReset,               on_device_reset,   GTIME_NONE(hipDeviceReset))
// clang-format on

namespace gtime::hip {
namespace {

#define GTIME_NAME(name, ...) name,
enum class HookId : size_t { GTIME_HIP_HOOKS(GTIME_NAME) count };

#define GTIME_DEFINE_ENTRIES(name, handler, like, ...) \
  using name##_entries = Entries<Runtime, hook_list, HookId::name, decltype(api::like), handler>;
#define GTIME_ENTRIES(name, handler, ...) GTIME_DEFINE_ENTRIES(name, handler, __VA_ARGS__)
GTIME_HIP_HOOKS(GTIME_ENTRIES)

#define GTIME_HOOK(name, ...) Hook{#name, name##_entries::wrapper},
constinit std::array<Hook, static_cast<size_t>(HookId::count)> hooks = {
    GTIME_HIP_HOOKS(GTIME_HOOK)};

}  // namespace

constinit HookList hook_list = {hooks.data(), hooks.size(), Runtime::kLibrary};

#define GTIME_DEFINE_EXPORT(name, like, parameters, arguments)       \
  GTIME_EXPORT auto name parameters->decltype(api::like arguments) { \
    return name##_entries::linked arguments;                         \
  }                                                                  \
  static_assert(std::is_same_v<decltype(name), decltype(api::like)>);
#define GTIME_EXPORTED(name, handler, ...) GTIME_DEFINE_EXPORT(name, __VA_ARGS__)
GTIME_HIP_HOOKS(GTIME_EXPORTED)

}  // namespace gtime::hip
