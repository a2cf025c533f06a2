#include "graph/tracked_graph.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "os/host.hpp"
#include "results/row_tag.hpp"

namespace gtime {
namespace {

// As measured on an H100.
constexpr uint64_t kCloneBytesPerNode = 2 << 10;
constexpr size_t kMaxCounterSets = 64;
// After so many updates of the whole graph in a row, with no more replays than this between them,
// and so much time spent on cloning for them, the next one is sure to come.
constexpr int64_t kFrequentCloningNs = 20'000'000;
constexpr uint32_t kFrequentUpdates = 8;
constexpr uint32_t kMaxReplaysBetweenFrequentUpdates = 4;

// So that two runs of a program, and the ranks of a job, have their first samples in the same
// replays.
uint64_t next_seed() {
  static constinit std::atomic<uint64_t> graphs = 0;
  return ++graphs;
}

}  // namespace

TrackedGraph::TrackedGraph(GraphReader& graph_reader, const Settings& settings, GraphLayout layout,
                           InstantiationFlags flags)
    : reader(graph_reader),
      sampler(settings, next_seed()),
      instrumenter(settings, flags),
      settings_(settings),
      layout_(std::move(layout)) {}

void TrackedGraph::clone_from(GraphHandle source, std::span<const NodeHandle> nodes) {
  GraphEditor& editor = reader.editor();
  clone_memory_.emplace(MemoryReservation::kClones, kCloneBytesPerNode * nodes.size(), settings_);
  clone_.emplace(editor, source, layout_, nodes);
}

void TrackedGraph::drop_clone() {
  clone_.reset();
  clone_memory_.reset();
}

void TrackedGraph::retire(WholeReason reason) {
  // This one also casts doubt on the counts.
  if (!retired_ || reason == WholeReason::unknown_update) retired_ = reason;
  instrumenter.reset();
  drop_clone();
}

void TrackedGraph::abandon() {
  if (instrumenter.get()) instrumenter.get()->abandon();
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
  sampler.note_update();
  node.was_updated_while_disabled = !node.is_enabled;
  const bool is_other_kernel = kernel->name != node.kernel->name;
  if (is_other_kernel || shape != node.shape) {
    counters_.clear();
    sampler.note_change();
  }
  if (is_other_kernel || kernel->owners != node.kernel->owners) node.kernel = std::move(kernel);
  node.shape = shape;
}

void TrackedGraph::set_transfer(GraphNode& node, std::shared_ptr<const Launch> transfer) {
  if (transfer->work != node.transfer->work || transfer->shape != node.transfer->shape)
    counters_.clear();
  node.transfer = std::move(transfer);
}

void TrackedGraph::take_work(const GraphLayout& update, const Pairing& pairing) {
  for (size_t i = 0; i < update.nodes.size(); ++i) {
    const GraphNode& fresh = update.nodes[i];
    GraphNode& node = layout_.nodes[pairing.indices[i]];
    if (fresh.kernel) set_kernel(node, fresh.kernel, fresh.shape);
    if (fresh.transfer) set_transfer(node, fresh.transfer);
    // A program that captures again and again gets stacks for only some of its captures.
    CaptureOrigin origin = fresh.origin;
    if (origin.stack == 0) origin.stack = node.origin.stack;
    if (std::exchange(node.origin, origin) != origin) counters_.clear();
  }
}

void TrackedGraph::follow_node(NodeHandle node, const std::optional<NodeInfo>& work,
                               const NodeChange& change) {
  const auto in_body = std::ranges::find(layout_.in_bodies, node, &GraphNode::handle);
  if (work && in_body != layout_.in_bodies.end())
    return set_kernel(*in_body, std::make_shared<GraphKernel>(reader.describe_kernel(*work)),
                      work->shape);
  const uint32_t index = index_of(node);
  GraphNode& known = layout_.nodes[index];
  if (work && known.kernel)
    set_kernel(known, std::make_shared<GraphKernel>(reader.describe_kernel(*work)), work->shape);
  if (work && work->transfer && known.transfer)
    set_transfer(known, std::make_shared<Launch>(*work->transfer));
  check_pairing();
  if (clone_) change(nullptr, clone_->nodes()[index]);
  if (known.is_enabled) instrumenter.follow_node(index, change);
}

void TrackedGraph::follow_enabled(NodeHandle node, bool enabled) {
  if (std::exchange(layout_.nodes[index_of(node)].is_enabled, enabled) != enabled) {
    counters_.clear();
    instrumenter.reset();
  }
  check_pairing();
}

void TrackedGraph::follow_child(NodeHandle node, GraphHandle child) {
  const uint32_t index = index_of(node);
  const GraphLayout update = read_layout(reader, child, !reader.pairs_by_order());
  const std::optional<Pairing> pairing =
      layout_.nodes[index].kind == NodeKind::child
          ? pair_by_order(layout_, layout_.nodes[index].child_level, update)
          : std::nullopt;
  if (!pairing) throw CannotInstrument{WholeReason::unknown_update};
  take_work(update, *pairing);
  check_pairing();
  instrumenter.mark_outdated();
  if (clone_) clone_->replace_child(reader, index, child, *pairing);
}

// Cloning a graph costs about as much as updating one, too much for a program that does so for
// every replay.
bool TrackedGraph::is_clone_worthwhile() {
  const bool is_frequent =
      std::exchange(replays_since_update_, 0) <= kMaxReplaysBetweenFrequentUpdates;
  frequent_updates_ = is_frequent ? std::min(frequent_updates_ + 1, kFrequentUpdates) : 0;
  if (!is_frequent) cloning_ns_ = 0;
  return !is_updated_often() || settings_.graphs == GraphMode::every || expects_sample() ||
         sampler.times->replays == 0;
}

bool TrackedGraph::is_updated_often() const {
  return frequent_updates_ >= kFrequentUpdates && cloning_ns_ >= kFrequentCloningNs;
}

void TrackedGraph::follow_graph(GraphHandle source, bool by_order) {
  GraphLayout update = read_layout(reader, source, !reader.pairs_by_order());
  const std::optional<Pairing> pairing = by_order || reader.pairs_by_order()
                                             ? pair_by_order(layout_, 0, update)
                                             : pair_by_edges(layout_, update);
  const bool has_disabled = !std::ranges::all_of(layout_.nodes, &GraphNode::is_enabled);
  drop_clone();
  instrumenter.mark_outdated();
  if (!pairing) {
    // Its kernels are known, but no longer which of the program's handles means which.
    if (reader.pairs_by_order()) update = read_layout(reader, source);
    for (GraphNode& node : update.nodes) node.handle = nullptr;
    layout_ = std::move(update);
    indices_.clear();
    counters_.clear();
    throw CannotInstrument{has_disabled ? WholeReason::unknown_update
                                        : WholeReason::ambiguous_update};
  }
  take_work(update, *pairing);
  is_pairing_certain_ = is_pairing_certain_ && pairing->is_certain;
  if (has_disabled) check_pairing();
  if (update.whole_reason) throw CannotInstrument{*update.whole_reason};
  if (retired_ || !is_clone_worthwhile()) return;
  std::vector<NodeHandle> nodes(update.nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) nodes[pairing->indices[i]] = update.nodes[i].handle;
  const int64_t began_ns = monotonic_now_ns();
  clone_from(source, nodes);
  cloning_ns_ += monotonic_now_ns() - began_ns;
}

void TrackedGraph::before_unload(const void* module_or_library) {
  const auto is_its = [&](const GraphNode& node) {
    return node.kernel && std::ranges::count(node.kernel->owners, module_or_library) > 0;
  };
  // An outdated one may hold kernels that the layout no longer has.
  instrumenter.reset_if_outdated();
  if (!retired_ && std::ranges::any_of(layout_.nodes, is_its))
    throw CannotInstrument{WholeReason::unloaded};
}

const GraphCounters& TrackedGraph::counters(ThreadState& thread, const CachedLaunch& cached,
                                            bool has_timestamps) {
  // Each recording needs a sample of its own, and the reason if there is none.
  if (const uint32_t changes = thread.origins.recording().changes; changes > attachment_changes_) {
    attachment_changes_ = changes;
    counters_.clear();
    seen_.clear();
    recorded_reason = {};
  }
  const std::tuple key(&thread.buffer, cached.stream_uid(), cached.origin.bits(),
                       tag_of(cached.row), has_timestamps);
  if (counters_.size() >= kMaxCounterSets && !counters_.contains(key)) counters_.clear();
  const size_t kernels = seen_.size();
  const GraphCounters& counters =
      counters_.try_emplace(key, thread, cached, layout_, seen_, has_timestamps).first->second;
  if (seen_.size() > kernels) sampler.note_new_kernel();
  return counters;
}

void TrackedGraph::note_replay(const CachedLaunch& cached, bool is_included, bool is_sample) {
  if (expecting_replays_ > 0) expecting_replays_ = is_sample ? 0 : expecting_replays_ - 1;
  ++replays_since_update_;
  replay_ns_ = cached.row_state->typical_ns.load(kRelaxed);
  if (replay_ns_ == 0) replay_ns_ = sampler.times->sample_ns;
  // The filters have left it no whole time.
  if (replay_ns_ == 0 && cached.excluded) {
    const int64_t before_ns = std::exchange(launched_at_ns_, monotonic_now_ns());
    if (before_ns != 0) replay_ns_ = launched_at_ns_ - before_ns;
  }
  sampler.note_replay(replay_ns_, is_included);
}

void TrackedGraph::expect_sample() {
  // The kernel that it is for may be in only some replays.
  constexpr uint32_t kReplays = 16;
  expecting_replays_ = kReplays;
}

void TrackedGraph::give_up_on_sample() {
  expecting_replays_ = 0;
  // Each try costs a clone.
  if (is_updated_often()) sampler.note_failed_sample();
}

void TrackedGraph::bind(const std::shared_ptr<Context>& context) {
  if (layout_.context != nullptr && layout_.context != context->handle)
    throw CannotInstrument{WholeReason::several_contexts};
  if (context->info.launches_block) throw CannotInstrument{WholeReason::blocking_launches};
  // This throws once the program may have made a call that gtime does not know.
  order.bind(reader.editor(), context);
}

template <class Work>
bool TrackedGraph::unless_temporarily_refused(const Work& work) {
  try {
    work();
    return true;
  } catch (const CannotInstrument& failure) {
    constexpr std::array kTemporary = {WholeReason::memory_cap, WholeReason::device_memory,
                                       WholeReason::gpu_busy};
    if (std::ranges::count(kTemporary, failure.reason) == 0) throw;
    temporary_reason = failure.reason;
    return false;
  }
}

bool TrackedGraph::instrument(Context& context, StreamHandle stream) {
  bool is_ready = false;
  const auto prepare = [&] {
    is_ready = instrumenter.prepare({*clone_, layout_, context}, stream, *sampler.times);
    if (!is_ready) temporary_reason = WholeReason::gpu_busy;
  };
  if (!unless_temporarily_refused(prepare)) sampler.note_failed_sample();
  return is_ready;
}

int64_t TrackedGraph::instrument_if_needed(bool is_launcher) {
  constexpr uint64_t kTriesBeforeWait = 8;
  constexpr int64_t kLongestWaitNs = 100'000'000;
  if (!clone_ || order.context()->retired) return 0;
  const bool is_built = unless_temporarily_refused([&] {
    instrumenter.build_if_needed({*clone_, layout_, *order.context()});
  });
  if (!is_launcher) return 0;
  const bool is_busy = !is_built && temporary_reason == WholeReason::gpu_busy;
  busy_after_synchronize_ = is_busy ? busy_after_synchronize_ + 1 : 0;
  // A server that stays a step ahead of the GPU is never idle by itself. The waits get rarer, since
  // a kernel may never end.
  if (busy_after_synchronize_ < kTriesBeforeWait || !std::has_single_bit(busy_after_synchronize_))
    return 0;
  return std::min(kLongestWaitNs, 4 * replay_ns_);
}

void TrackedGraph::instrument_ahead(Context& context) {
  unless_temporarily_refused([&] { instrumenter.build_ahead({*clone_, layout_, context}); });
  // It has cost no sample yet.
  temporary_reason.reset();
}

std::optional<WholeReason> TrackedGraph::whole_reason() const {
  if (retired_ || clone_ || replays_since_update_ <= kMaxReplaysBetweenFrequentUpdates)
    return retired_;
  return WholeReason::frequent_updates;
}

void TrackedGraph::trim() {
  if (MemoryReservation::is_nearly_full(MemoryReservation::kInstrumented, settings_))
    instrumenter.reset();
}

}  // namespace gtime
