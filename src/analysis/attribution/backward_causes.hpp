#pragma once

#include "analysis/attribution/stack_samples.hpp"
#include "analysis/steps/trace.hpp"

namespace gtime {

// How often each cause was found, for the launches of the trace's backward passes.
using BackwardCauses = std::map<LaunchContext, std::map<BackwardCause, double>>;
BackwardCauses find_backward_causes(const ProcessRecord& record, const Trace& trace,
                                    const StackSamples& samples);

}  // namespace gtime
