#pragma once

#include <span>
#include <string>

#include "analysis/summary.hpp"
#include "report/terminal.hpp"

namespace gtime {

struct FooterEntry {
  std::string_view label;
  std::vector<std::string> texts;
};

// What stands below the table: the totals, the GPUs, what was not timed, findings and warnings.
std::vector<FooterEntry> footer_entries(const Run& run, const Summary& summary, const View& view,
                                        std::span<const Line> shown);
std::string render_entries(std::span<const FooterEntry> entries, const Terminal& terminal);
// Those entries, and where the run is.
std::string render_footer(const Run& run, const Summary& summary, const View& view,
                          std::span<const Line> shown, const Terminal& terminal);

// The GPU's number, or the start of its UUID where processes gave two GPUs the same number.
std::string gpu_label(const Gpu& gpu, std::span<const Gpu> all);

// What stands before a total: > for a lower bound, ~ for an estimate, or nothing.
const char* doubt_mark(const std::optional<Times>& times);

// The signs beside a row that the footer explains.
std::string marks_of(const Line& line);

}  // namespace gtime
