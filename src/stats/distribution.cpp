#include "stats/distribution.hpp"

#include <algorithm>

namespace gtime {

void Distribution::add(uint64_t value_ns, uint32_t value_weight) {
  min_ns = count == 0 ? value_ns : std::min(min_ns, value_ns);
  max_ns = std::max(max_ns, value_ns);
  ++count;
  weight += value_weight;
  sum_ns += value_weight * value_ns;
  const auto x = static_cast<double>(value_ns);
  const double w = value_weight;
  sum_squares += w * x * x;
  unseen_weight += w * (w - 1);
  unseen_sum += w * (w - 1) * x;
  unseen_squares += w * (w - 1) * x * x;
  unseen_ns += (w - 1) * x;
  if (value_weight > 1) {
    ++drawn;
    drawn_max_ns = std::max(drawn_max_ns, value_ns);
  }
  histogram.add(value_ns, value_weight);
}

void Distribution::merge(const Distribution& other) {
  if (other.count == 0) return;
  min_ns = count == 0 ? other.min_ns : std::min(min_ns, other.min_ns);
  max_ns = std::max(max_ns, other.max_ns);
  count += other.count;
  weight += other.weight;
  sum_ns += other.sum_ns;
  sum_squares += other.sum_squares;
  unseen_weight += other.unseen_weight;
  unseen_sum += other.unseen_sum;
  unseen_squares += other.unseen_squares;
  unseen_ns += other.unseen_ns;
  drawn += other.drawn;
  drawn_max_ns = std::max(drawn_max_ns, other.drawn_max_ns);
  histogram.merge(other.histogram);
}

double Distribution::mean_ns() const {
  return static_cast<double>(sum_ns) / static_cast<double>(weight);
}

double Distribution::variance() const {
  const double mean = mean_ns();
  return std::max(0.0, sum_squares / static_cast<double>(weight) - mean * mean);
}

uint64_t Distribution::quantile_ns(double fraction) const {
  return std::min(std::max(histogram.quantile_ns(fraction), min_ns), max_ns);
}

SampleMeans SampleMeans::of_growth(double mean_ns, double from_weight, double to_weight) {
  const double more = to_weight - from_weight;
  return {from_weight == 0 ? 1U : 0U, more, more * mean_ns, more * mean_ns * mean_ns,
          more * (to_weight + from_weight)};
}

void SampleMeans::merge(const SampleMeans& other) {
  samples += other.samples;
  weight += other.weight;
  sum_ns += other.sum_ns;
  sum_squares += other.sum_squares;
  squared_weights += other.squared_weights;
}

void MeanAndMax::add(uint64_t value_ns, uint32_t value_weight) {
  merge({value_weight, static_cast<double>(value_ns) * value_weight, value_ns});
}

void MeanAndMax::merge(const MeanAndMax& other) {
  weight += other.weight;
  sum_ns += other.sum_ns;
  max_ns = std::max(max_ns, other.max_ns);
}

}  // namespace gtime
