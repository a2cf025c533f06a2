#pragma once

#include <cstdint>

namespace gtime {

// Random numbers for sampling. It is SplitMix64, which takes a nanosecond a draw and has no period
// that a program's pattern could share.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint32_t below(uint32_t n) {
    uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return static_cast<uint32_t>((bits >> 32) * n >> 32);
  }
  bool one_in(uint32_t n) { return below(n) == 0; }

 private:
  uint64_t state_;
};

}  // namespace gtime
