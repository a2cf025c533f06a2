// The one list of hooked driver functions. It yields the exports, for programs that link the
// driver, and the wrappers that dlsym and cuGetProcAddress hand out.

#include "cuda/hooks.hpp"

#include <fmt/format.h>

#include <cstring>
#include <set>
#include <string_view>

#include "base/log.hpp"
#include "cuda/capture_hooks.hpp"
#include "cuda/graph_handlers.hpp"
#include "cuda/handlers.hpp"
#include "cuda/memory_hooks.hpp"
#include "cuda/transfer_hooks.hpp"
#include "cuda/unknown_calls.hpp"
#include "hooks/entries.hpp"

// Their header is in a package of its own.
GTIME_EXPORT CUresult cuProfilerStart();
GTIME_EXPORT CUresult cuProfilerStop();

// Each signature as (parameters), (arguments). The compiler checks the exports against cuda.h.
// clang-format off
#define GTIME_SHAPE unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned shared
#define GTIME_LAUNCH (CUfunction f, GTIME_SHAPE, CUstream s, void** p, void** e), (f, gx, gy, gz, bx, by, bz, shared, s, p, e)
#define GTIME_COOPERATIVE (CUfunction f, GTIME_SHAPE, CUstream s, void** p), (f, gx, gy, gz, bx, by, bz, shared, s, p)
#define GTIME_LAUNCH_EX (const CUlaunchConfig* c, CUfunction f, void** p, void** e), (c, f, p, e)
#define GTIME_GRAPH_LAUNCH (CUgraphExec g, CUstream s), (g, s)
#define GTIME_INSTANTIATE (CUgraphExec* e, CUgraph g, CUgraphNode* n, char* log, size_t size), (e, g, n, log, size)
#define GTIME_INSTANTIATE_WITH(Type) (CUgraphExec* e, CUgraph g, Type with), (e, g, with)
#define GTIME_SET(Type) (CUgraphExec e, CUgraphNode n, Type value), (e, n, value)
#define GTIME_SET_IN_CONTEXT(Type) (CUgraphExec e, CUgraphNode n, Type value, CUcontext c), (e, n, value, c)
#define GTIME_LIKE(name) on_node_update<&GraphCalls::name>
#define GTIME_ONE(Type) (Type handle), (handle)

