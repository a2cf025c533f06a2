#include "graph/instrumented_graph.hpp"

#include <utility>

namespace gtime {
namespace {

// For each node, event nodes too, as measured on an H100: the clone, the executable graph and its
// part on the device.
constexpr uint64_t kInstrumentedBytesPerNode = 9 << 10;
// An instrumented graph must not be why the program's next allocation fails.
constexpr uint64_t kDeviceHeadroomBytes = uint64_t{256} << 20;

bool is_timed_kernel(const GraphNode& node) {
  return node.kind == NodeKind::kernel && node.is_enabled;
}

// Whether the event node after the previous kernel also serves as this kernel's start.
bool shares_event_node(const GraphLayout& layout, const GraphNode& node) {
  if (node.dependencies.size() != 1) return false;
  const GraphNode& before = layout.nodes[node.dependencies[0].node];
  return is_timed_kernel(before) && before.dependents == 1;
}

uint64_t instrumented_bytes(const GraphLayout& layout) {
  return kInstrumentedBytesPerNode * (layout.nodes.size() + count_event_nodes(layout));
}

const GraphClone& if_device_has_room(const GraphClone& source, const GraphLayout& layout,
                                     ContextHandle context) {
  if (source.editor.free_device_bytes(context) <
      kDeviceHeadroomBytes + instrumented_bytes(layout)) {
    throw CannotInstrument{WholeReason::device_memory};
  }
  return source;
}

}  // namespace

uint32_t count_event_nodes(const GraphLayout& layout) {
  uint32_t count = 0;
  for (const GraphNode& node : layout.nodes) {
    if (is_timed_kernel(node)) count += shares_event_node(layout, node) ? 1 : 2;
  }
  return count;
}

InstrumentedGraph::InstrumentedGraph(const GraphClone& source, const GraphLayout& layout,
                                     uint64_t flags, Context& context, const Settings& settings)
    : memory_(MemoryReservation::kInstrumented, instrumented_bytes(layout), settings),
      clone_(source.editor, if_device_has_room(source, layout, context.handle).graph(), layout,
             source.nodes()),
      brackets_(layout.nodes.size()) {
  // An event node cannot be made without an event, though each launch brings its own.
  const std::vector<EventHandle> events = context.replays.take_events(count_event_nodes(layout));
  context.replays.give_back(events);
  if (events.size() < count_event_nodes(layout)) throw CannotInstrument();
  for (size_t level = 0; level < layout.levels.size(); ++level) instrument(layout, level, events);
  exec_ = clone_.editor.instantiate(clone_.graph(), flags, context.handle);
}

InstrumentedGraph::~InstrumentedGraph() {
  if (exec_ != nullptr) clone_.editor.destroy_exec(exec_);
}

void InstrumentedGraph::instrument(const GraphLayout& layout, size_t level,
                                   std::span<const EventHandle> events) {
  GraphHandle graph = clone_.graph_of(layout, level);
  const auto add_event_node = [&] {
    event_nodes_.push_back(clone_.editor.add_event_node(graph, events[event_nodes_.size()]));
    return static_cast<uint32_t>(event_nodes_.size() - 1);
  };
  const auto is_kernel = [&](uint32_t i) { return is_timed_kernel(layout.nodes[i]); };
  const uint32_t begin = layout.levels[level].begin;
  const uint32_t end = layout.levels[level].end;

  std::vector<Edge> added;
  for (uint32_t i = begin; i < end; ++i) {
    // Driver 580 can fault on a graph with disabled nodes, perhaps where the original does not.
    if (!layout.nodes[i].is_enabled) clone_.make_empty(graph, i);
    if (!is_kernel(i)) continue;
    if (!shares_event_node(layout, layout.nodes[i])) brackets_[i].start = add_event_node();
    brackets_[i].stop = add_event_node();
    added.push_back({node(i), event_nodes_[brackets_[i].stop]});
  }
  // Left in place, the old edges would make the driver spread a chain over several queues.
  std::vector<Edge> removed;
  for (uint32_t i = begin; i < end; ++i) {
    const GraphNode& dependent = layout.nodes[i];
    const bool shares = is_kernel(i) && shares_event_node(layout, dependent);
    if (shares) brackets_[i].start = brackets_[dependent.dependencies[0].node].stop;
    NodeHandle entry = is_kernel(i) ? event_nodes_[brackets_[i].start] : node(i);
    if (is_kernel(i)) added.push_back({entry, node(i)});
    for (const auto& [from, data] : dependent.dependencies) {
      const bool is_there = dependent.is_enabled && layout.nodes[from].is_enabled;
      if (is_there && !is_kernel(i) && !is_kernel(from)) continue;
      if (is_there) removed.push_back({node(from), node(i), data});
      if (shares) continue;
      added.push_back({is_kernel(from) ? event_nodes_[brackets_[from].stop] : node(from), entry});
    }
  }
  if (!removed.empty()) clone_.editor.remove_edges(graph, removed);
  if (!added.empty()) clone_.editor.add_edges(graph, added);
}

void InstrumentedGraph::set_events(std::span<const EventHandle> events) {
  for (size_t i = 0; i < event_nodes_.size(); ++i)
    clone_.editor.set_node_event(exec_, event_nodes_[i], events[i]);
}

void InstrumentedGraph::upload_once(StreamHandle stream) {
  if (!std::exchange(is_uploaded_, true)) clone_.editor.upload(exec_, stream);
}

void InstrumentedGraph::abandon() {
  exec_ = nullptr;
  clone_.abandon();
}

}  // namespace gtime
