#include "correction/pair_bias.hpp"

#include <gtest/gtest.h>

#include <array>
#include <random>

namespace gtime {
namespace {

constexpr int64_t kBiasNs = 900;

double corrected(PairBias& bias, uint32_t row, int64_t read_ns, bool is_upper_bound = false) {
  return static_cast<double>(
      bias.correct(row, read_ns, is_upper_bound).value_or(PairBias::Corrected()).duration_ns);
}

// Row 1 has had many readings of both kinds, of a kernel of 3 µs.
PairBias experienced() {
  PairBias bias;
  for (int i = 0; i < 200; ++i) {
    bias.add_gated(1, 3000);
    bias.correct(1, 3000 + kBiasNs, false);
  }
  return bias;
}

TEST(PairBias, NeedsAGatedReading) { EXPECT_FALSE(PairBias().correct(1, 3000, false)); }

TEST(PairBias, TheTotalAgreesWithTheGatedMean) {
  PairBias bias;
  std::mt19937 random(1);
  const auto noise_ns = [&](int64_t most_ns) {
    return static_cast<int64_t>(random()) % (2 * most_ns + 1) - most_ns;
  };
  constexpr int kLaunches = 5000;
  double total_ns = 0;
  for (int i = 0; i < kLaunches; ++i) {
    if (i % 32 == 0) bias.add_gated(1, 3000 + noise_ns(100));
    total_ns += corrected(bias, 1, 3000 + kBiasNs + noise_ns(800));
  }
  EXPECT_NEAR(total_ns / kLaunches, 3000, 30);
}

TEST(PairBias, AChangeOfTheKernelsLengthIsNoBias) {
  for (const int64_t later_ns : {1500, 3600, 6000}) {
    PairBias bias = experienced();
    constexpr int kLaunches = 1000;
    double total_ns = 0;
    for (int i = 1; i <= kLaunches; ++i) {
      if (i % 32 == 0) bias.add_gated(1, later_ns);
      total_ns += corrected(bias, 1, later_ns + kBiasNs);
    }
    EXPECT_NEAR(total_ns / kLaunches, static_cast<double>(later_ns), 300) << later_ns;
  }
}

TEST(PairBias, AKernelWithTwoSpeedsKeepsBoth) {
  constexpr std::array<int64_t, 2> kSpeedsNs = {3000, 40'000};
  constexpr int kEach = 10'000;
  PairBias bias = experienced();
  std::mt19937 random(2);
  std::array<double, 2> totals_ns{};
  for (int i = 0; i < 2 * kEach; ++i) {
    if (i % 32 == 0) bias.add_gated(2, kSpeedsNs[random() % 2]);
    totals_ns[i % 2] += corrected(bias, 2, kSpeedsNs[i % 2] + kBiasNs);
  }
  EXPECT_NEAR(totals_ns[0] / kEach, 3000, 150);
  EXPECT_NEAR(totals_ns[1] / kEach, 40'000, 150);
}

TEST(PairBias, ARowWithoutGatedReadingsGetsTheUsualShiftAndALargerError) {
  PairBias bias = experienced();
  EXPECT_NEAR(corrected(bias, 2, 8000 + kBiasNs), 8000, 10);
  const auto error_ns = [&](uint32_t row) {
    return bias.correct(row, 3900, false).value_or(PairBias::Corrected()).error_ns;
  };
  EXPECT_GT(error_ns(2), 4 * error_ns(1));
  EXPECT_FALSE(bias.correct(2, 8000, true));
}

TEST(PairBias, ARowKeepsItsOwnShiftOnlyIfThatClearlyDiffersFromTheUsual) {
  const auto reads_with = [](int64_t gated_ns) {
    PairBias bias = experienced();
    for (int i = 0; i < 32; ++i) bias.add_gated(2, gated_ns);
    for (int i = 0; i < 16; ++i) bias.correct(2, 5000 + kBiasNs, false);
    return corrected(bias, 2, 5000 + kBiasNs);
  };
  EXPECT_NEAR(reads_with(5200), 5100, 30);
  EXPECT_NEAR(reads_with(6500), 6500, 30);
}

TEST(PairBias, AnUpperBoundReadsAsTheGatedMean) {
  PairBias bias;
  for (int i = 0; i < 10; ++i) bias.add_gated(1, 1000);
  EXPECT_NEAR(corrected(bias, 1, 5000, true), 1000, 10);
}

TEST(PairBias, OneTimeSliceOfAnotherProcessHardlyMovesTheRest) {
  PairBias bias = experienced();
  bias.add_gated(1, 2'000'000);
  EXPECT_NEAR(corrected(bias, 1, 3000 + kBiasNs), 3000, 150);
}

}  // namespace
}  // namespace gtime
