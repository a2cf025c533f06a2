#include "serve/kernel_metrics.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "names/demangle.hpp"
#include "names/text.hpp"
#include "report/labels.hpp"

namespace gtime::serve {
namespace {

constexpr Metric kKernelLaunches{"gtime_kernel_launches_total", "counter",
                                 "Launches of the kernel, timed or not."};
constexpr Metric kKernelTimed{"gtime_kernel_timed_launches_total", "counter",
                              "Launches of the kernel that were timed."};
constexpr Metric kKernelTime{
    "gtime_kernel_seconds_total", "counter",
    "GPU time of the kernel, with an estimate for launches that were not timed."};
constexpr Metric kDurations{"gtime_kernel_duration_seconds", "histogram",
                            "Times of launches; a sampled one counts for all that it stands for."};

constexpr std::string_view kOtherKernels = "[other]";
const RankKey kOtherRanks{-1, "[other]"};
constexpr size_t kLongestLabel = 120;
// A kernel takes another's series only when it has this many times its time.
constexpr double kMinLead = 2;

using Figures = KernelMetrics::Figures;

void add_readings(Figures& figures, const RunRow& row) {
  constexpr auto& kEnds = KernelMetrics::kBucketEndsNs;
  figures[KernelMetrics::kLaunches] += static_cast<double>(row.totals->launches);
  figures[KernelMetrics::kTimed] += static_cast<double>(row.times->count);
  figures[KernelMetrics::kSumNs] += static_cast<double>(row.times->sum_ns);
  size_t bucket = 0;
  for (const Histogram::Bin& bin : row.times->histogram.bins) {
    while (bucket < kEnds.size() && bin.low_ns() > kEnds[bucket]) ++bucket;
    figures[KernelMetrics::kFirstBucket + bucket] += static_cast<double>(bin.weight());
  }
}

void add_series(Exposition& out, const std::string& labels, const Figures& figures) {
  static const std::vector<std::string> kBucketLabels = [] {
    std::vector<std::string> all;
    all.reserve(KernelMetrics::kBucketEndsNs.size() + 1);
    for (const uint64_t ns : KernelMetrics::kBucketEndsNs)
      all.push_back(fmt::format(",le=\"{}\"", static_cast<double>(ns) / 1e9));
    all.emplace_back(",le=\"+Inf\"");
    return all;
  }();
  out.add(kKernelLaunches, labels, figures[KernelMetrics::kLaunches]);
  out.add(kKernelTimed, labels, figures[KernelMetrics::kTimed]);
  out.add(kKernelTime, labels, figures[KernelMetrics::kTotalNs] / 1e9);
  double count = 0;
  for (size_t at = 0; at < kBucketLabels.size(); ++at)
    out.add(kDurations, labels, count += figures[KernelMetrics::kFirstBucket + at], "_bucket",
            kBucketLabels[at]);
  out.add(kDurations, labels, figures[KernelMetrics::kSumNs] / 1e9, "_sum");
  out.add(kDurations, labels, count, "_count");
}

}  // namespace

// It depends on nothing but the kernel, so that it is the same on every host and every day.
const std::string& KernelMetrics::label_of(const KernelKey& kernel) {
  const auto [known, is_new] = labels_.try_emplace(std::string(kernel.second));
  std::string& label = known->second;
  if (!is_new) return label;
  // As it will be written, so that kernels which read alike there share one series.
  label = printable(demangle(known->first));
  if (label.size() <= kLongestLabel) return label;
  const std::string hash = fmt::format(" #{:08x}", XXH32(label.data(), label.size(), 0));
  return label = short_names({{kernel.second, kernel.first}}, kLongestLabel - hash.size()).front() +
                 hash;
}

std::map<RankKey, KernelMetrics::ByLabel> KernelMetrics::measure(RunRows rows,
                                                                 const Estimator& estimator) {
  std::map<RankKey, ByLabel> now;
  std::vector<const std::string*> labels;
  const Process* process = nullptr;
  ByLabel* own = nullptr;
  for (const RunRow& row : rows) {
    if (row.is_transfer()) continue;
    if (row.kernel_number >= labels.size()) labels.resize(row.kernel_number + 1);
    if (labels[row.kernel_number] == nullptr) labels[row.kernel_number] = &label_of(row.kernel);
    if (std::exchange(process, row.process) != row.process) own = &now[rank_key_of(*process)];
    Figures& figures = (*own)[*labels[row.kernel_number]];
    add_readings(figures, row);
    SelfTimeTotal time;
    time.add(row, estimator);
    figures[kTotalNs] += std::round(time.value().total_ns);
  }
  return now;
}

void KernelMetrics::choose_kernels(const std::map<RankKey, ByLabel>& now, size_t max_kernels) {
  // While nothing is timed, launches decide.
  std::map<std::string_view, double> weights;
  for (const auto& [rank, kernels] : now) {
    for (const auto& [label, figures] : kernels)
      weights[label] += figures[kTotalNs] + figures[kLaunches];
  }
  std::vector<std::pair<double, std::string_view>> ranking;
  ranking.reserve(weights.size());
  for (const auto& [label, weight] : weights)
    ranking.emplace_back(named_kernels_.contains(label) ? kMinLead * weight : weight, label);
  std::ranges::sort(ranking, std::greater());
  ranking.resize(std::min(ranking.size(), max_kernels));
  named_kernels_.clear();
  for (const auto& [weight, label] : ranking) named_kernels_.insert(label);
}

void KernelMetrics::grow(const std::map<RankKey, ByLabel>& now, size_t max_ranks) {
  for (const auto& [rank, kernels] : now) {
    if (named_ranks_.size() < max_ranks) named_ranks_.insert(rank);
    ByLabel& series = series_[named_ranks_.contains(rank) ? rank : kOtherRanks];
    ByLabel& highest = highest_[rank];
    for (const auto& [label, figures] : kernels) {
      Figures& sum = series[named_kernels_.contains(label) ? label : kOtherKernels];
      Figures& before = highest[label];
      for (size_t at = 0; at < figures.size(); ++at) {
        sum[at] += std::max(0.0, figures[at] - before[at]);
        before[at] = std::max(before[at], figures[at]);
      }
    }
  }
}

void KernelMetrics::add(Exposition& out, std::string_view run_name, RunRows rows,
                        const Estimator& estimator, SeriesLimits limits) {
  const std::map<RankKey, ByLabel> now = measure(rows, estimator);
  choose_kernels(now, limits.kernels);
  grow(now, limits.ranks);
  std::map<std::string_view, std::string> kernel_labels;
  for (auto& [rank, kernels] : series_) {
    std::erase_if(kernels, [&](const auto& entry) {
      return entry.first != kOtherKernels && !named_kernels_.contains(entry.first);
    });
    const std::string labels = rank_labels(run_name, rank) + ',';
    for (const auto& [label, figures] : kernels) {
      std::string& escaped = kernel_labels[label];
      if (escaped.empty()) escaped = labels_of({{"kernel", label}});
      add_series(out, labels + escaped, figures);
    }
  }
}

}  // namespace gtime::serve
