// The launch loop on HIP's first device. With no arguments it says what it would run on.

#include <exception>
#include <memory>

#include "gpu/spin_hip.hpp"
#include "hip_abi/names.hpp"
#include "launch_loop.hpp"

#define GTIME_UNHOOKED(runtime, name) \
  reinterpret_cast<decltype(&hip::api::name)>(find_unhooked((runtime).handle(), #name))

namespace gtime::bench {
namespace {

unsigned event_flags(const HipRuntime& runtime) { return hip::event_flags_for(runtime.version()); }

void describe(const HipRuntime& runtime) {
  const std::string gpu = hip::name_of(runtime.properties(0));
  std::printf(R"({"gpu": "%s", "runtime": "%s", "simulated": %s, "event_flags": "%s"})"
              "\n",
              gpu.c_str(), hip::version_text(runtime.version()).c_str(),
              runtime.is_simulated() ? "true" : "false",
              event_flags(runtime) == 0 ? "hipEventDefault" : "hipEventDisableSystemFence");
}

BatchRunner make_runner(const HipRuntime& runtime, const std::vector<void*>& kernels) {
  void* created = nullptr;
  GTIME_HIP_CALL(runtime, hipStreamCreateWithFlags, &created, hip::kStreamNonBlocking);
  // ROCm 6 can crash at exit if its own thread is still retiring a stream's commands.
  const std::shared_ptr<void> owner(created, GTIME_HIP_FIND(runtime, hipStreamDestroy));
  const unsigned flags = event_flags(runtime);
  std::vector<void*> events(kEventsPerBatch);
  for (void*& event : events) GTIME_HIP_CALL(runtime, hipEventCreateWithFlags, &event, flags);
  auto* hooked = GTIME_HIP_FIND(runtime, hipModuleLaunchKernel);
  auto* unhooked = GTIME_UNHOOKED(runtime, hipModuleLaunchKernel);
  auto* record = GTIME_UNHOOKED(runtime, hipEventRecord);
  auto* synchronize = GTIME_UNHOOKED(runtime, hipStreamSynchronize);

  return [=](const Variant& variant, uint64_t kernel_ns) {
    void* stream = owner.get();
    auto* call = variant.hooked ? hooked : unhooked;
    void* kernel = kernels[variant.other_kernel ? 1 : 0];
    void* parameter = &kernel_ns;
    return run_batch(
        variant,
        [&] {
          runtime.check(call(kernel, 1, 1, 1, 1, 1, 1, 0, stream, &parameter, nullptr),
                        "hipModuleLaunchKernel");
        },
        [&](size_t event) { runtime.check(record(events[event], stream), "hipEventRecord"); },
        [&] { runtime.check(synchronize(stream), "hipStreamSynchronize"); });
  };
}

}  // namespace
}  // namespace gtime::bench

int main(int argc, char** argv) try {
  using namespace gtime::bench;
  const gtime::HipRuntime runtime;
  if (argc == 1) {
    describe(runtime);
    return 0;
  }
  const gtime::HipSpinKernels kernels = load_hip_spin_kernels(runtime, 0, {"spin", "other"});
  run_launch_loop(argc, argv, [&] { return make_runner(runtime, kernels.functions); });
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
