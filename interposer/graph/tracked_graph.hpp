#pragma once

// What the shim keeps for each executable graph of the program's, from instantiation until it is
// destroyed.

#include <functional>
#include <map>
#include <mutex>
#include <unordered_map>

#include "graph/graph_counters.hpp"
#include "graph/instrumented_graph.hpp"
#include "graph/replay_sampler.hpp"
#include "session/thread_state.hpp"

namespace gtime {

// The context in which a graph was instantiated. Its handles can die with that.
struct GraphOwner {
  ContextHandle context = nullptr;
  int device = 0;
};

// Repeats a change of one node: on an executable graph, or on a plain one if `exec` is null.
using NodeChange = std::function<void(WorkHandle exec, NodeHandle node)>;

// The program's graph stays the authority: this only follows changes that the driver has accepted.
// Its layout gives the counts. Its clone, where it has one, is what the instrumented graph is built
// from.
//
// All of it needs `mutex`. The functions throw CannotInstrument, upon which the caller calls
// retire().
class TrackedGraph {
 public:
  TrackedGraph(GraphReader& reader, const Settings& settings, GraphLayout layout, uint64_t flags);

  void make_clone(GraphHandle source) { clone_from(source, handles_of(layout_)); }
  // `kernel` is what a kernel node holds now.
  void follow_node(NodeHandle node, const std::optional<NodeInfo>& kernel,
                   const NodeChange& change);
  void follow_enabled(NodeHandle node, bool enabled);
  void follow_child(NodeHandle node, GraphHandle child);
  void follow_graph(GraphHandle source, bool by_order);
  void before_unload(const void* module_or_library) const;
  // From now on it is timed only as a whole.
  void retire(WholeReason reason);
  // The same without calling the driver, which may have destroyed the copies already.
  void abandon();

  const GraphLayout& layout() const { return layout_; }
  // Valid until the next call of any other function.
  const GraphCounters& counters(ThreadState& thread, const CachedLaunch& cached);
  void note_replay() { ++replays_since_update_; }
  // Why it cannot be instrumented, if it cannot.
  std::optional<WholeReason> whole_reason() const;
  bool can_instrument() const { return clone_.has_value(); }
  bool is_instrumented() const { return instrumented_.has_value(); }
  void instrument(Context& context) {
    instrumented_.emplace(*clone_, layout_, flags_, context, settings_);
  }
  InstrumentedGraph& instrumented() { return *instrumented_; }
  // Destroys the instrumented graph if its memory is better kept for the next graph's.
  void trim();

  std::mutex mutex;
  GraphReader& reader;
  const uint32_t commands;  // about what it takes of the driver's queue, instrumented
  const bool has_branches;
  GraphOwner owner;
  ReplaySampler sampler;

  // The driver runs the launches of one executable graph in order, whatever their streams. Between
  // the original and the instrumented graph, an event has to do that.
  struct Order {
    enum class Last : uint8_t { nothing, original, fenced_original, instrumented };

    Last last = Last::nothing;
    bool has_upload = false;      // since then, and the fence could not be put behind it
    EventHandle fence = nullptr;  // recorded after a fenced original, and an instrumented replay
    std::shared_ptr<Context> context;
    GraphEditor* editor = nullptr;
  } order;
  GraphCounters::Included included_kernels =
      GraphCounters::Included::some_new;        // in the latest replay
  std::optional<WholeReason> temporary_reason;  // that prevented the latest sample
  std::pair<uint32_t, std::optional<WholeReason>> recorded_reason;  // and for which row

 private:
  uint32_t index_of(NodeHandle node);
  void clone_from(GraphHandle source, std::span<const NodeHandle> nodes);
  void drop_clone();
  void set_kernel(GraphNode& node, std::shared_ptr<const GraphKernel> kernel, const Shape& shape);
  void take_kernels(const GraphLayout& update, const Pairing& pairing);
  void check_pairing() const;
  bool is_clone_worthwhile();

  const Settings& settings_;
  const uint64_t flags_;
  GraphLayout layout_;
  std::unordered_map<NodeHandle, uint32_t> indices_;  // filled at the first update of a node
  std::map<std::tuple<const ThreadBuffer*, uint64_t, uint32_t>, GraphCounters> counters_;
  GraphCounters::Seen seen_;
  std::optional<WholeReason> retired_;
  std::optional<MemoryReservation> clone_memory_;
  std::optional<GraphClone> clone_;
  std::optional<InstrumentedGraph> instrumented_;
  bool is_pairing_certain_ = true;
  uint32_t replays_since_update_ = 0;
  uint32_t frequent_updates_ = 0;  // in a row
};

}  // namespace gtime
