#pragma once

// Compares the steps of two runs, and decides whether their kernels compare per step.

#include "diff/change.hpp"
#include "diff/matching.hpp"

namespace gtime::diff {

struct StepComparison {
  // A step of one run may be several of the other's. These are of the shorter step.
  StepProfile before;
  StepProfile after;
  Change median;
  Change mean;
  double old_scale = 1;  // what each run's own step was multiplied by
  double new_scale = 1;
  // The longer step may as well do more work as be another loop.
  bool is_scale_in_doubt = false;
  bool is_gated = true;  // not if name filters select the kernels to judge
  bool has_kernels_per_step = true;
  std::vector<const ReportedFinding*> new_findings;  // in the new profile
};

// No value unless both runs have steps, and those are of the same part of the program.
std::optional<StepComparison> compare_steps(const Profile& before, const Profile& after,
                                            const KernelPairs& pairs, bool steady);

}  // namespace gtime::diff
