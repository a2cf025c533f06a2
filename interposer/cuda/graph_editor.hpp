#pragma once

// Clones, edits and instantiates graphs through the CUDA driver.

#include "cuda/graph_calls.hpp"

namespace gtime::cuda {

class Driver;

class Editor final : public GraphEditor {
 public:
  Editor(Driver& driver, const GraphCalls& calls) : driver_(driver), calls_(calls) {}

  // See StampModule::placeholder.
  WorkHandle make_placeholder(const StampModule& module, ContextHandle context) noexcept;

  GraphHandle clone(GraphHandle graph) override;
  NodeHandle find_in_clone(NodeHandle original, GraphHandle clone) override;
  GraphHandle child_of(NodeHandle node) override;
  void set_child(NodeHandle node, GraphHandle child) override;
  NodeHandle add_event_node(GraphHandle graph, EventHandle event) override;
  NodeHandle add_stamp_node(GraphHandle graph, const StampModule& module,
                            const StampRing* ring) override;
  void set_priority(NodeHandle kernel_node, int priority) override;
  NodeHandle make_empty(GraphHandle graph, NodeHandle node) override;
  void add_edges(GraphHandle graph, std::span<const Edge> edges) override;
  void remove_edges(GraphHandle graph, std::span<const Edge> edges) override;
  void destroy_graph(GraphHandle graph) noexcept override;
  WorkHandle instantiate(GraphHandle graph, uint64_t flags, bool with_node_priorities,
                         ContextHandle context) override;
  void update_exec(WorkHandle exec, GraphHandle graph) override;
  void set_node_event(WorkHandle exec, NodeHandle event_node, EventHandle event) override;
  void upload(WorkHandle exec, StreamHandle stream) override;
  void destroy_exec(WorkHandle exec) noexcept override;
  uint64_t free_device_bytes(ContextHandle context) override;
  void* allocate_pinned(ContextHandle context, size_t bytes) override;
  int priority_of(StreamHandle stream) override;
  bool is_idle(StreamHandle stream) override;
  bool mark_all_work(ContextHandle context, EventHandle event) noexcept override;
  void order_behind(StreamHandle stream, EventHandle event) noexcept override;
  void await(StreamHandle stream) noexcept override;

 private:
  Driver& driver_;
  const GraphCalls& calls_;
};

}  // namespace gtime::cuda
