#pragma once

#include "graph/layout.hpp"
#include "lookup/launch_cache.hpp"

namespace gtime {

// Counts the kernels in a graph at each replay, for one thread, stream and origin.
class GraphCounters {
 public:
  // Whether each kernel of the graph has ever passed the filters. All its counters share this.
  using Seen = std::unordered_map<const KernelState*, bool>;
  // The kernels of a replay that passed the filters.
  enum class Included : uint8_t { none, all_seen, some_new };

  GraphCounters(LaunchCache& cache, const CachedLaunch& graph, const GraphLayout& layout,
                Seen& seen);

  // Whether any kernel passes the filters, leaving aside --skip and --max-timed.
  bool has_admitted() const { return has_admitted_; }

  // Counts one replay. `timed(index, row)` is given the kernels that pass the filters, unless there
  // is a reason for which those are `untimed`.
  template <class Timed>
  Included count(const GraphLayout& layout, const Settings& settings, std::optional<Reason> untimed,
                 const Timed& timed) const {
    Included included = Included::none;
    for (const auto& [index, cached, was_seen] : kernels_) {
      const GraphNode& node = layout.nodes[index];
      if (!node.is_enabled) continue;
      bool counted_for_limit = false;
      const std::optional<Reason> excluded = cached.filter(settings, counted_for_limit);
      if (!excluded) {
        included = std::max(
            included, std::exchange(*was_seen, true) ? Included::all_seen : Included::some_new);
      }
      if (node.is_programmatic) cached.counter->count_programmatic();
      if (excluded || untimed) {
        cached.counter->count_untimed(excluded ? *excluded : *untimed);
      } else {
        cached.counter->count_submitted();
        timed(index, cached.row);
      }
    }
    return included;
  }

 private:
  struct Kernel {
    uint32_t index = 0;
    CachedRow cached;
    bool* was_seen = nullptr;
  };

  std::vector<Kernel> kernels_;
  bool has_admitted_ = false;
};

}  // namespace gtime
