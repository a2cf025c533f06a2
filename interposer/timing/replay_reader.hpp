#pragma once

// Reads the times of the kernels and copies in an instrumented graph, once its replay has finished.

#include <array>
#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "markers/stamp_rings.hpp"
#include "results/poll_result.hpp"
#include "timing/launch_reader.hpp"
#include "timing/replay_markers.hpp"
#include "timing/replay_weights.hpp"

namespace gtime {

// A replay of an instrumented graph. As a whole it is timed like any other launch.
struct Replay {
  struct Node {
    uint32_t index = 0;
    uint32_t row = 0;
    std::shared_ptr<const Launch> transfer;  // null for a kernel
  };

  std::shared_ptr<ReplayTimes> times;
  std::shared_ptr<const ReplayMarkers> markers;
  std::shared_ptr<StampRings::Lease> rings;
  std::vector<EventHandle> events;
  EventHandle done = nullptr;  // without timing, behind it
  std::vector<Node> nodes;     // that passed the filters
  bool is_followed = false;    // by that event
  bool is_budgeted = false;
  uint32_t number = 0;  // in its context
  uint32_t launch = 0;  // its number in the rings
  uint32_t weight = 1;
  uint64_t earlier_replays = 0;
  int64_t preparing_ns = 0;
  TimelineEntry call;  // the graph's row, the stream, the thread and the launch call

  // The drain thread's own.
  std::optional<PollResult::WholeReplay> whole;
  bool has_finished = false;
};

// Lends out one context's events for graphs, and reads the replays that they come back in.
class ReplayReader {
 public:
  static constexpr size_t kMaxEvents = size_t{1} << 17;
  // An original takes one of the 1,021 places in a queue that is not enlarged, and so does a graph
  // with only stamps. An event node takes one, and so does the work behind it. A launch that finds
  // no room waits for the GPU.
  static constexpr uint32_t kMaxEventNodesInFlight = 450;

  ReplayReader(Vendor& vendor, ContextHandle context, const AssumedCosts& costs, Stamps& stamps)
      : vendor_(vendor), context_(context), costs_(costs), stamps_(stamps) {}

  // For any thread. Empty if too many are out, or the driver refuses to make more.
  std::vector<EventHandle> take_events(size_t count, EventKind kind = EventKind::timed);
  EventHandle take_event(EventKind kind);
  void give_back(std::span<const EventHandle> events, EventKind kind = EventKind::timed);
  void give_back(const Replay& replay);
  bool has_room_for(const ReplayMarkers& markers, int32_t queued_replays) const {
    const int64_t room = kMaxEventNodesInFlight - int64_t{queued_replays} / 2;
    return markers.events == 0 || event_nodes_in_flight_ + markers.events <= room;
  }
  uint32_t next_number() { return std::max(1U, ++last_number_); }
  void submit(Replay replay);
  // For the host's time that went into no sample.
  void add_cost(int64_t ns) { other_cost_ns_ += ns; }
  bool is_idle() const { return unread_ == 0; }

  // Under the drain thread's lock, after `pairs`, which times whole replays, has been polled.
  void poll(LaunchReader& pairs, PollResult& polled);
  // Gives up on all replays without touching their events.
  void abandon(Reason reason, PollResult& polled);

 private:
  // Removes the replays for which `settle` returns true.
  template <class Settle>
  void settle_each(const Settle& settle);
  void read_finished(LaunchReader& pairs, PollResult& polled);
  void read(const Replay& replay, LaunchReader& pairs, PollResult& polled);
  // No value if a stamp is missing, or their timer is too coarse.
  std::optional<std::vector<int64_t>> read_stamps(const Replay& replay);
  std::optional<std::vector<int64_t>> read_events(const Replay& replay, LaunchReader& pairs);

  Vendor& vendor_;
  const ContextHandle context_;
  const AssumedCosts& costs_;
  Stamps& stamps_;
  std::atomic<uint32_t> event_nodes_in_flight_ = 0;
  std::atomic<uint32_t> unread_ = 0;
  std::atomic<uint32_t> last_number_ = 0;
  std::atomic<size_t> events_made_ = 0;
  std::atomic<int64_t> other_cost_ns_ = 0;
  std::list<Replay> following_;
  // By number. One can be read before its replay is submitted.
  std::map<uint32_t, PollResult::WholeReplay> wholes_;
  ReplayWeights weights_;
  int64_t timer_step_ns_ = 0;
  uint64_t stamps_read_ = 0;

  std::mutex mutex_;                                     // never held in the driver
  std::array<std::vector<EventHandle>, 2> free_events_;  // by EventKind
  std::list<Replay> submitted_;
};

}  // namespace gtime
