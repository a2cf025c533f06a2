#pragma once

// The report as people read it on a terminal.

#include "report/text_table.hpp"

namespace gtime {

// A report's three tables, on a terminal and in Markdown. One without lines is left out.
struct ReportTables {
  ReportTables(const Run& run, const Summary& summary, const View& view);
  ReportTables(const ReportTables&) = delete;

  std::vector<ReportLine> with_self_time;  // for `kernels`, if the run has graphs
  TextTable graphs;
  TextTable kernels;
  TextTable transfers;
  std::vector<ReportLine> shown;  // the kernels and copies, whose marks the footer explains
};

// The step and the findings, the kernels, and below them what is needed to trust the figures.
std::string render_table(const Run& run, const Summary& summary, const View& view,
                         const Terminal& terminal);

}  // namespace gtime
