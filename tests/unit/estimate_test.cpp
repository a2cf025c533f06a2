#include "stats/estimate.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>

#include "sampling/sampler.hpp"

namespace gtime {
namespace {

using Durations = std::function<double(std::mt19937_64&)>;

double uniform(std::mt19937_64& random) { return static_cast<double>(random() >> 11) * 0x1p-53; }

struct Coverage {
  int percent = 0;
  double mean_width = 0;  // half of it, over the total
};

// The rate falls by four halfway, where the kernel also gets slower by half.
Coverage coverage_of(const Durations& durations, int readings) {
  constexpr int kRuns = 200;
  constexpr uint32_t kFirstOneIn = 5;
  const int launches = readings * 8;
  std::mt19937_64 random(1);
  Random sampler(2);
  int covered = 0;
  double widths = 0;
  for (int run = 0; run < kRuns; ++run) {
    Distribution timed;
    double total_ns = 0;
    for (int i = 0; i < launches; ++i) {
      const bool late = i >= launches / 2;
      const uint32_t one_in = i < 3 ? 1 : late ? 4 * kFirstOneIn : kFirstOneIn;
      const auto ns = static_cast<uint64_t>(durations(random) * (late ? 1.5 : 1));
      total_ns += static_cast<double>(ns);
      if (sampler.one_in(one_in)) timed.add(ns, one_in);
    }
    Estimate estimate;
    estimate.add_sampled_out(timed, launches - timed.count);
    const double margin_ns = estimate.ci95_ns().value_or(0);
    covered += std::abs(timed.timed_ns() + estimate.total_ns() - total_ns) <= margin_ns ? 1 : 0;
    widths += margin_ns / total_ns;
  }
  return {covered * 100 / kRuns, widths / kRuns};
}

TEST(Estimate, TheIntervalOfASteadyKernelCoversAndIsNarrow) {
  const Durations steady = [](auto& random) { return 1000 + 500 * uniform(random); };
  EXPECT_GE(coverage_of(steady, 20).percent, 90);
  const Coverage many = coverage_of(steady, 400);
  EXPECT_GE(many.percent, 90);
  EXPECT_LE(many.mean_width, 0.04);
}

TEST(Estimate, TheIntervalCoversHeavyTails) {
  const std::pair<const char*, Durations> tails[] = {
      {"lognormal",
       [](auto& random) { return std::lognormal_distribution<double>(8, 1.5)(random); }},
      {"Pareto", [](auto& random) { return 1000 / std::pow(1 - uniform(random), 1 / 1.8); }},
      {"two modes", [](auto& random) { return random() % 25 == 0 ? 100'000.0 : 1000.0; }}};
  for (const auto& [name, durations] : tails) {
    for (const int readings : {100, 500}) {
      EXPECT_GE(coverage_of(durations, readings).percent, 90) << name << " " << readings;
    }
  }
}

TEST(Estimate, OneReadingGivesNoIntervalOfItsOwnAndWidensAnother) {
  Distribution single;
  single.add(1000);
  Estimate estimate;
  estimate.add_lost(single, 5);
  EXPECT_EQ(estimate.total_ns(), 5000);
  EXPECT_EQ(estimate.ci95_ns(), std::nullopt);
  Distribution constant;
  for (int i = 0; i < 9; ++i) constant.add(10);
  estimate.add_lost(constant, 5);
  EXPECT_EQ(estimate.ci95_ns(), 5000);
}

TEST(Estimate, AColdFirstLaunchMovesNeitherTheTotalNorTheInterval) {
  Distribution timed;
  for (const uint64_t ns : {50'000'000, 1000, 1000}) timed.add(ns);
  Estimate early;
  early.add_sampled_out(timed, 100);
  EXPECT_NEAR(early.total_ns(), 100'000, 400);
  for (uint64_t i = 0; i < 20; ++i) timed.add(990 + i, 100);
  Estimate later;
  later.add_sampled_out(timed, 2000);
  EXPECT_LE(later.ci95_ns().value_or(1e9), 0.01 * later.total_ns());
}

TEST(Random, NoPeriodOfLaunchesIsFavoured) {
  constexpr uint32_t kOneIn = 8;
  Random random(5);
  std::array<int, size_t{3} * kOneIn> chosen{};
  for (size_t i = 0; i < chosen.size() * 8000; ++i) {
    chosen[i % chosen.size()] += random.one_in(kOneIn) ? 1 : 0;
  }
  for (const int count : chosen) EXPECT_NEAR(count, 1000, 120);
}

}  // namespace
}  // namespace gtime