#define GTIME_CUDA_HOOKS(X) \
  X(cuLaunchKernel,                 on_launch<NullStream::legacy>,           GTIME_LAUNCH) \
  X(cuLaunchKernel_ptsz,            on_launch<NullStream::per_thread>,       GTIME_LAUNCH) \
  X(cuLaunchCooperativeKernel,      on_launch<NullStream::legacy>,           GTIME_COOPERATIVE) \
  X(cuLaunchCooperativeKernel_ptsz, on_launch<NullStream::per_thread>,       GTIME_COOPERATIVE) \
  X(cuLaunchKernelEx,               on_launch_ex<NullStream::legacy>,        GTIME_LAUNCH_EX) \
  X(cuLaunchKernelEx_ptsz,          on_launch_ex<NullStream::per_thread>,    GTIME_LAUNCH_EX) \
  X(cuGraphLaunch,                  on_graph_launch<NullStream::legacy>,     GTIME_GRAPH_LAUNCH) \
  X(cuGraphLaunch_ptsz,             on_graph_launch<NullStream::per_thread>, GTIME_GRAPH_LAUNCH) \
  X(cuLaunch,                     on_launch_grid, GTIME_ONE(CUfunction)) \
  X(cuLaunchGrid,                 on_launch_grid, (CUfunction f, int w, int h), (f, w, h)) \
  X(cuLaunchGridAsync,            on_launch_grid, (CUfunction f, int w, int h, CUstream s), (f, w, h, s)) \
  X(cuLaunchCooperativeKernelMultiDevice, on_multi_device_launch, \
    (CUDA_LAUNCH_PARAMS* list, unsigned count, unsigned flags), (list, count, flags)) \
  X(cuModuleGetFunction,          on_get_by_name, (CUfunction* f, CUmodule m, const char* name), (f, m, name)) \
  X(cuLibraryGetKernel,           on_get_by_name, (CUkernel* k, CUlibrary l, const char* name), (k, l, name)) \
  X(cuKernelGetFunction,          on_kernel_get_function,   (CUfunction* f, CUkernel k), (f, k)) \
  X(cuModuleUnload,               on_unload,                GTIME_ONE(CUmodule)) \
  X(cuLibraryUnload,              on_unload,                GTIME_ONE(CUlibrary)) \
  X(cuGraphAddNode,    on_add_node, \
    (CUgraphNode* n, CUgraph g, const CUgraphNode* after, size_t count, CUgraphNodeParams* p), (n, g, after, count, p)) \
  X(cuGraphAddNode_v2, on_add_node, \
    (CUgraphNode* n, CUgraph g, const CUgraphNode* after, const CUgraphEdgeData* data, size_t count, CUgraphNodeParams* p), \
    (n, g, after, data, count, p)) \
  X(cuGraphAddChildGraphNode, on_add_child, \
    (CUgraphNode* n, CUgraph g, const CUgraphNode* after, size_t count, CUgraph child), (n, g, after, count, child)) \
  X(cuGraphClone,      on_clone, (CUgraph* clone, CUgraph g), (clone, g)) \
  X(cuGraphInstantiate,                on_instantiate, GTIME_INSTANTIATE) \
  X(cuGraphInstantiate_v2,             on_instantiate, GTIME_INSTANTIATE) \
  X(cuGraphInstantiateWithFlags,       on_instantiate, GTIME_INSTANTIATE_WITH(unsigned long long)) \
  X(cuGraphInstantiateWithParams,      on_instantiate, GTIME_INSTANTIATE_WITH(CUDA_GRAPH_INSTANTIATE_PARAMS*)) \
  X(cuGraphInstantiateWithParams_ptsz, on_instantiate, GTIME_INSTANTIATE_WITH(CUDA_GRAPH_INSTANTIATE_PARAMS*)) \
  X(cuGraphExecKernelNodeSetParams,     GTIME_LIKE(cuGraphKernelNodeSetParams),     GTIME_SET(const CUDA_KERNEL_NODE_PARAMS_v1*)) \
  X(cuGraphExecKernelNodeSetParams_v2,  GTIME_LIKE(cuGraphKernelNodeSetParams_v2),  GTIME_SET(const CUDA_KERNEL_NODE_PARAMS_v2*)) \
  X(cuGraphExecMemcpyNodeSetParams,     GTIME_LIKE(cuGraphMemcpyNodeSetParams),     GTIME_SET_IN_CONTEXT(const CUDA_MEMCPY3D*)) \
  X(cuGraphExecMemsetNodeSetParams,     GTIME_LIKE(cuGraphMemsetNodeSetParams),     GTIME_SET_IN_CONTEXT(const CUDA_MEMSET_NODE_PARAMS*)) \
  X(cuGraphExecHostNodeSetParams,       GTIME_LIKE(cuGraphHostNodeSetParams),       GTIME_SET(const CUDA_HOST_NODE_PARAMS*)) \
  X(cuGraphExecEventRecordNodeSetEvent, GTIME_LIKE(cuGraphEventRecordNodeSetEvent), GTIME_SET(CUevent)) \
  X(cuGraphExecEventWaitNodeSetEvent,   GTIME_LIKE(cuGraphEventWaitNodeSetEvent),   GTIME_SET(CUevent)) \
  X(cuGraphExecBatchMemOpNodeSetParams, GTIME_LIKE(cuGraphBatchMemOpNodeSetParams), GTIME_SET(const CUDA_BATCH_MEM_OP_NODE_PARAMS*)) \
  X(cuGraphExecExternalSemaphoresSignalNodeSetParams, GTIME_LIKE(cuGraphExternalSemaphoresSignalNodeSetParams), \
    GTIME_SET(const CUDA_EXT_SEM_SIGNAL_NODE_PARAMS*)) \
  X(cuGraphExecExternalSemaphoresWaitNodeSetParams, GTIME_LIKE(cuGraphExternalSemaphoresWaitNodeSetParams), \
    GTIME_SET(const CUDA_EXT_SEM_WAIT_NODE_PARAMS*)) \
  X(cuGraphExecNodeSetParams,           on_any_node_update, GTIME_SET(CUgraphNodeParams*)) \
  X(cuGraphExecChildGraphNodeSetParams, on_child_update,    GTIME_SET(CUgraph)) \
  X(cuGraphNodeSetEnabled,              on_set_enabled,     GTIME_SET(unsigned)) \
  X(cuGraphExecUpdate,    on_graph_update, \
    (CUgraphExec e, CUgraph g, CUgraphNode* n, CUgraphExecUpdateResult* update_result), (e, g, n, update_result)) \
  X(cuGraphExecUpdate_v2, on_graph_update, (CUgraphExec e, CUgraph g, CUgraphExecUpdateResultInfo* update_result), (e, g, update_result)) \
  X(cuGraphUpload,      on_graph_upload<NullStream::legacy>,     GTIME_GRAPH_LAUNCH) \
  X(cuGraphUpload_ptsz, on_graph_upload<NullStream::per_thread>, GTIME_GRAPH_LAUNCH) \
  X(cuGraphExecDestroy,           on_graph_destroy,         GTIME_ONE(CUgraphExec)) \
  X(cuCtxDestroy,                 on_context_destroy,       GTIME_ONE(CUcontext)) \
  X(cuCtxDestroy_v2,              on_context_destroy,       GTIME_ONE(CUcontext)) \
  X(cuCtxDetach,                  on_context_destroy,       GTIME_ONE(CUcontext)) \
  X(cuGreenCtxDestroy,            on_green_context_destroy, GTIME_ONE(CUgreenCtx)) \
  X(cuDevicePrimaryCtxReset,      on_device_reset,          GTIME_ONE(CUdevice)) \
  X(cuDevicePrimaryCtxReset_v2,   on_device_reset,          GTIME_ONE(CUdevice)) \
  X(cuDevicePrimaryCtxRelease,    on_device_release,        GTIME_ONE(CUdevice)) \
  X(cuDevicePrimaryCtxRelease_v2, on_device_release,        GTIME_ONE(CUdevice)) \
  X(cuDevicePrimaryCtxRetain,     on_device_retain,         (CUcontext* c, CUdevice d), (c, d)) \
  X(cuProfilerStart,              on_profiler_start,        (), ()) \
  X(cuProfilerStop,               on_profiler_stop,         (), ()) \
  GTIME_CUDA_CAPTURE_HOOKS(X) \
  GTIME_CUDA_MEMORY_HOOKS(X) \
  GTIME_CUDA_STREAM_HOOKS(X) \
  GTIME_CUDA_TRANSFER_HOOKS(X) \
  X(cuGetProcAddress,    on_get_proc_address, \
    (const char* name, void** found, int version, cuuint64_t flags), (name, found, version, flags)) \
  X(cuGetProcAddress_v2, on_get_proc_address, \
    (const char* name, void** found, int version, cuuint64_t flags, CUdriverProcAddressQueryResult* status), \
    (name, found, version, flags, status))
