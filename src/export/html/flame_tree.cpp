#include <algorithm>
#include <cmath>
#include <numeric>

#include "export/flame.hpp"
#include "export/html/sections.hpp"
#include "report/terminal.hpp"

namespace gtime::html {
namespace {

struct FlameNode {
  size_t parent = 0;
  std::string label;
  double total_ns = 0;
  int64_t row = -1;
};

// The root is first, and a parent comes before its children.
std::vector<FlameNode> nodes_of(const Summary& summary, const RowIndexes& rows) {
  std::vector<FlameNode> nodes = {{.label = "All kernels and copies"}};
  std::map<std::tuple<size_t, std::string, bool>, size_t> indexes;
  for (const auto& [frames, line] : flame_stacks(summary, kNameWidth)) {
    size_t at = 0;
    nodes[at].total_ns += line->total_ns();
    for (const std::string& frame : frames) {
      const auto [entry, is_new] =
          indexes.try_emplace({at, frame, &frame == &frames.back()}, nodes.size());
      if (is_new) nodes.push_back({at, cut_to_width(frame, kNameWidth)});
      at = entry->second;
      nodes[at].total_ns += line->total_ns();
    }
    if (const auto row = rows.find({line->kind, line->mangled}); row != rows.end()) {
      nodes[at].row = static_cast<int64_t>(row->second);
      nodes[at].label.clear();
    }
  }
  return nodes;
}

}  // namespace

// A node is its parent's index, its label, its time, and the table's row for it or -1.
Json flame_json(const Summary& summary, const RowIndexes& rows, size_t max_nodes) {
  const std::vector<FlameNode> nodes = nodes_of(summary, rows);
  std::vector<size_t> order(nodes.size());
  std::iota(order.begin(), order.end(), 0);
  // No child is larger than its parent, so this keeps each behind it.
  std::ranges::stable_sort(order, std::greater(), [&](size_t at) { return nodes[at].total_ns; });
  order.resize(std::min(order.size(), max_nodes));
  std::vector<size_t> places(nodes.size());
  Json array = Json::array();
  for (const size_t at : order) {
    const FlameNode& node = nodes[at];
    places[at] = array.size();
    array.push_back({places[node.parent], node.label, std::llround(node.total_ns), node.row});
  }
  return array;
}

}  // namespace gtime::html
