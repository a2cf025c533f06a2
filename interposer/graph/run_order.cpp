#include "graph/run_order.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace gtime {
namespace {

// The graph with its children in place. A node that holds a child stands for the child's end.
class FlatGraph {
 public:
  explicit FlatGraph(const GraphLayout& layout)
      : layout_(layout),
        before_(layout.nodes.size()),
        places_(layout.nodes.size()),
        seen_from_(layout.nodes.size(), UINT32_MAX) {
    add_level(0, {});
  }

  const std::vector<uint32_t>& order() const { return order_; }

  // For a pair in that order. Each node can be `later` once.
  bool depends_on(uint32_t later, uint32_t earlier) {
    std::vector<uint32_t> open = {later};
    while (!open.empty()) {
      const uint32_t node = open.back();
      open.pop_back();
      for (const uint32_t before : before_[node]) {
        if (before == earlier) return true;
        if (places_[before] > places_[earlier] && std::exchange(seen_from_[before], later) != later)
          open.push_back(before);
      }
    }
    return false;
  }

 private:
  // Returns the nodes that end it.
  std::vector<uint32_t> add_level(uint32_t level, const std::vector<uint32_t>& before_roots) {
    std::vector<uint32_t> leaves;
    for (const uint32_t index : layout_.in_run_order(level)) {
      const GraphNode& node = layout_.nodes[index];
      std::vector<uint32_t> before;
      if (node.dependencies.empty()) before = before_roots;
      for (const auto& dependency : node.dependencies) before.push_back(dependency.node);
      if (node.kind == NodeKind::child) before = add_level(node.child_level, before);
      before_[index] = std::move(before);
      places_[index] = static_cast<uint32_t>(order_.size());
      order_.push_back(index);
      if (node.dependents == 0) leaves.push_back(index);
    }
    return leaves.empty() ? before_roots : leaves;
  }

  const GraphLayout& layout_;
  std::vector<std::vector<uint32_t>> before_;
  std::vector<uint32_t> order_;
  std::vector<uint32_t> places_;  // in that order
  std::vector<uint32_t> seen_from_;
};

}  // namespace

RunOrder::RunOrder(const GraphLayout& layout) {
  FlatGraph graph(layout);
  nodes = graph.order();
  std::map<std::string_view, std::vector<uint32_t>> by_name;
  for (const uint32_t index : nodes) {
    const GraphNode& node = layout.nodes[index];
    if (node.kernel && node.is_enabled) by_name[node.kernel->name].push_back(index);
  }
  const auto differ = [&](uint32_t one, uint32_t other) {
    const auto &first = layout.nodes[one], &second = layout.nodes[other];
    return first.shape != second.shape || first.origin != second.origin;
  };
  const auto may_swap = [&](uint32_t one, uint32_t next) { return !graph.depends_on(next, one); };
  for (const auto& [name, same] : by_name) {
    if (std::ranges::adjacent_find(same, differ) != same.end() &&
        std::ranges::adjacent_find(same, may_swap) != same.end())
      unordered.insert(name);
  }
}

}  // namespace gtime
