#include "graph/graph_counters.hpp"

#include <algorithm>
#include <map>

#include "graph/run_order.hpp"

namespace gtime {

GraphCounters::GraphCounters(ThreadState& thread, const CachedLaunch& graph,
                             const GraphLayout& layout, SeenKernels& seen, bool has_timestamps) {
  const auto order = has_timestamps ? std::optional<RunOrder>(layout) : std::nullopt;
  const auto find_row = [&](const GraphNode& node) {
    if (node.transfer) return thread.cache.find_row_in_graph(graph, *node.transfer);
    const bool is_folded = order && order->unordered.contains(node.kernel->name);
    return thread.cache.find_row_in_graph(graph, node.kernel->name, node.kernel->resources,
                                          is_folded ? Shape() : node.shape,
                                          is_folded ? CaptureOrigin() : node.origin);
  };
  // A model's layers repeat a few kernels many times.
  std::map<std::tuple<const void*, Shape, CaptureOrigin>, Node> known;
  nodes_.reserve(layout.nodes.size());
  for (uint32_t place = 0; place < layout.nodes.size(); ++place) {
    const uint32_t index = order ? order->nodes[place] : place;
    const GraphNode& node = layout.nodes[index];
    has_disabled_copy_ = has_disabled_copy_ || (!node.is_enabled && !node.kernel);
    if (!node.is_enabled || (!node.kernel && !node.transfer)) continue;
    const auto [entry, is_new] = known.try_emplace(
        node.transfer ? std::tuple(node.transfer->work, node.transfer->shape, CaptureOrigin())
                      : decltype(known)::key_type(node.kernel.get(), node.shape, node.origin));
    if (is_new) {
      const auto [kernel, cached] = find_row(node);
      entry->second = {0, cached, &seen[kernel], node.kernel ? hash_of_name(node.kernel->name) : 0};
      kernels_.push_back(entry->second.seen);
      has_admitted_ = has_admitted_ || !cached.excluded;
    }
    nodes_.emplace_back(entry->second).index = index;
  }
  has_branches_ = has_timestamps && layout.width() > 1;
  if (has_timestamps) std::ranges::stable_sort(nodes_, {}, &Node::name);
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
                          Replay* sample, TimestampedReplay* timestamped) const {
  bool has_included = false;
  if (timestamped != nullptr) {
    timestamped->kernels.reserve(nodes_.size());
    timestamped->has_branches = has_branches_;
    // The runtime makes a command for it, and never runs that.
    if (has_disabled_copy_) timestamped->copies = 0;
  }
  for (const auto& [index, cached, seen, name] : nodes_) {
    const GraphNode& node = layout.nodes[index];
    if (timestamped != nullptr) timestamped->kernels.push_back({name});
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
    if (timestamped != nullptr) {
      cached.counter->count_submitted();
      timestamped->kernels.back().row = cached.row;
      continue;
    }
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
