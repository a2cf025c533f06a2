#include "analysis/estimate/run_row.hpp"

#include <set>
#include <unordered_map>
#include <utility>

namespace gtime {
namespace {

// The shim cannot know, when it passes over a replay, whether a sample will ever come.
void leave_unsampled_kernels_to_their_graphs(std::vector<Part>& parts) {
  std::set<std::pair<const Kernel*, KernelKey>> timed;
  for (const Part& part : parts) {
    if (part.is_within_graph() && (part.times->count > 0 || part.earlier_times != nullptr))
      timed.emplace(part.graph, part.kernel);
  }
  for (Part& part : parts) {
    if (!part.is_within_graph() || timed.contains({part.graph, part.kernel})) continue;
    ReasonCounts untimed = part.untimed();
    for (const Reason reason : untimed.reasons()) {
      if (describe(reason).fate == Fate::excluded) continue;
      untimed[Reason::in_graph] += std::exchange(untimed[reason], 0);
    }
    part.revised_untimed = std::make_shared<const ReasonCounts>(untimed);
  }
}

// Names are long and begin alike, so they are compared once.
void number_kernels(std::vector<Part>& parts) {
  // Processes share most of their names.
  std::unordered_map<const char*, uint32_t*> by_address;
  std::map<KernelKey, uint32_t> numbers;
  for (const Part& part : parts) {
    uint32_t*& number = by_address[part.kernel.second.data()];
    if (number == nullptr) number = &numbers[part.kernel];
  }
  for (uint32_t next = 0; auto& [kernel, number] : numbers) number = next++;
  for (Part& part : parts) part.kernel_number = *by_address[part.kernel.second.data()];
}

}  // namespace

std::vector<Part> parts_of(const Run& run, bool raw) {
  std::vector<Part> parts;
  size_t rows = 0;
  for (const Process& process : run.processes) rows += process.record.totals.size();
  parts.reserve(rows);
  for (const Process& process : run.processes) {
    const ProcessRecord& record = process.record;
    for (const auto& [id, totals] : record.totals) {
      // A kernel is loaded before the driver has accepted its launch.
      if (totals.launches == 0) continue;
      if (raw && totals.raw_times.count != totals.times.count) {
        throw std::runtime_error("--raw: the gtime that recorded this run kept no raw totals");
      }
      const Row* defined = find_by_id(record.rows, id);
      const Row row = defined != nullptr ? *defined : Row();
      const Kernel* kernel = find_by_id(record.kernels, row.kernel);
      const KernelKey key = kernel_key(kernel);
      parts.push_back(
          {.kernel = key,
           .shape = row.shape,
           .graph = key.first == WorkKind::graph ? kernel : find_by_id(record.kernels, row.graph),
           .stream = find_by_id(record.streams, row.stream),
           .device = find_by_id(record.devices, row.device),
           .process = &process,
           .totals = &totals,
           .times = raw ? &totals.raw_times : &totals.times,
           .earlier_times = raw ? nullptr : find_by_id(process.earlier_times, id),
           .described = kernel,
           .row = id,
           .range = row.range,
           .stack = row.stack});
    }
  }
  number_kernels(parts);
  leave_unsampled_kernels_to_their_graphs(parts);
  return parts;
}

}  // namespace gtime
