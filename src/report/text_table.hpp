#pragma once

#include "report/columns.hpp"
#include "report/outline.hpp"
#include "report/terminal.hpp"

namespace gtime {

// A table of kernels, graphs or copies, to be laid out for a terminal.
struct TextTable {
  std::span<const ReportLine> lines;  // all, of which `entries` has the first `shown`
  size_t shown = 0;
  std::vector<OutlineEntry> entries;
  std::vector<Column> columns;
  std::string names_title;
};

// Lays out one table, with the names last and as long as the terminal allows.
std::string render_text_table(const TextTable& table, const View& view, const Terminal& terminal);

}  // namespace gtime
