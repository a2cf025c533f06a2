#pragma once

#include <string>

#include "analysis/summary.hpp"

namespace gtime {

// The report for programs. Its keys are a promise: see docs/reports.md.
std::string render_json(const Run& run, const Summary& summary, const View& view);

}  // namespace gtime
