#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "stats/bracket.hpp"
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
  EXPECT_DOUBLE_EQ(merged.variance_of_total(5000), whole.variance_of_total(5000));
}

TEST(Distribution, IntervalCoversTheTrueTotalWhenTheSamplingRateChanges) {
  std::mt19937_64 random(3);
  constexpr int kLaunches = 4000;
  int covered = 0;
  for (int trial = 0; trial < 200; ++trial) {
    Distribution sampled;
    double total = 0;
    for (int i = 0; i < kLaunches; ++i) {
      const uint32_t one_in = i < kLaunches / 2 ? 2 : 20;
      const uint64_t value = (one_in == 2 ? 1000 : 3000) + random() % 2000;
      total += static_cast<double>(value);
      if (random() % one_in == 0) sampled.add(value, one_in);
    }
    const double error = std::abs(sampled.mean_ns() * kLaunches - total);
    covered += error <= 1.96 * std::sqrt(sampled.variance_of_total(kLaunches)) ? 1 : 0;
  }
  EXPECT_GE(covered, 180);
  EXPECT_LE(covered, 198);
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

// A launch call of `call_ns` from time 0, whose start event fired at `start_ns`.
Bracket bracket_of(int64_t call_ns, int64_t start_ns, int64_t raw_ns, int64_t record_ns = 1000) {
  return {-1000, 0, call_ns, call_ns + record_ns, start_ns, raw_ns};
}

TEST(Bracket, BehindOtherWorkTheReadingStands) {
  EXPECT_EQ(work_time_ns(bracket_of(4000, 900'000, 50'000)), 50'000);
  // A full queue blocks either call for long.
  EXPECT_EQ(work_time_ns(bracket_of(2'000'000, 90'000'000, 50'000)), 50'000);
  EXPECT_EQ(work_time_ns(bracket_of(4000, 90'000'000, 50'000, 2'000'000)), 50'000);
}

TEST(Bracket, OnAnIdleStreamTheCallIsTakenOut) {
  EXPECT_EQ(work_time_ns(bracket_of(8000, -1000, 107'000)), 100'000);
  EXPECT_EQ(work_time_ns(bracket_of(8000, 5000, 102'000)), 100'000);
  EXPECT_EQ(work_time_ns(bracket_of(3'015'000, -1000, 3'100'000)), 100'000);
}

TEST(Bracket, AStallBeforeTheLaunchCallIsNotTheKernelsTime) {
  Bracket early = bracket_of(8000, -4'000'000, 4'010'000);
  early.start_recording_ns = -4'010'000;
  EXPECT_EQ(work_time_ns(early), 3000);
  early.runs_during_call = true;
  EXPECT_EQ(work_time_ns(early), 10'000);
}

TEST(Bracket, IsNeverNegative) { EXPECT_EQ(work_time_ns(bracket_of(40'000, 0, 9000)), 0); }

TEST(Bracket, IsLostWhenAStallHidesTheKernelsEnd) {
  EXPECT_EQ(work_time_ns(bracket_of(1'700'000, -1000, 1'702'000)), std::nullopt);
  EXPECT_EQ(work_time_ns(bracket_of(4000, -1000, 3'005'000, 3'000'000)), std::nullopt);
}

TEST(Bracket, SurvivesAStallThatTheKernelOutlastsOrThatCameAfterTheStopEvent) {
  EXPECT_EQ(work_time_ns(bracket_of(8000, 0, 9'007'000, 3'000'000)), 9'000'000);
  EXPECT_EQ(work_time_ns(bracket_of(8000, 0, 27'000, 3'000'000)), 20'000);
}

TEST(Bracket, WorkThatRunsDuringTheCallIsNotShortened) {
  Bracket blocking = bracket_of(5'000'000, -1000, 5'002'000);
  blocking.runs_during_call = true;
  EXPECT_EQ(work_time_ns(blocking), 5'002'000);
}

}  // namespace
}  // namespace gtime
