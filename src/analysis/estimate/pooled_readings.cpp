#include "analysis/estimate/pooled_readings.hpp"

namespace gtime {
namespace {

constexpr uint64_t kFewReadings = 8;

bool needs_pools(const RunRow& row) {
  return (row.times->count < TimeTotal::kEnoughOwnReadings || row.is_within_graph()) &&
         row.untimed().estimated() > 0;
}

}  // namespace

PooledReadings::PooledReadings(RunRows rows) {
  std::set<uint32_t> needed;
  for (const RunRow& row : rows) {
    if (needs_pools(row) || row.is_transfer()) needed.insert(row.kernel_number);
  }
  for (const RunRow& row : rows) {
    if (!needed.contains(row.kernel_number)) continue;
    shapes_[shape_key_of(row)].merge(*row.times, row.totals->sample_means, row.totals->times.sum_ns,
                                     row.doubts());
  }
  for (const auto& [key, pool] : shapes_) {
    const auto& [kernel, shape, origin] = key;
    shapes_in_all_origins_[{kernel, shape}].merge(pool.times, pool.samples, pool.corrected_sum_ns,
                                                  pool.doubts);
    if (pool.times.count > 0) timed_origins_.emplace(kernel, origin);
  }
  for (const RunRow& row : rows) {
    if (row.earlier == nullptr || !needed.contains(row.kernel_number)) continue;
    ShapePool& pool = shapes_in_all_origins_[{key_of(row), size_of(row)}];
    if (pool.times.count > 0) continue;
    pool.times = row.earlier->times;
    pool.doubts = row.earlier->doubts;
  }
  for (const auto& [key, shape] : shapes_in_all_origins_) {
    KernelPools& pools = kernels_[key.first];
    pools.all.merge(shape.times);
    pools.doubts.merge(shape.doubts);
    if (shape.times.count < kFewReadings) pools.rare_shapes.merge(shape.times);
  }
}

void PooledReadings::add_to(TimeTotal& total, const RunRow& row) const {
  const uint64_t estimated = row.untimed().estimated();
  if (!needs_pools(row)) {
    total.add_doubts(row.doubts().scaled_to(row.times->count + estimated));
    return total.add_row({*row.times, *row.times, *row.times, *row.times}, row.untimed());
  }
  const KernelPools& kernel = kernels_.at(key_of(row));
  const ShapePool& own = shapes_.at(shape_key_of(row));
  const ShapePool& shape =
      own.times.count > 0 ? own : shapes_in_all_origins_.at({key_of(row), size_of(row)});
  // In another range, the kernel may have had other work to do.
  if (kernel.all.count > 0 && !timed_origins_.contains({key_of(row), row.origin})) {
    total.borrow(estimated);
  }
  total.add_doubts(row.doubts().scaled_to(row.times->count));
  total.add_doubts((shape.times.count > 0 ? shape.doubts : kernel.doubts).scaled_to(estimated));
  ReadingSources sources{*row.times, shape.times, kernel.rare_shapes, kernel.all};
  if (!row.is_graph() && shape.samples.samples > 0 && shape.times.count > 0) {
    sources.samples = &shape.samples;
    sources.offset_ns = shape.times.mean_ns() - static_cast<double>(shape.corrected_sum_ns) /
                                                    static_cast<double>(shape.times.weight);
  }
  // A run that is cut to its end does not tell which readings came from one replay.
  if (row.is_within_graph() && sources.samples == nullptr) total.drop_interval();
  total.add_row(sources, row.untimed());
}

}  // namespace gtime
