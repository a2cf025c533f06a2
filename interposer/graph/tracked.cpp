#include "graph/tracked.hpp"

#include <algorithm>
#include <utility>

#include "os/host.hpp"

namespace gtime {
namespace {

// As measured on an H100.
constexpr uint64_t kCopyBytesPerNode = 2 << 10;
constexpr int64_t kFirstSampleNsPerNode = 30'000;
constexpr size_t kMaxRosters = 64;
// So many updates of the whole graph in a row, with no more replays than this between them, are a
// habit: the next one is sure to come.
constexpr uint32_t kUpdatesOfHabit = 8;
constexpr uint32_t kReplaysWithinHabit = 4;

}  // namespace

TrackedGraph::TrackedGraph(GraphReader& owner, const Settings& settings, Layout layout,
                           uint64_t flags)
    : reader(owner),
      commands(static_cast<uint32_t>(layout.nodes.size()) + count_stamps(layout)),
      has_branches(layout.has_branches()),
      pace(settings, kFirstSampleNsPerNode * static_cast<int64_t>(layout.nodes.size() + 4),
           monotonic_now_ns()),
      settings_(settings),
      flags_(flags),
      layout_(std::move(layout)) {}

void TrackedGraph::copy_from(GraphHandle source, std::span<const NodeHandle> nodes) {
  GraphCopier& copier = reader.copier();
  copy_memory_.emplace(MemoryClaim::kCopies, kCopyBytesPerNode * nodes.size(), settings_);
  copy_.emplace(copier, source, layout_, nodes);
}

void TrackedGraph::drop_copy() {
  twin_.reset();
  copy_.reset();
  copy_memory_.reset();
}

void TrackedGraph::retire(WholeReason reason) {
  // This one also casts doubt on the counts.
  if (!retired_ || reason == WholeReason::unknown_update) retired_ = reason;
  drop_copy();
}

void TrackedGraph::abandon() {
  if (twin_) twin_->abandon();
  if (copy_) copy_->abandon();
  retire(WholeReason::unloaded);
}

uint32_t TrackedGraph::place_of(NodeHandle node) {
  if (places_.empty()) {
    for (uint32_t i = 0; i < layout_.nodes.size(); ++i) places_[layout_.nodes[i].handle] = i;
  }
  const auto known = places_.find(node);
  if (known == places_.end()) throw WholeOnly{WholeReason::unknown_update};
  return known->second;
}

void TrackedGraph::check_pairing() const {
  if (!is_pairing_certain_) throw WholeOnly{WholeReason::ambiguous_update};
}

void TrackedGraph::set_kernel(GraphNode& node, std::shared_ptr<const GraphKernel> kernel,
                              const Shape& shape) {
  const bool is_other_kernel = kernel->name != node.kernel->name;
  if (is_other_kernel || shape != node.shape) rosters_.clear();
  if (is_other_kernel || kernel->owners != node.kernel->owners) node.kernel = std::move(kernel);
  node.shape = shape;
}

void TrackedGraph::take_kernels(const Layout& update, const Pairing& pairing) {
  for (size_t i = 0; i < update.nodes.size(); ++i) {
    const GraphNode& fresh = update.nodes[i];
    GraphNode& node = layout_.nodes[pairing.places[i]];
    if (fresh.kernel) set_kernel(node, fresh.kernel, fresh.shape);
    if (std::exchange(node.stack, fresh.stack) != fresh.stack) rosters_.clear();
  }
}

void TrackedGraph::follow_node(NodeHandle node, const std::optional<NodeInfo>& kernel,
                               const NodeChange& change) {
  const uint32_t place = place_of(node);
  if (kernel && layout_.nodes[place].kernel) {
    set_kernel(layout_.nodes[place], std::make_shared<GraphKernel>(reader.describe_kernel(*kernel)),
               kernel->shape);
  }
  check_pairing();
  if (copy_) change(nullptr, copy_->nodes()[place]);
  if (twin_ && layout_.nodes[place].is_enabled) change(twin_->exec(), twin_->node(place));
}

void TrackedGraph::follow_enabled(NodeHandle node, bool enabled) {
  const bool was_enabled = std::exchange(layout_.nodes[place_of(node)].is_enabled, enabled);
  check_pairing();
  if (enabled != was_enabled) twin_.reset();
}

void TrackedGraph::follow_child(NodeHandle node, GraphHandle child) {
  const uint32_t place = place_of(node);
  const Layout update = read_layout(reader, child);
  const std::optional<Pairing> pairing =
      layout_.nodes[place].kind == NodeKind::child
          ? pair_by_order(layout_, layout_.nodes[place].child_level, update)
          : std::nullopt;
  if (!pairing) throw WholeOnly{WholeReason::unknown_update};
  take_kernels(update, *pairing);
  check_pairing();
  twin_.reset();
  if (copy_) copy_->replace_child(reader, place, child, *pairing);
}

// Cloning a graph costs about as much as updating one, too much for a program that does so for
// every replay.
bool TrackedGraph::is_copy_worthwhile() {
  const bool is_frequent = std::exchange(replays_since_update_, 0) <= kReplaysWithinHabit;
  frequent_updates_ = is_frequent ? std::min(frequent_updates_ + 1, kUpdatesOfHabit) : 0;
  return frequent_updates_ < kUpdatesOfHabit || settings_.graphs == GraphMode::every ||
         order.last == Order::Last::nothing || order.last == Order::Last::fenced_original;
}

void TrackedGraph::follow_graph(GraphHandle source, bool by_order) {
  Layout update = read_layout(reader, source);
  const std::optional<Pairing> pairing = by_order || reader.pairs_by_order()
                                             ? pair_by_order(layout_, 0, update)
                                             : pair_by_edges(layout_, update);
  const bool has_disabled = !std::ranges::all_of(layout_.nodes, &GraphNode::is_enabled);
  drop_copy();
  if (!pairing) {
    // Its kernels are known, but no longer which of the program's handles means which.
    for (GraphNode& node : update.nodes) node.handle = nullptr;
    layout_ = std::move(update);
    places_.clear();
    rosters_.clear();
    throw WholeOnly{has_disabled ? WholeReason::unknown_update : WholeReason::ambiguous_update};
  }
  take_kernels(update, *pairing);
  is_pairing_certain_ = is_pairing_certain_ && pairing->is_certain;
  if (has_disabled) check_pairing();
  if (update.obstacle) throw WholeOnly{*update.obstacle};
  if (retired_ || !is_copy_worthwhile()) return;
  std::vector<NodeHandle> nodes(update.nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) nodes[pairing->places[i]] = update.nodes[i].handle;
  copy_from(source, nodes);
}

void TrackedGraph::before_unload(const void* owner) const {
  const auto is_its = [&](const GraphNode& node) {
    return node.kernel && std::ranges::count(node.kernel->owners, owner) > 0;
  };
  if (copy_ && std::ranges::any_of(layout_.nodes, is_its)) throw WholeOnly{WholeReason::unloaded};
}

const Roster& TrackedGraph::roster(SiteCache& cache, const Site& site) {
  const std::tuple key(&cache.outbox, site.lane, site.origin.bits());
  if (rosters_.size() >= kMaxRosters && !rosters_.contains(key)) rosters_.clear();
  return rosters_.try_emplace(key, cache, site, layout_, seen_).first->second;
}

std::optional<WholeReason> TrackedGraph::whole_reason() const {
  if (retired_ || copy_ || replays_since_update_ <= kReplaysWithinHabit) return retired_;
  return WholeReason::frequent_updates;
}

void TrackedGraph::trim() {
  if (MemoryClaim::is_nearly_full(MemoryClaim::kTwins, settings_)) twin_.reset();
}

}  // namespace gtime
