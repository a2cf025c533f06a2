// The launch loop on CUDA's first device.

#include <dlfcn.h>

#include "launch_loop.hpp"
#include "support.hpp"

namespace gtime::bench {
namespace {

BatchRunner make_runner(CUcontext context, const std::vector<CUfunction>& kernels) {
  check(cuCtxSetCurrent(context));
  CUstream stream = create_stream();
  std::vector<CUevent> events(kEventsPerBatch);
  for (CUevent& event : events) check(cuEventCreate(&event, CU_EVENT_DEFAULT));
  auto* unhooked = reinterpret_cast<decltype(&cuLaunchKernel)>(
      find_unhooked(dlopen("libcuda.so.1", RTLD_LAZY), "cuLaunchKernel"));

  return [=](const Variant& variant, uint64_t kernel_ns) {
    auto* call = variant.hooked ? cuLaunchKernel : unhooked;
    CUfunction kernel = kernels[variant.other_kernel ? 1 : 0];
    return run_batch(
        variant, [&] { launch(kernel, kernel_ns, stream, call); },
        [&](size_t event) { check(cuEventRecord(events[event], stream)); },
        [&] { check(cuStreamSynchronize(stream)); });
  };
}

}  // namespace
}  // namespace gtime::bench

int main(int argc, char** argv) {
  using namespace gtime::bench;
  CUcontext context = open_gpu();
  const std::vector<CUfunction> kernels = load_kernels({"spin", "other"});
  run_launch_loop(argc, argv, [&] { return make_runner(context, kernels); });
}
