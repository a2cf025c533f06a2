#pragma once

// Shares the time that --max-overhead allows among kernels, as a sampling rate for each.

#include <span>
#include <vector>

namespace gtime {

// The launches of one kernel and shape.
struct Demand {
  double launches_per_ns = 0;
  double mean_ns = 0;
  double cost_ns = 0;  // of timing one
  double variance = 0;
};

// The probability with which to time each, so that timing takes `affordable` of the program's time.
//
// A kernel's readings go with the square root of its time. In proportion to the time they would be
// best for the grand total, and in equal numbers for the least of the kernels. One whose
// times vary gets more, in proportion to their spread.
std::vector<double> allocate(std::span<const Demand> demands, double affordable);

}  // namespace gtime
