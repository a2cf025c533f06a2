#pragma once

#include <cuda.h>
#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

#define EXPECT_CU(call) EXPECT_EQ((call), CUDA_SUCCESS)
#define ASSERT_CU(call) ASSERT_EQ((call), CUDA_SUCCESS)

namespace gtime::conformance {

constexpr uint64_t kShortNs = 2'000'000;
constexpr uint64_t kLongNs = 50'000'000;
constexpr uint64_t kDayNs = 86'400'000'000'000;

// A module with one kernel, which spins for its parameter in nanoseconds, and 200 ms at most.
std::string spin_ptx(const std::string& name);

CUfunction load(const std::string& ptx, const char* name);
int attribute(CUdevice_attribute which);
// Only the simulator can.
void advance_clock(uint64_t ns);

CUresult launch(CUfunction function, uint64_t duration_ns, CUstream stream = nullptr);
CUstream make_stream(unsigned flags = CU_STREAM_NON_BLOCKING);
CUevent make_event(unsigned flags = CU_EVENT_DEFAULT);
// A new event, recorded on the stream.
CUevent mark(CUstream stream = nullptr);
// Waits for both events.
double elapsed_ns(CUevent start, CUevent stop);

// The least that a kernel may read, given a card's coarse timers.
inline double at_least(uint64_t duration_ns) { return 0.98 * static_cast<double>(duration_ns); }

template <class Pointer = void*>
Pointer resolve(const char* name, int version, cuuint64_t flags = CU_GET_PROC_ADDRESS_DEFAULT) {
  void* function = nullptr;
  EXPECT_CU(cuGetProcAddress(name, &function, version, flags, nullptr));
  return reinterpret_cast<Pointer>(function);
}

// Work can be expected to be unfinished only if the host was not held up meanwhile.
class Stopwatch {
 public:
  bool within(uint64_t ns) const { return Clock::now() - start_ < std::chrono::nanoseconds(ns); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// Gives a test its own context, whose end destroys all that the test made.
class DriverTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  CUcontext context_ = nullptr;
  CUmodule module_ = nullptr;
  CUfunction spin_ = nullptr;
};

// The driver reads its environment once, so each check runs in a new process.
class ControlledTest : public DriverTest {
 protected:
  void SetUp() override;

  [[noreturn]] void run_with(const char* variable, const char* value,
                             const std::function<bool()>& check);
  void expect_with(const char* variable, const char* value, const std::function<bool()>& check,
                   const char* output = "");
};

}  // namespace gtime::conformance
