// What is undefined or inexact on a card, and the controls.

#include <cudaTypedefs.h>
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <thread>
#include <vector>

#include "cuda/stamp_ptx.hpp"
#include "fixture.h"

namespace gtime::conformance {
namespace {

using SimControls = ControlledTest;
using SimFaults = DriverTest;
using SimHandles = DriverTest;
using SimTime = DriverTest;

// Reads a pair behind a day's work, so that the host's speed cannot matter.
double queued_pair_ns(CUfunction spin, CUfunction function, uint64_t parameter) {
  EXPECT_CU(launch(spin, kDayNs));
  CUevent start = mark();
  if (function != nullptr) {
    EXPECT_CU(launch(function, parameter));
  }
  CUevent stop = mark();
  advance_clock(2 * kDayNs);
  return elapsed_ns(start, stop);
}

TEST_F(SimTime, PairsReadTheMeasuredCosts) {
  EXPECT_NEAR(queued_pair_ns(spin_, spin_, 10'000), 12'850, 1);
  EXPECT_NEAR(queued_pair_ns(spin_, nullptr, 0), 1'280, 1);
}

TEST_F(SimTime, OnlyALeading64BitNumberIsADuration) {
  CUdeviceptr buffer = 0;
  ASSERT_CU(cuMemAlloc(&buffer, 16));
  const char* ptx = R"(.version 7.0
    // .entry hidden() { trap; }
    .entry narrow(.param .u32 a, .param .u64 b) { { ret; } }
    .entry bare { ret; })";
  EXPECT_NEAR(queued_pair_ns(spin_, load(ptx, "narrow"), 10'000), 2'850, 1);
  EXPECT_NEAR(queued_pair_ns(spin_, load(ptx, "bare"), 10'000), 2'850, 1);
  EXPECT_NEAR(queued_pair_ns(spin_, spin_, buffer), 2'850, 1);
}

TEST_F(SimTime, FirstLaunchOnAnIdleStreamReadsTheLazyLoad) {
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  ASSERT_CU(cuLibraryLoadData(&library, spin_ptx("cold").c_str(), nullptr, nullptr, 0, nullptr,
                              nullptr, 0));
  ASSERT_CU(cuLibraryGetKernel(&kernel, library, "cold"));
  CUevent start = mark();
  EXPECT_CU(launch(reinterpret_cast<CUfunction>(kernel), 0));
  EXPECT_GE(elapsed_ns(start, mark()), 300'000);
  EXPECT_CU(cuLibraryUnload(library));
}

TEST_F(SimTime, FullQueueBlocksTheLaunch) {
  ASSERT_CU(launch(spin_, kLongNs));
  CUevent first_end = mark();
  for (int count = 0; count < 1100; ++count) ASSERT_CU(launch(spin_, 0));
  EXPECT_CU(cuEventQuery(first_end));
}

TEST_F(SimTime, ThreadsSharingAStreamLoseNoWork) {
  constexpr uint64_t kThreads = 4;
  constexpr uint64_t kLaunches = 500;
  constexpr uint64_t kKernelNs = 20'000;
  CUstream stream = make_stream();
  CUevent start = mark(stream);
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (uint64_t count = 0; count < kLaunches; ++count)
        EXPECT_CU(launch(spin_, kKernelNs, stream));
    });
  }
  threads.clear();
  EXPECT_GE(elapsed_ns(start, mark(stream)), kThreads * kLaunches * kKernelNs);
}

TEST_F(SimHandles, DieAndAreReused) {
  const char* name = nullptr;
  ASSERT_CU(cuModuleUnload(module_));
  EXPECT_EQ(launch(spin_, 0), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(load(spin_ptx("next"), "next"), spin_);
  ASSERT_CU(cuFuncGetName(&name, spin_));
  EXPECT_STREQ(name, "next");
  CUstream stream = make_stream();
  ASSERT_CU(cuStreamDestroy(stream));
  EXPECT_EQ(cuStreamQuery(stream), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(make_stream(), stream);
}

TEST_F(SimHandles, DieInAPrimaryReset) {
  CUcontext primary = nullptr;
  ASSERT_CU(cuDevicePrimaryCtxRetain(&primary, 1));
  ASSERT_CU(cuCtxPushCurrent(primary));
  CUevent event = mark();
  ASSERT_CU(cuDevicePrimaryCtxReset(1));
  EXPECT_EQ(cuEventQuery(event), CUDA_ERROR_INVALID_HANDLE);
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
  EXPECT_CU(cuCtxPopCurrent(&primary));
  EXPECT_CU(cuDevicePrimaryCtxRelease(1));
}

TEST_F(SimFaults, MalformedImagesAreRefused) {
  CUmodule module = nullptr;
  EXPECT_EQ(cuModuleLoadData(&module, "plain text"), CUDA_ERROR_INVALID_IMAGE);
  EXPECT_EQ(cuModuleLoadData(&module, ".version 7.0 .entry cut("), CUDA_ERROR_INVALID_PTX);
  EXPECT_EQ(cuModuleLoad(&module, ""), CUDA_ERROR_FILE_NOT_FOUND);
}

TEST_F(SimFaults, TrapStrikesWhenItStartsAndSticks) {
  CUfunction trap = load(".version 7.0\n.entry stop() { trap; }", "stop");
  CUevent before = mark();
  EXPECT_CU(launch(spin_, kDayNs));
  EXPECT_CU(launch(trap, 0));
  EXPECT_CU(cuEventSynchronize(before));
  advance_clock(kDayNs);
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_LAUNCH_FAILED);
  EXPECT_EQ(cuEventQuery(before), CUDA_ERROR_LAUNCH_FAILED);
  EXPECT_EQ(launch(spin_, 0), CUDA_ERROR_LAUNCH_FAILED);
}

TEST(SimOldDriver, HasNothingNewerThanItsVersion) {
  Dl_info loaded{};
  ASSERT_NE(dladdr(dlsym(RTLD_DEFAULT, "gtime_simulated_gpu"), &loaded), 0);
  std::string path = loaded.dli_fname;
  void* old = dlopen(path.insert(path.rfind('/'), "/old").c_str(), RTLD_NOW | RTLD_LOCAL);
  ASSERT_NE(old, nullptr);
  const auto get = reinterpret_cast<PFN_cuGetProcAddress_v11030>(dlsym(old, "cuGetProcAddress"));
  void* function = nullptr;
  EXPECT_CU(get("cuLaunchKernel", &function, 11040, 0));
  EXPECT_EQ(function, dlsym(old, "cuLaunchKernel"));
  EXPECT_EQ(get("cuLaunchKernelEx", &function, 11040, 0), CUDA_ERROR_NOT_FOUND);
  EXPECT_EQ(dlsym(old, "cuGetProcAddress_v2"), nullptr);
  EXPECT_EQ(dlsym(old, "cuFuncGetName"), nullptr);
}

TEST_F(SimControls, SetTheDeviceCount) {
  expect_with("CUDA_SIM_DEVICES", "5", [] {
    int count = 0;
    return cuDeviceGetCount(&count) == CUDA_SUCCESS && count == 5;
  });
}

TEST_F(SimControls, FailACallFromItsNthOn) {
  expect_with("CUDA_SIM_FAIL", "cuMemAlloc,cuEventCreate:2", [] {
    CUevent event = make_event();
    return cuEventCreate(&event, 0) == CUDA_ERROR_UNKNOWN;
  });
}

TEST_F(SimControls, HangACall) {
  const auto query = [] {
    ualarm(50'000, 0);
    return cuStreamQuery(nullptr) == CUDA_SUCCESS;
  };
  EXPECT_EXIT(run_with("CUDA_SIM_HANG", "cuStreamQuery", query), testing::KilledBySignal(SIGALRM),
              "");
}

TEST_F(SimControls, StallACallBeforeItActs) {
  expect_with("CUDA_SIM_STALL", "cuEventRecord:2", [] {
    CUevent start = mark();
    return elapsed_ns(start, mark()) >= 49e6;
  });
}

TEST_F(SimControls, StallACallTwice) {
  expect_with("CUDA_SIM_STALL", "cuEventRecord:2,cuEventRecord:3", [] {
    const std::array events{mark(), mark(), mark()};
    return elapsed_ns(events[0], events[1]) >= 49e6 && elapsed_ns(events[1], events[2]) >= 49e6;
  });
}

TEST_F(SimControls, StallACallAfterItHasActed) {
  expect_with("CUDA_SIM_STALL_AFTER", "cuEventRecord", [] {
    CUevent start = mark();
    return elapsed_ns(start, mark()) >= 49e6;
  });
}

TEST_F(SimControls, MakeTheDeviceOlder) {
  expect_with("CUDA_SIM_COMPUTE_CAPABILITY", "86", [] {
    CUmodule module = nullptr;
    return attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) == 8 &&
           attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) == 6 &&
           cuModuleLoadData(&module, cuda::kStampPtx) == CUDA_ERROR_INVALID_PTX;
  });
}

TEST_F(SimControls, ShareTheDeviceByMps) {
  expect_with("CUDA_SIM_MPS", "1", [] { return attribute(CU_DEVICE_ATTRIBUTE_MPS_ENABLED) == 1; });
}

TEST_F(SimControls, ShareTheDeviceByMig) {
  expect_with("CUDA_SIM_MIG", "1", [] {
    char name[64] = {};
    EXPECT_CU(cuDeviceGetName(name, sizeof name, 0));
    return std::string(name).ends_with("MIG 1g.10gb");
  });
}

TEST_F(SimControls, CountCallsByBaseName) {
  const auto record_twice = [] { return mark() != mark(); };
  expect_with("CUDA_SIM_CALLS", "/dev/stderr", record_twice,
              "[0-9]+ cuCtxCreate 1\n.*[0-9]+ cuEventRecord 2\n");
}

TEST_F(SimControls, MakeTheClockDrift) {
  expect_with("CUDA_SIM_CLOCK_PPM", "500000", [] {
    CUevent start = mark();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return elapsed_ns(start, mark()) >= 15e6;
  });
}

TEST_F(SimControls, MakeLaunchesBlock) {
  expect_with("CUDA_LAUNCH_BLOCKING", "1", [&] {
    return launch(spin_, kLongNs) == CUDA_SUCCESS && cuStreamQuery(nullptr) == CUDA_SUCCESS;
  });
}

TEST_F(SimControls, RefuseAMistypedName) {
  EXPECT_DEATH(run_with("CUDA_SIM_FAIL", "cuEventCraete", [] { return true; }), "cuEventCraete");
}

}  // namespace
}  // namespace gtime::conformance
