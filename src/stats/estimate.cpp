#include "stats/estimate.hpp"

#include <algorithm>
#include <cmath>

namespace gtime {
namespace {

double real(uint64_t value) { return static_cast<double>(value); }

// Student's t at 97.5%, never below it and within 7%.
double student_t(double degrees) { return 1.96 + (2.4 + (3 + 5.4 / degrees) / degrees) / degrees; }

}  // namespace

Estimate::Basis Estimate::all_of(const Distribution& readings) {
  const double weight = real(readings.weight);
  return {readings.mean_ns(), readings.variance(), real(readings.max_ns), readings.count,
          weight * weight / (readings.unseen_weight + weight)};
}

void Estimate::add_sampled_out(const Distribution& basis, uint64_t launches) {
  Basis drawn = all_of(basis);
  if (basis.drawn == 0) {
    // Only first launches were timed, and the very first may be cold.
    drawn.mean_ns = real(basis.quantile_ns(0.5));
    return add(drawn, real(launches));
  }
  // A reading of weight w stands for itself and w − 1 others.
  const double stood_for = real(basis.weight - basis.count);
  const double mean_ns = drawn.mean_ns = basis.unseen_ns / stood_for;
  drawn.readings = stood_for * stood_for / std::max(1.0, basis.unseen_weight - stood_for);
  if (basis.drawn >= kEnoughDrawn) {
    const double squares = basis.unseen_squares - 2 * mean_ns * basis.unseen_sum;
    drawn.variance = std::max(0.0, squares / basis.unseen_weight + mean_ns * mean_ns);
    drawn.max_ns = real(basis.drawn_max_ns);
    drawn.count = basis.drawn;
  }
  add(drawn, real(launches));
}

void Estimate::add_lost(const Distribution& basis, uint64_t launches) {
  if (launches > 0) add(all_of(basis), real(launches));
}

void Estimate::add_unlike(const Distribution& basis, uint64_t launches) {
  Basis unlike = all_of(basis);
  unlike.readings = 1;
  add(unlike, real(launches));
}

void Estimate::add_replayed(const SampleMeans& basis, uint64_t launches, double offset_ns) {
  const double mean_ns = basis.sum_ns / basis.weight;
  const double variance = std::max(0.0, basis.sum_squares / basis.weight - mean_ns * mean_ns);
  add({mean_ns + offset_ns, variance, mean_ns + offset_ns, basis.samples,
       basis.weight * basis.weight / basis.squared_weights},
      real(launches));
}

void Estimate::add(const Basis& basis, double launches) {
  if (launches == 0) return;
  total_ns_ += launches * basis.mean_ns;
  if (basis.count == 1) {
    has_single_reading_ = true;
    squared_margin_ += std::pow(launches * basis.mean_ns, 2);
    return;
  }
  has_spread_ = true;
  const double each = basis.variance * real(basis.count) / real(basis.count - 1);
  const double degrees = std::min(real(basis.count - 1), basis.readings + 2);
  squared_margin_ +=
      std::pow(student_t(degrees), 2) * each * launches * (launches / basis.readings + 1);
  // A sample that missed a long tail has too low a mean and too low a variance at once. Allow for
  // two more readings like its longest.
  tail_ns_ = std::max(tail_ns_, 2 * (basis.max_ns - basis.mean_ns) * launches / basis.readings);
}

std::optional<double> Estimate::ci95_ns() const {
  if (has_single_reading_ && !has_spread_) return std::nullopt;
  return std::sqrt(squared_margin_) + tail_ns_;
}

}  // namespace gtime
