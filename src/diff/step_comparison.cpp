#include "diff/step_comparison.hpp"

#include <algorithm>
#include <cmath>

namespace gtime::diff {
namespace {

// What the steps of two processes differ by, however many there are. The host's pace varies most.
constexpr double kStepNoiseShare = 0.02;
constexpr double kHostNoiseShare = 0.08;
constexpr double kMinStepNoiseNs = 1'000;
// A few time slices of other programs, in a whole run.
constexpr double kSystemStallsNs = 10'000'000;

bool is_near(double value, double target, double share) {
  return std::abs(value - target) <= share * target;
}

// Whether most of one run's step is work that the other run does outside its steps.
bool are_other_phases(const Profile& before, const Profile& after, const KernelPairs& pairs) {
  const auto moved_out_ns = [](const KernelTimes& from, const KernelTimes& to) {
    const bool is_moved =
        !to.is_in_steps() && from.key == to.key && 2 * to.launches >= from.launches;
    return is_moved ? from.per_step.ns.value_or(0) : 0;
  };
  double old_ns = 0;
  double new_ns = 0;
  for (const auto& [one, other] : pairs) {
    old_ns += moved_out_ns(*one, *other);
    new_ns += moved_out_ns(*other, *one);
  }
  return 2 * old_ns > before.all.per_step.ns.value_or(0) &&
         2 * new_ns > after.all.per_step.ns.value_or(0);
}

// The launches of the kernels that are in the steps of both runs.
struct SharedLaunches {
  double old_per_step = 0;
  double new_per_step = 0;
  double old_in_run = 0;
  double new_in_run = 0;

