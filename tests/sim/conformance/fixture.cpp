#include "fixture.h"

#include "gpu/spin_ptx.hpp"

namespace gtime::conformance {

std::string spin_ptx(const std::string& name) { return gtime::spin_ptx({name}, 200'000'000); }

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

}  // namespace gtime::conformance
