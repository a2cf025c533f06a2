#pragma once

// Compares two runs by their steps and kernel by kernel, and tells real changes from noise.

#include "diff/step_comparison.hpp"

namespace gtime::diff {

struct SetupChange {
  std::string title;
  std::string before;  // empty where there is none
  std::string after;
  Impact impact = Impact::none;
};

// It points into both profiles.
struct Comparison {
  const Profile& before;
  const Profile& after;
  std::vector<SetupChange> setup;
  std::optional<StepComparison> steps;
  Change total;
  std::optional<Change> replays;       // where both runs replayed graphs alike
  std::vector<Change> kernels;         // changes, and then noise, each with the largest first
  std::vector<std::string> obstacles;  // why a gate cannot judge it
  // If the others are per step: the kernels that are in no step, over the whole runs.
  std::vector<Change> outside_steps;

  bool is_per_step() const { return steps && steps->has_kernels_per_step; }
  bool has_far_fewer_launches() const {
    return !is_per_step() && obstacles.empty() && 2 * after.all.launches < before.all.launches;
  }
};

// With `steady`, kernels are compared per step wherever the runs have steps.
Comparison compare(const Profile& before, const Profile& after, bool steady);

}  // namespace gtime::diff
