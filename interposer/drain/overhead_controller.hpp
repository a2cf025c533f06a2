#pragma once

#include <optional>

#include "base/tick_clock.hpp"
#include "config/settings.hpp"
#include "drain/thread_buffer.hpp"
#include "sampling/budget.hpp"
#include "sampling/overhead_meter.hpp"

namespace gtime {

// Keeps the estimate of gtime's slowdown and the --max-overhead budget up to date, from what each
// pass of the drain thread finds.
class OverheadController {
 public:
  // `age_ns` is how long the process ran before its first launch.
  OverheadController(ThreadBuffers& buffers, Sampler& sampler, const Settings& settings,
                     int64_t age_ns);

  void set_budget(std::optional<double> max_overhead, int64_t age_ns);

  // Returns the launches since the last pass.
  uint64_t begin_pass(TickClock& ticks);
  void add(const PollResult& polled);
  Overhead end_pass();

 private:
  // The mean of roughly the latest few hundred values.
  struct RecentMean {
    double mean = 0;
    double count = 0;
    void add(double sum, uint64_t values);
  };

  bool is_time_to_plan() const;

  ThreadBuffers& buffers_;
  Sampler& sampler_;
  OverheadMeter meter_;
  OverheadMeter::Pass pass_;
  RecentMean own_ns_;
  RecentMean gap_ns_;

  std::optional<Budget> budget_;
  uint64_t planned_active_ns_ = 0;
  uint64_t paid_active_ns_ = 0;
  int64_t planned_ns_ = 0;
  int64_t next_plan_ns_ = 0;
  bool has_new_data_ = false;  // for the next plan
};

}  // namespace gtime
