#include "stats/estimate.hpp"

#include <algorithm>
#include <cmath>

namespace gtime {
namespace {

double real(uint64_t value) { return static_cast<double>(value); }

// Student's t at 97.5%, never below it and within 7%.
double student_t(double degrees) { return 1.96 + (2.4 + (3 + 5.4 / degrees) / degrees) / degrees; }

// Needs two readings.
double sample_variance(const Distribution& basis) {
  return basis.variance() * real(basis.count) / real(basis.count - 1);
}

}  // namespace

void Estimate::add_sampled_out(const Distribution& basis, uint64_t launches) {
  if (basis.weight == basis.count) return add_lost(basis, launches);
  // A reading of weight w stands for itself and w − 1 others, so one that was sure to be taken,
  // such as a cold first launch, stands for no other.
  const double stood_for = real(basis.weight - basis.count);
  const double mean_ns = basis.unseen_ns / stood_for;
  const double scale = real(launches) / stood_for;
  const double residuals = basis.unseen_squares - 2 * mean_ns * basis.unseen_sum +
                           mean_ns * mean_ns * basis.unseen_weight;
  const double readings = stood_for * stood_for / std::max(1.0, basis.unseen_weight - stood_for);
  add(basis, real(launches), mean_ns, scale * scale * residuals, readings);
}

void Estimate::add_lost(const Distribution& basis, uint64_t launches) {
  const double weight = real(basis.weight);
  add(basis, real(launches), basis.mean_ns(), 0, weight * weight / (basis.unseen_weight + weight));
}

void Estimate::add_unlike(const Distribution& basis, uint64_t launches) {
  add(basis, real(launches), basis.mean_ns(), 0, 1);
}

// `readings` is the number of equally weighted ones that would tell as much.
void Estimate::add(const Distribution& basis, double launches, double mean_ns, double variance,
                   double readings) {
  if (launches == 0) return;
  total_ns_ += launches * mean_ns;
  if (basis.count == 1) {
    has_single_reading_ = true;
    squared_margin_ += std::pow(launches * mean_ns, 2);
    return;
  }
  has_spread_ = true;
  // A few heavy readings understate their own residuals; the spread of all readings does not.
  variance = std::max(variance, sample_variance(basis) * launches * (launches / readings + 1));
  const double degrees = std::min(real(basis.count - 1), readings + 2);
  squared_margin_ += std::pow(student_t(degrees), 2) * variance;
  // A sample that missed a long tail has too low a mean and too low a variance at once. Allow for
  // two more readings like its longest.
  tail_ns_ = std::max(tail_ns_, 2 * (real(basis.max_ns) - mean_ns) * launches / readings);
}

std::optional<double> Estimate::ci95_ns() const {
  if (has_single_reading_ && !has_spread_) return std::nullopt;
  return std::sqrt(squared_margin_) + tail_ns_;
}

}  // namespace gtime
