#pragma once

#include <cstdint>

#include "core/outcomes.hpp"

namespace gtime {

// Estimates what timing costs the program, and over how long it has used the GPU. Time in which it
// does not is left out, or a server's idle hours would hide what each request pays.
class OverheadMeter {
 public:
  void note_activity(int64_t from_ns, int64_t to_ns);
  // What one poll found in one context.
  void add(const Outcomes& outcomes);
  // The shim's own time for launches, timed or not.
  void add_host_cost(int64_t ns) { host_cost_ns_ += ns; }
  void add_lost_overlap(int64_t ns) { overhead_.cost_ns += ns; }
  // Adds what came since the last call. Threads and streams pay side by side, not in turn.
  void end_pass(int64_t launching_threads);

  Overhead overhead() const { return overhead_; }

 private:
  Overhead overhead_;
  int64_t active_until_ns_ = 0;
  int64_t host_cost_ns_ = 0;
  int64_t worst_stream_cost_ns_ = 0;
};

}  // namespace gtime
