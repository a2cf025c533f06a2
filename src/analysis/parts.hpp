#pragma once

// A run's rows with their ids looked up, and what each one's time can be estimated from.

#include <map>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/run.hpp"
#include "analysis/time_total.hpp"

namespace gtime {

using KernelKey = std::pair<WorkKind, std::string_view>;
// `kernel` is null if its definition was lost.
KernelKey kernel_key(const Kernel* kernel);

// One row of one process.
struct Part {
  KernelKey kernel;
  Shape shape;
  const Kernel* graph = nullptr;  // that the launches are within, or are replays of
  const Stream* stream = nullptr;
  const Device* device = nullptr;
  const Process* process = nullptr;
  const RowTotals* totals = nullptr;
  const Distribution* times = nullptr;          // corrected or raw, as the view asks
  const Distribution* earlier_times = nullptr;  // if it has none since the run was cut
  // For a kernel that its graph never timed, and that is therefore not to be estimated.
  std::shared_ptr<const ReasonCounts> revised_untimed;
  const Kernel* described = nullptr;
  uint32_t row = 0;
  uint32_t range = 0;
  uint32_t stack = 0;
  uint32_t kernel_number = 0;    // one for each KernelKey, from 0 and in their order
  std::optional<size_t> branch;  // set only where the view splits by range or site

  const ReasonCounts& untimed() const {
    return revised_untimed ? *revised_untimed : totals->untimed;
  }
  bool is_graph() const { return kernel.first == WorkKind::graph; }
  bool is_transfer() const { return gtime::is_transfer(kernel.first); }
  // Its launches that were outside the range or the window, or paused.
  uint64_t outside() const { return untimed()[Reason::outside_range] + untimed().unwatched(); }
  bool is_filtered_out() const {
    return untimed()[Reason::name_filter] + untimed()[Reason::device_filter] + outside() ==
           totals->launches;
  }
  bool is_within_graph() const { return graph != nullptr && !is_graph(); }
};

using Parts = std::span<const Part>;

// Throws std::runtime_error if `raw` asks for what the run lacks.
std::vector<Part> parts_of(const Run& run, bool raw);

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

template <class Item>
const Item* find_by_id(const std::map<uint32_t, Item>& items, uint32_t id) {
  const auto found = items.find(id);
  return found != items.end() ? &found->second : nullptr;
}

}  // namespace gtime
