#include "graph/pace.hpp"

#include <gtest/gtest.h>

namespace gtime {
namespace {

constexpr int64_t kReplayNs = 1'000'000;
constexpr int64_t kOneSecondNs = 1'000'000'000;
constexpr int kReplays = 2'000'000;

struct Samples {
  int count = 0;
  uint64_t weight = 0;
};

Samples earned_samples(const Settings& settings, int64_t twin_ns) {
  Pace pace(settings, kReplayNs, 1);
  pace.times->original_ns = kReplayNs;
  pace.times->twin_ns = twin_ns;
  Samples samples;
  for (int replay = 0; replay < kReplays; ++replay) {
    if (pace.has_earned_sample()) {
      ++samples.count;
      samples.weight += pace.note_twin(0);
    } else {
      pace.note_original();
    }
  }
  return samples;
}

double share_spent(const Settings& settings, int64_t twin_ns) {
  return earned_samples(settings, twin_ns).count * static_cast<double>(twin_ns - kReplayNs) /
         (kReplays * static_cast<double>(kReplayNs));
}

TEST(Pace, ASlowerTwinRunsMoreRarelyAndCostsTheSame) {
  EXPECT_NEAR(share_spent({}, 2 * kReplayNs), 0.0015, 0.0001);
  EXPECT_NEAR(share_spent({}, 16 * kReplayNs), 0.0015, 0.0001);
}

TEST(Pace, TakesAQuarterOfABudget) {
  EXPECT_NEAR(share_spent({.max_overhead = 0.002}, 2 * kReplayNs), 0.0005, 0.00005);
}

TEST(Pace, KeepsToTheSamplingRate) {
  EXPECT_NEAR(earned_samples({.sample_one_in = 10'000}, 2 * kReplayNs).count, 200, 20);
}

TEST(Pace, SamplesStandForAllReplaysUpToTheLast) {
  EXPECT_NEAR(static_cast<double>(earned_samples({}, 2 * kReplayNs).weight), kReplays, 1000);
}

TEST(Pace, EarlySamplesThinOutUntilHurried) {
  Pace pace({}, kReplayNs, 1);
  const auto next_gap = [&] {
    int gap = 0;
    for (; !pace.wants_early_sample(); ++gap) pace.note_original();
    pace.note_twin(0);
    return gap;
  };
  for (const int gap : {0, 1, 4, 16, 64}) EXPECT_EQ(next_gap(), gap);
  pace.hurry();
  EXPECT_EQ(next_gap(), 1);
}

TEST(Allowance, KeepsItsLastForFirstSamplesAndIsEarnedBack) {
  Allowance allowance({}, 0);
  allowance.spend(60'000'000, 0);
  EXPECT_EQ(allowance.available_ns(/*for_first_sample=*/false, 0), -10'000'000);
  EXPECT_EQ(allowance.available_ns(/*for_first_sample=*/true, 0), 40'000'000);
  allowance.spend(60'000'000, 0);
  EXPECT_EQ(allowance.available_ns(/*for_first_sample=*/true, kOneSecondNs), 0);
}

TEST(Allowance, ALongPauseSavesUpOneSecondAtMost) {
  constexpr int64_t kAnHourLaterNs = 3600 * kOneSecondNs;
  Allowance allowance({}, 0);
  allowance.spend(kOneSecondNs, kAnHourLaterNs);
  EXPECT_EQ(allowance.available_ns(/*for_first_sample=*/true, kAnHourLaterNs), 0);
}

}  // namespace
}  // namespace gtime
