#pragma once

// Reads the kernels' times from the events of an instrumented graph, once its replay has finished.

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "results/poll_result.hpp"
#include "timing/launch_reader.hpp"
#include "timing/replay_weights.hpp"

namespace gtime {

// A replay of an instrumented graph, or of the program's original just before one.
struct Replay {
  // Indices into `events`. The original has only the first two.
  enum : uint32_t { kBegin, kEnd, kGateOpen, kFirstNodeEvent };
  struct Bracket {
    uint32_t row = 0;
    uint32_t start = 0;
    uint32_t stop = 0;
  };

  std::shared_ptr<ReplayTimes> times;
  std::vector<EventHandle> events;
  std::vector<Bracket> kernels;
  uint32_t graph_row = 0;
  bool times_graph = false;  // it gives the graph's own row a reading
  bool was_starved = false;  // the GPU had to wait for the host to submit nodes
  bool is_budgeted = false;
  uint32_t serial_event_nodes = 0;  // that are known to have lengthened it
  uint32_t commands = 0;            // what it takes of the driver's queue
  uint32_t weight = 1;
  uint64_t earlier_replays = 0;
  uint64_t position = 0;     // in its stream's LaunchHistory, if instrumented
  int64_t preparing_ns = 0;  // waiting for the GPU, and instrumenting the graph
  TimelineEntry call;        // the stream, the thread and the launch call

  bool is_instrumented() const { return events.size() > kGateOpen; }
};

// Lends out one context's events for graphs, and reads the replays that they come back in.
class ReplayReader {
 public:
  static constexpr size_t kMaxEvents = size_t{1} << 17;

  ReplayReader(Vendor& vendor, ContextHandle context, const AssumedCosts& costs)
      : vendor_(vendor), context_(context), costs_(costs) {}

  // For any thread. Empty if too many are out, or the driver refuses to make more.
  std::vector<EventHandle> take_events(size_t count);
  void give_back(std::span<const EventHandle> events);
  void submit(Replay replay);
  void add_wasted_wait(int64_t ns) { wasted_wait_ns_ += ns; }
  uint32_t commands_in_flight() const { return commands_in_flight_; }
  bool is_idle() const { return unread_ == 0; }

  // Under the drain thread's lock, after `pairs`, which knows the device's clock, has been polled.
  void poll(LaunchReader& pairs, PollResult& polled);
  // Gives up on all replays without touching their events.
  void abandon(Reason reason, PollResult& polled);

 private:
  // Removes the replays for which `settle` returns true.
  template <class Settle>
  void settle_each(const Settle& settle);
  void read_finished(LaunchReader& pairs, PollResult& polled);
  void read_instrumented(const Replay& replay, int64_t span_ns, LaunchReader& pairs,
                         PollResult& polled);

  Vendor& vendor_;
  const ContextHandle context_;
  const AssumedCosts& costs_;
  std::atomic<uint32_t> commands_in_flight_ = 0;
  std::atomic<uint32_t> unread_ = 0;
  std::atomic<size_t> events_made_ = 0;
  std::atomic<int64_t> wasted_wait_ns_ = 0;
  std::list<Replay> following_;
  ReplayWeights samples_;

  std::mutex mutex_;  // never held in the driver
  std::vector<EventHandle> free_events_;
  std::list<Replay> submitted_;
};

}  // namespace gtime
