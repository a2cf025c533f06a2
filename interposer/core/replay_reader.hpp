#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "core/outcomes.hpp"
#include "core/pair_reader.hpp"
#include "core/sample_keeper.hpp"

namespace gtime {

// A replay of a graph's instrumented twin, or of the original just before one.
struct Replay {
  // Places in `events`. The original has only the first two.
  enum : uint32_t { kBegin, kEnd, kGateOpen, kFirstStamp };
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
  uint32_t serial_stamps = 0;  // those that are known to have lengthened it
  uint32_t commands = 0;       // what it takes of the driver's queue
  uint32_t weight = 1;
  uint64_t earlier_replays = 0;
  uint64_t position = 0;     // of a twin, in its stream's trail
  int64_t preparing_ns = 0;  // waiting for the GPU, and building the twin
  TimelineEntry call;        // the stream, the thread and the launch call

  bool is_twin() const { return events.size() > kGateOpen; }
};

// Lends out one context's events for graphs, and reads the replays that they come back in.
class ReplayReader {
 public:
  static constexpr size_t kMaxEvents = size_t{1} << 17;

  ReplayReader(Vendor& vendor, ContextHandle context, const BracketFit& fit)
      : vendor_(vendor), context_(context), fit_(fit) {}

  // For any thread. Empty if too many are out, or the driver refuses to make more.
  std::vector<EventHandle> take_events(size_t count);
  void give_back(std::span<const EventHandle> events);
  void submit(Replay replay);
  void add_vain_wait(int64_t ns) { vain_wait_ns_ += ns; }
  uint32_t commands_in_flight() const { return commands_in_flight_; }
  bool is_idle() const { return unread_ == 0; }

  // Under the drainer's lock, after `pairs`, which knows the device's clock, has been polled.
  void poll(PairReader& pairs, Outcomes& outcomes);
  // Gives up on all replays without touching their events.
  void abandon(Reason reason, Outcomes& outcomes);

 private:
  // Removes the replays for which `settle` returns true.
  template <class Settle>
  void settle_each(const Settle& settle);
  void read_finished(PairReader& pairs, Outcomes& outcomes);
  void read_twin(const Replay& replay, int64_t span_ns, PairReader& pairs, Outcomes& outcomes);

  Vendor& vendor_;
  const ContextHandle context_;
  const BracketFit& fit_;
  std::atomic<uint32_t> commands_in_flight_ = 0;
  std::atomic<uint32_t> unread_ = 0;
  std::atomic<size_t> events_made_ = 0;
  std::atomic<int64_t> vain_wait_ns_ = 0;
  std::list<Replay> following_;
  SampleKeeper samples_;

  std::mutex mutex_;  // never held in the driver
  std::vector<EventHandle> free_events_;
  std::list<Replay> submitted_;
};

}  // namespace gtime
