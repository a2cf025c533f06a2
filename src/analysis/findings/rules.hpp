#pragma once

// The rules behind the findings. Each fills in the evidence, the time at stake and the site.

#include "analysis/findings/findings.hpp"

namespace gtime {

// Less of the steps' time than this is no finding.
inline constexpr double kMinShareAtStake = 0.1;

struct FindingInput {
  const Run& run;
  const Process& process;
  const ProcessRecord& record;
  const StepAnalysis& steps;
  CallSites& sites;

  bool matters(double ns) const {
    constexpr double kMinAtStakeNs = 1e6;
    return ns >= std::max(kMinAtStakeNs, kMinShareAtStake * steps.without_own_cost_ns());
  }
  // Null after damage.
  const Kernel* kernel_of(uint32_t row) const {
    const Row* found = find_by_id(record.rows, row);
    return found != nullptr ? find_by_id(record.kernels, found->kernel) : nullptr;
  }
};

void add_host_findings(std::vector<Finding>& findings, const FindingInput& input);
void add_kernel_findings(std::vector<Finding>& findings, const FindingInput& input);
void add_gpu_findings(std::vector<Finding>& findings, const FindingInput& input);

}  // namespace gtime
