#include "analysis/summary/ranks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "config/settings.hpp"

namespace gtime {
namespace {

constexpr double kMinShare = 0.05;
constexpr double kMinLostNs = 1e6;
constexpr double kMinShareOfWait = 0.25;

// Gives the median of a set of figures without any one of them.
class MedianOfOthers {
 public:
  template <class Items, class Figure = std::identity>
  explicit MedianOfOthers(const Items& items, Figure figure = {}) {
    sorted_.reserve(items.size());
    for (const auto& item : items) sorted_.push_back(std::invoke(figure, item));
    std::ranges::sort(sorted_);
  }

  // `own` must be among them. If it is alone, it is its own median.
  VersusOthers compare(double own) const {
    if (sorted_.size() < 2) return {own, own};
    const auto place =
        static_cast<size_t>(std::ranges::lower_bound(sorted_, own) - sorted_.begin());
    const auto other = [&](size_t at) { return sorted_[at < place ? at : at + 1]; };
    const size_t others = sorted_.size() - 1;
    // Between two middle ones any value is a median. The nearest keeps one rank with little to do
    // from making two others look slow.
    return {own, std::clamp(own, other((others - 1) / 2), other(others / 2))};
  }

 private:
  std::vector<double> sorted_;
};

// One kernel on one rank.
struct KernelOnRank {
  size_t rank = 0;  // in Ranks::loads
  double ns = 0;
  double launches = 0;
  double mean_ns() const { return ns / launches; }
};
struct KernelByRank {
  KernelKey kernel;
  std::vector<KernelOnRank> ranks;
};

// How much longer one rank's kernels take than the median of the other ranks'.
struct Excess {
  struct Worst {
    double ns = 0;
    std::optional<Straggler::Culprit> culprit;
  };
  double by_speed_ns = 0;
  Worst by_speed;
  Worst in_all;
};

void set_totals(RankLoad& load, const SelfTimeTotal& compute, const SelfTimeTotal& collectives,
                double timed_ns) {
  const TimeTotal::Value value = compute.value();
  load.compute_ns = value.total_ns;
  load.collective_ns = collectives.value().total_ns;
  load.estimated = compute.total.is_estimated() || collectives.total.is_estimated();
  // Without an interval, the estimate may be off by a share of itself.
  constexpr double kAssumedErrorShare = 0.1;
  load.margin_ns =
      value.sampling_ns.value_or(kAssumedErrorShare * std::max(0.0, value.total_ns - timed_ns));
}

std::vector<KernelByRank> add_up(Ranks& ranks, RunRows rows, const Estimator& estimator) {
  std::vector<KernelByRank> kernels;
  const std::vector<bool> collective = find_collectives(rows);
  std::vector<std::vector<const RunRow*>> by_rank(ranks.loads.size());
  for (const RunRow& row : rows) {
    if (row.process->info.rank < 0 || row.is_transfer()) continue;
    if (row.kernel_number >= kernels.size()) kernels.resize(row.kernel_number + 1);
    kernels[row.kernel_number].kernel = row.kernel;
    const auto load =
        std::ranges::lower_bound(ranks.loads, row.process->info.rank, {}, &RankLoad::rank);
    by_rank[load - ranks.loads.begin()].push_back(&row);
  }
  for (size_t rank = 0; rank < by_rank.size(); ++rank) {
    SelfTimeTotal compute;
    SelfTimeTotal collectives;
    double timed_ns = 0;
    for (const RunRow* row : by_rank[rank]) {
      KernelByRank& kernel = kernels[row->kernel_number];
      const bool waits = collective[row - rows.data()];
      (waits ? collectives : compute).add(*row, estimator);
      const double share = estimator.graphs.self_share(*row);
      if (waits || share == 0 || row->times->count == 0) continue;
      timed_ns += share * row->times->timed_ns();
      if (kernel.ranks.empty() || kernel.ranks.back().rank != rank) kernel.ranks.push_back({rank});
      const auto launches = static_cast<double>(row->times->count + row->untimed().estimated());
      kernel.ranks.back().ns += share * launches * row->times->mean_ns();
      kernel.ranks.back().launches += launches;
    }
    set_totals(ranks.loads[rank], compute, collectives, timed_ns);
  }
  return kernels;
}

std::vector<Excess> excesses_of(const std::vector<KernelByRank>& kernels, size_t ranks) {
  std::vector<Excess> excesses(ranks);
  for (const KernelByRank& kernel : kernels) {
    const MedianOfOthers means(kernel.ranks, &KernelOnRank::mean_ns);
    std::vector<double> all_launches(ranks);
    for (const KernelOnRank& entry : kernel.ranks) all_launches[entry.rank] = entry.launches;
    const MedianOfOthers launches(all_launches);
    for (const KernelOnRank& entry : kernel.ranks) {
      const Straggler::Culprit culprit{kernel.kernel, means.compare(entry.mean_ns()),
                                       launches.compare(entry.launches)};
      const auto note = [&](Excess::Worst& worst, double ns) {
        if (ns > worst.ns) worst = {ns, culprit};
      };
      Excess& excess = excesses[entry.rank];
      excess.by_speed_ns += entry.launches * culprit.mean_ns.excess();
      note(excess.by_speed, entry.launches * culprit.mean_ns.excess());
      note(excess.in_all, entry.ns - culprit.mean_ns.usual * culprit.launches.usual);
    }
  }
  return excesses;
}

// How far behind the last rank's totals those of ranks that have not finished may be.
double lag_of(const Run& run, const std::vector<RankLoad>& loads) {
  int64_t latest_ns = 0;
  std::vector<int64_t> cut_short_ns;
  for (const RankLoad& load : loads) {
    const Process& process = *load.processes.back();
    latest_ns = std::max(latest_ns, process.record.status.at_unix_ns);
    if (process.state != State::finished) cut_short_ns.push_back(process.record.status.at_unix_ns);
  }
  // A few do not move the median.
  if (2 * cut_short_ns.size() + 1 < loads.size()) return 0;
  return UnixPeriod{std::ranges::min(cut_short_ns), latest_ns}.ns() +
         static_cast<double>(run.flush_ns());
}

void find_stragglers(Ranks& ranks, const std::vector<Excess>& excesses, double lag_ns) {
  const MedianOfOthers computes(ranks.loads, &RankLoad::compute_ns);
  const MedianOfOthers margins(ranks.loads, &RankLoad::margin_ns);
  const MedianOfOthers collectives(ranks.loads, &RankLoad::collective_ns);
  for (size_t at = 0; at < ranks.loads.size(); ++at) {
    const RankLoad& load = ranks.loads[at];
    const Excess& excess = excesses[at];
    const VersusOthers compute = computes.compare(load.compute_ns);
    const VersusOthers waits = collectives.compare(load.collective_ns);
    const double margin_ns = load.margin_ns + margins.compare(load.margin_ns).usual;
    const auto is_notable = [&](double ns, double of_ns, double uncertainty_ns) {
      return of_ns > 0 && ns >= std::max({kMinLostNs, kMinShare * of_ns, uncertainty_ns});
    };
    const double at_usual_speed_ns = load.compute_ns - excess.by_speed_ns;
    // A rank with less to do holds up no other, however slowly it does that.
    if (compute.own >= (1 - kMinShare) * compute.usual - lag_ns &&
        is_notable(excess.by_speed_ns, at_usual_speed_ns, margin_ns)) {
      ranks.stragglers.push_back({load, Straggler::Kind::slower_launches, excess.by_speed_ns,
                                  excess.by_speed_ns / at_usual_speed_ns, waits,
                                  excess.by_speed.culprit});
    } else if (is_notable(compute.excess(), compute.usual, margin_ns + lag_ns)) {
      ranks.stragglers.push_back({load, Straggler::Kind::more_work, compute.excess(),
                                  compute.excess() / compute.usual, waits, excess.in_all.culprit});
    } else if (load.collective_ns > 0 && is_notable(-waits.excess(), compute.usual + waits.usual,
                                                    kMinShareOfWait * waits.usual + lag_ns)) {
      ranks.stragglers.push_back({load, Straggler::Kind::waits_least, -waits.excess(),
                                  -waits.excess() / (compute.usual + waits.usual), waits});
    }
  }
  std::ranges::stable_sort(ranks.stragglers, std::greater(), &Straggler::lost_ns);
}

}  // namespace

std::vector<bool> find_collectives(RunRows rows) {
  std::vector<bool> found;
  std::vector<std::optional<bool>> by_kernel;
  std::set<const Kernel*> waiting_graphs;
  for (const RunRow& row : rows) {
    if (row.kernel_number >= by_kernel.size()) by_kernel.resize(row.kernel_number + 1);
    std::optional<bool>& known = by_kernel[row.kernel_number];
    if (!known) known = is_collective(row.kernel.second);
    found.push_back(*known);
    if (*known && row.is_within_graph() && row.untimed()[Reason::in_graph] > 0)
      waiting_graphs.insert(row.graph);
  }
  for (size_t at = 0; at < rows.size(); ++at) {
    if (rows[at].is_graph() && waiting_graphs.contains(rows[at].graph)) found[at] = true;
  }
  return found;
}

Ranks list_ranks(const Run& run) {
  Ranks ranks;
  std::map<int32_t, RankLoad> by_rank;
  for (const Process& process : run.processes) {
    if (process.info.rank < 0) continue;
    by_rank.try_emplace(process.info.rank, RankLoad{process.info.rank})
        .first->second.processes.push_back(&process);
    ranks.size = std::max(ranks.size, std::min(process.info.job_size, kMaxRanks));
  }
  for (auto& [rank, load] : by_rank) ranks.loads.push_back(std::move(load));
  if (by_rank.empty()) return ranks;

  Settings recorded;
  const Variables& settings = ranks.loads.front().processes.front()->info.settings;
  if (const auto chosen = settings.find("ranks"); chosen != settings.end())
    recorded = read_settings({{"ranks", chosen->second}}, nullptr, {Setting::Scope::measure});
  for (int32_t rank = 0; rank < ranks.size; ++rank) {
    if (!by_rank.contains(rank) && recorded.records_rank(rank)) ranks.missing.push_back(rank);
  }
  return ranks;
}

Ranks compare_ranks(const Run& run, RunRows rows, const Estimator& estimator) {
  Ranks ranks = list_ranks(run);
  if (ranks.loads.empty()) return ranks;
  const std::vector<KernelByRank> kernels = add_up(ranks, rows, estimator);
  if (ranks.loads.size() < 2) return ranks;
  // Each rank pauses and resumes at a flush of its own.
  const bool was_paused = std::ranges::any_of(
      rows, [](const RunRow& row) { return row.untimed()[Reason::paused] > 0; });
  const double skew_ns = was_paused ? 2 * static_cast<double>(run.flush_ns()) : 0;
  find_stragglers(ranks, excesses_of(kernels, ranks.loads.size()),
                  lag_of(run, ranks.loads) + skew_ns);
  return ranks;
}

std::string ranks_text(std::span<const int32_t> ranks) {
  constexpr size_t kMaxRanges = 16;
  std::vector<std::string> ranges;
  size_t at = 0;
  for (; at < ranks.size() && ranges.size() < kMaxRanges; ++at) {
    const int32_t first = ranks[at];
    while (at + 1 < ranks.size() && ranks[at + 1] - 1 == ranks[at]) ++at;
    ranges.push_back(ranks[at] == first ? std::to_string(first)
                                        : fmt::format("{}-{}", first, ranks[at]));
  }
  const std::string rest = at < ranks.size() ? fmt::format(" and {} more", ranks.size() - at) : "";
  return fmt::format("rank{} {}{}", ranks.size() == 1 ? "" : "s", fmt::join(ranges, ", "), rest);
}

}  // namespace gtime
