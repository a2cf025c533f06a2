// Graphs as wholes: their life, their clones and their lists of nodes.

#include <algorithm>

#include "graph_api.h"
#include "internal.h"

namespace gtime::sim {
namespace {

bool is_memory_node(const Node& node) {
  return node.work.type == CU_GRAPH_NODE_TYPE_MEM_ALLOC ||
         node.work.type == CU_GRAPH_NODE_TYPE_MEM_FREE;
}

bool is_being_captured(const Graph& graph) {
  return std::ranges::any_of(driver().captures,
                             [&](const Capture& capture) { return capture.graph == &graph; });
}

void discard_node(Node& node) {
  for (Graph* body : node.bodies) destroy_graph(*body);
  driver().nodes.destroy(node);
}

void list_nodes(const std::vector<Node*>& all, CUgraphNode* nodes, size_t& count) {
  if (nodes == nullptr) {
    count = all.size();
    return;
  }
  for (size_t index = 0; index < count; ++index) {
    nodes[index] = index < all.size() ? driver().nodes.handle(*all[index]) : nullptr;
  }
  count = std::min(count, all.size());
}

}  // namespace

Graph& find_graph(CUgraph handle) { return driver().graphs.get(handle, CUDA_ERROR_INVALID_VALUE); }

Node& find_node(CUgraphNode handle) { return driver().nodes.get(handle, CUDA_ERROR_INVALID_VALUE); }

Graph& create_graph() {
  Graph& graph = driver().graphs.create();
  graph.id = next_id();
  return graph;
}

bool can_clone(const Graph& graph) {
  return std::ranges::none_of(graph.nodes, [](const Node* node) {
    return is_memory_node(*node) || node->work.type == CU_GRAPH_NODE_TYPE_CONDITIONAL ||
           node->attributes.device_updatable ||
           std::ranges::any_of(node->bodies, [](const Graph* body) { return !can_clone(*body); });
  });
}

Graph& clone_graph(const Graph& original) {
  require(can_clone(original), CUDA_ERROR_NOT_SUPPORTED);
  Graph& clone = create_graph();
  for (const Node* node : original.nodes) {
    Node& copy = add_node(clone, node->work, {});
    copy.original_id = node->id;
    copy.attributes = node->attributes;
    for (const Graph* body : node->bodies) adopt_body(copy, clone_graph(*body));
    clone.clone_of[node->id] = &copy;
  }
  for (const Node* node : original.nodes) {
    Node& copy = *clone.nodes[node->index];
    for (const Edge& edge : node->dependencies) {
      copy.dependencies.push_back({clone.nodes[edge.node->index], edge.data});
    }
    for (const Edge& edge : node->dependents) {
      copy.dependents.push_back({clone.nodes[edge.node->index], edge.data});
    }
  }
  return clone;
}

Node& add_node(Graph& graph, const Work& work, const std::vector<Edge>& dependencies) {
  Node& node = driver().nodes.create();
  node.id = next_id();
  node.graph = &graph;
  node.index = graph.nodes.size();
  node.work = work;
  graph.nodes.push_back(&node);
  for (const Edge& edge : dependencies) connect(*edge.node, node, edge.data);
  return node;
}

void adopt_body(Node& node, Graph& body) {
  body.is_body = true;
  node.bodies.push_back(&body);
}

void destroy_graph(Graph& graph) {
  for (Node* node : graph.nodes) discard_node(*node);
  driver().graphs.destroy(graph);
}

void graph_create(CUgraph* handle, unsigned flags) {
  CUgraph& result = required(handle);
  require(flags == 0);
  const Lock lock = lock_driver();
  result = driver().graphs.handle(create_graph());
}

void graph_destroy(CUgraph handle) {
  const Lock lock = lock_driver();
  Graph& graph = find_graph(handle);
  // A stale handle can name the graph that an open capture is filling.
  require(!graph.is_body && !is_being_captured(graph));
  destroy_graph(graph);
}

void graph_clone(CUgraph* clone, CUgraph handle) {
  CUgraph& result = required(clone);
  const Lock lock = lock_driver();
  result = driver().graphs.handle(clone_graph(find_graph(handle)));
}

void graph_get_nodes(CUgraph handle, CUgraphNode* nodes, size_t* count) {
  const Lock lock = lock_driver();
  list_nodes(find_graph(handle).nodes, nodes, required(count));
}

void graph_get_roots(CUgraph handle, CUgraphNode* nodes, size_t* count) {
  const Lock lock = lock_driver();
  std::vector<Node*> roots = find_graph(handle).nodes;
  std::erase_if(roots, [](const Node* node) { return !node->dependencies.empty(); });
  list_nodes(roots, nodes, required(count));
}

void node_find_in_clone(CUgraphNode* found, CUgraphNode original, CUgraph clone) {
  const Lock lock = lock_driver();
  const auto& clone_of = find_graph(clone).clone_of;
  const auto entry = clone_of.find(find_node(original).id);
  require(entry != clone_of.end());
  required(found) = driver().nodes.handle(*entry->second);
}

void node_destroy(CUgraphNode handle) {
  const Lock lock = lock_driver();
  Node& node = find_node(handle);
  Graph& graph = *node.graph;
  require(!node.attributes.device_updatable && !is_being_captured(graph));
  require(std::ranges::none_of(graph.nodes, [](const Node* each) { return is_memory_node(*each); }),
          CUDA_ERROR_NOT_SUPPORTED);
  const auto leads_here = [&](const Edge& edge) { return edge.node == &node; };
  for (const Edge& edge : node.dependencies) std::erase_if(edge.node->dependents, leads_here);
  for (const Edge& edge : node.dependents) std::erase_if(edge.node->dependencies, leads_here);
  std::erase(graph.nodes, &node);
  for (size_t index = node.index; index < graph.nodes.size(); ++index) {
    graph.nodes[index]->index = index;
  }
  graph.clone_of.erase(node.original_id);
  discard_node(node);
}

// No kernel can set a condition here, so it keeps its default.
void condition_create(CUgraphConditionalHandle* condition, CUgraph handle, CUcontext context,
                      unsigned default_value, unsigned flags) {
  CUgraphConditionalHandle& result = required(condition);
  require(flags <= CU_GRAPH_COND_ASSIGN_DEFAULT);
  const Lock lock = lock_driver();
  driver().contexts.get(context, CUDA_ERROR_INVALID_VALUE);
  std::vector<unsigned>& conditions = find_graph(handle).conditions;
  conditions.push_back(flags == CU_GRAPH_COND_ASSIGN_DEFAULT ? default_value : 0);
  result = conditions.size();
}

}  // namespace gtime::sim
