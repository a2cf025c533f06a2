#include <algorithm>

#include "analysis/load/view.hpp"

namespace gtime {
namespace {

RowTotals as_filtered_out(const RowTotals& totals) {
  RowTotals counted{.launches = totals.launches, .instrumented = totals.instrumented};
  counted.untimed[Reason::name_filter] = totals.launches;
  // With no launch to show that it is filtered out, it is left out altogether.
  counted.is_lower_bound = totals.is_lower_bound && totals.launches > 0;
  return counted;
}

// An instrumented graph would not have had events round a kernel that is filtered out, so its time
// would lie between the other kernels.
void leave_time_between_kernels(ProcessRecord& record,
                                const std::map<uint32_t, double>& ns_by_graph) {
  std::map<uint32_t, std::vector<RowTotals*>> rows_by_graph;
  for (auto& [id, totals] : record.totals) {
    const Row* row = find_by_id(record.rows, id);
    if (row != nullptr && ns_by_graph.contains(row->kernel))
      rows_by_graph[row->kernel].push_back(&totals);
  }
  for (const auto& [graph, rows] : rows_by_graph) {
    double replays = 0;
    for (const RowTotals* row : rows)
      replays += static_cast<double>(row->launches - row->untimed.excluded());
    for (RowTotals* row : rows) {
      MeanAndMax& besides = row->besides_kernels;
      besides.sum_ns +=
          static_cast<double>(besides.weight) * ns_by_graph.at(graph) / std::max(1.0, replays);
    }
  }
}

void note_filters(Variables& recorded, const Settings& settings) {
  for (const auto& [key, patterns] : settings.recorded) {
    const auto own = recorded.find(key);
    if (own == recorded.end() || own->second != patterns)
      recorded[kReportFilterPrefix + key] = patterns;
  }
}

}  // namespace

void filter_names(Run& run, const Settings& settings) {
  if (settings.names.empty()) return;
  note_filters(run.info.settings, settings);
  std::map<std::string_view, bool> admitted;
  for (Process& process : run.processes) {
    note_filters(process.info.settings, settings);
    ProcessRecord& record = process.record;
    std::map<uint32_t, double> left_out_ns;
    for (auto& [id, totals] : record.totals) {
      const Row* row = find_by_id(record.rows, id);
      const auto [kind, name] = kernel_of_row(record, id);
      const auto [verdict, is_new] = admitted.try_emplace(name);
      if (is_new) verdict->second = settings.names.admits(std::string(name));
      if (verdict->second) continue;
      if (row != nullptr && row->graph != 0 && !is_transfer(kind) && totals.times.count > 0) {
        left_out_ns[row->graph] +=
            totals.times.mean_ns() *
            static_cast<double>(totals.times.count + totals.untimed.estimated());
      }
      totals = as_filtered_out(totals);
      process.earlier_readings.erase(id);
    }
    leave_time_between_kernels(record, left_out_ns);
  }
}

}  // namespace gtime
