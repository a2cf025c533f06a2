#pragma once

// Weights the few replays of a graph in which its kernels were timed, so that they stand for all.

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>

#include "correction/recent_readings.hpp"
#include "results/poll_result.hpp"

namespace gtime {

// The state of one graph that its launching threads and the drain thread share.
struct ReplayTimes {
  void note_sample(int64_t whole_ns, std::vector<bool> is_long) {
    const std::lock_guard lock(mutex_);
    is_long_ = std::move(is_long);
    sample_ns = std::max<int64_t>(1, whole_ns);
  }
  // As in MarkerOptions.
  std::vector<bool> long_nodes() {
    const std::lock_guard lock(mutex_);
    return is_long_;
  }

  std::atomic<int64_t> sample_ns = 0;  // the latest one's whole time; 0 until there is one
  std::atomic<uint64_t> replays = 0;
  std::atomic<uint64_t> replays_before_update = 0;  // as in RowTotals, until that has them
  std::atomic<uint32_t> unread_instrumented = 0;
  std::atomic<bool> has_changed = false;        // its whole time or its work, since the last sample
  std::atomic<bool> was_stalled = false;        // a sample, which lost some readings
  std::atomic<bool> had_wrong_records = false;  // from the runtime
  // The drain thread's own: those round empty kernels, and the launch calls of samples.
  RecentReadings empty_brackets;
  RecentReadings calls;

 private:
  std::mutex mutex_;
  std::vector<bool> is_long_;
};

// Lets each sample of a graph's kernels stand for the replays up to the next, and asks for the next
// when the graph's whole time changes. Not thread-safe.
class ReplayWeights {
 public:
  struct RowTime {
    uint32_t row = 0;
    int64_t ns = 0;
  };

  void watch(uint32_t graph_row, const std::shared_ptr<ReplayTimes>& graph);
  void notice_changes(std::span<const PollResult::Timed> readings);

  // `earlier_replays` came before the one in which these times were read.
  void add_sample(const std::shared_ptr<ReplayTimes>& graph, uint64_t earlier_replays,
                  std::span<const RowTime> times, PollResult& polled);
  // Gives the latest samples the replays that have followed them.
  void catch_up(PollResult& polled);

 private:
  struct Watch {
    std::weak_ptr<ReplayTimes> graph;
    int64_t usual_ns = 0;
    uint32_t outliers = 0;  // in a row
    uint32_t outliers_for_change = 3;
  };
  struct Sample {
    struct Row {
      uint32_t launches = 0;
      int64_t sum_ns = 0;
    };

    std::unordered_map<uint32_t, Row> rows;
    uint64_t from_replay = 0;  // it stands for these
    uint64_t to_replay = 0;

    void extend(uint64_t replay, PollResult& polled);
  };

  std::unordered_map<uint32_t, Watch> watches_;
  std::unordered_map<std::shared_ptr<ReplayTimes>, Sample> samples_;
};

}  // namespace gtime
