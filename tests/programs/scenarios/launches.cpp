// Launches on one stream: plain, refused and dependent ones, and ones under a strange clock.

#include <array>
#include <cerrno>
#include <cinttypes>
#include <cstdio>

#include "support/gpu.hpp"
#include "support/scenario.hpp"

namespace gtime::programs {
namespace {

constexpr unsigned kTooManyThreads = 4096;

// Five arguments for each kernel: NAME LAUNCHES NANOSECONDS BLOCKS DEVICE.
SCENARIO(kernels) {
  constexpr size_t kFields = 5;
  for (size_t at = 0; at < arguments.size(); at += kFields) {
    use_primary_context(std::stoi(arguments.at(at + 4)));
    CUfunction function = load_kernel(arguments[at]);
    const int launches = std::stoi(arguments[at + 1]);
    const uint64_t duration_ns = std::stoull(arguments[at + 2]);
    const unsigned blocks = std::stoi(arguments[at + 3]);
    for (int i = 0; i < launches; ++i) CHECK(try_launch(function, duration_ns, nullptr, blocks));
    CHECK(cuCtxSynchronize());
    std::printf("%d launches\n", launches);
  }
}

SCENARIO(refused_launches) {
  CUcontext context = use_primary_context();
  CUfunction function = load_kernel("work");
  CUfunction never_runs = load_kernel("never_runs");
  const auto show = [](const char* what, CUresult result, CUcontext expected) {
    std::printf("%s: %s, %s context\n", what, name_of(result),
                current_context() == expected ? "same" : "another");
  };
  show("first launch", try_launch(never_runs, kKernelNs, nullptr, 1, kTooManyThreads), context);
  show("large block", try_launch(function, kKernelNs, nullptr, 1, kTooManyThreads), context);
  launch_batch(function);
  show("empty grid", try_launch(function, kKernelNs, nullptr, 0), context);
  show("no function", try_launch(nullptr, kKernelNs), context);
  show("no graph", cuGraphLaunch(nullptr, nullptr), context);
  CHECK(cuCtxSetCurrent(nullptr));
  show("no context", try_launch(function, kKernelNs), nullptr);
  CHECK(cuCtxSetCurrent(context));
  launch_batch(function);
  CHECK(cuCtxSynchronize());
}

// Both kernels have the attribute, which only the one named "dependent" turns on.
SCENARIO(programmatic) {
  use_primary_context();
  uint64_t duration_ns = kKernelNs;
  void* parameters[] = {&duration_ns};
  CUlaunchAttribute attributes[2] = {};
  attributes[0].id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
  attributes[1].id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  const CUlaunchConfig config{1, 1, 1, 1, 1, 1, 0, create_stream(), attributes, 2};
  for (const int allowed : {0, 1}) {
    CUfunction function = load_kernel(allowed != 0 ? "dependent" : "ordinary");
    attributes[1].value.programmaticStreamSerializationAllowed = allowed;
    for (int i = 0; i < kBatchLaunches; ++i)
      CHECK(cuLaunchKernelEx(&config, function, parameters, nullptr));
  }
  CHECK(cuCtxSynchronize());
}

SCENARIO(errno_after_calls) {
  const auto show = [](const char* what, const auto& call) {
    errno = EDOM;
    const CUresult result = call();
    const bool kept = errno == EDOM;
    std::printf("%s: %s, errno %s\n", what, name_of(result), kept ? "kept" : "changed");
  };
  show("before cuInit", [] { return try_launch(nullptr, kKernelNs); });
  use_primary_context();
  CUmodule module = load_module(spin_ptx("work"));
  CUfunction function = function_of(module, "work");
  show("first launch", [&] { return try_launch(function, kKernelNs); });
  show("second launch", [&] { return try_launch(function, kKernelNs); });
  show("refused launch", [&] { return try_launch(function, kKernelNs, nullptr, 0); });
  show("no config", [&] { return cuLaunchKernelEx(nullptr, function, nullptr, nullptr); });
  show("unload", [&] { return cuModuleUnload(module); });
  show("reset", [] { return cuDevicePrimaryCtxReset(0); });
  show("release", [] { return cuDevicePrimaryCtxRelease(0); });
}

// LAUNCHES, all in flight at once, and then a batch after the test has seen them finish.
SCENARIO(backlog) {
  use_primary_context();
  CUfunction function = load_kernel("queued");
  launch(function, kHour);
  launch(function, kKernelNs, nullptr, std::stoi(arguments.at(0)) - 1);
  advance_simulated_clock(kHour);
  CHECK(cuCtxSynchronize());
  wait_for_test();
  run_batch("later");
}

SCENARIO(trap) {
  use_primary_context();
  CUfunction function = load_kernel("work");
  CUfunction trapping = function_of(load_module(trap_ptx("trapping")), "trapping");
  launch(function, kHour);
  launch(trapping, 0);
  launch_batch(function);
  advance_simulated_clock(kHour);
  std::printf("synchronise: %s\n", name_of(cuCtxSynchronize()));
  std::printf("launch: %s\n", name_of(try_launch(function, kKernelNs)));
  CHECK(cuDevicePrimaryCtxReset(0));
  use_primary_context();
  run_batch("after_reset");
}

// Two streams go quiet during a capture, which outlasts one of them.
SCENARIO(quiet_streams) {
  use_primary_context();
  CUfunction work = load_kernel("work");
  const std::array streams = {create_stream(), create_stream()};
  CUgraph graph = nullptr;
  for (CUstream stream : streams) launch(work, 0, stream);
  CHECK(cuStreamBeginCapture(streams[0], CU_STREAM_CAPTURE_MODE_GLOBAL));
  sleep_ms(300);
  CHECK(cuStreamDestroy(streams[1]));
  CHECK(cuStreamEndCapture(streams[0], &graph));
  sleep_ms(500);
}

// exit|abort: how it ends as soon as it learns of the fault.
SCENARIO(fault) {
  use_primary_context();
  CUfunction before = load_kernel("before");
  CUfunction after = load_kernel("after");
  CUfunction trapping = function_of(load_module(trap_ptx("trapping")), "trapping");
  launch(load_kernel("early"), kKernelNs);
  CHECK(cuCtxSynchronize());
  wait_for_test();
  launch(before, kHour);
  launch(trapping, 0);
  launch(after, kKernelNs, nullptr, 3);
  advance_simulated_clock(kHour);
  std::fprintf(stderr, "%s\n", name_of(cuCtxSynchronize()));
  if (arguments.at(0) == "abort") std::abort();
}

// ROUNDS JUMP_NS. Each round runs a short and a long kernel, and prints the host's clock before and
// after each. Halfway, the device's clock jumps.
SCENARIO(stamped) {
  use_primary_context();
  const int rounds = std::stoi(arguments.at(0));
  const uint64_t jump_ns = std::stoull(arguments.at(1));
  const auto run = [](CUfunction function, const char* name, uint64_t duration_ns) {
    const int64_t before_ns = monotonic_ns();
    launch(function, duration_ns);
    CHECK(cuCtxSynchronize());
    std::printf("%s %" PRId64 " %" PRId64 "\n", name, before_ns, monotonic_ns());
  };
  CUfunction brief = load_kernel("brief");
  CUfunction lengthy = load_kernel("lengthy");
  for (int round = 0; round < rounds; ++round) {
    if (jump_ns > 0 && round == rounds / 2) advance_simulated_clock(jump_ns);
    run(brief, "brief", kKernelNs);
    run(lengthy, "lengthy", 5 * kMillisecond);
  }
}

SCENARIO(allocating_steps) {
  use_primary_context();
  CUfunction function = load_kernel("work");
  for (int left = std::stoi(arguments.at(0)); left > 0; --left) {
    launch(function, kKernelNs);
    CUdeviceptr device = 0;
    void* host = nullptr;
    CHECK(cuMemAlloc(&device, 4096));
    CHECK(cuMemHostAlloc(&host, 4096, 0));
    CHECK(cuMemFreeHost(host));
    CHECK(cuMemFree(device));
  }
}

}  // namespace
}  // namespace gtime::programs
