#include "analysis/estimate/run_row.hpp"

#include <cmath>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

namespace gtime {
namespace {

// The launches of one kernel in one graph, and what there is to estimate them from.
struct Samples {
  bool has_reading = false;
  double weight = 0;  // the launches that the samples stand for, the timed ones included
  double timed = 0;
  double estimated = 0;

  void add(const RunRow& row) {
    has_reading = has_reading || row.times->count > 0 || row.earlier != nullptr;
    weight += row.totals->sample_means.weight;
    timed += static_cast<double>(row.times->count);
    estimated += static_cast<double>(row.untimed().estimated());
  }

  // Of the launches that were not timed. Where graphs share their rows, a sample says nothing of
  // the graphs that had none. A run that is cut to its end has no weights to tell that by.
  double share_stood_for(bool is_shared) const {
    // The weight of a graph's latest sample is written a little late.
    constexpr double kWeightLag = 1.0 / 32;
    if (!has_reading) return 0;
    if (!is_shared || weight == 0 || weight * (1 + kWeightLag) >= timed + estimated) return 1;
    return std::max(0.0, weight - timed) / std::max(1.0, estimated);
  }
};

// The shim cannot know, when it passes over a replay, whether a sample will ever come.
void leave_unsampled_work_to_its_graph(std::vector<RunRow>& rows) {
  const auto is_shared = [](const RunRow& row) {
    return row.graph->mangled.text() == kOtherGraphs;
  };
  // Another shape is then of another graph, and a copy of another size is no guide.
  const auto key_of = [&](const RunRow& row) {
    return std::tuple(row.graph, row.kernel_number,
                      is_shared(row) || row.is_transfer() ? row.shape : Shape());
  };
  std::map<std::tuple<const Kernel*, uint32_t, Shape>, Samples> samples;
  for (const RunRow& row : rows) {
    if (row.is_within_graph()) samples[key_of(row)].add(row);
  }
  for (RunRow& row : rows) {
    if (!row.is_within_graph()) continue;
    const double share = samples[key_of(row)].share_stood_for(is_shared(row));
    if (share == 1) continue;
    ReasonCounts untimed = row.untimed();
    for (const Reason reason : untimed.reasons()) {
      if (describe(reason).kind == ReasonKind::excluded) continue;
      const uint64_t kept = std::llround(share * static_cast<double>(untimed[reason]));
      untimed[Reason::in_graph] += std::exchange(untimed[reason], kept) - kept;
    }
    row.revised_untimed = std::make_shared<const ReasonCounts>(untimed);
  }
}

// A row without counted launches cannot tell for itself whether it ran in the period.
void drop_rows_of_idle_graphs(std::vector<RunRow>& rows) {
  std::set<const Kernel*> replayed;
  for (const RunRow& row : rows) {
    if (row.is_graph() && row.outside() < row.totals->launches) replayed.insert(row.graph);
  }
  std::erase_if(rows, [&](const RunRow& row) {
    return row.totals->launches == 0 && (row.is_graph() || !replayed.contains(row.graph));
  });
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

std::vector<RunRow> rows_of(const Run& run, bool raw, const std::set<Dimension>& by) {
  std::vector<RunRow> rows;
  size_t count = 0;
  for (const Process& process : run.processes) count += process.record.totals.size();
  rows.reserve(count);
  for (const Process& process : run.processes) {
    const ProcessRecord& record = process.record;
    const bool has_steps = &process == run.main_process() && process.steps->repeats;
    for (const auto& [id, totals] : record.totals) {
      // A kernel is loaded before the driver has accepted its launch.
      if (totals.launches == 0 && !totals.is_lower_bound) continue;
      const Row* found = find_by_id(record.rows, id);
      const Row stored = found != nullptr ? *found : Row();
      const Kernel* kernel = find_by_id(record.kernels, stored.kernel);
      const KernelKey key = kernel_key(kernel);
      const bool is_graph = key.first == WorkKind::graph;
      add_parts(rows,
                {.kernel = key,
                 .shape = stored.shape,
                 .graph = is_graph ? kernel : find_by_id(record.kernels, stored.graph),
                 .stream = find_by_id(record.streams, stored.stream),
                 .device = find_by_id(record.devices, stored.device),
                 .process = &process,
                 .totals = &totals,
                 .times = raw ? &totals.raw_times : &totals.times,
                 .earlier = raw ? nullptr : find_by_id(process.earlier_readings, id),
                 .definition = kernel,
                 .steps = has_steps ? &*process.steps : nullptr,
                 .id = id,
                 .range = stored.range,
                 .stack = stored.stack,
                 .is_of_main_process = &process == run.main_process(),
                 .starts_call = stored.starts_call,
                 .call = find_by_id(record.library_calls, stored.call),
                 .variant = stored.variant},
                by);
    }
  }
  if (run.last || run.is_steady) drop_rows_of_idle_graphs(rows);
  number_kernels(rows);
  leave_unsampled_work_to_its_graph(rows);
  share_out_calls(rows);
  return rows;
}

}  // namespace gtime
