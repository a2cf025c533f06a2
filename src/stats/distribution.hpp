#pragma once

#include <cstdint>

#include "stats/histogram.hpp"

namespace gtime {

// Statistics of the times of launches, which can be merged. Under sampling, a reading x of weight w
// stands for w launches.
struct Distribution {
  uint64_t count = 0;
  uint64_t min_ns = 0;
  uint64_t max_ns = 0;
  uint64_t weight = 0;     // Σ w
  uint64_t sum_ns = 0;     // Σ w·x
  double sum_squares = 0;  // Σ w·x²
  // The same three sums weighted by w·(w − 1), for the variance that the unseen launches add.
  double unseen_weight = 0;
  double unseen_sum = 0;
  double unseen_squares = 0;
  Histogram histogram;
  double unseen_ns = 0;  // Σ (w − 1)·x
  // Of the readings that were drawn at random: those with w > 1.
  uint64_t drawn = 0;
  uint64_t drawn_max_ns = 0;

  void add(uint64_t value_ns, uint32_t value_weight = 1);
  void merge(const Distribution& other);

  // These need count > 0.
  double mean_ns() const;
  double variance() const;
  uint64_t quantile_ns(double fraction) const;
  // Σ x
  double timed_ns() const { return static_cast<double>(sum_ns) - unseen_ns; }
};

// A smaller Distribution, for a time of which only the mean and the longest are reported.
struct MeanAndMax {
  uint64_t weight = 0;
  double sum_ns = 0;
  uint64_t max_ns = 0;

  void add(uint64_t value_ns, uint32_t value_weight = 1);
  void merge(const MeanAndMax& other);
  // Needs weight > 0.
  double mean_ns() const { return sum_ns / static_cast<double>(weight); }
};

// The means x of a row's launches in the sampled replays of a graph. Launches in one replay rise
// and fall together, so these tell how good an estimate is. A sample stands for w launches, and w
// grows until the next sample comes.
struct SampleMeans {
  uint64_t samples = 0;
  double weight = 0;           // Σ w
  double sum_ns = 0;           // Σ w·x
  double sum_squares = 0;      // Σ w·x²
  double squared_weights = 0;  // Σ w²

  // What to merge when a sample's weight grows, from 0 if it is new.
  static SampleMeans of_growth(double mean_ns, double from_weight, double to_weight);
  void merge(const SampleMeans& other);
};

}  // namespace gtime
