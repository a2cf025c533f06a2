#include "analysis/estimate/pooled_readings.hpp"

namespace gtime {
namespace {

constexpr uint64_t kFewReadings = 8;

bool needs_pools(const Part& part) {
  return (part.times->count < TimeTotal::kEnoughOwnReadings || part.is_within_graph()) &&
         part.untimed().estimated() > 0;
}

}  // namespace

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
