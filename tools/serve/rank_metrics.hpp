#pragma once

#include "analysis/estimate/estimator.hpp"
#include "serve/exposition.hpp"

namespace gtime::serve {

// The processes that share a series: those of one rank, or those of one host that have none.
using Owner = std::pair<int32_t, std::string>;
Owner owner_of(const Process& process);
std::string owner_labels(std::string_view run_name, const Owner& owner);

// The metrics of a run and of each of its ranks.
class RankMetrics {
 public:
  // `is_whole` is false if only one host's processes were read.
  void add(Exposition& out, std::string_view run_name, const Run& run, Parts parts,
           const Basis& basis, bool is_whole);

 private:
  // An estimate can fall, and a counter must not.
  std::map<std::pair<Owner, const Metric*>, double> highest_;
};

}  // namespace gtime::serve
