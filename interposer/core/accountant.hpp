#pragma once

#include <optional>

#include "config/settings.hpp"
#include "core/budget.hpp"
#include "core/outbox.hpp"
#include "core/overhead_meter.hpp"
#include "core/tick_clock.hpp"

namespace gtime {

// Brings what each pass of the drainer finds to the overhead meter and the budget.
class Accountant {
 public:
  // `age_ns` is how long the process ran before its first launch.
  Accountant(Outboxes& outboxes, Sampler& sampler, const Settings& settings, int64_t age_ns);

  // Returns the launches since the last pass.
  uint64_t begin_pass(TickClock& ticks);
  void add(const ContextInfo& context, const Outcomes& outcomes);
  Overhead end_pass();

  bool has_budget() const { return budget_.has_value(); }

 private:
  // The mean of roughly the latest few hundred values.
  struct RecentMean {
    double mean = 0;
    double count = 0;
    void add(double sum, uint64_t values);
  };

  bool is_time_to_plan() const;

  Outboxes& outboxes_;
  OverheadMeter meter_;
  OverheadMeter::Pass pass_;
  RecentMean own_ns_;
  RecentMean gap_ns_;

  std::optional<Budget> budget_;
  uint64_t paid_active_ns_ = 0;
  int64_t planned_ns_ = 0;
  int64_t next_plan_ns_ = 0;
  bool has_news_ = false;  // for the next plan
};

}  // namespace gtime
