#pragma once

#include <cstdint>

#include "results/poll_result.hpp"

namespace gtime {

// Estimates what timing costs the program, and over how long it has used the GPU. Time in which it
// does not is left out, or a server's idle hours would hide what each request pays.
class OverheadMeter {
 public:
  struct Pass {
    int64_t now_ns = 0;
    int64_t launching_threads = 0;
    int64_t counting_ns = 0;   // the shim's own time for all launches, timed or not
    int64_t launching_ns = 0;  // how long the busiest thread took over its launches
    int64_t stacks_ns = 0;
  };

  explicit OverheadMeter(int64_t now_ns) : last_pass_ns_(now_ns) {}

  // What one poll found in one context.
  void add(const PollResult& polled, int64_t now_ns);
  // Work that keeps the GPU busy with no pair to show it.
  void add_queued_work(int64_t ns) { backlog_ns_ += ns; }
  // Adds what came since the last call. Threads and streams pay side by side, not in turn.
  void end_pass(const Pass& pass);

  Overhead overhead() const { return overhead_; }

 private:
  void note_span(int64_t from_ns, int64_t to_ns);

  Overhead overhead_;
  int64_t last_pass_ns_;
  int64_t host_cost_ns_ = 0;
  double idle_share_ = 1;  // of the recent timed launches, those that found their stream idle
  int64_t worst_stream_cost_ns_ = 0;

  // Three measures of the active time. Each misses some of it, so the longest counts.
  int64_t by_pairs_ns_ = 0;
  int64_t by_launch_rate_ns_ = 0;
  int64_t by_work_ns_ = 0;
  int64_t pairs_until_ns_ = 0;
  int64_t backlog_ns_ = 0;
};

}  // namespace gtime
