#pragma once

#include "analysis/run.hpp"
#include "config/settings.hpp"

namespace gtime {

enum class Spread { unknown, from_timeline };

// As load_run. Under --last the totals are cut to that time, or to a little less where time buckets
// have grown wide. Their counts and sums then come from the buckets.
Run load_for_view(const std::vector<std::filesystem::path>& folders, const View& view,
                  Spread spread = Spread::from_timeline);

}  // namespace gtime
