#pragma once

// Finds the loops of a trace: whatever recurs at about even distances among its launches.

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "analysis/steps/trace.hpp"

namespace gtime {

struct Loop {
  // Indexes among the launches, rising. An iteration lasts from one to the next.
  std::vector<uint32_t> starts;
  std::string range;  // the label of the range that marks it, with # for a number; or empty
  // Of its iterations that are of about the usual length.
  size_t iterations = 0;
  double work_ns = 0;
  double even_work_ns = 0;  // in those with about the median work
  size_t late_firsts = 0;  // iterations of its later half that launch a function for the first time
  double spread = 0;       // the mean distance of a length from the median, over that median
  bool is_last = false;    // little work comes after it
  bool varies = false;     // in its number of launches

  size_t length_of(size_t iteration) const { return starts[iteration + 1] - starts[iteration]; }
};

// A loop is marked by a kernel, a shape, one kernel after another, a wait, a pause or a range.
std::vector<Loop> find_loops(const Trace& trace, const ProcessRecord& record);

// The loop that the program's author would call its step. docs/internals/steps.md gives the rules.
const Loop* choose_step(const std::vector<Loop>& loops, const Trace& trace);

// Of values in any order, which must not be empty.
template <class Value>
Value quantile_of(std::vector<Value> values, double fraction) {
  const auto at = values.begin() + std::llround(fraction * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, at);
  return *at;
}

}  // namespace gtime
