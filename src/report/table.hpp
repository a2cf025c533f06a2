#pragma once

#include <span>
#include <string>

#include "analysis/summary/summary.hpp"
#include "report/terminal.hpp"

namespace gtime {

// The lines that a table for people shows.
std::span<const Line> top_of(std::span<const Line> lines, const View& view);

// The report for people: the kernels, and below them what is needed to trust the figures.
std::string render_table(const Run& run, const Summary& summary, const View& view,
                         const Terminal& terminal);

}  // namespace gtime
