#pragma once

// Reads a graph's nodes and kernels through the HIP runtime.

#include "graph/graph_api.hpp"
#include "hip/calls.hpp"
#include "hip/record_names.hpp"

namespace gtime::hip {

class Runtime;

NodeInfo kernel_node(const KernelNodeParams& parameters);

// Before ROCm 7, nodes() and describe() wipe out the thread's last error.
class GraphInspector final : public GraphReader {
 public:
  GraphInspector(const Runtime& runtime, const Calls& calls, RecordNames& record_names)
      : runtime_(runtime), calls_(calls), record_names_(record_names) {}

  // In the order by which hipGraphExecUpdate pairs them: breadth first.
  std::vector<NodeHandle> nodes(GraphHandle graph) override;
  NodeInfo describe(NodeHandle node) override;
  GraphKernel describe_kernel(const NodeInfo& node) override;
  void add_edges_into(NodeHandle node, std::vector<Edge>& edges) override;
  bool pairs_by_order() const override { return true; }
  GraphEditor& editor() override { throw CannotInstrument{WholeReason::vendor}; }

 private:
  template <class Function, class... Arguments>
  void call_or_throw(Function* function, Arguments... arguments) const;
  std::vector<NodeHandle> list(decltype(Calls::hipGraphGetNodes) get, void* owner) const;
  std::vector<NodeHandle> by_depth(const std::vector<NodeHandle>& nodes) const;

  const Runtime& runtime_;
  const Calls& calls_;
  RecordNames& record_names_;
};

}  // namespace gtime::hip
