#pragma once

// The columns of a report's tables. Some are there only if a line that is shown calls for them.

#include <functional>
#include <span>

#include "analysis/summary/summary.hpp"

namespace gtime {

struct Column {
  std::string title;
  std::function<std::string(const ReportLine&)> cell;
  bool adds_up = false;  // so that the line of a range or a site has it too
};

Column rank_column();
std::vector<Column> kernel_columns(const Run& run, const Summary& summary, const View& view,
                                   std::span<const ReportLine> shown);
std::vector<Column> graph_columns(const Run& run, const View& view);
std::vector<Column> transfer_columns(const Run& run, const View& view,
                                     std::span<const ReportLine> shown);

}  // namespace gtime
