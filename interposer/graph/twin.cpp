#include "graph/twin.hpp"

#include <algorithm>
#include <utility>

namespace gtime {
namespace {

// For each node and each stamp, as measured on an H100: the clone, the executable graph and its
// part on the device.
constexpr uint64_t kTwinBytesPerNode = 9 << 10;
// A twin must not be why the program's next allocation fails.
constexpr uint64_t kDeviceHeadroomBytes = uint64_t{256} << 20;

bool is_stamped(const GraphNode& node) { return node.kind == NodeKind::kernel && node.is_enabled; }

// Whether the stamp after the kernel before it is also the one before this kernel.
bool shares_stamp(const Layout& layout, const GraphNode& node) {
  if (node.dependencies.size() != 1) return false;
  const GraphNode& before = layout.nodes[node.dependencies[0].node];
  return is_stamped(before) && before.dependents == 1;
}

uint64_t twin_bytes(const Layout& layout) {
  return kTwinBytesPerNode * (layout.nodes.size() + count_stamps(layout));
}

const GraphCopy& if_device_has_room(const GraphCopy& source, const Layout& layout,
                                    ContextHandle context) {
  if (source.copier.free_device_bytes(context) < kDeviceHeadroomBytes + twin_bytes(layout)) {
    throw WholeOnly{WholeReason::device_memory};
  }
  return source;
}

}  // namespace

uint32_t count_stamps(const Layout& layout) {
  uint32_t count = 0;
  for (const GraphNode& node : layout.nodes) {
    if (is_stamped(node)) count += shares_stamp(layout, node) ? 1 : 2;
  }
  return count;
}

Twin::Twin(const GraphCopy& source, const Layout& layout, uint64_t flags, Context& context,
           const Settings& settings)
    : memory_(MemoryClaim::kTwins, twin_bytes(layout), settings),
      copy_(source.copier, if_device_has_room(source, layout, context.handle).graph(), layout,
            source.nodes()),
      stamps_by_node_(layout.nodes.size()) {
  // A stamp cannot be made without an event, though each launch brings its own.
  const std::vector<EventHandle> events = context.replays.take_events(count_stamps(layout));
  context.replays.give_back(events);
  if (events.size() < count_stamps(layout)) throw WholeOnly();
  for (size_t level = 0; level < layout.levels.size(); ++level) instrument(layout, level, events);
  exec_ = copy_.copier.instantiate(copy_.graph(), flags, context.handle);
}

Twin::~Twin() {
  if (exec_ != nullptr) copy_.copier.destroy_exec(exec_);
}

void Twin::instrument(const Layout& layout, size_t level, std::span<const EventHandle> events) {
  GraphHandle graph = copy_.graph_of(layout, level);
  const auto add_stamp = [&] {
    stamps_.push_back(copy_.copier.add_stamp(graph, events[stamps_.size()]));
    return static_cast<uint32_t>(stamps_.size() - 1);
  };
  const auto is_kernel = [&](uint32_t i) { return is_stamped(layout.nodes[i]); };
  const uint32_t begin = layout.levels[level].begin;
  const uint32_t end = layout.levels[level].end;

  std::vector<Edge> added;
  for (uint32_t i = begin; i < end; ++i) {
    // Driver 580 can fault on a graph with disabled nodes, perhaps where the original does not.
    if (!layout.nodes[i].is_enabled) copy_.make_empty(graph, i);
    if (!is_kernel(i)) continue;
    if (!shares_stamp(layout, layout.nodes[i])) stamps_by_node_[i].start = add_stamp();
    stamps_by_node_[i].stop = add_stamp();
    added.push_back({node(i), stamps_[stamps_by_node_[i].stop]});
  }
  // Left in place, the old edges would make the driver spread a chain over several queues.
  std::vector<Edge> removed;
  for (uint32_t i = begin; i < end; ++i) {
    const GraphNode& dependent = layout.nodes[i];
    const bool shares = is_kernel(i) && shares_stamp(layout, dependent);
    if (shares) stamps_by_node_[i].start = stamps_by_node_[dependent.dependencies[0].node].stop;
    NodeHandle entry = is_kernel(i) ? stamps_[stamps_by_node_[i].start] : node(i);
    if (is_kernel(i)) added.push_back({entry, node(i)});
    for (const auto& [from, data] : dependent.dependencies) {
      const bool is_there = dependent.is_enabled && layout.nodes[from].is_enabled;
      if (is_there && !is_kernel(i) && !is_kernel(from)) continue;
      if (is_there) removed.push_back({node(from), node(i), data});
      if (shares) continue;
      added.push_back({is_kernel(from) ? stamps_[stamps_by_node_[from].stop] : node(from), entry});
    }
  }
  if (!removed.empty()) copy_.copier.remove_edges(graph, removed);
  if (!added.empty()) copy_.copier.add_edges(graph, added);
}

void Twin::set_events(std::span<const EventHandle> events) {
  for (size_t i = 0; i < stamps_.size(); ++i) copy_.copier.set_stamp(exec_, stamps_[i], events[i]);
}

void Twin::upload_once(StreamHandle stream) {
  if (!std::exchange(is_uploaded_, true)) copy_.copier.upload(exec_, stream);
}

void Twin::abandon() {
  exec_ = nullptr;
  copy_.abandon();
}

}  // namespace gtime
