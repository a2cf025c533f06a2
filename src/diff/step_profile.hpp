#pragma once

// What gtime diff knows of a run's steady steps.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "analysis/steps/steps.hpp"
#include "report/json.hpp"

namespace gtime::diff {

struct ReportedFinding {
  std::string kind;
  std::string function;  // with its file's name; unlike the line, it outlasts an edit
  std::string where;     // empty if unknown
  std::string text;
  std::string advice;
  double share = 0;
  Json json;  // as in the report
};

// The times are of one step.
struct StepProfile {
  double count = 0;
  double slow = 0;  // of those, how many are far slower than the rest
  double median_ns = 0;
  double mean_ns = 0;
  double p25_ns = 0;
  double p75_ns = 0;
  double one_time_ns = 0;  // what the steps that were left out as one-time work would add
  std::array<std::optional<double>, kStepParts.size()> parts_ns;
  double host_ns = 0;  // idle or copying, so that the host sets the pace
  std::string range;
  // One kernel is launched back to back, which may as well be a single piece of work.
  bool is_burst = false;
  // The run has more GPU time outside the steps than its warm-up can hold.
  bool has_other_work = false;
  std::vector<ReportedFinding> findings;

  // The same run, if `factor` of its steps count as one.
  StepProfile scaled(double factor) const;
};

// No value for a report without steps.
std::optional<StepProfile> step_profile_of(const Json& report);

}  // namespace gtime::diff
