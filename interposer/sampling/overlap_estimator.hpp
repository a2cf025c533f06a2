#pragma once

#include <optional>
#include <unordered_map>

#include "results/poll_result.hpp"

namespace gtime {

// Estimates for the budget how much overlap an event pair takes from other streams that share its
// hardware queue. With few launches timed it cannot see which streams are busy, as
// OversubscriptionDetector does, and goes by the work that they were given.
class OverlapEstimator {
 public:
  void set_queues(uint32_t queues) { queues_ = queues; }
  // `each_ns` is unknown for a kernel without a reading.
  void add_launches(uint32_t stream, uint64_t launches, std::optional<double> each_ns,
                    int64_t now_ns);
  // Call it after those of a period, with the mean of the longest kernel in use.
  void evaluate(double longest_ns, int64_t now_ns);
  // Returns what this pair may have taken.
  int64_t add_pair(const PollResult::PairCost& pair);

  // What the next pair round a kernel of that length may take.
  double overlap_ns(double duration_ns) const;
  // Whether streams outnumber the queues, and no run of pairs has yet shown that they are used one
  // after another.
  bool may_be_oversubscribed() const {
    return had_many_streams(evaluated_ns_) && idle_pairs_among_many_ < kIdlePairsToClear;
  }
  size_t busy_streams() const { return busy_until_ns_.size(); }

 private:
  static constexpr int kIdlePairsToClear = 8;

  bool had_many_streams(int64_t since_ns) const;

  uint32_t queues_ = UINT32_MAX;
  std::unordered_map<uint32_t, int64_t> busy_until_ns_;
  std::optional<int64_t> many_streams_at_ns_;
  int64_t evaluated_ns_ = 0;
  double longest_ns_ = 0;
  // A start event waits for whatever runs in its queue, so one that did not had the queue to
  // itself.
  int idle_pairs_in_a_row_ = kIdlePairsToClear;
  int idle_pairs_among_many_ = 0;
  int64_t last_ended_ns_ = 0;
};

}  // namespace gtime
