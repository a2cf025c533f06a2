#pragma once

#include <cstdint>
#include <optional>

#include "stats/distribution.hpp"

namespace gtime {

// The time of launches that were not timed, estimated from others that were.
class Estimate {
 public:
  // From so many drawn readings on, those that were sure to be taken say nothing of the rest.
  static constexpr uint64_t kEnoughDrawn = 5;

  // Each needs a basis with a reading, and independent of the others' bases.
  // For launches that the sampler passed over when it drew the basis.
  void add_sampled_out(const Distribution& basis, uint64_t launches);
  // For launches that missed being in the basis by accident.
  void add_lost(const Distribution& basis, uint64_t launches);
  // For launches of another shape than the basis, which may all err in the same direction.
  void add_unlike(const Distribution& basis, uint64_t launches);
  // For launches in replays of a graph other than its samples. `offset_ns` is added to each.
  void add_replayed(const SampleMeans& basis, uint64_t launches, double offset_ns);

  double total_ns() const { return total_ns_; }
  // Half the width of the 95% interval. Unknown if every basis is a single reading.
  std::optional<double> ci95_ns() const;

 private:
  struct Basis {
    double mean_ns = 0;
    double variance = 0;
    double max_ns = 0;
    uint64_t count = 0;
    double readings = 0;  // the number of equally weighted ones that would tell as much
  };
  static Basis all_of(const Distribution& readings);
  void add(const Basis& basis, double launches);

  double total_ns_ = 0;
  double squared_margin_ = 0;
  double tail_ns_ = 0;
  bool has_single_reading_ = false;
  bool has_spread_ = false;
};

}  // namespace gtime
