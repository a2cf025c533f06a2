#pragma once

// What the shim does around each hooked CUDA call for an executable graph.

#include "base/guards.hpp"
#include "cuda/handlers.hpp"
#include "graph/replay.hpp"
#include "graph/updates.hpp"

namespace gtime::cuda {

template <NullStream Meaning>
constexpr auto on_graph_launch = [](auto real, CUgraphExec graph, CUstream stream) {
  Driver* driver = real.vendor();
  if (driver == nullptr) return real(graph, stream);
  return replay_graph(
      *driver, CUDA_SUCCESS,
      launch_of(WorkKind::graph, graph, explicit_stream(Meaning, stream), {}),
      [&](WorkHandle exec) { return real(static_cast<CUgraphExec>(exec), stream); });
};

inline uint64_t asked_flags(CUgraphNode* /*error_node*/, char* /*log*/, size_t /*size*/) {
  return 0;
}
inline uint64_t asked_flags(unsigned long long flags) { return flags; }
inline uint64_t asked_flags(const CUDA_GRAPH_INSTANTIATE_PARAMS* parameters) {
  return parameters->flags;
}

constexpr auto on_instantiate = [](auto real, CUgraphExec* exec, CUgraph graph, auto... rest) {
  // Or it could take the memory that the placeholder has just left.
  if (!inside_hook) Generation::await_resume();
  return call_and_follow(real, std::tuple(exec, graph, rest...), [&](Driver& driver) {
    const uint64_t flags = driver.graphs().flags_of(*exec, asked_flags(rest...));
    Instantiation made{.exec = *exec,
                       .source = graph,
                       .flags = {flags & ~uint64_t{CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD},
                                 (flags & CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY) != 0},
                       .is_uploading = (flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD) != 0,
                       .owner = {driver.current_context(), driver.current_primary_device()}};
    if ((flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0) {
      made.whole_reason = WholeReason::device_launch;
    }
    after_instantiate(driver.graphs(), made);
    if (made.owner.context != nullptr) prepare_launches(driver, *exec, CU_STREAM_LEGACY);
  });
};

template <class Value>
std::optional<NodeInfo> node_in(const Driver& driver, Value value) {
  if constexpr (requires { value->gridDimX; }) {
    return kernel_node(*value);
  } else if constexpr (requires { value->WidthInBytes; }) {
    return transfer_node(driver, *value);
  } else if constexpr (requires { value->elementSize; }) {
    return memset_node(*value);
  } else if constexpr (requires { value->kernel; }) {
    if (value->type == CU_GRAPH_NODE_TYPE_KERNEL) return kernel_node(value->kernel);
    if (value->type == CU_GRAPH_NODE_TYPE_MEMCPY)
      return transfer_node(driver, value->memcpy.copyParams);
    if (value->type == CU_GRAPH_NODE_TYPE_MEMSET) return memset_node(value->memset);
  }
  return std::nullopt;
}

constexpr auto on_clone = [](auto real, CUgraph* clone, CUgraph original) {
  return call_and_follow(real, std::tuple(clone, original), [&](Driver& driver) {
    after_graph_copied(driver.graphs(), original, *clone);
  });
};

constexpr auto on_add_child = [](auto real, CUgraphNode* node, CUgraph graph,
                                 const CUgraphNode* after, size_t count, CUgraph child) {
  return call_and_follow(real, std::tuple(node, graph, after, count, child),
                         [&](Driver& driver) { after_child_added(driver.graphs(), child, *node); });
};

// The parameters come last, in both forms of the call.
constexpr auto on_add_node = [](auto real, CUgraphNode* node, auto... rest) {
  const CUgraphNodeParams* parameters = std::get<sizeof...(rest) - 1>(std::tuple(rest...));
  return call_and_follow(real, std::tuple(node, rest...), [&](Driver& driver) {
    if (parameters->type == CU_GRAPH_NODE_TYPE_GRAPH)
      after_child_added(driver.graphs(), parameters->graph.graph, *node);
    if (parameters->type != CU_GRAPH_NODE_TYPE_CONDITIONAL) return;
    const CUDA_CONDITIONAL_NODE_PARAMS& conditional = parameters->conditional;
    driver.graphs().note_conditional_node(*node, {conditional.phGraph_out, conditional.size});
  });
};

// The instrumented graph gets the very same call. `InPlainGraph` does the same to a graph that is
// not executable.
template <auto GraphCalls::*InPlainGraph>
constexpr auto on_node_update =
    [](auto real, CUgraphExec exec, CUgraphNode node, auto value, auto... context) {
      return call_and_follow(real, std::tuple(exec, node, value, context...), [&](Driver& driver) {
        const auto change = [&](WorkHandle other_exec, NodeHandle handle) {
          auto* other_node = static_cast<CUgraphNode>(handle);
          if (other_exec == nullptr) {
            return call_for_graph(driver.graphs().calls().*InPlainGraph, other_node, value);
          }
          const CUresult result = call_without_hooks([&] {
            return real(static_cast<CUgraphExec>(other_exec), other_node, value, context...);
          });
          if (result != CUDA_SUCCESS) throw CannotInstrument();
        };
        after_node_update(exec, node, node_in(driver, value), std::ref(change));
      });
    };

constexpr auto on_child_update = [](auto real, auto exec, auto node, auto child) {
  return call_and_follow(real, std::tuple(exec, node, child),
                         [&](Driver& /*driver*/) { after_child_update(exec, node, child); });
};

constexpr auto on_graph_update = [](auto real, auto exec, auto update, auto... update_result) {
  // The form of CUDA 11, with a node and a result, pairs as that version did.
  constexpr bool kByOrder = sizeof...(update_result) == 2;
  return call_and_follow(real, std::tuple(exec, update, update_result...),
                         [&](Driver& /*driver*/) { after_graph_update(exec, update, kByOrder); });
};

constexpr auto on_any_node_update = [](auto real, CUgraphExec exec, CUgraphNode node,
                                       CUgraphNodeParams* parameters) {
  if (parameters == nullptr || parameters->type != CU_GRAPH_NODE_TYPE_GRAPH) {
    return on_node_update<&GraphCalls::cuGraphNodeSetParams>(real, exec, node, parameters);
  }
  return call_and_follow(real, std::tuple(exec, node, parameters), [&](Driver& /*driver*/) {
    after_child_update(exec, node, parameters->graph.graph);
  });
};

template <NullStream Meaning>
constexpr auto on_graph_upload = [](auto real, CUgraphExec exec, CUstream stream) {
  CUstream meant = explicit_stream(Meaning, stream);
  before_command(command_stream(meant));
  before_graph_upload(exec, meant);
  return call_and_follow(real, std::tuple(exec, stream),
                         [&](Driver& /*driver*/) { after_graph_upload(exec, meant); });
};

}  // namespace gtime::cuda
