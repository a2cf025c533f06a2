#pragma once

// What the shim keeps for each executable graph of the program's, from instantiation until it is
// destroyed.

#include <functional>
#include <map>
#include <mutex>
#include <unordered_map>

#include "graph/graph_counters.hpp"
#include "graph/instrumenter.hpp"
#include "graph/launch_order.hpp"
#include "graph/replay_sampler.hpp"
#include "session/thread_state.hpp"

namespace gtime {

// The context in which a graph was instantiated. Its handles can die with that.
struct GraphOwner {
  ContextHandle context = nullptr;
  int primary_device = -1;  // the device whose reset ends that context, if any
};

// The program's graph stays the authority: this only follows changes that the driver has accepted.
// Its layout gives the counts. Its clone, where it has one, is what the instrumented graph is built
// from.
//
// All of it needs `mutex`. The functions throw CannotInstrument, upon which the caller calls
// retire().
class TrackedGraph {
 public:
  TrackedGraph(GraphReader& reader, const Settings& settings, GraphLayout layout,
               InstantiationFlags flags);

  void make_clone(GraphHandle source) { clone_from(source, handles_of(layout_)); }
  // `work` is what a kernel, copy or memset node holds now.
  void follow_node(NodeHandle node, const std::optional<NodeInfo>& work, const NodeChange& change);
  void follow_enabled(NodeHandle node, bool enabled);
  void follow_child(NodeHandle node, GraphHandle child);
  void follow_graph(GraphHandle source, bool by_order);
  void before_unload(const void* module_or_library);
  // From now on it is timed only as a whole.
  void retire(WholeReason reason);
  // The same without calling the driver, which may have destroyed the copies already.
  void abandon();

  const GraphLayout& layout() const { return layout_; }
  // Valid until the next call of any other function.
  const GraphCounters& counters(ThreadState& thread, const CachedLaunch& cached,
                                bool has_timestamps);
  void note_replay(const CachedLaunch& cached, bool is_included, bool is_sample);
  // A sample was due, but there was no clone, or no fence behind the last launch. The next few
  // updates and launches then provide them.
  void expect_sample();
  bool expects_sample() const { return expecting_replays_ > 0; }
  // A sample was due, and something else prevented it.
  void give_up_on_sample();
  // Why it cannot be instrumented, if it cannot.
  std::optional<WholeReason> whole_reason() const;
  bool has_clone() const { return clone_.has_value(); }
  // For the context that it will be launched in.
  void bind(const std::shared_ptr<Context>& context);
  // These need a clone. The first makes the instrumented graph ready for a launch on the stream,
  // and returns false if that is not possible just now.
  bool instrument(Context& context, StreamHandle stream);
  void instrument_ahead(Context& context);
  // After a synchronise. Returns how long to wait for an idle GPU before one more try, or 0. Only
  // the thread that launches the graph can make it idle by waiting.
  int64_t instrument_if_needed(bool is_launcher);
  // Destroys the instrumented graph if its memory is better kept for the next graph's.
  void trim();

  std::mutex launch_mutex;  // taken first, and held for a launch call, which may wait for the GPU
  std::mutex mutex;
  GraphReader& reader;
  GraphOwner owner;
  ReplaySampler sampler;
  LaunchOrder order;  // holds the context, which the next one needs
  Instrumenter instrumenter;

  bool had_included_kernel = true;              // in the latest replay
  std::optional<WholeReason> temporary_reason;  // that prevented the latest sample
  std::pair<uint32_t, std::optional<WholeReason>> recorded_reason;  // and for which row

 private:
  uint32_t index_of(NodeHandle node);
  void clone_from(GraphHandle source, std::span<const NodeHandle> nodes);
  void drop_clone();
  void set_kernel(GraphNode& node, std::shared_ptr<const GraphKernel> kernel, const Shape& shape);
  void set_transfer(GraphNode& node, std::shared_ptr<const Launch> transfer);
  void take_work(const GraphLayout& update, const Pairing& pairing);
  void check_pairing() const;
  bool is_clone_worthwhile();
  bool is_updated_often() const;
  template <class Work>
  bool unless_temporarily_refused(const Work& work);

  const Settings& settings_;
  GraphLayout layout_;
  std::unordered_map<NodeHandle, uint32_t> indices_;  // filled at the first update of a node
  std::map<std::tuple<const ThreadBuffer*, uint64_t, uint64_t, uint32_t, bool>, GraphCounters>
      counters_;
  uint32_t attachment_changes_ = 0;  // at which those were made
  GraphCounters::SeenKernels seen_;
  std::optional<WholeReason> retired_;
  std::optional<MemoryReservation> clone_memory_;
  std::optional<GraphClone> clone_;
  bool is_pairing_certain_ = true;
  int64_t launched_at_ns_ = 0;           // of the latest replay, if its row is excluded
  int64_t replay_ns_ = 0;                // how long a replay usually takes
  uint64_t busy_after_synchronize_ = 0;  // how often the GPU was, since the last build
  uint32_t expecting_replays_ = 0;
  uint32_t replays_since_update_ = 0;
  uint32_t frequent_updates_ = 0;  // in a row
  int64_t cloning_ns_ = 0;         // for those
};

}  // namespace gtime
