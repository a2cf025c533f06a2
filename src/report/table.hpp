#pragma once

// The report as people read it on a terminal.

#include <span>
#include <string>

#include "analysis/summary/summary.hpp"
#include "report/terminal.hpp"

namespace gtime {

// The lines that a table for people shows.
std::span<const ReportLine> top_of(std::span<const ReportLine> lines, const View& view);

// The kernels, and below them what is needed to trust the figures.
std::string render_table(const Run& run, const Summary& summary, const View& view,
                         const Terminal& terminal);

}  // namespace gtime
