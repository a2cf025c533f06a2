#pragma once

// Reading and hashing memory whose layout the compiler does not know.

#include <cstdint>

namespace gtime {

// `address` must be aligned. The sanitizers guard words of the stack that belong to no variable.
template <class T = uintptr_t>
__attribute__((no_sanitize("address", "thread"))) T peek(uintptr_t address) {
  return *reinterpret_cast<const volatile T*>(address);
}

// Adds a word to a hash, with one multiplication.
inline uint64_t mix(uint64_t hash, uint64_t word) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  const auto product = static_cast<__uint128_t>(hash ^ word) * kGoldenRatio;
  return static_cast<uint64_t>(product >> 64) + static_cast<uint64_t>(product) + kGoldenRatio;
}

}  // namespace gtime
