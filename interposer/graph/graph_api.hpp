#pragma once

// The graph calls that the shim needs from a GPU runtime, besides those of Vendor. As there, no
// call may wait for the GPU unless it says so. One that returns no status throws CannotInstrument
// if the runtime refuses it.

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "record/schema/whole_reason.hpp"
#include "vendor/launch.hpp"

namespace gtime {

using GraphHandle = void*;  // not executable; an executable graph is a WorkHandle

// Thrown when a graph can be timed only as a whole, and not kernel by kernel.
struct CannotInstrument {
  WholeReason reason = WholeReason::driver_refused;
};

enum class NodeKind : uint8_t { kernel, transfer, child, other };

struct NodeInfo {
  NodeKind kind = NodeKind::other;
  WorkHandle kernel = nullptr;
  WorkHandle library_kernel = nullptr;  // the same in every context, if it came from a library
  Shape shape;
  ContextHandle context = nullptr;  // null if unknown
  GraphHandle child = nullptr;
  std::optional<Launch> transfer;
  std::vector<GraphHandle> bodies;  // of a conditional node, where known
  std::optional<WholeReason> whole_reason;
};

struct GraphKernel {
  std::string name;                     // mangled; empty if unknown
  std::array<const void*, 2> owners{};  // its module and its library, where known
  std::optional<Resources> resources;
};

enum class EdgeKind : uint8_t {
  ordinary,
  programmatic,  // the second kernel may start once the first lets it
  after_start,   // the same, once all blocks of the first have started
  other,
};

struct Edge {
  NodeHandle from = nullptr;
  NodeHandle to = nullptr;
  EdgeKind kind = EdgeKind::ordinary;
};

struct InstantiationFlags {
  uint64_t flags = 0;  // the vendor's
  bool has_node_priorities = false;
};

// Repeats a change of one node: on an executable graph, or on a plain one if `exec` is null.
using NodeChange = std::function<void(WorkHandle exec, NodeHandle node)>;

class GraphEditor;

class GraphReader {
 public:
  virtual ~GraphReader() = default;

  // In the order in which they were added.
  virtual std::vector<NodeHandle> nodes(GraphHandle graph) = 0;
  virtual NodeInfo describe(NodeHandle node) = 0;
  virtual GraphKernel describe_kernel(const NodeInfo& node) = 0;
  // Appends the edges into the node, in the order in which they were given. Not called for a
  // runtime that pairs by order and has no editor.
  virtual void add_edges_into(NodeHandle node, std::vector<Edge>& edges) = 0;
  // Whether an update of a whole graph pairs nodes by their order, rather than by their edges.
  virtual bool pairs_by_order() const = 0;
  // Throws CannotInstrument if no graph can be cloned, now or later.
  virtual GraphEditor& editor() = 0;
};

class GraphEditor {
 public:
  virtual ~GraphEditor() = default;

  virtual GraphHandle clone(GraphHandle graph) = 0;
  virtual NodeHandle find_in_clone(NodeHandle original, GraphHandle clone) = 0;
  virtual GraphHandle child_of(NodeHandle node) = 0;
  virtual void set_child(NodeHandle node, GraphHandle child) = 0;
  virtual NodeHandle add_event_node(GraphHandle graph, EventHandle event) = 0;
  // Of the highest priority. Without a ring, the empty kernel.
  virtual NodeHandle add_stamp_node(GraphHandle graph, const StampModule& module,
                                    const StampRing* ring) = 0;
  virtual void set_priority(NodeHandle kernel_node, int priority) = 0;
  // Returns the empty node that takes its place, without its edges.
  virtual NodeHandle make_empty(GraphHandle graph, NodeHandle node) = 0;
  virtual void add_edges(GraphHandle graph, std::span<const Edge> edges) = 0;
  virtual void remove_edges(GraphHandle graph, std::span<const Edge> edges) = 0;
  virtual void destroy_graph(GraphHandle graph) noexcept = 0;

  // It may wait for the GPU.
  virtual WorkHandle instantiate(GraphHandle graph, uint64_t flags, bool with_node_priorities,
                                 ContextHandle context) = 0;
  virtual void update_exec(WorkHandle exec, GraphHandle graph) = 0;
  virtual void set_node_event(WorkHandle exec, NodeHandle event_node, EventHandle event) = 0;
  virtual void upload(WorkHandle exec, StreamHandle stream) = 0;
  virtual void destroy_exec(WorkHandle exec) noexcept = 0;

  virtual uint64_t free_device_bytes(ContextHandle context) = 0;
  // It ends with the context.
  virtual void* allocate_pinned(ContextHandle context, size_t bytes) = 0;
  virtual int priority_of(StreamHandle stream) = 0;
  virtual bool is_idle(StreamHandle stream) = 0;
  // Makes the event stand for all the work that the context has now, if the runtime can.
  virtual bool mark_all_work(ContextHandle context, EventHandle event) noexcept = 0;
  // These two keep a result right, and so wait for the GPU if nothing else works.
  virtual void order_behind(StreamHandle stream, EventHandle event) noexcept = 0;
  virtual void await(StreamHandle stream) noexcept = 0;
};

}  // namespace gtime