// clang-format on

namespace gtime::cuda {
namespace {

// The hooked functions that changed their signatures, and since which version they are the _v2.
constexpr std::array<std::pair<std::string_view, int>, 15> kSecondForms = {{
    {"cuCtxSynchronize", 13000},
    {"cuGetProcAddress", 12000},
    {"cuGraphAddNode", 12030},
    {"cuGraphExecKernelNodeSetParams", 12000},
    {"cuGraphExecUpdate", 12000},
    {"cuLaunchHostFunc", 13010},
    {"cuMemPrefetchAsync", 12020},
    {"cuMemcpy3DBatchAsync", 13000},
    {"cuMemcpyBatchAsync", 13000},
    {"cuStreamBatchMemOp", 11070},
    {"cuStreamBeginCapture", 10010},
    {"cuStreamWaitValue32", 11070},
    {"cuStreamWaitValue64", 11070},
    {"cuStreamWriteValue32", 11070},
    {"cuStreamWriteValue64", 11070},
}};
// Most copies, memsets and allocations have had their present form since, and the one before has no
// hook.
constexpr int kVersionOfWideAddresses = 3020;

Hook* find_with_suffix(std::string_view name, std::string_view suffix) {
  return find_hook(fmt::format("{}{}", name, suffix).c_str());
}

// The hook for the function that the driver gave for a base name, a version and flags.
// `ask(version, flags)` puts the same question to the driver with other terms.
template <class Ask>
[[gnu::noinline]] Hook* hook_for(const char* base_name, void* function, int version,
                                 cuuint64_t flags, const Ask& ask) {
  Hook* hook = find_hook(base_name);
  if (hook == nullptr && version >= kVersionOfWideAddresses &&
      std::string_view(base_name).starts_with("cuMem")) {
    hook = find_with_suffix(base_name, "_v2");
  }
  if (hook == nullptr) return nullptr;
  if (version > kNewestHookedVersion && ask(kNewestHookedVersion, flags) != function) {
    static constinit std::atomic<bool> warned = false;
    if (!warned.exchange(true)) {
      log_message(
          fmt::format("this driver has a newer form of {} than gtime was built for; launches or "
                      "names may be missing until you upgrade gtime",
                      base_name));
    }
    return nullptr;
  }
  for (const auto& [name, since] : kSecondForms) {
    if (name == base_name && version >= since) hook = find_with_suffix(name, "_v2");
  }
  const bool per_thread = (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0 &&
                          ask(version, CU_GET_PROC_ADDRESS_LEGACY_STREAM) != function;
  for (const char* suffix : {"_ptsz", "_ptds"}) {
    if (Hook* variant = per_thread ? find_with_suffix(hook->name, suffix) : nullptr) return variant;
  }
  return hook;
}

constexpr auto on_get_proc_address = [](auto real, const char* name, void** found, int version,
                                        cuuint64_t flags, auto... status) {
  const CUresult result = real(name, found, version, flags, status...);
  if (result != CUDA_SUCCESS || name == nullptr || found == nullptr || *found == nullptr)
    return result;
  const auto ask = [&](int other_version, cuuint64_t other_flags) {
    void* other = nullptr;
    real(name, &other, other_version, other_flags, static_cast<decltype(status)>(nullptr)...);
    return other;
  };
  if (Hook* hook = hook_for(name, *found, version, flags, ask)) {
    *found = wrap(*hook, *found);
  } else if (may_change_graph(name)) {
    *found = watch_unknown_graph_call(*found);
  } else if (find_hook(name) != nullptr && std::string_view(name).starts_with("cuGraph")) {
    note_unknown_graph_call();
  }
  return result;
};

void for_each_resolved(const link_map* copy, const VisitFunction& visit) {
  decltype(::cuGetProcAddress)* resolve = nullptr;
  if (!find_function(copy, "cuGetProcAddress", resolve)) return;
  // Those at which a hooked function's form changed, and the newest.
  std::set<int> versions = {kVersionOfWideAddresses, 7000, 11000, 11040, kNewestHookedVersion};
  for (const auto& [name, since] : kSecondForms) versions.insert({since - 10, since});
  std::set<std::string> base_names;
  for (const Hook& hook : std::span(hook_list.hooks, hook_list.size))
    base_names.emplace(hook.name, std::strcspn(hook.name, "_"));
  for (const std::string& name : base_names) {
    const auto ask = [&](int version, cuuint64_t flags) {
      void* function = nullptr;
      return resolve(name.c_str(), &function, version, flags) == CUDA_SUCCESS ? function : nullptr;
    };
    for (const int version : versions) {
      for (const cuuint64_t flags :
           {CU_GET_PROC_ADDRESS_LEGACY_STREAM, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM}) {
        void* function = ask(version, flags);
        if (function == nullptr) continue;
        if (Hook* hook = hook_for(name.c_str(), function, version, flags, ask))
          visit(*hook, function);
      }
    }
  }
}

#define GTIME_NAME(name, ...) name,
enum class HookId : size_t { GTIME_CUDA_HOOKS(GTIME_NAME) count };

#define GTIME_ENTRIES(name, handler, ...) \
  using name##_entries = Entries<Driver, hook_list, HookId::name, decltype(::name), handler>;
GTIME_CUDA_HOOKS(GTIME_ENTRIES)

#define GTIME_HOOK(name, ...) Hook{#name, name##_entries::wrapper},
constinit std::array<Hook, static_cast<size_t>(HookId::count)> hooks = {
    GTIME_CUDA_HOOKS(GTIME_HOOK)};

}  // namespace

constinit HookList hook_list = {.hooks = hooks.data(),
                                .size = hooks.size(),
                                .library = Driver::kLibrary,
                                .watched_prefix = kGraphExecPrefix,
                                .on_watched_lookup =
                                    [](const char* name) {
                                      if (may_change_graph(name)) note_unknown_graph_call();
                                    },
                                .for_each_resolved = for_each_resolved};

}  // namespace gtime::cuda

#define GTIME_DEFINE_EXPORT(name, parameters, arguments) \
  GTIME_EXPORT CUresult name parameters { return gtime::cuda::name##_entries::linked arguments; }
#define GTIME_EXPORTED(name, handler, ...) GTIME_DEFINE_EXPORT(name, __VA_ARGS__)
GTIME_CUDA_HOOKS(GTIME_EXPORTED)
