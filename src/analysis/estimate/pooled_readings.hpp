#pragma once

#include <map>
#include <set>

#include "analysis/estimate/run_row.hpp"
#include "analysis/estimate/time_total.hpp"

namespace gtime {

// The measured durations of each kernel, and of each of its shapes, pooled over all streams and
// processes, for estimating rows that have too few of their own. Those within a graph are pooled
// apart, since the graph's whole time is the better guide to the rest of it. So are those of each
// range or site, and each size of a copy.
class PooledReadings {
 public:
  explicit PooledReadings(RunRows rows);

  void add_to(TimeTotal& total, const RunRow& row) const;
  // Whether a copy of this kind and size was timed anywhere.
  bool has_readings_for(const RunRow& row) const { return kernels_.at(key_of(row)).all.count > 0; }

 private:
  using Key = std::tuple<uint32_t, const Kernel*, Shape>;
  // A library gives products of many sizes one grid.
  using Size = std::pair<Shape, uint64_t>;
  using ShapeKey = std::tuple<Key, Size, std::optional<size_t>>;
  struct ShapePool {
    Distribution times;
    SampleMeans samples;
    uint64_t corrected_sum_ns = 0;
    ReadingDoubts doubts;

    void merge(const Distribution& more_times, const SampleMeans& more_samples, uint64_t more_ns,
               const ReadingDoubts& more_doubts) {
      times.merge(more_times);
      samples.merge(more_samples);
      corrected_sum_ns += more_ns;
      doubts.merge(more_doubts);
    }
  };
  struct KernelPools {
    Distribution rare_shapes;
    Distribution all;
    ReadingDoubts doubts;
  };

  static Key key_of(const RunRow& row) {
    return {row.kernel_number, row.is_within_graph() ? row.graph : nullptr,
            row.is_transfer() ? row.shape : Shape()};
  }
  static Size size_of(const RunRow& row) {
    return {row.shape, row.call != nullptr ? row.call->sizes.flops + row.call->sizes.bytes : 0};
  }
  static ShapeKey shape_key_of(const RunRow& row) {
    return {key_of(row), size_of(row), row.origin};
  }

  std::map<ShapeKey, ShapePool> shapes_;
  std::map<std::pair<Key, Size>, ShapePool> shapes_in_all_origins_;
  std::set<std::pair<Key, std::optional<size_t>>> timed_origins_;
  std::map<Key, KernelPools> kernels_;
};

}  // namespace gtime
