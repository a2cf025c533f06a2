#include "stats/estimate.hpp"

#include <algorithm>
#include <cmath>

namespace gtime {
namespace {

double real(uint64_t value) { return static_cast<double>(value); }

// Student's t at 97.5%, never below it and within 7%.
double student_t(double degrees) { return 1.96 + (2.4 + (3 + 5.4 / degrees) / degrees) / degrees; }

}  // namespace

Estimate::Moments Estimate::all_of(const Distribution& readings) {
  const double weight = real(readings.weight);
  return {readings.mean_ns(), readings.variance(), real(readings.max_ns), readings.count,
          weight * weight / (readings.unseen_weight + weight)};
}

void Estimate::add_sampled_out(const Distribution& sample, uint64_t launches) {
  Moments drawn = all_of(sample);
  if (sample.drawn == 0) {
    // Only first launches were timed, and the very first may be cold.
    drawn.mean_ns = real(sample.quantile_ns(0.5));
    return add(drawn, real(launches));
  }
  // A reading of weight w stands for itself and w − 1 others.
  const double stood_for = real(sample.weight - sample.count);
  const double mean_ns = drawn.mean_ns = sample.unseen_ns / stood_for;
  drawn.readings = stood_for * stood_for / std::max(1.0, sample.unseen_weight - stood_for);
  if (sample.drawn >= kEnoughDrawn) {
    const double squares = sample.unseen_squares - 2 * mean_ns * sample.unseen_sum;
    drawn.variance = std::max(0.0, squares / sample.unseen_weight + mean_ns * mean_ns);
    drawn.max_ns = real(sample.drawn_max_ns);
    drawn.count = sample.drawn;
  }
  add(drawn, real(launches));
}

void Estimate::add_lost(const Distribution& sample, uint64_t launches) {
  if (launches > 0) add(all_of(sample), real(launches));
}

void Estimate::add_unlike(const Distribution& sample, uint64_t launches) {
  Moments unlike = all_of(sample);
  unlike.readings = 1;
  add(unlike, real(launches));
}

void Estimate::add_replayed(const SampleMeans& sample, uint64_t launches, double offset_ns) {
  const double mean_ns = sample.sum_ns / sample.weight;
  const double variance = std::max(0.0, sample.sum_squares / sample.weight - mean_ns * mean_ns);
  add({mean_ns + offset_ns, variance, mean_ns + offset_ns, sample.samples,
       sample.weight * sample.weight / sample.squared_weights},
      real(launches));
}

void Estimate::add(const Moments& sample, double launches) {
  if (launches == 0) return;
  total_ns_ += launches * sample.mean_ns;
  if (sample.count == 1) {
    has_single_reading_ = true;
    squared_margin_ += std::pow(launches * sample.mean_ns, 2);
    return;
  }
  has_spread_ = true;
  const double each = sample.variance * real(sample.count) / real(sample.count - 1);
  const double degrees = std::min(real(sample.count - 1), sample.readings + 2);
  squared_margin_ +=
      std::pow(student_t(degrees), 2) * each * launches * (launches / sample.readings + 1);
  // A sample that missed a long tail has too low a mean and too low a variance at once. Allow for
  // two more readings like its longest.
  tail_ns_ = std::max(tail_ns_, 2 * (sample.max_ns - sample.mean_ns) * launches / sample.readings);
}

std::optional<double> Estimate::ci95_ns() const {
  if (has_single_reading_ && !has_spread_) return std::nullopt;
  return std::sqrt(squared_margin_) + tail_ns_;
}

}  // namespace gtime
