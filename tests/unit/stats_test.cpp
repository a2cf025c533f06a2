#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "stats/distribution.hpp"
#include "stats/time_series.hpp"

namespace gtime {
namespace {

TEST(Distribution, QuantilesAreWithinHalfAPercentAtEveryScale) {
  std::mt19937_64 random(1);
  for (const double scale : {5.0, 3e3, 1e6, 1e12}) {
    std::lognormal_distribution<double> durations(std::log(scale), 1.5);
    std::vector<uint64_t> values(1000);
    Distribution distribution;
    for (uint64_t& value : values) distribution.add(value = std::llround(durations(random)));
    std::ranges::sort(values);
    for (const size_t rank : {1, 500, 990, 1000}) {
      const auto exact = static_cast<double>(values[rank - 1]);
      const uint64_t found = distribution.quantile_ns(static_cast<double>(rank) / 1000);
      EXPECT_NEAR(static_cast<double>(found), exact, exact * 0.004) << scale << " " << rank;
    }
  }
}

TEST(Distribution, MergingPartsEqualsAddingAll) {
  std::mt19937_64 random(2);
  Distribution whole;
  std::array<Distribution, 4> parts;  // the last stays empty
  for (int i = 0; i < 500; ++i) {
    const uint64_t value = 1 + random() % 100'000;
    const auto weight = static_cast<uint32_t>(1 + random() % 3);
    whole.add(value, weight);
    parts[random() % 3].add(value, weight);
  }
  Distribution merged;
  for (const Distribution& part : parts) merged.merge(part);
  EXPECT_EQ(std::tie(merged.count, merged.weight, merged.sum_ns, merged.min_ns, merged.max_ns),
            std::tie(whole.count, whole.weight, whole.sum_ns, whole.min_ns, whole.max_ns));
  EXPECT_EQ(merged.histogram.bins, whole.histogram.bins);
  EXPECT_DOUBLE_EQ(merged.unseen_squares, whole.unseen_squares);
  EXPECT_DOUBLE_EQ(merged.timed_ns(), whole.timed_ns());
}

TEST(TimeSeries, AYearOfActivityStaysSmallAndLosesNothing) {
  constexpr uint64_t kStartS = 1'800'000'000;
  TimeSeries series;
  uint64_t added = 0;
  uint64_t now_s = kStartS;
  for (; now_s < kStartS + uint64_t{365} * 86400; now_s += 7001, ++added) {
    series.add({.start_s = now_s, .launches = 1});
    series.coarsen(now_s);
  }
  EXPECT_LT(series.buckets.size(), 120U);
  uint64_t launches = 0;
  uint64_t end_s = 0;
  for (const TimeSeries::Bucket& bucket : series.buckets) {
    EXPECT_GE(bucket.start_s, end_s);
    EXPECT_LE(bucket.span_s, (now_s - bucket.start_s) / 4);
    end_s = bucket.start_s + bucket.span_s;
    launches += bucket.launches;
  }
  EXPECT_EQ(launches, added);
}

}  // namespace
}  // namespace gtime
