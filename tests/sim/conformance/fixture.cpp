#include "fixture.h"

#include <dlfcn.h>

#include <cstdlib>
#include <iostream>

#include "gpu/spin_ptx.hpp"

namespace gtime::conformance {

std::string spin_ptx(const std::string& name) { return gtime::spin_ptx({name}, 200'000'000); }

CUfunction load(const std::string& ptx, const char* name) {
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  EXPECT_CU(cuModuleLoadData(&module, ptx.c_str()));
  EXPECT_CU(cuModuleGetFunction(&function, module, name));
  return function;
}

int attribute(CUdevice_attribute which) {
  int value = 0;
  EXPECT_CU(cuDeviceGetAttribute(&value, which, 0));
  return value;
}

void advance_clock(uint64_t ns) {
  void* function = dlsym(RTLD_DEFAULT, "gtime_sim_advance_clock");
  ASSERT_NE(function, nullptr);
  reinterpret_cast<void (*)(uint64_t)>(function)(ns);
}

CUresult launch(CUfunction function, uint64_t duration_ns, CUstream stream) {
  void* parameters[] = {&duration_ns};
  return cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, parameters, nullptr);
}

CUstream make_stream(unsigned flags) {
  CUstream stream = nullptr;
  EXPECT_CU(cuStreamCreate(&stream, flags));
  return stream;
}

CUevent make_event(unsigned flags) {
  CUevent event = nullptr;
  EXPECT_CU(cuEventCreate(&event, flags));
  return event;
}

CUevent mark(CUstream stream) {
  CUevent event = make_event();
  EXPECT_CU(cuEventRecord(event, stream));
  return event;
}

double elapsed_ns(CUevent start, CUevent stop) {
  float elapsed_ms = 0;
  EXPECT_CU(cuEventSynchronize(start));
  EXPECT_CU(cuEventSynchronize(stop));
  EXPECT_CU(cuEventElapsedTime(&elapsed_ms, start, stop));
  return elapsed_ms * 1e6;
}

void DriverTest::SetUp() {
  ASSERT_CU(cuInit(0));
  ASSERT_CU(cuCtxCreate(&context_, nullptr, 0, 0));
  ASSERT_CU(cuModuleLoadData(&module_, spin_ptx("spin").c_str()));
  ASSERT_CU(cuModuleGetFunction(&spin_, module_, "spin"));
}

void DriverTest::TearDown() {
  if (context_ == nullptr) return;
  EXPECT_CU(cuCtxDestroy(context_));
}

void ControlledTest::SetUp() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

void ControlledTest::run_with(const char* variable, const char* value,
                              const std::function<bool()>& check) {
  setenv(variable, value, 1);
  DriverTest::SetUp();
  const bool passed = check();
  // The parent shows only what its child wrote to stderr.
  const testing::TestResult& result =
      *testing::UnitTest::GetInstance()->current_test_info()->result();
  for (int part = 0; part < result.total_part_count(); ++part)
    std::cerr << result.GetTestPartResult(part);
  std::exit(passed && !HasFailure() ? 0 : 1);
}

void ControlledTest::expect_with(const char* variable, const char* value,
                                 const std::function<bool()>& check, const char* output) {
  EXPECT_EXIT(run_with(variable, value, check), testing::ExitedWithCode(0), output);
}

}  // namespace gtime::conformance
