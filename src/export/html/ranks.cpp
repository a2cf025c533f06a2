#include <algorithm>
#include <cmath>

#include "export/html/sections.hpp"
#include "report/labels.hpp"
#include "report/terminal.hpp"
#include "report/units.hpp"

namespace gtime::html {

Json processes_json(const Run& run, const Summary& by_process, const RowIndexes& rows,
                    size_t max_rows) {
  struct Totals {
    double kernels_ns = 0;
    double copies_ns = 0;
    uint64_t launches = 0;
    bool is_lower_bound = false;
    std::optional<double> idle_ns;
    std::vector<int64_t> by_row_ns;
  };
  std::map<const Process*, Totals> totals;
  for (const std::vector<ReportLine>* lines : {&by_process.lines, &by_process.transfers}) {
    for (const ReportLine& line : *lines) {
      Totals& own = totals[line.process];
      (is_transfer(line.kind) ? own.copies_ns : own.kernels_ns) += line.total_ns();
      const auto row = rows.find({line.kind, line.mangled});
      if (!is_transfer(line.kind)) own.launches += line.summed_launches();
      if (!is_transfer(line.kind) && line.counts.is_lower_bound) own.is_lower_bound = true;
      own.by_row_ns.resize(std::min(rows.size(), max_rows));
      if (row != rows.end() && row->second < max_rows)
        own.by_row_ns[row->second] = std::llround(line.total_ns());
    }
  }
  for (const DeviceUtilization& device : by_process.utilizations) {
    for (const Utilization& use : device.by_process) {
      std::optional<double>& idle_ns = totals[use.process].idle_ns;
      if (const std::optional<double> more_ns = use.idle_ns())
        idle_ns = idle_ns.value_or(0) + *more_ns;
    }
  }
  std::multimap<int32_t, const Process*> by_rank;
  const std::vector<int32_t> ranks = ranks_of(run);
  for (size_t at = 0; at < ranks.size(); ++at) by_rank.emplace(ranks[at], &run.processes[at]);
  Json array = Json::array();
  for (const auto& [rank, process] : by_rank) {
    const Totals& own = totals[process];
    array.push_back({{"name", cut_to_width(process_text(*process), kNameWidth)},
                     {"total", std::llround(own.kernels_ns)},
                     {"copies", std::llround(own.copies_ns)},
                     {"idle", whole_ns(own.idle_ns)},
                     {"launches", own.launches},
                     {"launchesMark", at_least_mark(own.is_lower_bound)},
                     {"rows", own.by_row_ns}});
  }
  return array;
}

}  // namespace gtime::html
