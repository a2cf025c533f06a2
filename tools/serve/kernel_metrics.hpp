#pragma once

// The Prometheus metrics of gtime serve that have a series for each kernel.

#include <array>
#include <unordered_map>

#include "serve/rank_metrics.hpp"

namespace gtime::serve {

// How many kernels, and how many ranks, get series of their own for each kernel.
struct SeriesLimits {
  size_t kernels = 0;
  size_t ranks = 0;
};

// One run's metrics by kernel. A series takes what its kernels have grown by since the last time,
// so that none falls when a kernel moves to a series of its own or an estimate is revised.
class KernelMetrics {
 public:
  void add(Exposition& out, std::string_view run_name, RunRows rows, const Estimator& estimator,
           SeriesLimits limits);

  static constexpr auto kBucketEndsNs = std::to_array<uint64_t>(
      {3'000, 10'000, 30'000, 100'000, 300'000, 1'000'000, 3'000'000, 10'000'000, 30'000'000,
       100'000'000, 300'000'000, 1'000'000'000, 10'000'000'000});
  enum Figure : uint8_t { kLaunches, kTimed, kTotalNs, kSumNs, kFirstBucket };
  using Figures = std::array<double, kFirstBucket + kBucketEndsNs.size() + 1>;

 private:
  using ByLabel = std::map<std::string_view, Figures>;  // the labels are those in `labels_`

  const std::string& label_of(const KernelKey& kernel);
  std::map<RankKey, ByLabel> measure(RunRows rows, const Estimator& estimator);
  void choose_kernels(const std::map<RankKey, ByLabel>& now, size_t max_kernels);
  void grow(const std::map<RankKey, ByLabel>& now, size_t max_ranks);

  std::unordered_map<std::string, std::string> labels_;  // by mangled name
  std::set<std::string_view> named_kernels_;
  std::set<RankKey> named_ranks_;
  std::map<RankKey, ByLabel> highest_;
  std::map<RankKey, ByLabel> series_;
};

}  // namespace gtime::serve
