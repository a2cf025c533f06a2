#pragma once

// Narrows a run, as it is read, to the period of --last and the kernels that pass the name filters.

#include "analysis/load/run.hpp"
#include "config/settings.hpp"

namespace gtime {

// Where the period's medians and other quantiles come from: time buckets have none.
enum class QuantileSource { unknown, from_timeline };

// As load_run. Under --last the totals are cut to that time, or to a little less where time buckets
// have grown wide. Their counts and sums then come from the buckets.
Run load_for_view(const std::vector<std::filesystem::path>& folders, const View& view,
                  QuantileSource quantiles = QuantileSource::from_timeline);

// Makes the run look as if it had been recorded with the name filters of `settings` as well.
void filter_names(Run& run, const Settings& settings);

}  // namespace gtime
