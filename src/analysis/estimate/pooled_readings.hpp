#pragma once

#include <map>
#include <set>

#include "analysis/estimate/run_row.hpp"
#include "analysis/estimate/time_total.hpp"

namespace gtime {

// Each kernel's readings, and each of its shapes', over all streams and processes. Those within a
// graph stand apart, since the graph's own time is the better guide to the rest of it. So do those
// of each branch, and each size of a copy.
class Pools {
 public:
  explicit Pools(Parts parts);

  void add_to(TimeTotal& total, const Part& part) const;
  // For a copy.
  bool has_readings_for(const Part& part) const { return kernels_.at(key_of(part)).all.count > 0; }

 private:
  using Key = std::tuple<uint32_t, const Kernel*, Shape>;
  using ShapeKey = std::tuple<Key, Shape, std::optional<size_t>>;
  struct ShapePool {
    Distribution times;
    SampleMeans samples;
    uint64_t corrected_sum_ns = 0;

    void merge(const Distribution& more_times, const SampleMeans& more_samples, uint64_t more_ns) {
      times.merge(more_times);
      samples.merge(more_samples);
      corrected_sum_ns += more_ns;
    }
  };
  struct KernelPools {
    Distribution rare_shapes;
    Distribution all;
  };

  static Key key_of(const Part& part) {
    return {part.kernel_number, part.is_within_graph() ? part.graph : nullptr,
            part.is_transfer() ? part.shape : Shape()};
  }
  static ShapeKey shape_key_of(const Part& part) { return {key_of(part), part.shape, part.branch}; }

  std::map<ShapeKey, ShapePool> shapes_;
  std::map<std::pair<Key, Shape>, ShapePool> shapes_in_all_branches_;
  std::set<std::pair<Key, std::optional<size_t>>> timed_branches_;
  std::map<Key, KernelPools> kernels_;
};

}  // namespace gtime
