#include "analysis/estimate/run_row.hpp"

#include <set>
#include <unordered_map>
#include <utility>

namespace gtime {
namespace {

// The shim cannot know, when it passes over a replay, whether a sample will ever come.
void leave_unsampled_kernels_to_their_graphs(std::vector<RunRow>& rows) {
  std::set<std::pair<const Kernel*, KernelKey>> timed;
  for (const RunRow& row : rows) {
    if (row.is_within_graph() && (row.times->count > 0 || row.earlier != nullptr))
      timed.emplace(row.graph, row.kernel);
  }
  for (RunRow& row : rows) {
    if (!row.is_within_graph() || timed.contains({row.graph, row.kernel})) continue;
    ReasonCounts untimed = row.untimed();
    for (const Reason reason : untimed.reasons()) {
      if (describe(reason).kind == ReasonKind::excluded) continue;
      untimed[Reason::in_graph] += std::exchange(untimed[reason], 0);
    }
    row.revised_untimed = std::make_shared<const ReasonCounts>(untimed);
  }
}

// Names are long and begin alike, so they are compared once.
void number_kernels(std::vector<RunRow>& rows) {
  // Processes share most of their names.
  std::unordered_map<const char*, uint32_t*> by_address;
  std::map<KernelKey, uint32_t> numbers;
  for (const RunRow& row : rows) {
    uint32_t*& number = by_address[row.kernel.second.data()];
    if (number == nullptr) number = &numbers[row.kernel];
  }
  for (uint32_t next = 0; auto& [kernel, number] : numbers) number = next++;
  for (RunRow& row : rows) row.kernel_number = *by_address[row.kernel.second.data()];
}

}  // namespace

std::vector<RunRow> rows_of(const Run& run, bool raw) {
  std::vector<RunRow> rows;
  size_t count = 0;
  for (const Process& process : run.processes) count += process.record.totals.size();
  rows.reserve(count);
  for (const Process& process : run.processes) {
    const ProcessRecord& record = process.record;
    for (const auto& [id, totals] : record.totals) {
      // A kernel is loaded before the driver has accepted its launch.
      if (totals.launches == 0) continue;
      const Row* found = find_by_id(record.rows, id);
      const Row stored = found != nullptr ? *found : Row();
      const Kernel* kernel = find_by_id(record.kernels, stored.kernel);
      const KernelKey key = kernel_key(kernel);
      const bool is_graph = key.first == WorkKind::graph;
      rows.push_back({.kernel = key,
                      .shape = stored.shape,
                      .graph = is_graph ? kernel : find_by_id(record.kernels, stored.graph),
                      .stream = find_by_id(record.streams, stored.stream),
                      .device = find_by_id(record.devices, stored.device),
                      .process = &process,
                      .totals = &totals,
                      .times = raw ? &totals.raw_times : &totals.times,
                      .earlier = raw ? nullptr : find_by_id(process.earlier_readings, id),
                      .definition = kernel,
                      .id = id,
                      .range = stored.range,
                      .stack = stored.stack,
                      .variant = stored.variant});
    }
  }
  number_kernels(rows);
  leave_unsampled_kernels_to_their_graphs(rows);
  return rows;
}

}  // namespace gtime
