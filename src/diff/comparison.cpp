#include "diff/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "diff/names.hpp"

namespace gtime::diff {
namespace {

// What two processes on one H100 differ by, however many launches they time. Over all kernels, some
// of it cancels.
constexpr double kNoiseShare = 0.01;
constexpr double kNoiseShareOfReplays = 0.02;
constexpr double kNoiseOfReplayNs = 1'000;
constexpr double kMinNoiseNs = 2'000;
constexpr double kNoiseOfKernelLaunchNs = 500;
constexpr double kNoiseOfAnyLaunchNs = 350;
// On another machine, or with other sampling, short kernels can read this much longer.
constexpr double kNoiseOfUnlikeLaunchNs = 1'000;
// About one time slice of another program.
constexpr double kLongestStrayNs = 2'000'000;

// One launch that was held up, on either side.
double stray_ns(const Figures& before, const Figures& after) {
  if (before.median_ns.value_or(0) == 0 || !after.median_ns) return 0;
  const double expected_ns = before.max_ns * *after.median_ns / *before.median_ns;
  return std::min(kLongestStrayNs, std::abs(after.max_ns - expected_ns));
}

Change change_between(const Figures& before, const Figures& after, double each_ns, double strays_ns,
                      double share = kNoiseShare) {
  Change change{&before, &after};
  if (!before.total_ns || !after.total_ns || before.covered == 0) return change;
  const auto launches = static_cast<double>(after.covered);
  const double mean_before_ns = *before.total_ns / static_cast<double>(before.covered);
  change.change_ns = *after.total_ns - *before.total_ns;
  change.counts_ns = launches * mean_before_ns - *before.total_ns;
  const double chance_ns = std::hypot(before.ci95_ns, after.ci95_ns, strays_ns);
  change.sampling_ns = chance_ns - strays_ns;
  change.noise_ns =
      std::max(kMinNoiseNs, share * *before.total_ns + each_ns * launches + chance_ns);
  // Counts are exact, so a change to which they add more than the usual noise is real.
  const double by_counts_ns = change.change_ns > 0 ? change.counts_ns : -change.counts_ns;
  const bool is_real =
      std::abs(change.change_ns) > change.noise_ns ||
      by_counts_ns > std::min(share * *before.total_ns, std::abs(change.change_ns) / 2);
  change.verdict = !is_real               ? Verdict::noise
                   : change.change_ns > 0 ? Verdict::grew
                                          : Verdict::shrank;
  return change;
}

std::vector<FactChange> fact_changes(const Side& before, const Side& after) {
  std::map<FactKey, FactChange> changes;
  for (const Side* side : {&before, &after}) {
    for (const auto& [key, fact] : side->facts) {
      FactChange& change = changes[key];
      change.title = key.second;
      change.bearing = std::max(change.bearing, fact.bearing);
      (side == &before ? change.before : change.after) = fact.value;
    }
  }
  std::vector<FactChange> different;
  for (auto& [key, change] : changes) {
    if (change.before != change.after) different.push_back(std::move(change));
  }
  return different;
}

std::vector<const Figures*> only_in(const Side& side, const Side& other) {
  std::vector<const Figures*> kernels;
  for (const auto& [name, kernel] : side.kernels) {
    if (!other.kernels.contains(name)) kernels.push_back(&kernel);
  }
  return kernels;
}

std::vector<std::string> obstacles_of(const Comparison& comparison) {
  std::vector<std::string> obstacles;
  for (const Side* side : {&comparison.before, &comparison.after}) {
    for (const std::string& flaw : side->flaws)
      obstacles.push_back(fmt::format("{} {}", side->path, flaw));
  }
  // An empty run has no facts, and would differ in all.
  if (!obstacles.empty()) return obstacles;
  for (const FactChange& fact : comparison.facts) {
    if (fact.bearing != Bearing::forbids) continue;
    obstacles.push_back(fact.title == "GPU" ? "the runs are from different GPU models"
                                            : "the runs differ in " + lowercase(fact.title));
  }
  return obstacles;
}

}  // namespace

const char* key_of(Verdict verdict) {
  constexpr std::array kKeys = {"grew", "shrank", "noise", "new", "gone", "unknown"};
  return kKeys[static_cast<size_t>(verdict)];
}

std::optional<double> Change::fraction() const {
  const double before_ns = before != nullptr ? before->total_ns.value_or(0) : 0;
  return before_ns > 0 && verdict != Verdict::unknown ? std::optional(change_ns / before_ns)
                                                      : std::nullopt;
}

Comparison compare(const Side& before, const Side& after) {
  Comparison comparison{before, after, fact_changes(before, after)};
  const bool are_unlike =
      std::ranges::count(comparison.facts, Bearing::on_noise, &FactChange::bearing) > 0;
  double strays_ns = 0;
  const auto add_pair = [&](const Figures& one, const Figures& other) {
    strays_ns = std::hypot(strays_ns, stray_ns(one, other));
    comparison.kernels.push_back(
        change_between(one, other, are_unlike ? kNoiseOfUnlikeLaunchNs : kNoiseOfKernelLaunchNs,
                       stray_ns(one, other)));
  };
  for (const auto& [name, kernel] : before.kernels) {
    if (after.kernels.contains(name)) add_pair(kernel, after.kernels.at(name));
  }
  std::vector<const Figures*> gone = only_in(before, after);
  std::vector<const Figures*> come = only_in(after, before);
  for (const auto& [one, other] : pair_replacements(gone, come)) {
    add_pair(*one, *other);
    std::erase(gone, one);
    std::erase(come, other);
  }
  for (const Figures* kernel : gone)
    comparison.kernels.push_back({kernel, nullptr, Verdict::went, -kernel->total_ns.value_or(0)});
  for (const Figures* kernel : come)
    comparison.kernels.push_back({nullptr, kernel, Verdict::came, kernel->total_ns.value_or(0)});
  std::ranges::stable_sort(comparison.kernels, std::greater(), [](const Change& change) {
    return std::pair(change.verdict != Verdict::noise || change.is_replacement(),
                     std::abs(change.change_ns));
  });
  comparison.total = change_between(
      before.all, after.all, are_unlike ? kNoiseOfUnlikeLaunchNs : kNoiseOfAnyLaunchNs, strays_ns);
  if (before.replays.total_ns && after.replays.total_ns &&
      before.replays.launches == after.replays.launches &&
      before.launches_in_replays == after.launches_in_replays) {
    comparison.replays =
        change_between(before.replays, after.replays, kNoiseOfReplayNs,
                       stray_ns(before.replays, after.replays), kNoiseShareOfReplays);
  }
  comparison.obstacles = obstacles_of(comparison);
  return comparison;
}

}  // namespace gtime::diff
