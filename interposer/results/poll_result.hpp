#pragma once

#include <optional>
#include <vector>

#include "results/stratum.hpp"
#include "vendor/vendor.hpp"

namespace gtime {

// What the drain thread found in one poll of a GPU context: the launches that were timed or lost,
// what timing them cost, and how far each stream has got.
struct PollResult {
  using Timed = TimedEntry;
  // Time of a row, already weighted, that may hold a wait for multiprocessors.
  struct Concurrent {
    uint32_t row = 0;
    int64_t ns = 0;
    int64_t error_ns = 0;  // how long the wait can have been
  };
  struct Loss {
    uint32_t row = 0;
    Reason reason = Reason::fault;
  };
  struct Load {
    uint32_t row = 0;
    int64_t ns = 0;
  };
  // What timing one launch cost, whether or not its reading was good. Those of a stream are
  // consecutive.
  struct LaunchCost {
    uint64_t stream_uid = 0;
    Stratum* stratum = nullptr;  // null unless sampled
    int64_t prepaid_ns = 0;
    int64_t host_ns = 0;
    int64_t stream_ns = 0;
    bool stream_was_busy = false;  // for so long that the host's time did not matter
    bool follows_synchronize = false;
    int64_t began_ns = 0;
    int64_t ended_ns = 0;
    std::optional<int64_t> duration_ns;

    // On a stream that is not busy. Only a program that waits for it pays for the stream's time.
    int64_t idle_cost_ns() const { return host_ns + (follows_synchronize ? stream_ns : 0); }
  };
  // What one replay of an instrumented graph cost.
  struct InstrumentedReplay {
    uint32_t row = 0;
    int64_t cost_ns = 0;
    bool is_budgeted = false;
    uint32_t weight = 1;
    std::optional<int64_t> besides_kernels_ns;
    uint64_t replays_before_update = 0;
    int64_t began_ns = 0;
    int64_t ended_ns = 0;
  };
  // The time of such a replay, without its markers.
  struct WholeReplay {
    uint32_t number = 0;
    int64_t start_ns = 0;
    int64_t duration_ns = 0;
  };
  // How far a stream has got.
  struct StreamProgress {
    uint32_t stream = 0;
    uint32_t position = 0;
    Progress progress = Progress::finished;
    // Of a launch that is pending: an event that fires as it starts, or else whether it has.
    EventHandle start = nullptr;
    bool has_started = false;
  };

  std::vector<Timed> timed;
  std::vector<Concurrent> concurrent;
  std::vector<Loss> lost;
  std::vector<Load> loads;
  std::vector<LaunchCost> costs;
  std::vector<InstrumentedReplay> instrumented_replays;
  std::vector<WholeReplay> whole_replays;
  std::vector<uint32_t> mismatched_graphs;  // the rows of those whose records did not fit
  std::vector<StreamProgress> progress;
  EventHandle failed_event = nullptr;
  std::vector<std::pair<uint32_t, SampleMeans>> weights;  // by row
  int64_t other_cost_ns = 0;                // calibration, and the building of instrumented graphs
  std::optional<int64_t> pending_since_ns;  // of the oldest launch that has not finished
};

}  // namespace gtime
