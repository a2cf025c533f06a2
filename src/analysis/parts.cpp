#include "analysis/parts.hpp"

#include <set>
#include <stdexcept>
#include <unordered_map>
#include <utility>

namespace gtime {
namespace {

constexpr uint64_t kFewReadings = 8;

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

bool needs_pools(const Part& part) {
  return (part.times->count < TimeTotal::kEnoughOwnReadings || part.is_within_graph()) &&
         part.untimed().estimated() > 0;
}

}  // namespace

KernelKey kernel_key(const Kernel* kernel) {
  if (kernel == nullptr) return {WorkKind::kernel, "[name lost to damage]"};
  return {kernel->kind, kernel->mangled.text()};
}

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

Pools::Pools(Parts parts) {
  std::set<uint32_t> needed;
  for (const Part& part : parts) {
    if (needs_pools(part) || part.is_transfer()) needed.insert(part.kernel_number);
  }
  for (const Part& part : parts) {
    if (!needed.contains(part.kernel_number)) continue;
    shapes_[shape_key_of(part)].merge(*part.times, part.totals->sample_means,
                                      part.totals->times.sum_ns);
  }
  for (const auto& [key, pool] : shapes_) {
    const auto& [kernel, shape, branch] = key;
    shapes_in_all_branches_[{kernel, shape}].merge(pool.times, pool.samples, pool.corrected_sum_ns);
    if (pool.times.count > 0) timed_branches_.emplace(kernel, branch);
  }
  for (const Part& part : parts) {
    if (part.earlier_times == nullptr || !needed.contains(part.kernel_number)) continue;
    Distribution& times = shapes_in_all_branches_[{key_of(part), part.shape}].times;
    if (times.count == 0) times = *part.earlier_times;
  }
  for (const auto& [key, shape] : shapes_in_all_branches_) {
    KernelPools& pools = kernels_[key.first];
    pools.all.merge(shape.times);
    if (shape.times.count < kFewReadings) pools.rare_shapes.merge(shape.times);
  }
}

void Pools::add_to(TimeTotal& total, const Part& part) const {
  if (!needs_pools(part)) {
    return total.add_row({*part.times, *part.times, *part.times, *part.times}, part.untimed());
  }
  const KernelPools& kernel = kernels_.at(key_of(part));
  const ShapePool& own = shapes_.at(shape_key_of(part));
  const ShapePool& shape =
      own.times.count > 0 ? own : shapes_in_all_branches_.at({key_of(part), part.shape});
  // In another range, the kernel may have had other work to do.
  if (kernel.all.count > 0 && !timed_branches_.contains({key_of(part), part.branch})) {
    total.borrow(part.untimed().estimated());
  }
  Bases bases{*part.times, shape.times, kernel.rare_shapes, kernel.all};
  if (shape.samples.samples > 0 && shape.times.count > 0) {
    bases.samples = &shape.samples;
    bases.offset_ns = shape.times.mean_ns() - static_cast<double>(shape.corrected_sum_ns) /
                                                  static_cast<double>(shape.times.weight);
  }
  // A run that is cut to its end does not tell which readings came from one replay.
  if (part.is_within_graph() && bases.samples == nullptr) total.drop_interval();
  total.add_row(bases, part.untimed());
}

}  // namespace gtime
