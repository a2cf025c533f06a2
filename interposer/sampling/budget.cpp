#include "sampling/budget.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/cpu.hpp"
#include "config/settings.hpp"
#include "stats/allocation.hpp"

namespace gtime {
namespace {

// The rest is for what the shim cannot see, such as the program's data that it evicts from caches.
constexpr double kSpentShare = 0.6;
// Timing goes on at this share where counting alone takes the whole budget.
constexpr double kMinShare = 0.1;
// Credit is saved for no longer, or a quiet spell would pay for a slow one.
constexpr int64_t kSavingNs = 1'000'000'000;
// A driver takes this long to start. Without it, a program that queues all its work at once would
// have nothing to pay with.
constexpr int64_t kMinAgeNs = 250'000'000;
constexpr double kRateMemoryNs = 2e9;
constexpr double kReadingsRemembered = 16;
// On an idle stream, the host can add 1% to a kernel that is shorter than this.
constexpr double kWarmUpBelowNs = 30'000;
constexpr double kForgottenLaunches = 0.01;

}  // namespace

Budget::Budget(Sampler& sampler, double max_overhead, int64_t age_ns)
    : sampler_(sampler),
      max_overhead_(max_overhead),
      max_credit_ns_(std::llround(max_overhead * kSpentShare * kSavingNs)),
      earning_rate_(max_overhead * kSpentShare) {
  sampler.reserve_ns = max_credit_ns_ / 8;
  earn(std::clamp(age_ns, kMinAgeNs, kSavingNs), 0);
  planned_at_ns_ = active_ns_;
  earned_ns_ = 0;
}

void Budget::settle(const PollResult::LaunchCost& cost) {
  // A program that is only just bound by the GPU would still feel the host's time.
  const int64_t cost_ns =
      cost.stream_was_busy ? std::max(cost.host_ns / 2, cost.stream_ns) : cost.idle_cost_ns();
  sampler_.credit_ns.fetch_add(cost.prepaid_ns - cost_ns, kRelaxed);
  if (!cost.duration_ns) return;

  StratumStats& stats = stats_[cost.stratum];
  const auto duration_ns = static_cast<double>(*cost.duration_ns);
  // The second reading replaces the first, which is often of a cold launch.
  const double gain =
      1 / std::clamp(static_cast<double>(stats.readings++), 1.0, kReadingsRemembered);
  stats.mean_ns += gain * (duration_ns - stats.mean_ns);
  stats.mean_square += gain * (duration_ns * duration_ns - stats.mean_square);
  stats.idle_share += gain * ((cost.stream_was_busy ? 0 : 1) - stats.idle_share);
  stats.cost_ns += gain * (static_cast<double>(cost_ns) - stats.cost_ns);
  const auto [latest, is_first] = latest_by_kernel_ns_.try_emplace(cost.stratum->kernel);
  if (!is_first) latest->second = duration_ns;
}

std::optional<double> Budget::likely_ns(const Stratum& stratum, const StratumStats& stats) const {
  if (stats.readings > 1) return stats.mean_ns;
  const auto known = latest_by_kernel_ns_.find(stratum.kernel);
  return known != latest_by_kernel_ns_.end() ? known->second : std::nullopt;
}

void Budget::earn(int64_t active_ns, int64_t counting_ns) {
  const double allowed_ns = max_overhead_ * static_cast<double>(active_ns);
  const double earned_ns =
      std::max(kMinShare * allowed_ns, kSpentShare * allowed_ns - static_cast<double>(counting_ns));
  active_ns_ += active_ns;
  earned_ns_ += earned_ns;
  const int64_t room_ns = max_credit_ns_ - sampler_.credit_ns.load(kRelaxed);
  sampler_.credit_ns.fetch_add(std::min<int64_t>(std::llround(earned_ns), room_ns), kRelaxed);
}

void Budget::earn_for_new_kernels(int64_t ns) {
  if (!std::exchange(has_unread_stratum_, false)) return;
  const int64_t room_ns = sampler_.reserve_ns - sampler_.credit_ns.load(kRelaxed);
  const int64_t earned_ns =
      std::llround(kSpentShare * max_overhead_ * static_cast<double>(std::min(ns, kSavingNs)));
  sampler_.credit_ns.fetch_add(std::max<int64_t>(0, std::min(earned_ns, room_ns)), kRelaxed);
}

void Budget::add_launches(Stratum& stratum, uint32_t stream, uint64_t launches) {
  StratumStats& stats = stats_[&stratum];
  stats.launches += static_cast<double>(launches);
  stats.launches_since_estimate += launches;
  if (stats.readings == 0 && stats.launches > Sampler::kFirstFew) has_unread_stratum_ = true;
  streams_[stratum.device].insert(stream);
}

void Budget::decay_stats(double elapsed_ns) {
  const double kept = std::exp(-elapsed_ns / kRateMemoryNs);
  for (auto& [stratum, stats] : stats_) {
    stats.launches *= kept;
    stats.span_ns = (stats.span_ns + elapsed_ns) * kept;
  }
  const double gain = std::max(1 - kept, 1 / kReadingsRemembered);
  earning_rate_ += gain * (std::exchange(earned_ns_, 0) / elapsed_ns - earning_rate_);
  // One that has stopped is rare when it comes back.
  std::erase_if(stats_, [&](const auto& entry) {
    if (entry.second.launches >= kForgottenLaunches) return false;
    entry.first->one_in.store(sampler_.min_one_in(), kRelaxed);
    entry.first->planned.store(false, kRelaxed);
    return true;
  });
}

int64_t Budget::take_queued_work_ns() {
  std::map<uint32_t, double> work_ns;
  for (auto& [stratum, stats] : stats_) {
    const std::optional<double> each_ns = likely_ns(*stratum, stats);
    if (!each_ns) continue;
    work_ns[stratum->device] +=
        *each_ns * static_cast<double>(std::exchange(stats.launches_since_estimate, 0));
  }
  double longest_ns = 0;
  for (const auto& [device, ns] : work_ns) {
    const size_t streams = std::max<size_t>(1, streams_[device].size());
    longest_ns = std::max(longest_ns, ns / static_cast<double>(streams));
  }
  streams_.clear();
  return std::llround(longest_ns);
}

void Budget::plan() {
  // One costly sample of a graph must not stop the timing for minutes.
  const int64_t excess_ns = -max_credit_ns_ - sampler_.credit_ns.load(kRelaxed);
  if (excess_ns > 0) sampler_.credit_ns.fetch_add(excess_ns, kRelaxed);
  if (active_ns_ == planned_at_ns_) return;
  decay_stats(static_cast<double>(active_ns_ - planned_at_ns_));
  planned_at_ns_ = active_ns_;

  std::vector<Stratum*> strata;
  std::vector<Demand> demands;
  for (const auto& [stratum, stats] : stats_) {
    if (stats.readings == 0) continue;
    const double cost_ns = std::max(1.0, stats.cost_ns);
    stratum->cost_ns.store(std::llround(cost_ns), kRelaxed);
    stratum->needs_warm_up_event.store(stats.idle_share * kWarmUpBelowNs > stats.mean_ns, kRelaxed);
    if (stratum->chosen.load(kRelaxed) < Sampler::kFirstFew) continue;
    strata.push_back(stratum);
    demands.push_back({stats.launches / stats.span_ns, stats.mean_ns, cost_ns,
                       stats.mean_square - stats.mean_ns * stats.mean_ns});
  }
  // It settles at half the most credit, which is then there for kernels that are new.
  const double fullness =
      static_cast<double>(sampler_.credit_ns.load(kRelaxed)) / static_cast<double>(max_credit_ns_);
  const std::vector<double> probabilities =
      allocate(demands, earning_rate_ * std::max(kMinShare, 2 * fullness));
  for (size_t i = 0; i < strata.size(); ++i) {
    const double one_in =
        std::clamp<double>(std::round(1 / probabilities[i]), sampler_.min_one_in(), kMaxOneIn);
    strata[i]->one_in.store(static_cast<uint32_t>(one_in), kRelaxed);
    strata[i]->planned.store(true, kRelaxed);
  }
}

}  // namespace gtime
