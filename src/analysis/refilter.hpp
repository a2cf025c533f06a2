#pragma once

#include "analysis/run.hpp"
#include "config/settings.hpp"

namespace gtime {

// Makes the run look as if it had been recorded with the name filters of `settings` as well.
void filter_names(Run& run, const Settings& settings);

}  // namespace gtime
