#pragma once

// The lengths and counts that the test programs share.

#include <cstdint>

namespace gtime::programs {

inline constexpr uint64_t kMicrosecond = 1'000;
inline constexpr uint64_t kMillisecond = 1'000'000;
// For the simulated GPU, where advance_simulated_clock ends it. A real kernel stops after a second.
inline constexpr uint64_t kHour = 3'600'000 * kMillisecond;
// Longer than anything else that a scenario does, on a card too.
inline constexpr uint64_t kLongKernelNs = 900 * kMillisecond;

// One batch of launches. tests/e2e/harness.py has the same two numbers.
inline constexpr int kBatchLaunches = 9;
inline constexpr uint64_t kKernelNs = 200 * kMicrosecond;

}  // namespace gtime::programs
