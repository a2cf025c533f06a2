#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <unordered_map>

#include "graph/pace.hpp"
#include "graph/roster.hpp"
#include "graph/twin.hpp"

namespace gtime {

// Where a graph was instantiated. Its handles can die with that context.
struct GraphHome {
  ContextHandle context = nullptr;
  int device = 0;
};

// Repeats a change of one node: on an executable graph, or on a plain one if `exec` is null.
using NodeChange = std::function<void(WorkHandle exec, NodeHandle node)>;

// What the shim knows of one executable graph of the program's, which stays the authority: this
// only follows changes that the driver has accepted. Its layout gives the counts. Its copy, where
// it has one, is what twins are built from.
//
// All of it needs `mutex`. The functions throw WholeOnly, upon which the caller calls retire().
class TrackedGraph {
 public:
  TrackedGraph(GraphReader& reader, const Settings& settings, Layout layout, uint64_t flags);

  void make_copy(GraphHandle source) { copy_from(source, handles_of(layout_)); }
  // `kernel` is what a kernel node holds now.
  void follow_node(NodeHandle node, const std::optional<NodeInfo>& kernel,
                   const NodeChange& change);
  void follow_enabled(NodeHandle node, bool enabled);
  void follow_child(NodeHandle node, GraphHandle child);
  void follow_graph(GraphHandle source, bool by_order);
  void before_unload(const void* owner) const;
  // Ends its twins for good.
  void retire(WholeReason reason);
  // The same without calling the driver, which may have let go of them.
  void abandon();

  const Layout& layout() const { return layout_; }
  // Valid until the next call of any other function.
  const Roster& roster(SiteCache& cache, const Site& site);
  void note_replay() { ++replays_since_update_; }
  // Why it cannot have a twin, if it cannot.
  std::optional<WholeReason> whole_reason() const;
  bool can_build_twin() const { return copy_.has_value(); }
  bool has_twin() const { return twin_.has_value(); }
  void build_twin(Context& context) { twin_.emplace(*copy_, layout_, flags_, context, settings_); }
  Twin& twin() { return *twin_; }
  // Lets go of the twin if its memory is better kept for the next graph's.
  void trim();

  std::mutex mutex;
  GraphReader& reader;
  const uint32_t commands;  // about what a twin takes of the driver's queue
  const bool has_branches;
  GraphHome home;
  Pace pace;

  // The driver runs the launches of one executable graph in order, whatever their streams. Between
  // the original and a twin, an event has to do that.
  struct Order {
    enum class Last : uint8_t { nothing, original, fenced_original, twin };

    Last last = Last::nothing;
    bool has_upload = false;      // since then, and the fence could not be put behind it
    EventHandle fence = nullptr;  // recorded after a fenced original, and after a twin
    std::shared_ptr<Context> context;
    GraphCopier* copier = nullptr;
  } order;
  Roster::Left kernels_left = Roster::Left::some_new;  // in the latest replay
  std::optional<WholeReason> setback;  // what kept the latest sample from being taken
  std::pair<uint32_t, std::optional<WholeReason>> recorded_reason;  // and for which row

 private:
  uint32_t place_of(NodeHandle node);
  void copy_from(GraphHandle source, std::span<const NodeHandle> nodes);
  void drop_copy();
  void set_kernel(GraphNode& node, std::shared_ptr<const GraphKernel> kernel, const Shape& shape);
  void take_kernels(const Layout& update, const Pairing& pairing);
  void check_pairing() const;
  bool is_copy_worthwhile();

  const Settings& settings_;
  const uint64_t flags_;
  Layout layout_;
  std::unordered_map<NodeHandle, uint32_t> places_;  // filled at the first update of a node
  std::map<std::tuple<const Outbox*, uint64_t, uint32_t>, Roster> rosters_;
  Roster::Seen seen_;
  std::optional<WholeReason> retired_;
  std::optional<MemoryClaim> copy_memory_;
  std::optional<GraphCopy> copy_;
  std::optional<Twin> twin_;
  bool is_pairing_certain_ = true;
  uint32_t replays_since_update_ = 0;
  uint32_t frequent_updates_ = 0;  // in a row
};

}  // namespace gtime
