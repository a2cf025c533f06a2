#include "stats/allocation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gtime {

std::vector<double> allocate(std::span<const Demand> demands, double affordable) {
  // Even a kernel that reads as nothing needs some readings.
  constexpr double kMinMeanNs = 1'000;
  // Below this deviation over its mean, a kernel counts as steady: it may yet change.
  constexpr double kSteady = 0.2;
  std::vector<double> priorities;
  priorities.reserve(demands.size());
  double weighted_cost = 0;
  for (const Demand& demand : demands) {
    const double full_cost = demand.launches_per_ns * demand.cost_ns;
    const double mean_ns = std::max(demand.mean_ns, kMinMeanNs);
    const double spread = 1 + std::max(0.0, demand.variance) / std::pow(kSteady * mean_ns, 2);
    priorities.push_back(std::sqrt(mean_ns * spread / full_cost));
    weighted_cost += priorities.back() * full_cost;
  }
  std::vector<size_t> order(demands.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](size_t i) { return priorities[i]; });

  // What one cannot use, since all its launches are timed, goes to those after it.
  std::vector<double> probabilities(demands.size());
  for (const size_t i : order) {
    const double full_cost = demands[i].launches_per_ns * demands[i].cost_ns;
    const double own = priorities[i] * full_cost;
    probabilities[i] =
        std::clamp(affordable * priorities[i] / std::max(weighted_cost, own), 0.0, 1.0);
    affordable -= probabilities[i] * full_cost;
    weighted_cost -= own;
  }
  return probabilities;
}

}  // namespace gtime
