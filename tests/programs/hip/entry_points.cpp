// Every way to launch, by every way to find it.

#include <dlfcn.h>

#include <array>
#include <cstdio>

#include "hip_abi/api.hpp"
#include "support.hpp"

// What ROCm 5.2 lacks, or has only under a mangled name. Weak, as a portable program has them.
#define GTIME_WEAK(name, like) extern "C" __attribute__((weak)) decltype(gtime::hip::api::like) name
#define GTIME_EXT_MANGLED \
  _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j
#define GTIME_HCC_MANGLED \
  _Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_
GTIME_WEAK(GTIME_EXT_MANGLED, hipExtModuleLaunchKernel);
GTIME_WEAK(GTIME_HCC_MANGLED, hipHccModuleLaunchKernel);
GTIME_WEAK(hipExtModuleLaunchKernel, hipExtModuleLaunchKernel);
GTIME_WEAK(hipHccModuleLaunchKernel, hipHccModuleLaunchKernel);
GTIME_WEAK(hipModuleLaunchCooperativeKernel, hipModuleLaunchCooperativeKernel);
GTIME_WEAK(hipModuleLaunchCooperativeKernelMultiDevice,
           hipModuleLaunchCooperativeKernelMultiDevice);
GTIME_WEAK(hipGraphLaunch_spt, hipGraphLaunch);
GTIME_WEAK(hipGetProcAddress, hipGetProcAddress);

