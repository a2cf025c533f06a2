#include "correction/pair_bias.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gtime {
namespace {

// Both are short, since a host's speed can change quickly, and so can a kernel's length. Until the
// gated mean has followed that, the change would pass for a bias.
constexpr double kGatedMemory = 6;
constexpr double kPairMemory = 16;
constexpr double kUsualMemory = 64;
// How much the shift differs between most rows, and between any; the most that a host can explain.
constexpr double kCommonSpreadNs = 150;
constexpr double kShiftSpreadNs = 700;
constexpr double kMaxShiftNs = 4'000;
// A row's gated readings share an error of their own, which no number of them averages out.
constexpr double kGatedErrorNs = 150;
// A shift whose standard error is less goes into the usual one.
constexpr double kWellKnownNs = 200;
constexpr double kFewUpperBounds = 0.1;
// The spread of a kernel's times, until there are enough to tell.
constexpr double kUsualSpreadNs = 300;

double square(double value) { return value * value; }

// The usual shift rests on many rows, so a row's own counts only as far as it clearly differs.
double trust_beside_usual(double difference_ns, double sampling_variance) {
  const double noise = sampling_variance + square(kGatedErrorNs);
  const double spread = std::max(square(kCommonSpreadNs), square(difference_ns) - 4 * noise);
  return spread / (spread + noise);
}

}  // namespace

void PairBias::RecentMean::add(double value, double memory) {
  count = std::min(count + 1, memory);
  double deviation = value - mean;
  if (count == 1) {
    mean = value;
    return;
  }
  // One reading that another process's time slice fell into must not move the rest.
  const double limit = 4 * std::sqrt(variance) + kMaxShiftNs;
  deviation = std::clamp(deviation, -limit, limit);
  mean += deviation / count;
  variance += (deviation * deviation * (1 - 1 / count) - variance) / count;
}

double PairBias::RecentMean::squared_error() const {
  return (variance + square(kUsualSpreadNs) / count) / count;
}

void PairBias::add_gated(uint32_t row, int64_t duration_ns) {
  RecentMean& gated = rows_[row].gated;
  const auto value = static_cast<double>(duration_ns);
  // A kernel's first launch finds the GPU's caches cold.
  if (gated.count == 1 && value < gated.mean) gated.mean = value;
  gated.add(value, kGatedMemory);
}

std::optional<PairBias::Corrected> PairBias::correct(uint32_t row, int64_t duration_ns,
                                                     bool is_upper_bound) {
  auto value = static_cast<double>(duration_ns);
  double shift = usual_shift_.mean;
  double squared_error = square(kShiftSpreadNs);
  if (const auto known = rows_.find(row); known != rows_.end()) {
    auto& [gated, pairs, upper_bounds] = known->second;
    if (is_upper_bound) value = std::min(value, gated.mean);
    pairs.add(value, kPairMemory);
    upper_bounds.add(is_upper_bound ? 1 : 0, kPairMemory);
    const double own = std::clamp(gated.mean - pairs.mean, -kMaxShiftNs, kMaxShiftNs);
    const double sampling = gated.squared_error() + pairs.squared_error();
    // Readings that were cut down to the gated mean need another shift than the rest do.
    const bool is_usual = upper_bounds.mean < kFewUpperBounds;
    if (is_usual && sampling < square(kWellKnownNs)) usual_shift_.add(own, kUsualMemory);
    const double trust = is_usual && usual_shift_.count > 0
                             ? trust_beside_usual(own - shift, sampling)
                             : squared_error / (squared_error + sampling);
    squared_error = std::min(squared_error, sampling + square((1 - trust) * (own - shift)));
    shift += trust * (own - shift);
  } else if (usual_shift_.count == 0 || is_upper_bound) {
    return std::nullopt;
  }
  return Corrected{std::max<int64_t>(0, std::llround(value + shift)),
                   std::llround(std::sqrt(squared_error))};
}

}  // namespace gtime
