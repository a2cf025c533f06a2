#include "sampling/sampler.hpp"

#include <algorithm>

#include "config/settings.hpp"

namespace gtime {
namespace {

constexpr int64_t kPairsOfPlenty = 400;

// In debt a launch is less likely to be timed, by four for each pair's worth. It is never
// impossible, which would bias the estimates.
uint32_t thinning(int64_t debt_ns, int64_t cost_ns, uint32_t one_in) {
  constexpr int64_t kMaxSteps = 10;
  const uint32_t factor = 1U << (2 * std::min(1 + debt_ns / cost_ns, kMaxSteps));
  return std::min(factor, uint32_t{INT32_MAX} / one_in);
}

}  // namespace

Sampler::Choice Sampler::admit(Stratum& stratum, uint32_t one_in, Random& random) {
  if (!has_budget_) {
    if (one_in != min_one_in_ && ++stratum.chosen >= kFirstFew) stratum.one_in = min_one_in();
    return {one_in};
  }
  // The rest of a higher price is paid when the pair is read.
  const int64_t known_ns = stratum.cost_ns.load(std::memory_order_relaxed);
  Choice choice{one_in, static_cast<int32_t>(known_ns > 0 ? known_ns : kUsualCostNs)};
  const int64_t kept_ns =
      stratum.chosen.load(std::memory_order_relaxed) > 0 ? reserve_ns.load() : 0;
  const int64_t credit = credit_ns.load(std::memory_order_relaxed) - kept_ns;
  if (credit <= 0) {
    const uint32_t factor = thinning(-credit, choice.prepaid_ns, one_in);
    if (!random.one_in(factor)) return {};
    choice.weight *= factor;
  }
  credit_ns.fetch_sub(choice.prepaid_ns, std::memory_order_relaxed);
  if (stratum.planned.load(std::memory_order_relaxed) || ++stratum.chosen < kFirstFew)
    return choice;
  // Until a reading tells what it is worth, the readings grow with the logarithm of the launches.
  const bool is_rich = credit > kPairsOfPlenty * choice.prepaid_ns;
  const uint32_t next = is_rich ? one_in : one_in + one_in / 4 + 1;
  stratum.one_in.store(std::clamp(next, min_one_in(), kMaxOneIn), std::memory_order_relaxed);
  return choice;
}

}  // namespace gtime