namespace gtime::programs {
namespace {

// ROUTE is link, dlsym or proc_address. Null if the runtime lacks the call.
template <class Function>
Function* find(const std::string& route, const char* name, Function* linked) {
  if (route == "link") return linked;
  void* found = nullptr;
  Dl_info runtime{};
  dladdr(dlsym(RTLD_DEFAULT, "hipInit"), &runtime);
  void* library = dlopen(runtime.dli_fname, RTLD_LAZY);
  if (route == "dlsym") return reinterpret_cast<Function*>(dlsym(library, name));
  // As Triton does.
  auto* look_up = find("dlsym", "hipGetProcAddress", hipGetProcAddress);
  look_up(name, &found, hip::version_of(6, 3), 0, nullptr);
  return reinterpret_cast<Function*>(found);
}
#define GTIME_QUOTE(name) #name
#define GTIME_FIND(name) find(arguments.at(0), GTIME_QUOTE(name), name)

// Launches a batch through a call, if the runtime has it, and says so.
template <class Function, class... Parameters>
void run(const char* label, Function* call, Parameters... parameters) {
  if (call == nullptr) return;
  for (int i = 0; i < kBatchLaunches; ++i) {
    check(static_cast<hipError_t>(call(parameters...)), label);
  }
  CHECK(hipDeviceSynchronize());
  std::puts(label);
}

// ROUTE. The grid's height tells the entry points apart.
SCENARIO(entry_points) {
  uint64_t duration_ns = kKernelNs;
  void* argument = &duration_ns;
  void** list = &argument;
  const void* stub = stub_named("work");
  hipFunction_t function = function_of(load_module(), "other");
  const dim3 block(32, 2);
  const auto grid = [](unsigned height) { return dim3(3, height); };
  constexpr unsigned kShared = 256;
  constexpr auto kNone = nullptr;

  run("launch", GTIME_FIND(hipLaunchKernel), stub, grid(1), block, list, kShared, kNone);
  run("launch_spt", GTIME_FIND(hipLaunchKernel_spt), stub, grid(2), block, list, kShared, kNone);
  run("ext", GTIME_FIND(hipExtLaunchKernel), stub, grid(3), block, list, kShared, kNone, kNone,
      kNone, 0);
  using Cooperative = hipError_t(const void*, dim3, dim3, void**, unsigned, hipStream_t);
  run("cooperative",
      find<Cooperative>(arguments[0], "hipLaunchCooperativeKernel", hipLaunchCooperativeKernel),
      stub, grid(4), block, list, kShared, kNone);
  run("cooperative_spt", GTIME_FIND(hipLaunchCooperativeKernel_spt), stub, grid(5), block, list,
      kShared, kNone);
  for (int i = 0; i < kBatchLaunches; ++i) {
    CHECK(GTIME_FIND(hipConfigureCall)(grid(6), block, kShared, nullptr));
    CHECK(hipSetupArgument(&duration_ns, sizeof duration_ns, 0));
    CHECK(GTIME_FIND(hipLaunchByPtr)(stub));
  }
  std::puts("by_pointer");

  run("module", GTIME_FIND(hipModuleLaunchKernel), function, 3, 7, 1, 32, 2, 1, kShared, kNone,
      list, kNone);
  run("module_cooperative", GTIME_FIND(hipModuleLaunchCooperativeKernel), function, 3, 8, 1, 32, 2,
      1, kShared, kNone, list);
  run("ext_mangled", GTIME_FIND(GTIME_EXT_MANGLED), function, 96, 18, 1, 32, 2, 1, kShared, kNone,
      list, kNone, kNone, kNone, 0);
  run("hcc_mangled", GTIME_FIND(GTIME_HCC_MANGLED), function, 96, 20, 1, 32, 2, 1, kShared, kNone,
      list, kNone, kNone, kNone);
  run("ext_module", GTIME_FIND(hipExtModuleLaunchKernel), function, 96, 22, 1, 32, 2, 1, kShared,
      kNone, list, kNone, kNone, kNone, 0);
  run("hcc_module", GTIME_FIND(hipHccModuleLaunchKernel), function, 96, 24, 1, 32, 2, 1, kShared,
      kNone, list, kNone, kNone, kNone);
  run("graph", GTIME_FIND(hipGraphLaunch), graph_of("brief"), kNone);
  run("graph_spt", GTIME_FIND(hipGraphLaunch_spt), graph_of("brief"), kNone);
}

SCENARIO(chevrons) {
  for (int i = 0; i < kBatchLaunches; ++i) {
    launch_template(5, kKernelNs);
    launch_per_thread(7, kKernelNs);
    CHECK(hipDeviceSynchronize());
  }
}

SCENARIO(multi_device) {
  uint64_t duration_ns = kKernelNs;
  void* argument = &duration_ns;
  std::array<hipLaunchParams, 2> stubs{};
  std::array<hip::FunctionLaunchParams, 2> functions{};
  for (int device = 0; device < 2; ++device) {
    CHECK(hipSetDevice(device));
    hipStream_t stream = create_stream();
    stubs[device] = {const_cast<void*>(stub_named("work")), 2, 64, &argument, 0, stream};
    functions[device] = {
        function_of(load_module(), "other"), {2, 1, 1}, {64, 1, 1}, 0, stream, &argument};
  }
  CHECK(hipLaunchCooperativeKernelMultiDevice(stubs.data(), 2, 0));
  CHECK(hipExtLaunchMultiKernelMultiDevice(stubs.data(), 2, 0));
  if (hipModuleLaunchCooperativeKernelMultiDevice == nullptr) return;
  CHECK(
      static_cast<hipError_t>(hipModuleLaunchCooperativeKernelMultiDevice(functions.data(), 2, 0)));
}

// Prints what the caller's own events read, in microseconds.
SCENARIO(callers_events) {
  uint64_t duration_ns = kKernelNs;
  void* argument = &duration_ns;
  hipEvent_t start = create_event();
  hipEvent_t stop = create_event();
  hipStream_t stream = create_stream();
  hipFunction_t function = function_of(load_module(), "other");
  const auto print_reading = [&] {
    float ms = 0;
    CHECK(hipEventSynchronize(stop));
    CHECK(hipEventElapsedTime(&ms, start, stop));
    std::printf("%.0f\n", ms * 1000);
  };
  for (int i = 0; i < kBatchLaunches; ++i) {
    launch("brief", kMillisecond, stream);
    CHECK(hipExtLaunchKernel(stub_named("work"), 1, 1, &argument, 0, stream, start, stop, 0));
    print_reading();
    launch("brief", kMillisecond, stream);
    CHECK(static_cast<hipError_t>(GTIME_EXT_MANGLED(function, 1, 1, 1, 1, 1, 1, 0, stream,
                                                    &argument, nullptr, start, stop, 0)));
    print_reading();
  }
  CHECK(hipEventDestroy(start));
  CHECK(hipEventDestroy(stop));
}

// "other" may overlap "work", which may not overlap "brief".
SCENARIO(any_order) {
  uint64_t duration_ns = kKernelNs;
  void* argument = &duration_ns;
  hipStream_t stream = create_stream();
  hipFunction_t function = function_of(load_module(), "other");
  for (int i = 0; i < kBatchLaunches; ++i) {
    launch("brief", kKernelNs, stream);
    CHECK(hipExtLaunchKernel(stub_named("work"), 1, 1, &argument, 0, stream, nullptr, nullptr, 0));
    CHECK(static_cast<hipError_t>(GTIME_EXT_MANGLED(function, 1, 1, 1, 1, 1, 1, 0, stream,
                                                    &argument, nullptr, nullptr, nullptr,
                                                    hipExtAnyOrderLaunch)));
  }
  CHECK(hipStreamSynchronize(stream));
}

// Sizes in work-items that are no multiple of the block, and a block of none.
SCENARIO(partial_blocks) {
  uint64_t duration_ns = kKernelNs;
  void* argument = &duration_ns;
  hipFunction_t function = function_of(load_module(), "other");
  for (const unsigned block : {64, 0}) {
    std::printf("%d\n", GTIME_EXT_MANGLED(function, 130, 1, 1, block, 1, 1, 0, nullptr, &argument,
                                          nullptr, nullptr, nullptr, 0));
  }
  CHECK(hipDeviceSynchronize());
}

}  // namespace
}  // namespace gtime::programs
