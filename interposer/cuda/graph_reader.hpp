#pragma once

// Reads a graph's nodes, kernels and edges through the CUDA driver.

#include <mutex>
#include <unordered_map>

#include "cuda/graph_editor.hpp"

namespace gtime::cuda {

// CUlaunchConfig, CUDA_LAUNCH_PARAMS and a kernel node's parameters name these fields alike.
template <class Parameters>
Shape shape_of(const Parameters& p) {
  return {{p.gridDimX, p.gridDimY, p.gridDimZ},
          {p.blockDimX, p.blockDimY, p.blockDimZ},
          p.sharedMemBytes};
}

// For any version of a kernel node's parameters.
template <class Parameters>
NodeInfo kernel_node(const Parameters& parameters) {
  NodeInfo info{.kind = NodeKind::kernel, .kernel = parameters.func, .shape = shape_of(parameters)};
  if constexpr (requires { parameters.kern; }) {
    info.library_kernel = parameters.kern;
    info.context = parameters.ctx;
    if (info.kernel == nullptr) info.kernel = parameters.kern;
  }
  return info;
}

NodeInfo transfer_node(const Driver& driver, const CUDA_MEMCPY3D& copy);
NodeInfo memset_node(uint64_t bytes);
template <class Parameters>
NodeInfo memset_node(const Parameters& parameters) {
  return memset_node(uint64_t{parameters.elementSize} * parameters.width * parameters.height);
}

class GraphInspector final : public GraphReader {
 public:
  GraphInspector(Driver& driver, const GraphCalls& calls)
      : driver_(driver), calls_(calls), editor_(driver, calls) {}

  std::vector<NodeHandle> nodes(GraphHandle graph) override;
  NodeInfo describe(NodeHandle node) override;
  GraphKernel describe_kernel(const NodeInfo& node) override;
  void add_edges_into(NodeHandle node, std::vector<Edge>& edges) override;
  bool pairs_by_order() const override { return false; }
  GraphEditor& editor() override;

  // `asked` is for a driver that cannot tell.
  uint64_t flags_of(CUgraphExec exec, uint64_t asked) const;
  // The driver tells a conditional node's bodies only when it adds the node.
  void note_conditional_node(CUgraphNode node, std::span<const CUgraph> bodies) noexcept;
  WorkHandle make_placeholder(const StampModule& module, ContextHandle context) {
    return calls_.can_instrument ? editor_.make_placeholder(module, context) : nullptr;
  }
  const GraphCalls& calls() const { return calls_; }

 private:
  NodeInfo describe_kernel_node(CUgraphNode node) const;

  Driver& driver_;
  const GraphCalls& calls_;
  Editor editor_;
  std::mutex mutex_;
  // A dead node's entry does no harm: a conditional node that gets its handle replaces it.
  std::unordered_map<CUgraphNode, std::vector<GraphHandle>> bodies_;
};

}  // namespace gtime::cuda
