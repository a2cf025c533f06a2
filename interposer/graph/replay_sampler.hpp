#pragma once

// Chooses the replays of a graph that are samples, in which the instrumented graph runs. A graph
// earns them with its own GPU time, and gets a few early ones in advance.

#include <algorithm>
#include <memory>

#include "base/random.hpp"
#include "config/settings.hpp"
#include "timing/replay_weights.hpp"

namespace gtime {

// The time that a process may spend on early samples, which their graphs have not paid for yet.
class EarlySampleBudget {
 public:
  EarlySampleBudget(const Settings& settings, int64_t started_ns);

  // Negative in debt. The last of it is kept for graphs that have had no sample.
  int64_t available_ns(bool for_first_sample, int64_t now_ns) const;
  void spend(int64_t ns, int64_t now_ns);

 private:
  // How long it takes to earn this much.
  int64_t earning_ns(int64_t ns) const;

  double rate_;
  std::atomic<int64_t> empty_at_ns_;
};

class ReplaySampler {
 public:
  // `guessed_cost_ns` stands in for a sample's cost until that has been measured.
  ReplaySampler(const Settings& settings, int64_t guessed_cost_ns, uint64_t seed);

  // What the graph's own time has paid for since the last attempt, and whether that is a sample.
  int64_t earned_ns() const;
  bool has_earned_sample() const;
  // Whether an early sample is due, if the EarlySampleBudget has room for it.
  bool wants_early_sample() const { return since_attempt_ >= early_gap_ || times->has_changed; }
  bool has_had_sample() const { return has_had_sample_; }

  void note_original();
  // `next_host_ns` is what the next sample is likely to take of the host. Returns the replays since
  // the last sample, this one included.
  uint32_t note_instrumented(int64_t next_host_ns);
  // A sample was due, and could not be taken.
  void note_failed_sample(int64_t next_host_ns);
  // For when the graph has a new kernel.
  void sample_soon() { early_gap_ = std::min(early_gap_, 1U); }

  const std::shared_ptr<ReplayTimes> times = std::make_shared<ReplayTimes>();

 private:
  const double share_;
  const uint32_t min_gap_;
  const int64_t guessed_cost_ns_;
  Random random_;
  double jitter_ = 1;  // so that samples keep no step with a pattern of the program's
  int64_t next_host_ns_ = 0;
  uint32_t early_gap_ = 0;
  uint32_t since_attempt_ = 0;
  uint32_t since_sample_ = 0;
  bool has_had_sample_ = false;
};

}  // namespace gtime
