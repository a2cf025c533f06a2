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
  Overhead end_pass(bool some_were_untimed);

  bool has_budget() const { return budget_.has_value(); }

 private:
  void survey(Budget& budget);

  Outboxes& outboxes_;
  OverheadMeter meter_;
  std::optional<Budget> budget_;
  double own_ns_ = 100;  // the shim's time for one launch, besides its events
  int64_t last_pass_ns_;
  uint64_t paid_active_ns_ = 0;

  int64_t planned_ns_ = 0;
  int64_t next_plan_ns_ = 0;
  std::optional<int64_t> unplanned_since_ns_;  // when launches came that no plan has seen
  bool has_new_readings_ = false;
  // The span in which the GPU is taken to work off what it was given.
  int64_t queued_since_ns_ = 0;
  int64_t queued_until_ns_ = 0;

  // Of the current pass.
  int64_t launching_threads_ = 0;
  int64_t counting_ns_ = 0;
  std::optional<int64_t> pending_since_ns_;
};

}  // namespace gtime
