#include "diff/gate.hpp"

#include <algorithm>

namespace gtime::diff {
namespace {

double ns_of(const Figures* figures) {
  return figures != nullptr ? figures->total_ns.value_or(0) : 0;
}

// Its time may have moved from or to a kernel of another name, as when two are fused.
bool is_rearranged(const Change& change) {
  return change.is_replacement() || change.before == nullptr || change.after == nullptr ||
         change.verdict == Verdict::unknown;
}

// Whether all such kernels together grew by more than the limit and their noise.
bool rearranged_grew(const Comparison& comparison, double limit) {
  double before_ns = 0;
  double after_ns = 0;
  double noise_ns = 0;
  for (const Change& change : comparison.kernels) {
    if (!is_rearranged(change)) continue;
    before_ns += ns_of(change.before);
    after_ns += ns_of(change.after);
    noise_ns += change.noise_ns;
  }
  return after_ns - before_ns > std::max(limit * before_ns, noise_ns);
}

}  // namespace

Judgement judge(const Comparison& comparison, const Limits& limits) {
  Judgement judgement{limits};
  if (!comparison.obstacles.empty()) {
    judgement.outcome = Judgement::Outcome::refused;
    return judgement;
  }
  const auto weigh = [&](const Change& change) {
    const double allowed_ns = limits.growth * ns_of(change.before);
    if (change.change_ns <= allowed_ns) return;
    const bool is_sure = change.change_ns > change.noise_ns || change.counts_ns > allowed_ns;
    (is_sure ? judgement.failures : judgement.excused).push_back(&change);
  };
  weigh(comparison.total);
  const bool others_grew = rearranged_grew(comparison, limits.growth);
  for (const Change& change : comparison.kernels) {
    const double share = std::max(ns_of(change.before) / ns_of(comparison.total.before),
                                  ns_of(change.after) / ns_of(comparison.total.after));
    if (share >= limits.least_share && (others_grew || !is_rearranged(change))) weigh(change);
  }
  if (!judgement.failures.empty()) judgement.outcome = Judgement::Outcome::failed;
  return judgement;
}

}  // namespace gtime::diff
