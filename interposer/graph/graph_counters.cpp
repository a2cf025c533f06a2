#include "graph/graph_counters.hpp"

#include <algorithm>
#include <map>

namespace gtime {

GraphCounters::GraphCounters(ThreadState& thread, const CachedLaunch& graph,
                             const GraphLayout& layout, SeenKernels& seen) {
  const auto find_row = [&](const GraphNode& node) {
    if (node.transfer) return thread.cache.find_row_in_graph(graph, *node.transfer);
    return thread.cache.find_row_in_graph(graph, node.kernel->name, node.kernel->resources,
                                          node.shape, node.origin);
  };
  // A model's layers repeat a few kernels many times.
  std::map<std::tuple<const void*, Shape, CaptureOrigin>, Node> known;
  nodes_.reserve(layout.nodes.size());
  for (uint32_t index = 0; index < layout.nodes.size(); ++index) {
    const GraphNode& node = layout.nodes[index];
    if (!node.is_enabled || (!node.kernel && !node.transfer)) continue;
    const auto [entry, is_new] = known.try_emplace(
        node.transfer ? std::tuple(node.transfer->work, node.transfer->shape, CaptureOrigin())
                      : decltype(known)::key_type(node.kernel.get(), node.shape, node.origin));
    if (is_new) {
      const auto [kernel, cached] = find_row(node);
      entry->second = {0, cached, &seen[kernel]};
      kernels_.push_back(entry->second.seen);
      has_admitted_ = has_admitted_ || !cached.excluded;
    }
    nodes_.emplace_back(entry->second).index = index;
  }
  const auto mark_lower_bound = [&](const CachedRow& cached) {
    if (!cached.excluded) thread.results.set_lower_bound(cached.row);
  };
  for (const GraphNode& node : layout.in_bodies) mark_lower_bound(find_row(node).second);
  if (!layout.runs_unseen) return;
  mark_lower_bound(graph);
  for (const auto& [key, node] : known) mark_lower_bound(node.cached);
}

bool GraphCounters::has_unsampled() const {
  return std::ranges::any_of(kernels_, [](const Seen* seen) { return *seen == Seen::included; });
}

bool GraphCounters::count(const GraphLayout& layout, const Settings& settings, Reason untimed,
                          Replay* sample) const {
  bool has_included = false;
  for (const auto& [index, cached, seen] : nodes_) {
    const GraphNode& node = layout.nodes[index];
    if (node.is_programmatic) cached.counter->count_programmatic();
    bool counted_for_limit = false;
    if (const std::optional<Reason> excluded = cached.filter(settings, counted_for_limit)) {
      cached.counter->count_untimed(*excluded);
      if (*seen == Seen::included) *seen = Seen::never;
      continue;
    }
    has_included = true;
    *seen = sample != nullptr ? Seen::sampled : std::max(*seen, Seen::included);
    if (node.transfer) cached.counter->count_bytes(node.transfer->bytes);
    if (node.origin.counted_size > 0) cached.counter->count_bytes(node.origin.counted_size);
    if (sample == nullptr || index >= sample->markers->brackets.size() ||
        !sample->markers->brackets[index]) {
      cached.counter->count_untimed(untimed);
      continue;
    }
    cached.counter->count_submitted();
    sample->nodes.push_back({index, cached.row, node.transfer});
  }
  return has_included;
}

}  // namespace gtime
