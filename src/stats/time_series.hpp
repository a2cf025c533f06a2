#pragma once

#include <cstdint>
#include <vector>

namespace gtime {

// Launch counts and GPU time over wall time, fine for the recent past and coarse for the distant
// one. Buckets are aligned powers of two of Unix seconds, so two are either nested or apart and any
// series merge.
struct TimeSeries {
  struct Bucket {
    uint64_t start_s = 0;
    uint64_t span_s = 1;
    uint64_t launches = 0;
    uint64_t weight = 0;  // of the timed launches
    uint64_t sum_ns = 0;
    uint64_t timed = 0;
    uint64_t excluded = 0;  // of the launches
    uint64_t bytes = 0;

    uint64_t end_s() const { return start_s + span_s; }
    void add_counts(const Bucket& other);
    bool operator==(const Bucket&) const = default;
  };
  std::vector<Bucket> buckets;  // ascending and disjoint

  void add(Bucket bucket);
  void merge(const TimeSeries& other);
  // Widens each bucket to at most a quarter of its age, which keeps a year in about 100 buckets.
  void coarsen(uint64_t now_s);
};

}  // namespace gtime
