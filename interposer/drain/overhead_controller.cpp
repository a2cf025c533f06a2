#include "drain/overhead_controller.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "os/host.hpp"

namespace gtime {
namespace {

constexpr int64_t kMinPlanIntervalNs = 8'000'000;
// Planning for thousands of kernels takes no more than 2% of a core.
constexpr int64_t kIntervalPerPlanning = 50;

}  // namespace

OverheadController::OverheadController(ThreadBuffers& buffers, Sampler& sampler,
                                       const Settings& settings, int64_t age_ns)
    : buffers_(buffers), sampler_(sampler), meter_(monotonic_now_ns()) {
  set_budget(settings.max_overhead, age_ns);
}

void OverheadController::set_budget(std::optional<double> max_overhead, int64_t age_ns) {
  budget_.reset();
  if (max_overhead) budget_.emplace(sampler_, *max_overhead, std::max<int64_t>(0, age_ns));
  paid_active_ns_ = planned_active_ns_ = meter_.overhead().active_ns;
}

void OverheadController::RecentMean::add(double sum, uint64_t values) {
  constexpr double kRemembered = 256;
  if (values == 0) return;
  const double total = count + static_cast<double>(values);
  mean = (mean * count + sum) / total;
  count = std::min(total, kRemembered);
}

uint64_t OverheadController::begin_pass(TickClock& ticks) {
  pass_ = {.now_ns = monotonic_now_ns()};
  uint64_t launches = 0;
  uint64_t most = 0;
  for (ThreadBuffer* buffer = buffers_.first(); buffer != nullptr; buffer = buffer->next()) {
    const uint64_t more = buffer->take_launches();
    pass_.stacks_ns += buffer->calls.take_cost_ns();
    if (more == 0) continue;
    if (pass_.launching_threads++ == 0) ticks.refresh();
    launches += more;
    most = std::max(most, more);
    const HookTimer::Sums sums = buffer->hook_timer.take();
    own_ns_.add(static_cast<double>(sums.own_ticks) * ticks.ns_per_tick(), sums.launches);
    gap_ns_.add(static_cast<double>(sums.gap_ticks) * ticks.ns_per_tick(), sums.gaps);
  }
  pass_.counting_ns = std::llround(own_ns_.mean * static_cast<double>(launches));
  pass_.launching_ns = std::llround(gap_ns_.mean * static_cast<double>(most));
  has_new_data_ = has_new_data_ || launches > 0;
  return launches;
}

void OverheadController::add(const PollResult& polled) {
  meter_.add(polled, pass_.now_ns);
  if (!budget_) return;
  budget_->spend(polled.other_cost_ns);
  for (const PollResult::LaunchCost& cost : polled.costs) {
    // It may have been launched before there was a budget.
    if (cost.stratum != nullptr) budget_->settle(cost);
    has_new_data_ = true;
  }
  for (const PollResult::InstrumentedReplay& instrumented : polled.instrumented_replays) {
    if (instrumented.is_budgeted) budget_->spend(instrumented.cost_ns);
  }
}

bool OverheadController::is_time_to_plan() const {
  // The end of a burst is not kept waiting: the program may be about to exit.
  const int64_t due_ns = pass_.launching_threads > 0 ? planned_ns_ + kMinPlanIntervalNs : 0;
  return has_new_data_ && pass_.now_ns >= std::max(due_ns, next_plan_ns_);
}

Overhead OverheadController::end_pass() {
  meter_.end_pass(pass_);
  const Overhead overhead = meter_.overhead();
  if (!budget_) return overhead;
  budget_->earn(
      static_cast<int64_t>(overhead.active_ns - paid_active_ns_),
      (pass_.counting_ns + pass_.stacks_ns) / std::max<int64_t>(1, pass_.launching_threads));
  paid_active_ns_ = overhead.active_ns;
  if (!is_time_to_plan()) return overhead;

  const int64_t earlier_plan_ns = std::exchange(planned_ns_, monotonic_now_ns());
  for (ThreadBuffer* buffer = buffers_.first(); buffer != nullptr; buffer = buffer->next()) {
    buffer->report_sampled([&](Stratum& stratum, uint32_t stream, uint64_t launches) {
      budget_->add_launches(stratum, stream, launches);
    });
  }
  const auto active_ns = static_cast<int64_t>(
      overhead.active_ns - std::exchange(planned_active_ns_, overhead.active_ns));
  budget_->earn_for_new_kernels(planned_ns_ - earlier_plan_ns - active_ns);
  budget_->plan();
  meter_.add_queued_work(budget_->take_queued_work_ns());
  next_plan_ns_ = planned_ns_ + kIntervalPerPlanning * (monotonic_now_ns() - planned_ns_);
  has_new_data_ = false;
  return overhead;
}

}  // namespace gtime
