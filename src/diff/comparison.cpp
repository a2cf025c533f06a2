#include "diff/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "diff/matching.hpp"

namespace gtime::diff {
namespace {

// What two processes on one H100 differ by, however many launches they time. Over all kernels, some
// of it cancels.
constexpr double kNoiseShare = 0.01;
constexpr double kNoiseShareOfReplays = 0.02;
constexpr double kNoiseOfReplayNs = 1'000;
constexpr double kNoiseOfKernelLaunchNs = 500;
constexpr double kNoiseOfAnyLaunchNs = 350;
// On another machine, or with other sampling, short kernels can read this much longer.
constexpr double kNoiseOfUnlikeLaunchNs = 1'000;
// About one time slice of another program.
constexpr double kLongestOutlierNs = 2'000'000;

// The noise from one launch that was held up, in either run.
double outlier_ns(const KernelTimes& before, const KernelTimes& after) {
  if (before.median_ns.value_or(0) == 0 || !after.median_ns) return 0;
  const double expected_ns = before.max_ns * *after.median_ns / *before.median_ns;
  return std::min(kLongestOutlierNs, std::abs(after.max_ns - expected_ns));
}

std::vector<SetupChange> setup_changes(const Profile& before, const Profile& after) {
  std::map<SetupKey, SetupChange> changes;
  for (const Profile* profile : {&before, &after}) {
    for (const auto& [key, item] : profile->setup) {
      SetupChange& change = changes[key];
      change.title = key.second;
      change.impact = std::max(change.impact, item.impact);
      (profile == &before ? change.before : change.after) = joined(item.values, "; ");
    }
  }
  std::vector<SetupChange> different;
  for (auto& [key, change] : changes) {
    if (change.before != change.after) different.push_back(std::move(change));
  }
  return different;
}

// A window of fixed length holds fewer launches of a slower program, and as much GPU time.
bool windows_differ(const Comparison& comparison) {
  const auto covered = [](const KernelTimes* times) {
    return times != nullptr ? times->covered : 0;
  };
  return !comparison.is_per_step() && has_timed_window(comparison.before.setup) &&
         comparison.before.outside_window + comparison.after.outside_window > 0 &&
         std::ranges::any_of(comparison.kernels, [&](const Change& change) {
           return covered(change.before) != covered(change.after);
         });
}

std::vector<std::string> obstacles_of(const Comparison& comparison) {
  std::vector<std::string> obstacles;
  for (const Profile* profile : {&comparison.before, &comparison.after}) {
    for (const std::string& flaw : profile->flaws)
      obstacles.push_back(fmt::format("{} {}", profile->path, flaw));
  }
  // An empty run has no setup, and would differ in all of it.
  if (!obstacles.empty()) return obstacles;
  const bool is_of_pool =
      comparison.before.has_killed_workers || comparison.after.has_killed_workers;
  if (is_of_pool && comparison.before.launches != comparison.after.launches) {
    return {
        "the runs differ in launches, and a worker that was killed may not have finished; let "
        "every process exit, as close() and join() do for a Pool"};
  }
  for (const SetupChange& item : comparison.setup) {
    if (item.impact != Impact::incomparable) continue;
    // Chance decides how many of a pool's workers get a task.
    if (item.title == "Processes" && is_of_pool) continue;
    obstacles.push_back(item.title == "GPU" ? "the runs are from different GPU models"
                                            : "the runs differ in " + lowercase(item.title));
  }
  if (!comparison.is_per_step() && comparison.before.is_steady != comparison.after.is_steady)
    obstacles.emplace_back("--steady cut only one of the runs, and they do not compare per step");
  if (obstacles.empty() && windows_differ(comparison)) {
    obstacles.emplace_back(
        "--delay or --record-for kept other launches in each run; --skip, --range and "
        "--profiler-api keep the same");
  }
  return obstacles;
}

// Whole runs are judged by their kernels, so irregular stalls that end the steps would pass.
bool hides_idle_time(const Profile& before, const Profile& after) {
  if (!before.steps || before.steps->is_burst || !after.lacks_steps) return false;
  // A sampled run has no idle time of its own.
  const bool has_idle = before.times_ns[kIdleTime] && after.times_ns[kIdleTime];
  const auto idle_share = [&](const Profile& profile) {
    const double busy_ns = profile.times_ns[kBusyTime].value_or(0);
    const double idle_ns = has_idle ? profile.times_ns[kIdleTime].value_or(0)
                                    : profile.times_ns[kWallTime].value_or(busy_ns) - busy_ns;
    return idle_ns / std::max(1.0, busy_ns + idle_ns);
  };
  constexpr double kFarMore = 0.1;
  return idle_share(after) > idle_share(before) + kFarMore;
}

bool replay_alike(const Comparison& comparison, const Basis& old_basis, const Basis& new_basis) {
  const Profile& before = comparison.before;
  const Profile& after = comparison.after;
  if (!before.replays.total_ns || !after.replays.total_ns) return false;
  if (!comparison.is_per_step()) {
    return before.replays.launches == after.replays.launches &&
           before.launches_in_replays == after.launches_in_replays;
  }
  const auto are_alike = [](double one, double other) {
    constexpr double kTolerance = 0.01;
    return one > 0 && std::abs(other - one) <= kTolerance * one;
  };
  const auto size_of = [](const Profile& profile) {
    return 1 + static_cast<double>(profile.launches_in_replays) /
                   static_cast<double>(std::max<uint64_t>(1, profile.replays.launches));
  };
  return are_alike(old_basis.amount_of(before.replays).launches,
                   new_basis.amount_of(after.replays).launches) &&
         are_alike(size_of(before), size_of(after));
}

void sort_changes(std::vector<Change>& changes) {
  std::ranges::stable_sort(changes, std::greater(), [](const Change& change) {
    return std::pair(change.verdict != Verdict::noise || change.is_replacement(),
                     std::abs(change.change_ns));
  });
}

// Returns the noise that launches which were held up add to the total.
double add_kernel_changes(Comparison& comparison, const Matching& matching, const Basis& old_basis,
                          const Basis& new_basis, double each_ns) {
  // Such a graph neither came nor went: only the other run has its kernels' times.
  const auto is_split_in = [](const Profile& profile, const KernelTimes* times) {
    return times != nullptr && profile.split_graphs.contains(times->mangled);
  };
  const auto compared = [&](const KernelTimes* times) {
    return times != nullptr && (!comparison.is_per_step() || times->is_in_steps()) ? times
                                                                                   : nullptr;
  };
  double outliers_ns = 0;
  const auto add = [&](const KernelTimes* one, const KernelTimes* other) {
    if (is_split_in(comparison.after, one) || is_split_in(comparison.before, other)) return;
    const Noise noise{kNoiseShare, each_ns,
                      one != nullptr && other != nullptr ? outlier_ns(*one, *other) : 0};
    if (compared(one) == nullptr && compared(other) == nullptr)
      return comparison.outside_steps.push_back(change_between(one, other, {}, {}, noise));
    outliers_ns = std::hypot(outliers_ns, noise.outliers_ns);
    comparison.kernels.push_back(
        change_between(compared(one), compared(other), old_basis, new_basis, noise));
  };
  for (const auto& [one, other] : matching.pairs) add(one, other);
  for (const KernelTimes* kernel : matching.removed) add(kernel, nullptr);
  for (const KernelTimes* kernel : matching.added) add(nullptr, kernel);
  sort_changes(comparison.kernels);
  sort_changes(comparison.outside_steps);
  return outliers_ns;
}

}  // namespace

Comparison compare(const Profile& before, const Profile& after, bool steady) {
  const Matching matching = match_kernels(before, after);
  Comparison comparison{before, after, setup_changes(before, after),
                        compare_steps(before, after, matching.pairs, steady)};
  Basis old_basis;
  Basis new_basis;
  if (comparison.is_per_step()) {
    old_basis = {&*before.steps, comparison.steps->old_scale};
    new_basis = {&*after.steps, comparison.steps->new_scale};
  }
  const bool are_unlike =
      std::ranges::count(comparison.setup, Impact::adds_noise, &SetupChange::impact) > 0;
  const double outliers_ns =
      add_kernel_changes(comparison, matching, old_basis, new_basis,
                         are_unlike ? kNoiseOfUnlikeLaunchNs : kNoiseOfKernelLaunchNs);
  comparison.total = change_between(
      &before.all, &after.all, old_basis, new_basis,
      {kNoiseShare, are_unlike ? kNoiseOfUnlikeLaunchNs : kNoiseOfAnyLaunchNs, outliers_ns});
  if (replay_alike(comparison, old_basis, new_basis)) {
    comparison.replays = change_between(
        &before.replays, &after.replays, old_basis, new_basis,
        {kNoiseShareOfReplays, kNoiseOfReplayNs, outlier_ns(before.replays, after.replays)});
  }
  comparison.obstacles = obstacles_of(comparison);
  if (hides_idle_time(before, after)) {
    comparison.obstacles.emplace_back(
        "the new run has far more idle time, and no repeating step to judge it by; mark the step "
        "with a range, or judge only the kernels with --whole-run");
  }
  return comparison;
}

}  // namespace gtime::diff
