#pragma once

#include <cstdint>
#include <optional>

#include "stats/distribution.hpp"

namespace gtime {

// Estimates the total time of launches that were not timed from a sample of others that were, with
// a 95% confidence interval.
class Estimate {
 public:
  // With this many readings that were drawn at random, those that were certain to be timed are left
  // out of the spread.
  static constexpr uint64_t kEnoughDrawn = 5;

  // Each needs a sample that has a reading, and is independent of the other calls' samples.
  // For launches that the sampler passed over when it drew the sample.
  void add_sampled_out(const Distribution& sample, uint64_t launches);
  // For launches that missed being in the sample by accident.
  void add_lost(const Distribution& sample, uint64_t launches);
  // For launches of another shape than the sample, which may all err in the same direction.
  void add_unlike(const Distribution& sample, uint64_t launches);
  // For launches in replays of a graph other than its samples. `offset_ns` is added to each.
  void add_replayed(const SampleMeans& sample, uint64_t launches, double offset_ns);

  double total_ns() const { return total_ns_; }
  // Half the width of the 95% interval. Unknown if every sample is a single reading.
  std::optional<double> ci95_ns() const;

 private:
  struct Moments {
    double mean_ns = 0;
    double variance = 0;
    double max_ns = 0;
    uint64_t count = 0;
    double readings = 0;  // the number of equally weighted ones that would tell as much
  };
  static Moments all_of(const Distribution& readings);
  void add(const Moments& sample, double launches);

  double total_ns_ = 0;
  double squared_margin_ = 0;
  double tail_ns_ = 0;
  bool has_single_reading_ = false;
  bool has_spread_ = false;
};

}  // namespace gtime
