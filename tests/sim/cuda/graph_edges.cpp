#include <algorithm>

#include "graph_api.h"
#include "internal.h"

namespace gtime::sim {
namespace {

bool same_data(const CUgraphEdgeData& one, const CUgraphEdgeData& other) {
  return one.from_port == other.from_port && one.to_port == other.to_port && one.type == other.type;
}

bool is_plain(const CUgraphEdgeData& data) { return same_data(data, {}); }

void erase_edge(std::vector<Edge>& edges, const Node& far_end, const CUgraphEdgeData& data) {
  const auto edge = std::ranges::find(edges, &far_end, &Edge::node);
  require(edge != edges.end() && same_data(edge->data, data));
  edges.erase(edge);
}

void list_edges(const std::vector<Edge>& edges, CUgraphNode* nodes, CUgraphEdgeData* data,
                size_t& count) {
  if (nodes == nullptr) {
    require(data == nullptr);
    count = edges.size();
    return;
  }
  for (size_t index = 0; index < count; ++index) {
    const Edge edge = index < edges.size() ? edges[index] : Edge{};
    require(data != nullptr || is_plain(edge.data), CUDA_ERROR_LOSSY_QUERY);
    nodes[index] = edge.node != nullptr ? driver().nodes.handle(*edge.node) : nullptr;
    if (data != nullptr) data[index] = edge.data;
  }
  count = std::min(count, edges.size());
}

}  // namespace

void check_new_edge(const Graph& graph, const Edge& edge, const std::vector<Edge>& others,
                    CUgraphNodeType dependent_type) {
  require(edge.node->graph == &graph);
  require(std::ranges::count(others, edge.node, &Edge::node) == 0);
  if (is_plain(edge.data)) return;
  require(edge.node->work.type == CU_GRAPH_NODE_TYPE_KERNEL && edge.data.to_port == 0);
  require(edge.data.type == CU_GRAPH_DEPENDENCY_TYPE_DEFAULT ||
          dependent_type == CU_GRAPH_NODE_TYPE_KERNEL);
}

void connect(Node& from, Node& to, const CUgraphEdgeData& data) {
  from.dependents.push_back({&to, data});
  to.dependencies.push_back({&from, data});
}

void edges_add_v1(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to, size_t count) {
  edges_add(handle, from, to, nullptr, count);
}

void edges_add(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to,
               const CUgraphEdgeData* data, size_t count) {
  require(count == 0 || (from != nullptr && to != nullptr));
  const Lock lock = lock_driver();
  const Graph& graph = find_graph(handle);
  for (size_t index = 0; index < count; ++index) {
    const Edge edge{&find_node(from[index]), data != nullptr ? data[index] : CUgraphEdgeData{}};
    Node& dependent = find_node(to[index]);
    require(dependent.graph == &graph && &dependent != edge.node);
    check_new_edge(graph, edge, dependent.dependencies, dependent.work.type);
    connect(*edge.node, dependent, edge.data);
  }
}

void edges_remove_v1(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to, size_t count) {
  edges_remove(handle, from, to, nullptr, count);
}

void edges_remove(CUgraph handle, const CUgraphNode* from, const CUgraphNode* to,
                  const CUgraphEdgeData* data, size_t count) {
  require(count == 0 || (from != nullptr && to != nullptr));
  const Lock lock = lock_driver();
  const Graph& graph = find_graph(handle);
  for (size_t index = 0; index < count; ++index) {
    const CUgraphEdgeData edge_data = data != nullptr ? data[index] : CUgraphEdgeData{};
    Node& dependency = find_node(from[index]);
    Node& dependent = find_node(to[index]);
    require(dependent.graph == &graph);
    erase_edge(dependency.dependents, dependent, edge_data);
    erase_edge(dependent.dependencies, dependency, edge_data);
  }
}

void edges_get_v1(CUgraph handle, CUgraphNode* from, CUgraphNode* to, size_t* count) {
  edges_get(handle, from, to, nullptr, count);
}

void edges_get(CUgraph handle, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* data,
               size_t* count) {
  require((from == nullptr) == (to == nullptr));
  const Lock lock = lock_driver();
  std::vector<Edge> starts;
  std::vector<Edge> ends;
  for (Node* node : find_graph(handle).nodes) {
    ends.insert(ends.end(), node->dependents.begin(), node->dependents.end());
    starts.resize(ends.size(), {node});
  }
  size_t capacity = required(count);
  list_edges(ends, to, data, *count);
  list_edges(starts, from, nullptr, capacity);
}

void dependencies_get_v1(CUgraphNode handle, CUgraphNode* nodes, size_t* count) {
  dependencies_get(handle, nodes, nullptr, count);
}

void dependencies_get(CUgraphNode handle, CUgraphNode* nodes, CUgraphEdgeData* data,
                      size_t* count) {
  const Lock lock = lock_driver();
  list_edges(find_node(handle).dependencies, nodes, data, required(count));
}

void dependents_get_v1(CUgraphNode handle, CUgraphNode* nodes, size_t* count) {
  dependents_get(handle, nodes, nullptr, count);
}

void dependents_get(CUgraphNode handle, CUgraphNode* nodes, CUgraphEdgeData* data, size_t* count) {
  const Lock lock = lock_driver();
  list_edges(find_node(handle).dependents, nodes, data, required(count));
}

}  // namespace gtime::sim
