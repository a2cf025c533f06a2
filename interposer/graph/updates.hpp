#pragma once

// What the hooks call when the program makes, changes or ends an executable graph. Those named
// "after" are for calls that succeeded. All keep errno, and do nothing within another hook.

#include "graph/tracked_graph.hpp"

namespace gtime {

struct Instantiation {
  WorkHandle exec = nullptr;
  GraphHandle source = nullptr;
  InstantiationFlags flags;  // for its instrumented graph
  bool is_uploading = false;
  std::optional<WholeReason> whole_reason;
  GraphOwner owner;
};
void after_instantiate(GraphReader& reader, const Instantiation& made) noexcept;
// After that, it does what the graph's launches would otherwise have to: the program may be timing
// those, and the GPU may never be idle again. `stream` is any of the current context.
void prepare_launches(Vendor& vendor, WorkHandle exec, StreamHandle stream) noexcept;

// Gives the kernels of a clone, or of a new child graph, what is known of their originals' capture.
void after_graph_copied(GraphReader& reader, GraphHandle original, GraphHandle copy) noexcept;
void after_child_added(GraphReader& reader, GraphHandle original, NodeHandle node) noexcept;

// After the program has waited for the GPU, which may then be idle for once.
void instrument_waiting_graphs() noexcept;

void after_node_update(WorkHandle exec, NodeHandle node, const std::optional<NodeInfo>& work,
                       const NodeChange& change) noexcept;
void after_set_enabled(WorkHandle exec, NodeHandle node, bool enabled) noexcept;
void after_child_update(WorkHandle exec, NodeHandle node, GraphHandle child) noexcept;
// `by_order` is for a call that pairs nodes by their order, whatever the runtime's others do.
void after_graph_update(WorkHandle exec, GraphHandle update, bool by_order) noexcept;
// After a call that may have changed the graph in a way that cannot be followed.
void after_unknown_update(WorkHandle exec) noexcept;
// Does nothing for a graph that is not tracked.
void visit_layout(WorkHandle exec, const std::function<void(const GraphLayout&)>& visit) noexcept;

// An upload comes behind the graph's earlier launches, and ahead of its later ones.
void before_graph_upload(WorkHandle exec, StreamHandle stream) noexcept;
void after_graph_upload(WorkHandle exec, StreamHandle stream) noexcept;
void before_code_unload(const void* module_or_library) noexcept;
// A clone must not be touched once its context has ended.
using OwnerFilter = std::function<bool(const GraphOwner&)>;
void before_contexts_end(const GraphReader& reader, const OwnerFilter& will_end) noexcept;
void after_contexts_ended(const GraphReader& reader, const OwnerFilter& has_ended) noexcept;
// Makes `destroy`, which returns whether it succeeded.
void destroy_graph(WorkHandle exec, const std::function<bool()>& destroy) noexcept;

}  // namespace gtime
