#pragma once

// Chooses which launches to time under --sample and --max-overhead, on the launching threads. The
// Budget class sets the rates, on the drain thread.

#include <atomic>
#include <cstdint>

#include "base/random.hpp"
#include "results/stratum.hpp"

namespace gtime {

class Sampler {
 public:
  // So many launches of a stratum are timed before any is passed over, if the budget has room.
  static constexpr uint32_t kFirstFew = 3;
  static constexpr int64_t kUsualCostNs = 10'000;

  struct Choice {
    uint32_t weight = 0;  // 1 over the chance of being timed; 0 if the launch is sampled out
    int32_t prepaid_ns = 0;
  };

  Sampler(uint32_t min_one_in, bool has_budget)
      : min_one_in_(min_one_in), has_budget_(has_budget) {}
  void set_rates(uint32_t min_one_in, bool has_budget) {
    min_one_in_ = min_one_in;
    has_budget_ = has_budget;
    credit_ns = 0;
  }

  // A launch is chosen in two steps. The first returns the odds at which it was drawn, or 0.
  static uint32_t draw(const Stratum& stratum, Random& random) {
    const uint32_t one_in = stratum.one_in.load(std::memory_order_relaxed);
    return random.one_in(one_in) ? one_in : 0;
  }
  Choice admit(Stratum& stratum, uint32_t one_in, Random& random);

  uint32_t min_one_in() const { return min_one_in_; }

  // What timing may still cost. A chosen launch pays at once, since the host can queue hundreds
  // before the first of them has been read.
  alignas(64) std::atomic<int64_t> credit_ns = 0;
  // The last of the credit, kept for strata that have no reading.
  std::atomic<int64_t> reserve_ns = 0;

 private:
  std::atomic<uint32_t> min_one_in_;
  std::atomic<bool> has_budget_;
};

}  // namespace gtime
