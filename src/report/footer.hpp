#pragma once

// The labelled sentences below a report's table, which the exports and gtime top show too.

#include <span>
#include <string>

#include "analysis/summary/summary.hpp"
#include "report/terminal.hpp"

namespace gtime {

inline constexpr std::string_view kLowerBoundNote =
    "marks a count that may be short, since the GPU decides how often that part of a graph runs";

struct FooterEntry {
  std::string_view label;
  std::vector<std::string> texts;
  bool is_detail = false;  // a terminal shows it only under --details
};

// How busy each GPU was, and the longest idle gaps of all.
std::vector<std::string> busy_texts(const Run& run, const Summary& summary, const View& view);
std::vector<std::string> gap_texts(const Run& run, const Summary& summary, const View& view);
// What was taken out of the readings, and how they were taken.
std::vector<std::string> reading_texts(const Run& run, const Counts& counts, const View& view);
std::vector<std::string> method_texts(const Run& run, const Summary& summary);
// Nothing for a run without several ranks.
std::vector<FooterEntry> rank_entries(const Ranks& ranks, const View& view);
// The first few hangs and faults, starting with those that the others may be waiting for.
std::vector<FooterEntry> incident_entries(const Run& run);

// All of them: the totals, the GPUs, what was not timed, and warnings.
std::vector<FooterEntry> footer_entries(const Run& run, const Summary& summary, const View& view,
                                        std::span<const ReportLine> shown);
std::string render_entries(std::span<const FooterEntry> entries, const Terminal& terminal);
// Those entries under --details, and otherwise only the totals, one on the method and whatever is
// wrong. Then where the run is.
std::string render_footer(const Run& run, const Summary& summary, const View& view,
                          std::span<const ReportLine> shown, const Terminal& terminal);

// The GPU's number, or the start of its UUID where processes gave two GPUs the same number.
std::string gpu_label(const Gpu& gpu, std::span<const Gpu> all);

// What stands before a total: > for a lower bound, ~ for an estimate that matters, or nothing.
const char* estimate_mark(const ReportLine& line);

// Whether a row is reason enough for a table to show intervals.
bool calls_for_interval(const ReportLine& line);

// The signs beside a row that the footer explains.
std::string marks_of(const ReportLine& line);

}  // namespace gtime
