#pragma once

#include "graph/layout.hpp"
#include "session/thread_state.hpp"

namespace gtime {

// Counts the kernels and copies in a graph at each replay, for one thread, stream and origin.
class GraphCounters {
 public:
  // How far each kernel of the graph has got. All its counters share this.
  enum class Seen : uint8_t { never, included, sampled };
  using SeenKernels = std::unordered_map<const KernelState*, Seen>;

  GraphCounters(ThreadState& thread, const CachedLaunch& graph, const GraphLayout& layout,
                SeenKernels& seen, bool has_timestamps);

  // Whether any node passes the filters, leaving aside --skip and --max-timed.
  bool has_admitted() const { return has_admitted_; }
  // Whether a kernel has passed the filters, and has been in no sample.
  bool has_unsampled() const;

  // Counts one replay, and returns whether any node passed the filters. Those are added to the
  // sample or the replay with timestamps if there is one, and are otherwise `untimed`.
  bool count(const GraphLayout& layout, const Settings& settings, Reason untimed, Replay* sample,
             TimestampedReplay* timestamped) const;

 private:
  struct Node {
    uint32_t index = 0;
    CachedRow cached;
    Seen* seen = nullptr;
    uint64_t name = 0;  // as in an ActivityRecord
  };

  std::vector<Node> nodes_;
  std::vector<const Seen*> kernels_;  // of the enabled nodes
  bool has_admitted_ = false;
  bool has_disabled_copy_ = false;
  bool has_branches_ = false;
};

}  // namespace gtime
