#include "graph/replay_sampler.hpp"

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

Samples earned_samples(const Settings& settings, int64_t instrumented_ns) {
  ReplaySampler sampler(settings, kReplayNs, 1);
  sampler.times->original_ns = kReplayNs;
  sampler.times->instrumented_ns = instrumented_ns;
  Samples samples;
  for (int replay = 0; replay < kReplays; ++replay) {
    if (sampler.has_earned_sample()) {
      ++samples.count;
      samples.weight += sampler.note_instrumented(0);
    } else {
      sampler.note_original();
    }
  }
  return samples;
}

double share_spent(const Settings& settings, int64_t instrumented_ns) {
  return earned_samples(settings, instrumented_ns).count *
         static_cast<double>(instrumented_ns - kReplayNs) /
         (kReplays * static_cast<double>(kReplayNs));
}

TEST(ReplaySampler, ASlowerInstrumentedGraphRunsMoreRarelyAndCostsTheSame) {
  EXPECT_NEAR(share_spent({}, 2 * kReplayNs), 0.0015, 0.0001);
  EXPECT_NEAR(share_spent({}, 16 * kReplayNs), 0.0015, 0.0001);
}

TEST(ReplaySampler, TakesAQuarterOfABudget) {
  EXPECT_NEAR(share_spent({.max_overhead = 0.002}, 2 * kReplayNs), 0.0005, 0.00005);
}

TEST(ReplaySampler, KeepsToTheSamplingRate) {
  EXPECT_NEAR(earned_samples({.sample_one_in = 10'000}, 2 * kReplayNs).count, 200, 20);
}

TEST(ReplaySampler, SamplesStandForAllReplaysUpToTheLast) {
  EXPECT_NEAR(static_cast<double>(earned_samples({}, 2 * kReplayNs).weight), kReplays, 1000);
}

TEST(ReplaySampler, EarlySamplesThinOutUntilANewKernelComes) {
  ReplaySampler sampler({}, kReplayNs, 1);
  const auto next_gap = [&] {
    int gap = 0;
    for (; !sampler.wants_early_sample(); ++gap) sampler.note_original();
    sampler.note_instrumented(0);
    return gap;
  };
  for (const int gap : {0, 1, 4, 16, 64}) EXPECT_EQ(next_gap(), gap);
  sampler.sample_soon();
  EXPECT_EQ(next_gap(), 1);
}

TEST(EarlySampleBudget, KeepsItsLastForFirstSamplesAndIsEarnedBack) {
  EarlySampleBudget early_budget({}, 0);
  early_budget.spend(60'000'000, 0);
  EXPECT_EQ(early_budget.available_ns(/*for_first_sample=*/false, 0), -10'000'000);
  EXPECT_EQ(early_budget.available_ns(/*for_first_sample=*/true, 0), 40'000'000);
  early_budget.spend(60'000'000, 0);
  EXPECT_EQ(early_budget.available_ns(/*for_first_sample=*/true, kOneSecondNs), 0);
}

TEST(EarlySampleBudget, ALongPauseSavesUpOneSecondAtMost) {
  constexpr int64_t kAnHourLaterNs = 3600 * kOneSecondNs;
  EarlySampleBudget early_budget({}, 0);
  early_budget.spend(kOneSecondNs, kAnHourLaterNs);
  EXPECT_EQ(early_budget.available_ns(/*for_first_sample=*/true, kAnHourLaterNs), 0);
}

}  // namespace
}  // namespace gtime
