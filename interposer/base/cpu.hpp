#pragma once

// The CPU instructions that the launch path needs and C++ lacks: the cycle counter and prefetching.

#include <atomic>
#include <cstdint>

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
