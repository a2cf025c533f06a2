#pragma once

// The lines with which a comparison opens: the step, and how the kernels were compared.

#include "diff/comparison.hpp"
#include "report/footer.hpp"

namespace gtime::diff {

// "+1.20 ms", and "+4.5%" or "-" if unknown.
std::string signed_time(double ns);
std::string signed_share(std::optional<double> fraction);

// The median's change, unless only the mean's is beyond the noise.
const Change& leading_change(const StepComparison& steps);

// Why the steps were not compared as they are, or the kernels not per step.
std::vector<std::string> step_notes(const Comparison& comparison);

// Empty if neither run has steps, and nothing suggests that they differ in length.
std::vector<FooterEntry> step_entries(const Comparison& comparison);

}  // namespace gtime::diff
