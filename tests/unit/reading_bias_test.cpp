#include "correction/reading_bias.hpp"

#include <gtest/gtest.h>

#include <array>
#include <random>

namespace gtime {
namespace {

constexpr int64_t kBiasNs = 900;

constexpr double kMaxShiftNs = 4'000;

double corrected(ReadingBias& bias, uint32_t row, int64_t read_ns, bool is_upper_bound = false) {
  return static_cast<double>(
      bias.correct(row, read_ns, is_upper_bound).value_or(ReadingBias::Corrected()).duration_ns);
}

// Row 1 has had many readings of both kinds, of a kernel of 3 µs.
ReadingBias experienced() {
  ReadingBias bias(-kMaxShiftNs, kMaxShiftNs);
  for (int i = 0; i < 200; ++i) {
    bias.add_reference(1, 3000);
    bias.correct(1, 3000 + kBiasNs, false);
  }
  return bias;
}

TEST(ReadingBias, NeedsAReference) {
  EXPECT_FALSE(ReadingBias(-kMaxShiftNs, kMaxShiftNs).correct(1, 3000, false));
}

TEST(ReadingBias, TheTotalAgreesWithTheReferencesMean) {
  ReadingBias bias(-kMaxShiftNs, kMaxShiftNs);
  std::mt19937 random(1);
  const auto noise_ns = [&](int64_t most_ns) {
    return static_cast<int64_t>(random()) % (2 * most_ns + 1) - most_ns;
  };
  constexpr int kLaunches = 5000;
  double total_ns = 0;
  for (int i = 0; i < kLaunches; ++i) {
    if (i % 32 == 0) bias.add_reference(1, 3000 + noise_ns(100));
    total_ns += corrected(bias, 1, 3000 + kBiasNs + noise_ns(800));
  }
  EXPECT_NEAR(total_ns / kLaunches, 3000, 30);
}

TEST(ReadingBias, AChangeOfTheKernelsLengthIsNoBias) {
  for (const int64_t later_ns : {1500, 3600, 6000}) {
    ReadingBias bias = experienced();
    constexpr int kLaunches = 1000;
    double total_ns = 0;
    for (int i = 1; i <= kLaunches; ++i) {
      if (i % 32 == 0) bias.add_reference(1, later_ns);
      total_ns += corrected(bias, 1, later_ns + kBiasNs);
    }
    EXPECT_NEAR(total_ns / kLaunches, static_cast<double>(later_ns), 300) << later_ns;
  }
}

TEST(ReadingBias, StaleReferencesShiftByNoMoreThanTheBiasCanBeAndNoOtherRow) {
  ReadingBias bias(-1000, 0);
  for (int i = 0; i < 10; ++i) bias.add_reference(1, 3000);
  for (int i = 0; i < 100; ++i) ASSERT_GE(corrected(bias, 1, 9000), 8000);
  EXPECT_FALSE(bias.correct(2, 5000, false));
}

TEST(ReadingBias, AKernelWithTwoSpeedsKeepsBoth) {
  constexpr std::array<int64_t, 2> kSpeedsNs = {3000, 40'000};
  constexpr int kEach = 10'000;
  ReadingBias bias = experienced();
  std::mt19937 random(2);
  std::array<double, 2> totals_ns{};
  for (int i = 0; i < 2 * kEach; ++i) {
    if (i % 32 == 0) bias.add_reference(2, kSpeedsNs[random() % 2]);
    totals_ns[i % 2] += corrected(bias, 2, kSpeedsNs[i % 2] + kBiasNs);
  }
  EXPECT_NEAR(totals_ns[0] / kEach, 3000, 150);
  EXPECT_NEAR(totals_ns[1] / kEach, 40'000, 150);
}

TEST(ReadingBias, ARowWithoutReferencesGetsTheUsualShiftAndALargerError) {
  ReadingBias bias = experienced();
  EXPECT_NEAR(corrected(bias, 2, 8000 + kBiasNs), 8000, 10);
  const auto error_ns = [&](uint32_t row) {
    return bias.correct(row, 3900, false).value_or(ReadingBias::Corrected()).error_ns;
  };
  EXPECT_GT(error_ns(2), 4 * error_ns(1));
  EXPECT_FALSE(bias.correct(2, 8000, true));
}

TEST(ReadingBias, ARowKeepsItsOwnShiftOnlyIfThatClearlyDiffersFromTheUsual) {
  const auto reads_with = [](int64_t gated_ns) {
    ReadingBias bias = experienced();
    for (int i = 0; i < 32; ++i) bias.add_reference(2, gated_ns);
    for (int i = 0; i < 16; ++i) bias.correct(2, 5000 + kBiasNs, false);
    return corrected(bias, 2, 5000 + kBiasNs);
  };
  EXPECT_NEAR(reads_with(5200), 5100, 30);
  EXPECT_NEAR(reads_with(6500), 6500, 30);
}

TEST(ReadingBias, AnUpperBoundReadsAsTheReferencesMean) {
  ReadingBias bias(-kMaxShiftNs, kMaxShiftNs);
  for (int i = 0; i < 10; ++i) bias.add_reference(1, 1000);
  EXPECT_NEAR(corrected(bias, 1, 5000, true), 1000, 10);
}

TEST(ReadingBias, OneTimeSliceOfAnotherProcessHardlyMovesTheRest) {
  ReadingBias bias = experienced();
  bias.add_reference(1, 2'000'000);
  EXPECT_NEAR(corrected(bias, 1, 3000 + kBiasNs), 3000, 150);
}

}  // namespace
}  // namespace gtime
