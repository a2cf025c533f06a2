#include "gpu.hpp"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

#include "gpu/spin_ptx.hpp"

namespace gtime::programs {
namespace {

constexpr int kDriverRefused = 71;

}  // namespace

void check(CUresult result, const char* call) {
  if (result == CUDA_SUCCESS) return;
  std::fprintf(stderr, "scenario failed: %s gave %s\n", call, name_of(result));
  std::_Exit(kDriverRefused);
}

const char* name_of(CUresult result) {
  const char* name = nullptr;
  return cuGetErrorName(result, &name) == CUDA_SUCCESS ? name : "an unknown error";
}

CUcontext use_primary_context(CUdevice device) {
  CUcontext context = nullptr;
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, device));
  CHECK(cuCtxSetCurrent(context));
  return context;
}

CUcontext create_context() {
  CUcontext context = nullptr;
  CHECK(cuInit(0));
  CHECK(cuCtxCreate(&context, nullptr, 0, 0));
  return context;
}

CUgreenCtx create_green_context() {
  constexpr unsigned kMultiprocessors = 16;
  CUdevResource device{};
  CUdevResource share{};
  unsigned shares = 1;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CHECK(cuDeviceGetDevResource(0, &device, CU_DEV_RESOURCE_TYPE_SM));
  CHECK(cuDevSmResourceSplitByCount(&share, &shares, &device, nullptr, 0, kMultiprocessors));
  CHECK(cuDevResourceGenerateDesc(&description, &share, 1));
  CHECK(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
  return green;
}

CUcontext current_context() {
  CUcontext context = nullptr;
  CHECK(cuCtxGetCurrent(&context));
  return context;
}

CUstream create_stream(unsigned flags) {
  CUstream stream = nullptr;
  CHECK(cuStreamCreate(&stream, flags));
  return stream;
}

CUevent record_event(CUstream stream) {
  CUevent event = nullptr;
  CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
  CHECK(cuEventRecord(event, stream));
  return event;
}

std::string spin_ptx(const std::string& name) { return gtime::spin_ptx({name}); }

std::string trap_ptx(const std::string& name) {
  return ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry " + name +
         "(.param .u64 duration_ns)\n{\n  trap;\n}\n";
}

CUmodule load_module(const std::string& ptx) {
  CUmodule module = nullptr;
  CHECK(cuModuleLoadData(&module, ptx.c_str()));
  return module;
}

CUfunction function_of(CUmodule module, const std::string& name) {
  CUfunction function = nullptr;
  CHECK(cuModuleGetFunction(&function, module, name.c_str()));
  return function;
}

CUfunction load_kernel(const std::string& name) {
  return function_of(load_module(spin_ptx(name)), name);
}

CUlibrary load_library(const std::string& ptx) {
  CUlibrary library = nullptr;
  CHECK(cuLibraryLoadData(&library, ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  return library;
}

CUfunction kernel_of(CUlibrary library, const std::string& name) {
  CUkernel kernel = nullptr;
  CHECK(cuLibraryGetKernel(&kernel, library, name.c_str()));
  return reinterpret_cast<CUfunction>(kernel);
}

CUresult try_launch(CUfunction function, uint64_t duration_ns, CUstream stream, unsigned blocks,
                    unsigned threads) {
  void* parameters[] = {&duration_ns};
  return cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, parameters, nullptr);
}

void launch(CUfunction function, uint64_t duration_ns, CUstream stream, int count) {
  for (int i = 0; i < count; ++i) CHECK(try_launch(function, duration_ns, stream));
}

void launch_batch(CUfunction function, CUstream stream) {
  launch(function, kKernelNs, stream, kBatchLaunches);
}

void run_batch(const std::string& name) {
  launch_batch(load_kernel(name));
  CHECK(cuCtxSynchronize());
}

CUgraphExec graph_of(CUfunction function) {
  CUstream stream = create_stream();
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  launch(function, kKernelNs, stream);
  CHECK(cuStreamEndCapture(stream, &graph));
  CHECK(cuGraphInstantiate(&executable, graph, 0));
  CHECK(cuGraphDestroy(graph));
  CHECK(cuStreamDestroy(stream));
  return executable;
}

void advance_simulated_clock(uint64_t ns) {
  void* advance = dlsym(RTLD_DEFAULT, "gtime_sim_advance_clock");
  if (advance == nullptr) return check(CUDA_ERROR_NOT_SUPPORTED, "moving a real GPU's clock");
  reinterpret_cast<void (*)(uint64_t)>(advance)(ns);
}

void finish_long_kernels() {
  if (dlsym(RTLD_DEFAULT, "gtime_simulated_gpu") != nullptr) advance_simulated_clock(kLongKernelNs);
  CHECK(cuCtxSynchronize());
}

}  // namespace gtime::programs
