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
    if (part.is_within_graph() && (part.times->count > 0 || part.earlier_times != nullptr)) timed.emplace(part.graph, part.kernel);
  }
  for (Part& part : parts) {
    if (!part.is_within_graph() || timed.contains({part.graph, part.kernel})) continue;
    for (const Reason reason : part.untimed.reasons()) {
      if (describe(reason).fate == Fate::excluded) continue;
      part.untimed[Reason::in_graph] += std::exchange(part.untimed[reason], 0);
    }
  }
}

// Names are long and begin alike, so they are compared once.
void number_kernels(std::vector<Part>& parts) {
  std::unordered_map<std::string_view, uint32_t> by_name;
  std::map<KernelKey, uint32_t> in_order;
  for (Part& part : parts) {
    const auto [known, is_new] = by_name.try_emplace(part.kernel.second, by_name.size());
    if (is_new) in_order.emplace(part.kernel, known->second);
    part.kernel_number = known->second;
  }
  std::vector<uint32_t> numbers(by_name.size());
  for (uint32_t number = 0; const auto& [key, first_number] : in_order) numbers[first_number] = number++;
  for (Part& part : parts) part.kernel_number = numbers[part.kernel_number];
}

}  // namespace

KernelKey kernel_key(const Kernel* kernel) {
  if (kernel == nullptr) return {WorkKind::kernel, "[name lost to damage]"};
  return {kernel->kind, kernel->mangled};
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
           .untimed = totals.untimed,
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
  for (const Part& part : parts) {
    for (ShapePool* pool :
         {&shapes_[shape_key_of(part)], &shapes_in_all_branches_[{key_of(part), part.shape}]}) {
      pool->times.merge(*part.times);
      pool->samples.merge(part.totals->sample_means);
      pool->corrected_sum_ns += part.totals->times.sum_ns;
    }
    if (part.times->count > 0) timed_branches_.emplace(key_of(part), part.branch);
  }
  for (const Part& part : parts) {
    if (part.earlier_times == nullptr) continue;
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
  // With nothing to estimate, no pool is needed.
  if (part.untimed.estimated() == 0) {
    return total.add_row({*part.times, *part.times, *part.times, *part.times}, part.untimed);
  }
  const KernelPools& kernel = kernels_.at(key_of(part));
  const ShapePool& own = shapes_.at(shape_key_of(part));
  const ShapePool& shape =
      own.times.count > 0 ? own : shapes_in_all_branches_.at({key_of(part), part.shape});
  // In another range, the kernel may have had other work to do.
  if (kernel.all.count > 0 &&
      !timed_branches_.contains({key_of(part), part.branch})) {
    total.borrow(part.untimed.estimated());
  }
  Bases bases{*part.times, shape.times, kernel.rare_shapes, kernel.all};
  if (shape.samples.samples > 0 && shape.times.count > 0) {
    bases.samples = &shape.samples;
    bases.offset_ns = shape.times.mean_ns() - static_cast<double>(shape.corrected_sum_ns) /
                                                  static_cast<double>(shape.times.weight);
  }
  // A run that is cut to its end does not tell which readings came from one replay.
  if (part.is_within_graph() && bases.samples == nullptr) total.drop_interval();
  total.add_row(bases, part.untimed);
}

}  // namespace gtime
