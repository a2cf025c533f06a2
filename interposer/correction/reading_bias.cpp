#include "correction/reading_bias.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gtime {
namespace {

// Both are short, since a host's speed can change quickly, and so can a kernel's length. Until the
// references' mean has followed that, the change would pass for a bias.
constexpr double kReferenceMemory = 6;
constexpr double kReadingMemory = 16;
constexpr double kUsualMemory = 64;
// How much the shift differs between most rows, and between any.
constexpr double kCommonSpreadNs = 150;
constexpr double kShiftSpreadNs = 700;
// A value that is further out than its row's spread explains is cut down to this.
constexpr double kOutlierNs = 4'000;
// A row's references share an error of their own, which no number of them averages out.
constexpr double kReferenceErrorNs = 150;
// A shift whose standard error is less goes into the usual one.
constexpr double kWellKnownNs = 200;
constexpr double kFewUpperBounds = 0.1;
// The spread of a kernel's times, until there are enough to tell.
constexpr double kUsualSpreadNs = 300;

double square(double value) { return value * value; }

// The usual shift rests on many rows, so a row's own counts only as far as it clearly differs.
double trust_beside_usual(double difference_ns, double sampling_variance) {
  const double noise = sampling_variance + square(kReferenceErrorNs);
  const double spread = std::max(square(kCommonSpreadNs), square(difference_ns) - 4 * noise);
  return spread / (spread + noise);
}

ReadingBias::Corrected shifted(double value_ns, double shift_ns, double squared_error) {
  return {std::max<int64_t>(0, std::llround(value_ns + shift_ns)),
          std::llround(std::sqrt(squared_error))};
}

}  // namespace

void ReadingBias::RecentMean::add(double value, double memory) {
  count = std::min(count + 1, memory);
  double deviation = value - mean;
  if (count == 1) {
    mean = value;
    return;
  }
  // One reading that another process's time slice fell into must not move the rest.
  const double limit = 4 * std::sqrt(variance) + kOutlierNs;
  deviation = std::clamp(deviation, -limit, limit);
  mean += deviation / count;
  variance += (deviation * deviation * (1 - 1 / count) - variance) / count;
}

double ReadingBias::RecentMean::squared_error() const {
  return (variance + square(kUsualSpreadNs) / count) / count;
}

void ReadingBias::add_reference(uint32_t row, int64_t duration_ns) {
  RecentMean& references = rows_[row].references;
  const auto value = static_cast<double>(duration_ns);
  // A kernel's first launch finds the GPU's caches cold.
  if (references.count == 1 && value < references.mean) references.mean = value;
  references.add(value, kReferenceMemory);
}

std::optional<ReadingBias::Corrected> ReadingBias::correct_as_usual(int64_t duration_ns) const {
  if (usual_shift_.count == 0) return std::nullopt;
  return shifted(static_cast<double>(duration_ns), usual_shift_.mean, square(kShiftSpreadNs));
}

std::optional<ReadingBias::Corrected> ReadingBias::correct(uint32_t row, int64_t duration_ns,
                                                           bool is_upper_bound) {
  const auto known = rows_.find(row);
  if (known == rows_.end()) return is_upper_bound ? std::nullopt : correct_as_usual(duration_ns);
  auto& [references, readings, upper_bounds] = known->second;
  auto value = static_cast<double>(duration_ns);
  if (is_upper_bound) value = std::min(value, references.mean);
  readings.add(value, kReadingMemory);
  upper_bounds.add(is_upper_bound ? 1 : 0, kReadingMemory);
  const double usual = usual_shift_.mean;
  const double difference = references.mean - readings.mean;
  const double own = std::clamp(difference, least_shift_ns_, most_shift_ns_);
  const double sampling = references.squared_error() + readings.squared_error();
  // Readings that were cut down to the references' mean need another shift than the rest do.
  const bool is_usual = upper_bounds.mean < kFewUpperBounds;
  // A difference that the bias cannot explain is a change of the kernel's length.
  if (is_usual && sampling < square(kWellKnownNs) && std::abs(difference - own) < kWellKnownNs)
    usual_shift_.add(own, kUsualMemory);
  const double trust = is_usual && usual_shift_.count > 0
                           ? trust_beside_usual(own - usual, sampling)
                           : square(kShiftSpreadNs) / (square(kShiftSpreadNs) + sampling);
  return shifted(value, usual + trust * (own - usual),
                 std::min(square(kShiftSpreadNs), sampling + square((1 - trust) * (own - usual))));
}

}  // namespace gtime
