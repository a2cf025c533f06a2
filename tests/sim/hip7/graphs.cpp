// Graphs, as chains of nodes in the order in which they were added. None is ever freed.

#include "hip7/state.hpp"

namespace gtime::hip::fake {

struct Node {
  bool live;
  int type;
  KernelNodeParams kernel;
  int64_t duration_ns;
  Graph* child;
  bool is_disabled;
  bool was_updated_while_disabled;
  const Node* original;  // in a copy
  Node* next;
};

// An executable graph is a copy.
struct Graph {
  bool live;
  size_t size;
  Node* first;
  Node* last;
};

namespace {

constexpr int kEmptyNode = 5;

constinit Pool<Graph, 1024> graphs;
constinit Pool<Node, 16'384> nodes;

Node* append(Graph& graph, int type) {
  Node* node = nodes.create();
  if (node == nullptr) __builtin_trap();
  node->type = type;
  (graph.last != nullptr ? graph.last->next : graph.first) = node;
  graph.last = node;
  ++graph.size;
  return node;
}

Graph* copy_of(const Graph& source) {
  Graph* graph = graphs.create();
  if (graph == nullptr) __builtin_trap();
  for (const Node* original = source.first; original != nullptr; original = original->next) {
    Node* node = append(*graph, original->type);
    node->kernel = original->kernel;
    node->duration_ns = original->duration_ns;
    node->child = original->child != nullptr ? copy_of(*original->child) : nullptr;
    node->original = original;
  }
  return graph;
}

// What comes before a refused node stays changed, and a disabled node stays so.
Error update(Graph& graph, const Graph& source, void** refused) {
  *refused = nullptr;
  if (graph.size != source.size) return kGraphUpdateFailure;
  Node* node = graph.first;
  for (Node* fresh = source.first; fresh != nullptr; fresh = fresh->next, node = node->next) {
    if (node->type != fresh->type ||
        (node->child != nullptr && update(*node->child, *fresh->child, refused) != kSuccess)) {
      *refused = fresh;
      return kGraphUpdateFailure;
    }
    node->kernel = fresh->kernel;
    node->was_updated_while_disabled = node->is_disabled;
    node->duration_ns = fresh->duration_ns;
  }
  return kSuccess;
}

void add_up(const Graph& graph, int& kernels, int64_t& duration_ns) {
  for (const Node* node = graph.first; node != nullptr; node = node->next) {
    if (node->child != nullptr) add_up(*node->child, kernels, duration_ns);
    if (node->type != kKernelNode || node->is_disabled || node->was_updated_while_disabled)
      continue;
    ++kernels;
    duration_ns += node->duration_ns;
  }
}

Error set_kernel(Node& node, const KernelNodeParams& kernel) {
  if (node.type != kKernelNode || !is_kernel(kernel.stub_or_function)) return kInvalidValue;
  node.kernel = kernel;
  node.was_updated_while_disabled = node.is_disabled;
  node.kernel.arguments = nullptr;
  node.duration_ns = duration_of(kernel);
  return kSuccess;
}

template <class Item, size_t Capacity, class Body>
Error with_item(Call call, Pool<Item, Capacity>& pool, void* handle, const Body& body) {
  return answer(call, [&] {
    Item* item = pool.find(handle);
    return item != nullptr ? body(*item) : kInvalidValue;
  });
}

template <class Body>
Error with_copied_node(Call call, void* exec, void* original, const Body& body) {
  return with_item(call, graphs, exec, [&](Graph& graph) {
    Node* node = graph.first;
    while (node != nullptr && node->original != original) node = node->next;
    return node != nullptr ? body(*node) : kInvalidValue;
  });
}

}  // namespace

void* last_node(const Graph& graph) { return graph.last; }

Graph* create_graph() { return graphs.create(); }

Error add_kernel_node(Graph& graph, const KernelNodeParams& kernel) {
  if (!is_kernel(kernel.stub_or_function)) return kInvalidDeviceFunction;
  return set_kernel(*append(graph, kKernelNode), kernel);
}

extern "C" {

Error hipGraphCreate(void** graph, unsigned) {
  return answer(Call::hipGraphCreate,
                [&] { return (*graph = create_graph()) ? kSuccess : kOutOfMemory; });
}

Error hipGraphAddKernelNode(void** node, void* handle, void* const*, size_t,
                            const KernelNodeParams* kernel) {
  return with_item(Call::hipGraphAddKernelNode, graphs, handle, [&](Graph& graph) {
    const Error result = add_kernel_node(graph, *kernel);
    if (result == kSuccess) *node = graph.last;
    return result;
  });
}

Error hipGraphAddChildGraphNode(void** node, void* handle, void* const*, size_t, void* child) {
  return with_item(Call::hipGraphAddChildGraphNode, graphs, handle, [&](Graph& graph) {
    if (graphs.find(child) == nullptr) return kInvalidValue;
    Graph* copy = copy_of(*graphs.find(child));
    append(graph, kChildGraphNode)->child = copy;
    *node = graph.last;
    return kSuccess;
  });
}

Error hipGraphAddEmptyNode(void** node, void* handle, void* const*, size_t) {
  return with_item(Call::hipGraphAddEmptyNode, graphs, handle, [&](Graph& graph) {
    *node = append(graph, kEmptyNode);
    return kSuccess;
  });
}

Error hipGraphGetNodes(void* handle, void** list, size_t* count) {
  return with_item(Call::hipGraphGetNodes, graphs, handle, [&](const Graph& graph) {
    if (list == nullptr || *count > graph.size) *count = graph.size;
    Node* node = graph.first;
    for (size_t i = 0; list != nullptr && i < *count; ++i, node = node->next) list[i] = node;
    return kSuccess;
  });
}

Error hipGraphNodeGetType(void* handle, int* type) {
  return with_item(Call::hipGraphNodeGetType, nodes, handle, [&](const Node& node) {
    *type = node.type;
    return kSuccess;
  });
}

Error hipGraphKernelNodeGetParams(void* handle, KernelNodeParams* kernel) {
  return with_item(Call::hipGraphKernelNodeGetParams, nodes, handle, [&](const Node& node) {
    *kernel = node.kernel;
    return node.type == kKernelNode ? kSuccess : kInvalidValue;
  });
}

Error hipGraphChildGraphNodeGetGraph(void* handle, void** child) {
  return with_item(Call::hipGraphChildGraphNodeGetGraph, nodes, handle, [&](const Node& node) {
    return (*child = node.child) ? kSuccess : kInvalidValue;
  });
}

Error hipGraphInstantiate(void** exec, void* handle, void**, char*, size_t) {
  return with_item(Call::hipGraphInstantiate, graphs, handle, [&](const Graph& graph) {
    *exec = copy_of(graph);
    return kSuccess;
  });
}

Error hipGraphExecKernelNodeSetParams(void* exec, void* original, const KernelNodeParams* kernel) {
  return with_copied_node(Call::hipGraphExecKernelNodeSetParams, exec, original,
                          [&](Node& node) { return set_kernel(node, *kernel); });
}

Error hipGraphExecNodeSetParams(void* exec, void* original, NodeParams* parameters) {
  return with_copied_node(Call::hipGraphExecNodeSetParams, exec, original, [&](Node& node) {
    if (parameters == nullptr || parameters->type != node.type) return kInvalidValue;
    if (node.type != kChildGraphNode) return set_kernel(node, parameters->kernel);
    const Graph* child = graphs.find(parameters->child);
    void* refused = nullptr;
    return child != nullptr ? update(*node.child, *child, &refused) : kInvalidValue;
  });
}

Error hipGraphExecUpdate(void* exec, void* handle, void** refused, int*) {
  return with_item(Call::hipGraphExecUpdate, graphs, exec, [&](Graph& graph) {
    const Graph* source = graphs.find(handle);
    return source != nullptr ? update(graph, *source, refused) : kInvalidValue;
  });
}

Error hipGraphNodeSetEnabled(void* exec, void* original, unsigned enabled) {
  return with_copied_node(Call::hipGraphNodeSetEnabled, exec, original, [&](Node& node) {
    if (node.type != kKernelNode) return kInvalidValue;
    node.is_disabled = enabled == 0;
    return kSuccess;
  });
}

Error hipGraphLaunch(void* exec, void* stream) {
  return with_item(Call::hipGraphLaunch, graphs, exec, [&](const Graph& graph) {
    int kernels = 0;
    int64_t duration_ns = 0;
    add_up(graph, kernels, duration_ns);
    return run_kernels(stream, kernels, duration_ns);
  });
}

}  // extern "C"
}  // namespace gtime::hip::fake
