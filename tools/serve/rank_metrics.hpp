#pragma once

// The Prometheus metrics of gtime serve for a run and for each of its ranks.

#include "analysis/estimate/estimator.hpp"
#include "serve/exposition.hpp"

namespace gtime::serve {

// The processes that share a series: those of one rank, or those of one host that have none.
using RankKey = std::pair<int32_t, std::string>;
RankKey rank_key_of(const Process& process);
std::string rank_labels(std::string_view run_name, const RankKey& rank);

class RankMetrics {
 public:
  // `is_whole` is false if only one host's processes were read.
  void add(Exposition& out, std::string_view run_name, const Run& run, RunRows rows,
           const Estimator& estimator, bool is_whole);

 private:
  // An estimate can fall, and a counter must not.
  std::map<std::pair<RankKey, const Metric*>, double> highest_;
};

}  // namespace gtime::serve
