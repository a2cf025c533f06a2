#include "correction/pair_bias.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gtime {
namespace {

constexpr double kGatedMemory = 32;
// Short, since a host's speed changes quickly, and is lowest at first.
constexpr double kPairMemory = 16;
constexpr double kUsualMemory = 1024;
// How much the shift differs from row to row, and the most that a host can explain.
constexpr double kShiftSpreadNs = 700;
constexpr double kMaxShiftNs = 4'000;
// The spread of a kernel's times, until there are enough to tell.
constexpr double kUsualSpreadNs = 300;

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
  return (variance + kUsualSpreadNs * kUsualSpreadNs / count) / count;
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
  double squared_error = kShiftSpreadNs * kShiftSpreadNs;
  if (const auto known = rows_.find(row); known != rows_.end()) {
    auto& [gated, pairs] = known->second;
    if (is_upper_bound) value = std::min(value, gated.mean);
    pairs.add(value, kPairMemory);
    // The row's own shift counts for as much as it is certain.
    const double trust =
        squared_error / (squared_error + gated.squared_error() + pairs.squared_error());
    const double own = std::clamp(gated.mean - pairs.mean, -kMaxShiftNs, kMaxShiftNs);
    if (trust > 0.5) usual_shift_.add(own, kUsualMemory);
    shift += trust * (own - shift);
    squared_error *= 1 - trust;
  } else if (usual_shift_.count == 0 || is_upper_bound) {
    return std::nullopt;
  }
  return Corrected{std::max<int64_t>(0, std::llround(value + shift)),
                   std::llround(std::sqrt(squared_error))};
}

}  // namespace gtime
