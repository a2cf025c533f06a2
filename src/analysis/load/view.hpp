#pragma once

// Narrows a run, as it is read, to the period of --last, the steady steps and the kernels that pass
// the name filters.

#include "analysis/load/run.hpp"
#include "config/settings.hpp"

namespace gtime {

// Where the period's medians and other quantiles come from: time buckets have none.
enum class QuantileSource { unknown, from_timeline };

// As load_run, with the steps of its main process, and its totals cut as the view asks. Without the
// timeline it has no steps.
Run load_for_view(const std::vector<std::filesystem::path>& folders, const View& view,
                  QuantileSource quantiles = QuantileSource::from_timeline);

// The parts of that. The period is a little shorter where time buckets have grown wide, and its
// counts and sums come from the buckets.
UnixPeriod last_period_of(const Run& run, int64_t ns);
void keep_last(Run& run, QuantileSource quantiles);
void keep_steady_steps(Process& process, const std::vector<std::filesystem::path>& timeline);

// Finds what a summary by those dimensions needs, in the newest `segments` of each trace.
// load_for_view does so for the view's own.
void attribute_launches(Run& run, const std::set<Dimension>& by, size_t segments = SIZE_MAX);

// Makes the run look as if it had been recorded with the name filters of `settings` as well.
void filter_names(Run& run, const Settings& settings);

}  // namespace gtime
