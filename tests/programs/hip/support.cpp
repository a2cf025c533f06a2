#include "support.hpp"

#include <sys/auxv.h>

namespace gtime::programs {

void check(hipError_t result, const char* call) {
  if (result != hipSuccess) fail(std::string(call) + " gave " + hipGetErrorName(result));
}

hipStream_t create_stream(unsigned flags) {
  hipStream_t stream = nullptr;
  CHECK(hipStreamCreateWithFlags(&stream, flags));
  return stream;
}

hipEvent_t create_event() {
  hipEvent_t event = nullptr;
  CHECK(hipEventCreate(&event));
  return event;
}

hipModule_t load_module() {
  const std::string program = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  const std::string file = program.substr(0, program.rfind('/') + 1) + "hip_kernels.co";
  hipModule_t module = nullptr;
  CHECK(hipModuleLoad(&module, file.c_str()));
  return module;
}

hipFunction_t function_of(hipModule_t module, const char* name) {
  hipFunction_t function = nullptr;
  CHECK(hipModuleGetFunction(&function, module, name));
  return function;
}

hipError_t try_launch(const void* stub, uint64_t duration_ns, hipStream_t stream, dim3 grid,
                      dim3 block) {
  void* argument = &duration_ns;
  return hipLaunchKernel(stub, grid, block, &argument, 0, stream);
}

hipError_t try_launch(hipFunction_t function, uint64_t duration_ns, hipStream_t stream) {
  void* argument = &duration_ns;
  return hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, &argument, nullptr);
}

void launch(const char* name, uint64_t duration_ns, hipStream_t stream, int count) {
  for (int i = 0; i < count; ++i) CHECK(try_launch(stub_named(name), duration_ns, stream));
}

void launch_batch(const char* name, hipStream_t stream) {
  launch(name, kKernelNs, stream, kBatchLaunches);
}

hipGraphExec_t graph_of(const char* name) {
  hipStream_t stream = create_stream();
  hipGraph_t graph = nullptr;
  hipGraphExec_t executable = nullptr;
  CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  launch(name, kKernelNs, stream);
  CHECK(hipStreamEndCapture(stream, &graph));
  CHECK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  return executable;
}

}  // namespace gtime::programs
