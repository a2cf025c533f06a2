#pragma once

// The gate of gtime diff --fail-over: decides whether a comparison fails a CI job.

#include "diff/comparison.hpp"

namespace gtime::diff {

// Both are fractions.
struct Limits {
  double growth = 0;
  double min_share = 0;
};

struct GateResult {
  // The numbers are the command's exit status.
  enum class Outcome { passed = 0, failed = 1, refused = 2 };

  Limits limits;
  Outcome outcome = Outcome::passed;
  std::vector<const Change*> failures;
  std::vector<const Change*> within_noise;  // over the limit, but within the noise
  std::vector<const Change*> moved;    // over both, but its time may have come from other kernels
  std::vector<const Change*> unsure;   // far over the limit, but with too few readings
  std::vector<const Change*> untimed;  // large on one side, and without a time on the other
  std::vector<const Change*> outside_steps;  // large, and over both, but in no step
};

GateResult judge(const Comparison& comparison, const Limits& limits);

}  // namespace gtime::diff