  explicit SharedLaunches(const KernelPairs& pairs) {
    for (const auto& [one, other] : pairs) {
      if (!one->is_in_steps() || !other->is_in_steps()) continue;
      old_per_step += one->per_step.launches;
      new_per_step += other->per_step.launches;
      old_in_run += static_cast<double>(one->launches);
      new_in_run += static_cast<double>(other->launches);
    }
  }
};

// n or 1/n if nearly all of the new step's launches are the old step's, as many times over. Else 1.
double loop_factor(const Profile& before, const Profile& after, const KernelPairs& pairs,
                   const SharedLaunches& shared) {
  constexpr double kTolerance = 0.1;
  if (shared.old_per_step == 0) return 1;
  const double ratio = shared.new_per_step / shared.old_per_step;
  const double factor = ratio >= 1 ? std::round(ratio) : 1 / std::round(1 / ratio);
  double alike = 0;
  for (const auto& [one, other] : pairs) {
    if (is_near(other->per_step.launches, factor * one->per_step.launches, kTolerance))
      alike += one->per_step.launches + other->per_step.launches;
  }
  const double all = before.all.per_step.launches + after.all.per_step.launches;
  return alike >= (1 - kTolerance) * all ? factor : 1;
}

Change step_change(double old_ns, double new_ns, double noise_ns) {
  Change change{.old_amount = {old_ns}, .new_amount = {new_ns}, .change_ns = new_ns - old_ns};
  change.noise_ns = std::max(kMinStepNoiseNs, kStepNoiseShare * old_ns + noise_ns);
  change.verdict = std::abs(change.change_ns) <= change.noise_ns ? Verdict::noise
                   : change.change_ns > 0                        ? Verdict::grew
                                                                 : Verdict::shrank;
  return change;
}

// Where steps are of two kinds, the median can lie anywhere between the quartiles.
Change median_change(const StepProfile& before, const StepProfile& after) {
  const auto [quick, slow] = std::minmax(before, after, [](const auto& one, const auto& other) {
    return one.median_ns < other.median_ns;
  });
  const double spread_ns =
      std::max(0.0, quick.p75_ns - quick.median_ns) + std::max(0.0, slow.median_ns - slow.p25_ns);
  // The mean's host time includes the stalls, which the median leaves out.
  const double host_ns =
      std::clamp(before.host_ns - (before.mean_ns - before.median_ns), 0.0, before.median_ns);
  return step_change(before.median_ns, after.median_ns, kHostNoiseShare * host_ns + spread_ns);
}

// Two standard errors, from the usual steps' spread and from the number of slow ones.
double mean_margin_ns(const StepProfile& steps) {
  constexpr double kQuartilesInDeviations = 1.35;
  // The host's pace drifts, so more steps than this do not average it out.
  constexpr double kMostIndependentSteps = 25;
  const double usual_ns = (steps.p75_ns - steps.p25_ns) / kQuartilesInDeviations /
                          std::sqrt(std::min(steps.count, kMostIndependentSteps));
  const double slow_ns =
      steps.slow > 0 ? (steps.mean_ns - steps.median_ns) / std::sqrt(steps.slow) : 0;
  return 2 * std::hypot(usual_ns, slow_ns);
}

Change mean_change(const StepProfile& before, const StepProfile& after) {
  const double chance_ns = std::hypot(mean_margin_ns(before), mean_margin_ns(after));
  const auto [quick, slow] = std::minmax(before, after, [](const auto& one, const auto& other) {
    return one.mean_ns < other.mean_ns;
  });
  // The quicker run may have the same stalls, but too few for them to count as recurring.
  const double stalls_ns = std::clamp(slow.mean_ns - slow.median_ns, 0.0,
                                      quick.one_time_ns + kSystemStallsNs / slow.count);
  Change change = step_change(before.mean_ns, after.mean_ns,
                              kHostNoiseShare * before.host_ns + stalls_ns + chance_ns);
  change.sampling_ns = chance_ns;
  return change;
}

// A run that ends after a fixed time makes fewer launches by as much as they are slower.
bool is_time_limited(const StepComparison& steps, const SharedLaunches& shared) {
  if (shared.old_in_run == 0 || shared.new_in_run == shared.old_in_run) return false;
  return std::log(steps.before.mean_ns / steps.after.mean_ns) /
             std::log(shared.new_in_run / shared.old_in_run) >
         0.5;
}

bool has_kernels_per_step(const Profile& before, const Profile& after, const StepComparison& steps,
                          const SharedLaunches& shared, bool steady) {
  if (!before.all.is_in_steps() || !after.all.is_in_steps()) return false;
  if (steady || before.is_steady || after.is_steady) return true;
  if (steps.before.is_burst && steps.after.is_burst) return is_time_limited(steps, shared);
  // Whole runs of one length compare as well, and then nothing escapes the gate.
  return !(steps.before.has_other_work || steps.after.has_other_work) ||
         shared.old_in_run != shared.new_in_run;
}

std::vector<const ReportedFinding*> new_findings(const StepProfile& before,
                                                 const StepProfile& after) {
  std::vector<const ReportedFinding*> found;
  for (const ReportedFinding& finding : after.findings) {
    const auto is_same = [&](const ReportedFinding& old) {
      return old.kind == finding.kind && old.function == finding.function;
    };
    // First launches are warm-up.
    if (finding.kind != "first_launches" && std::ranges::none_of(before.findings, is_same))
      found.push_back(&finding);
  }
  return found;
}

}  // namespace

std::optional<StepComparison> compare_steps(const Profile& before, const Profile& after,
                                            const KernelPairs& pairs, bool steady) {
  if (!before.steps || !after.steps || are_other_phases(before, after, pairs)) return std::nullopt;
  StepComparison steps;
  const SharedLaunches shared(pairs);
  const double factor = loop_factor(before, after, pairs, shared);
  const bool is_same_work = is_near(shared.new_in_run, shared.old_in_run, 0.1);
  // A range names the loop. Without one, as many iterations are a sign of the same loop.
  const bool is_same_loop =
      (!before.steps->range.empty() && before.steps->range == after.steps->range) ||
      (!is_same_work && is_near(after.steps->count, before.steps->count, 0.1));
  if (factor != 1 && !is_same_loop) {
    (factor > 1 ? steps.new_scale : steps.old_scale) = std::min(factor, 1 / factor);
    steps.is_scale_in_doubt = !is_same_work;
  }
  steps.before = before.steps->scaled(steps.old_scale);
  steps.after = after.steps->scaled(steps.new_scale);
  steps.mean = mean_change(steps.before, steps.after);
  steps.median = median_change(steps.before, steps.after);
  // The median of an outer loop includes stalls that the inner loop's leaves out.
  if (steps.old_scale != steps.new_scale) steps.median.verdict = Verdict::unknown;
  steps.is_gated = !has_name_filter(before.setup) && !has_name_filter(after.setup);
  steps.has_kernels_per_step = has_kernels_per_step(before, after, steps, shared, steady);
  steps.new_findings = new_findings(*before.steps, *after.steps);
  return steps;
}

}  // namespace gtime::diff
