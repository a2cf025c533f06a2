#include "building.hpp"

#include <algorithm>

namespace gtime::programs {
namespace {

// Spreads a capture over streams, as a program with branches would.
class CaptureStreams {
 public:
  CaptureStreams() {
    CHECK(cuStreamBeginCapture(origin_, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    start_ = record_event(origin_);
  }

  void add(const Operation& operation) {
    Branch& branch = branch_for(operation);
    for (const size_t index : operation.dependencies) {
      if (index != branch.last) CHECK(cuStreamWaitEvent(branch.stream, ends_[index], 0));
    }
    enqueue(operation, branch.stream);
    branch.last = ends_.size();
    ends_.push_back(record_event(branch.stream));
  }

  CUgraph finish() {
    for (const Branch& branch : branches_) CHECK(cuStreamWaitEvent(origin_, ends_[branch.last], 0));
    CUgraph graph = nullptr;
    CHECK(cuStreamEndCapture(origin_, &graph));
    for (CUevent event : ends_) CHECK(cuEventDestroy(event));
    for (const Branch& branch : branches_) CHECK(cuStreamDestroy(branch.stream));
    CHECK(cuEventDestroy(start_));
    CHECK(cuStreamDestroy(origin_));
    return graph;
  }

 private:
  struct Branch {
    CUstream stream = nullptr;
    size_t last = SIZE_MAX;
  };

  Branch& branch_for(const Operation& operation) {
    for (Branch& branch : branches_) {
      if (std::ranges::count(operation.dependencies, branch.last) > 0) return branch;
    }
    Branch& branch = branches_.emplace_back(Branch{create_stream()});
    CHECK(cuStreamWaitEvent(branch.stream, start_, 0));
    return branch;
  }

  CUstream origin_ = create_stream();
  CUevent start_ = nullptr;
  std::vector<Branch> branches_;
  std::vector<CUevent> ends_;
};

}  // namespace

CUgraph empty_graph() {
  CUgraph graph = nullptr;
  CHECK(cuGraphCreate(&graph, 0));
  return graph;
}

CUgraph build(Model& model, Form form) {
  CUgraph graph = empty_graph();
  for (Operation& operation : model) {
    std::vector<CUgraphNode> dependencies;
    dependencies.reserve(operation.dependencies.size());
    for (const size_t index : operation.dependencies) dependencies.push_back(model[index].node);
    add_node(graph, operation, dependencies, form);
  }
  return graph;
}

CUgraph build_in_order(Model& model, const std::vector<size_t>& order, Form form) {
  CUgraph graph = empty_graph();
  for (const size_t index : order) add_node(graph, model[index], {}, form);
  for (const size_t to : order) {
    for (const size_t from : model[to].dependencies) {
      CHECK(cuGraphAddDependencies(graph, &model[from].node, &model[to].node, nullptr, 1));
    }
  }
  return graph;
}

CUgraph capture(Model& model) {
  CaptureStreams streams;
  for (const Operation& operation : model) streams.add(operation);
  CUgraph graph = streams.finish();
  find_nodes(graph, model);
  return graph;
}

void find_nodes(CUgraph graph, Model& model) {
  size_t count = 0;
  CHECK(cuGraphGetNodes(graph, nullptr, &count));
  if (count != model.size()) check(CUDA_ERROR_ILLEGAL_STATE, "counting a graph's nodes");
  std::vector<CUgraphNode> nodes(count);
  CHECK(cuGraphGetNodes(graph, nodes.data(), &count));
  for (size_t index = 0; index < count; ++index) {
    model[index].node = nodes[index];
    if (model[index].type != CU_GRAPH_NODE_TYPE_GRAPH) continue;
    CUgraph child = nullptr;
    CHECK(cuGraphChildGraphNodeGetGraph(nodes[index], &child));
    find_nodes(child, model[index].child);
  }
}

}  // namespace gtime::programs
