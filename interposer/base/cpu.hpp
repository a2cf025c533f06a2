#pragma once

// What the launch path needs of the CPU and C++ lacks: the cycle counter, prefetching, and code
// without jumps.

#include <atomic>
#include <cstdint>

// An interpreter empties the CPU's caches between two launches, and then each jump waits for its
// target. [[unlikely]] is too weak to keep a long path in one piece, and a function loses the hint.
#define GTIME_LIKELY(condition) __builtin_expect_with_probability(bool(condition), 1, 0.999)
#define GTIME_UNLIKELY(condition) __builtin_expect_with_probability(bool(condition), 0, 0.999)

namespace gtime {

inline constexpr auto kRelaxed = std::memory_order_relaxed;

// The CPU's counter: a third of the cost of clock_gettime, and never a system call.
inline int64_t read_ticks() {
#ifdef __aarch64__
  int64_t ticks = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
#else
  return static_cast<int64_t>(__builtin_ia32_rdtsc());
#endif
}

// Any address is harmless. GCC's builtin would prefetch for reading on a generic x86-64.
inline void prefetch_for_writing(const void* address, uintptr_t bytes) {
  for (uintptr_t offset = 0; offset < bytes; offset += 64) {
    const uintptr_t line = reinterpret_cast<uintptr_t>(address) + offset;
#ifdef __aarch64__
    asm volatile("prfm pstl1keep, [%0]" : : "r"(line));
#else
    asm volatile("prefetchw (%0)" : : "r"(line));
#endif
  }
}

}  // namespace gtime
