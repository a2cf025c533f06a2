#include "diff/change.hpp"

#include <algorithm>
#include <cmath>

namespace gtime::diff {
namespace {

constexpr double kMinNoiseNs = 2'000;

// Whether only one run has the times of some of the kernel's launches in graphs.
bool differ_in_graphs(const KernelTimes& before, const KernelTimes& after) {
  constexpr double kMostShare = 0.01;
  return before.in_graph != after.in_graph &&
         std::abs(before.in_graph_share() - after.in_graph_share()) > kMostShare;
}

double sampling_margin_of(const KernelTimes& times, const Amount& amount) {
  return times.total_ns > 0 ? times.ci95_ns * amount.ns.value_or(0) / *times.total_ns : 0;
}

// Work that only some steps do may fit into a run once more or less. Returns that as a share of
// the launches, and 0 if every step has as many.
double count_margin_of(const KernelTimes& times, const Basis& basis) {
  const double launches = times.per_step.launches;
  if (basis.steps == nullptr || launches == std::round(launches)) return 0;
  const double steps = basis.steps->slow > 0 ? basis.steps->slow : basis.steps->count;
  return 1 / std::min(steps, std::max(1.0, launches * basis.steps->count));
}

// What a time that occurs once in a run adds to the amounts.
double share_of_run(const Basis& basis) {
  return basis.steps != nullptr ? basis.scale / basis.steps->count : 1;
}

}  // namespace

const char* key_of(Verdict verdict) {
  constexpr std::array kKeys = {"grew", "shrank", "noise", "new", "gone", "unknown"};
  return kKeys[static_cast<size_t>(verdict)];
}

std::optional<double> Change::fraction() const {
  return old_ns() > 0 && verdict != Verdict::unknown ? std::optional(change_ns / old_ns())
                                                     : std::nullopt;
}

Amount Basis::amount_of(const KernelTimes& times) const {
  if (steps == nullptr) return {times.total_ns, static_cast<double>(times.covered)};
  const Amount& one = times.per_step;
  return {one.ns ? std::optional(scale * *one.ns) : std::nullopt, scale * one.launches};
}

Change change_between(const KernelTimes* before, const KernelTimes* after, const Basis& old_basis,
                      const Basis& new_basis, const Noise& noise) {
  Change change{before, after, before != nullptr ? old_basis.amount_of(*before) : Amount(),
                after != nullptr ? new_basis.amount_of(*after) : Amount()};
  if (before == nullptr || after == nullptr) {
    change.verdict = before == nullptr ? Verdict::added : Verdict::removed;
    change.change_ns = change.new_ns() - change.old_ns();
    return change;
  }
  const Amount& one = change.old_amount;
  const Amount& other = change.new_amount;
  if (!one.ns || !other.ns || one.launches == 0 || differ_in_graphs(*before, *after)) return change;
  change.change_ns = *other.ns - *one.ns;
  const double more_launches = other.launches / one.launches - 1;
  const double old_margin = count_margin_of(*before, old_basis);
  const double new_margin = count_margin_of(*after, new_basis);
  const bool is_count_chance =
      (old_margin > 0 && new_margin > 0 && std::abs(more_launches) <= old_margin + new_margin) ||
      (old_margin + new_margin > 0 && std::abs(more_launches) < noise.share);
  change.counts_ns = is_count_chance ? 0 : more_launches * *one.ns;

  const double once = std::max(share_of_run(old_basis), share_of_run(new_basis));
  const double outliers_ns = once * noise.outliers_ns;
  const double chance_ns =
      std::hypot(sampling_margin_of(*before, one), sampling_margin_of(*after, other), outliers_ns);
  change.sampling_ns = chance_ns - outliers_ns;
  const double share = noise.share + (is_count_chance ? std::abs(more_launches) : 0);
  change.noise_ns =
      std::max(once * kMinNoiseNs, share * *one.ns + noise.each_ns * other.launches + chance_ns);
  // Counts are exact, so a change to which they add more than the usual noise is real.
  const double by_counts_ns = change.change_ns > 0 ? change.counts_ns : -change.counts_ns;
  const bool is_real = std::abs(change.change_ns) > change.noise_ns ||
                       by_counts_ns > std::min(share * *one.ns, std::abs(change.change_ns) / 2);
  change.verdict = !is_real               ? Verdict::noise
                   : change.change_ns > 0 ? Verdict::grew
                                          : Verdict::shrank;
  return change;
}

}  // namespace gtime::diff
