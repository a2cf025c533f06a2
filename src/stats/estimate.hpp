#pragma once

#include <cstdint>
#include <optional>

#include "stats/distribution.hpp"

namespace gtime {

// The time of launches that were not timed, estimated from others that were.
class Estimate {
 public:
  // Each needs a basis with a reading, and independent of the others' bases.
  // For launches that the sampler passed over when it drew the basis.
  void add_sampled_out(const Distribution& basis, uint64_t launches);
  // For launches that missed being in the basis by accident.
  void add_lost(const Distribution& basis, uint64_t launches);
  // For launches of another shape than the basis, which may all err in the same direction.
  void add_unlike(const Distribution& basis, uint64_t launches);

  double total_ns() const { return total_ns_; }
  // Half the width of the 95% interval. Unknown if every basis is a single reading.
  std::optional<double> ci95_ns() const;

 private:
  void add(const Distribution& basis, double launches, double mean_ns, double variance,
           double readings);

  double total_ns_ = 0;
  double squared_margin_ = 0;
  double tail_ns_ = 0;
  bool has_single_reading_ = false;
  bool has_spread_ = false;
};

}  // namespace gtime
