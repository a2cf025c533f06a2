#include "graph/tracked_graph.hpp"

#include <algorithm>
#include <utility>

#include "os/host.hpp"

namespace gtime {
namespace {

// As measured on an H100.
constexpr uint64_t kCloneBytesPerNode = 2 << 10;
constexpr int64_t kFirstSampleNsPerNode = 30'000;
constexpr size_t kMaxCounterSets = 64;
// After so many updates of the whole graph in a row, with no more replays than this between them,
// the next one is sure to come.
constexpr uint32_t kFrequentUpdates = 8;
constexpr uint32_t kMaxReplaysBetweenFrequentUpdates = 4;

}  // namespace

TrackedGraph::TrackedGraph(GraphReader& graph_reader, const Settings& settings, GraphLayout layout,
                           uint64_t flags)
    : reader(graph_reader),
      commands(static_cast<uint32_t>(layout.nodes.size()) + count_event_nodes(layout)),
      has_branches(layout.has_branches()),
      sampler(settings, kFirstSampleNsPerNode * static_cast<int64_t>(layout.nodes.size() + 4),
              monotonic_now_ns()),
      settings_(settings),
      flags_(flags),
      layout_(std::move(layout)) {}

void TrackedGraph::clone_from(GraphHandle source, std::span<const NodeHandle> nodes) {
  GraphEditor& editor = reader.editor();
  clone_memory_.emplace(MemoryReservation::kClones, kCloneBytesPerNode * nodes.size(), settings_);
  clone_.emplace(editor, source, layout_, nodes);
}

void TrackedGraph::drop_clone() {
  instrumented_.reset();
  clone_.reset();
  clone_memory_.reset();
}

void TrackedGraph::retire(WholeReason reason) {
  // This one also casts doubt on the counts.
  if (!retired_ || reason == WholeReason::unknown_update) retired_ = reason;
  drop_clone();
}

void TrackedGraph::abandon() {
  if (instrumented_) instrumented_->abandon();
  if (clone_) clone_->abandon();
  retire(WholeReason::unloaded);
}

uint32_t TrackedGraph::index_of(NodeHandle node) {
  if (indices_.empty()) {
    for (uint32_t i = 0; i < layout_.nodes.size(); ++i) indices_[layout_.nodes[i].handle] = i;
  }
  const auto known = indices_.find(node);
  if (known == indices_.end()) throw CannotInstrument{WholeReason::unknown_update};
  return known->second;
}

void TrackedGraph::check_pairing() const {
  if (!is_pairing_certain_) throw CannotInstrument{WholeReason::ambiguous_update};
}

void TrackedGraph::set_kernel(GraphNode& node, std::shared_ptr<const GraphKernel> kernel,
                              const Shape& shape) {
  const bool is_other_kernel = kernel->name != node.kernel->name;
  if (is_other_kernel || shape != node.shape) counters_.clear();
  if (is_other_kernel || kernel->owners != node.kernel->owners) node.kernel = std::move(kernel);
  node.shape = shape;
}

void TrackedGraph::take_kernels(const GraphLayout& update, const Pairing& pairing) {
  for (size_t i = 0; i < update.nodes.size(); ++i) {
    const GraphNode& fresh = update.nodes[i];
    GraphNode& node = layout_.nodes[pairing.indices[i]];
    if (fresh.kernel) set_kernel(node, fresh.kernel, fresh.shape);
    if (std::exchange(node.stack, fresh.stack) != fresh.stack) counters_.clear();
  }
}

void TrackedGraph::follow_node(NodeHandle node, const std::optional<NodeInfo>& kernel,
                               const NodeChange& change) {
  const uint32_t index = index_of(node);
  if (kernel && layout_.nodes[index].kernel) {
    set_kernel(layout_.nodes[index], std::make_shared<GraphKernel>(reader.describe_kernel(*kernel)),
               kernel->shape);
  }
  check_pairing();
  if (clone_) change(nullptr, clone_->nodes()[index]);
  if (instrumented_ && layout_.nodes[index].is_enabled)
    change(instrumented_->exec(), instrumented_->node(index));
}

void TrackedGraph::follow_enabled(NodeHandle node, bool enabled) {
  const bool was_enabled = std::exchange(layout_.nodes[index_of(node)].is_enabled, enabled);
  check_pairing();
  if (enabled != was_enabled) instrumented_.reset();
}

void TrackedGraph::follow_child(NodeHandle node, GraphHandle child) {
  const uint32_t index = index_of(node);
  const GraphLayout update = read_layout(reader, child);
  const std::optional<Pairing> pairing =
      layout_.nodes[index].kind == NodeKind::child
          ? pair_by_order(layout_, layout_.nodes[index].child_level, update)
          : std::nullopt;
  if (!pairing) throw CannotInstrument{WholeReason::unknown_update};
  take_kernels(update, *pairing);
  check_pairing();
  instrumented_.reset();
  if (clone_) clone_->replace_child(reader, index, child, *pairing);
}

// Cloning a graph costs about as much as updating one, too much for a program that does so for
// every replay.
bool TrackedGraph::is_clone_worthwhile() {
  const bool is_frequent =
      std::exchange(replays_since_update_, 0) <= kMaxReplaysBetweenFrequentUpdates;
  frequent_updates_ = is_frequent ? std::min(frequent_updates_ + 1, kFrequentUpdates) : 0;
  return frequent_updates_ < kFrequentUpdates || settings_.graphs == GraphMode::every ||
         order.last == Order::Last::nothing || order.last == Order::Last::fenced_original;
}

void TrackedGraph::follow_graph(GraphHandle source, bool by_order) {
  GraphLayout update = read_layout(reader, source);
  const std::optional<Pairing> pairing = by_order || reader.pairs_by_order()
                                             ? pair_by_order(layout_, 0, update)
                                             : pair_by_edges(layout_, update);
  const bool has_disabled = !std::ranges::all_of(layout_.nodes, &GraphNode::is_enabled);
  drop_clone();
  if (!pairing) {
    // Its kernels are known, but no longer which of the program's handles means which.
    for (GraphNode& node : update.nodes) node.handle = nullptr;
    layout_ = std::move(update);
    indices_.clear();
    counters_.clear();
    throw CannotInstrument{has_disabled ? WholeReason::unknown_update
                                        : WholeReason::ambiguous_update};
  }
  take_kernels(update, *pairing);
  is_pairing_certain_ = is_pairing_certain_ && pairing->is_certain;
  if (has_disabled) check_pairing();
  if (update.whole_reason) throw CannotInstrument{*update.whole_reason};
  if (retired_ || !is_clone_worthwhile()) return;
  std::vector<NodeHandle> nodes(update.nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) nodes[pairing->indices[i]] = update.nodes[i].handle;
  clone_from(source, nodes);
}

void TrackedGraph::before_unload(const void* module_or_library) const {
  const auto is_its = [&](const GraphNode& node) {
    return node.kernel && std::ranges::count(node.kernel->owners, module_or_library) > 0;
  };
  if (clone_ && std::ranges::any_of(layout_.nodes, is_its))
    throw CannotInstrument{WholeReason::unloaded};
}

const GraphCounters& TrackedGraph::counters(ThreadState& thread, const CachedLaunch& cached) {
  const std::tuple key(&thread.buffer, cached.stream_uid(), cached.origin.bits());
  if (counters_.size() >= kMaxCounterSets && !counters_.contains(key)) counters_.clear();
  return counters_.try_emplace(key, thread.cache, cached, layout_, seen_).first->second;
}

std::optional<WholeReason> TrackedGraph::whole_reason() const {
  if (retired_ || clone_ || replays_since_update_ <= kMaxReplaysBetweenFrequentUpdates)
    return retired_;
  return WholeReason::frequent_updates;
}

void TrackedGraph::trim() {
  if (MemoryReservation::is_nearly_full(MemoryReservation::kInstrumented, settings_))
    instrumented_.reset();
}

}  // namespace gtime
