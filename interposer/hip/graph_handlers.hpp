#pragma once

// What the shim does around each hooked HIP call for an executable graph.

#include "base/guards.hpp"
#include "graph/replay.hpp"
#include "graph/updates.hpp"
#include "hip/graph_updates.hpp"
#include "hip/launch_handlers.hpp"

namespace gtime::hip {

// A graph's launch is never captured. So before ROCm 7 it always replaces the last error, and the
// shim's calls ahead of it can do no harm.
template <NullStream Meaning>
constexpr auto on_graph_launch = [](auto real, void* exec, void* stream) {
  Runtime* runtime = inside_hook ? nullptr : real.vendor();
  if (runtime == nullptr) return real(exec, stream);
  Launch launch = launch_of(WorkKind::graph, exec, explicit_stream(Meaning, stream), {});
  // The graph runs at once, but events round it would go into the capture.
  if (!Generation::if_no_capture() && runtime->is_capturing(launch.stream)) {
    launch.untimeable = Reason::event_failed;
  }
  Runtime::launch_ignores_capture = launch.untimeable.has_value();
  const Error result = replay_graph(*runtime, kSuccess, launch, [&](WorkHandle graph) {
    return Tracer::launch(Tracer::Work::graph, [&] { return real(graph, stream); });
  });
  Runtime::launch_ignores_capture = false;
  return result;
};

constexpr auto on_instantiate = [](auto real, void** exec, void* graph, auto... rest) {
  return call_and_follow(real, std::tuple(exec, graph, rest...), [&](Runtime& runtime) {
    after_instantiate(runtime.graphs(), {.exec = *exec, .source = graph});
  });
};

constexpr auto on_kernel_update = [](auto real, void* exec, void* node,
                                     const KernelNodeParams* parameters) {
  return call_and_follow(real, std::tuple(exec, node, parameters), [&](Runtime& /*runtime*/) {
    follow_kernel_update(exec, node, kernel_node(*parameters));
  });
};

constexpr auto on_any_node_update = [](auto real, void* exec, void* node, NodeParams* parameters) {
  return call_and_follow(real, std::tuple(exec, node, parameters), [&](Runtime& runtime) {
    if (parameters->type == kKernelNode) {
      follow_kernel_update(exec, node, kernel_node(parameters->kernel));
    } else if (parameters->type == kChildGraphNode) {
      follow_child_update(runtime, exec, node, parameters->child);
    } else {
      return;
    }
    if (may_keep_old_packets(runtime)) after_unknown_update(exec);
  });
};

constexpr auto on_hip_child_update = [](auto real, void* exec, void* node, void* child) {
  const Error result = call_and_follow(real, std::tuple(exec, node, child), [&](Runtime& runtime) {
    follow_child_update(runtime, exec, node, child);
  });
  // These two come before any change. ROCm 5.2 tries the child on the outer graph, and gives up
  // part of the way.
  if (result != kSuccess && result != kInvalidValue && result != kUnknown)
    after_unknown_update(exec);
  return result;
};

constexpr auto on_hip_set_enabled = [](auto real, void* exec, void* node, unsigned enabled) {
  return call_and_follow(real, std::tuple(exec, node, enabled), [&](Runtime& runtime) {
    follow_set_enabled(runtime, exec, node, enabled != 0);
  });
};

// The runtime also takes another stream for an edge that adds no order.
inline bool may_have_branch_streams(WorkHandle exec) {
  bool is_chain = false;
  visit_layout(exec, [&](const GraphLayout& layout) {
    is_chain = layout.width() <= 1 && std::ranges::all_of(layout.nodes, [](const auto& node) {
                 return node.dependents <= 1;
               });
  });
  return !is_chain;
}

constexpr auto on_hip_graph_destroy = [](auto real, void* exec) {
  Runtime* runtime = inside_hook ? nullptr : real.vendor();
  if (runtime == nullptr || !runtime->tracer().is_registered() ||
      !StreamTeardown::is_needed_for_graphs_on(runtime->last_error().known_version()) ||
      !may_have_branch_streams(exec))
    return on_graph_destroy(real, exec);
  const auto destroy = [&](void* /*exec*/) {
    Error result = kSuccess;
    runtime->destroy_graph_with_branches([&] { result = real(exec); });
    return result;
  };
  return on_graph_destroy(destroy, exec);
};

constexpr auto on_hip_graph_update = [](auto real, void* exec, void* update, void** refused,
                                        int* update_result) {
  const Error result =
      call_and_follow(real, std::tuple(exec, update, refused, update_result),
                      [&](Runtime& runtime) { follow_graph_update(runtime, exec, update); });
  Runtime* runtime = result == kGraphUpdateFailure ? real.vendor() : nullptr;
  if (runtime != nullptr && refused != nullptr) {
    follow_partial_update(*runtime, exec, update, *refused);
  }
  return result;
};

}  // namespace gtime::hip
