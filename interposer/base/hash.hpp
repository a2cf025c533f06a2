#pragma once

#include <cstdint>

namespace gtime {

// Adds a word to a hash, with one multiplication.
inline uint64_t mix(uint64_t hash, uint64_t word) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  const auto product = static_cast<__uint128_t>(hash ^ word) * kGoldenRatio;
  return static_cast<uint64_t>(product >> 64) + static_cast<uint64_t>(product) + kGoldenRatio;
}

}  // namespace gtime
