#include "core/accountant.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "record/host.hpp"

namespace gtime {
namespace {

// A longer audit was interrupted.
constexpr double kLongestOwnNs = 1'500;
constexpr double kAuditsRemembered = 16;
// An untimed launch has no stamp, and is taken to have come this lately.
constexpr int64_t kUntimedAgeNs = 4'000'000;
constexpr int64_t kLeastPlanIntervalNs = 8'000'000;
// Planning for thousands of kernels takes no more than 2% of a core.
constexpr int64_t kIntervalPerPlanning = 50;

}  // namespace

Accountant::Accountant(Outboxes& outboxes, Sampler& sampler, const Settings& settings,
                       int64_t age_ns)
    : outboxes_(outboxes), last_pass_ns_(monotonic_now_ns()) {
  if (settings.max_overhead) {
    budget_.emplace(sampler, *settings.max_overhead, std::max<int64_t>(0, age_ns));
  }
}

uint64_t Accountant::begin_pass(TickClock& ticks) {
  uint64_t launches = 0;
  launching_threads_ = 0;
  for (Outbox* outbox = outboxes_.first(); outbox != nullptr; outbox = outbox->next()) {
    const uint64_t more = outbox->take_launches();
    launches += more;
    launching_threads_ += more > 0 ? 1 : 0;
    if (const int64_t own_ticks = outbox->take_own_ticks(); own_ticks > 0) {
      ticks.refresh();
      const double ns = static_cast<double>(own_ticks) * ticks.ns_per_tick();
      own_ns_ += (std::min(ns, kLongestOwnNs) - own_ns_) / kAuditsRemembered;
    }
  }
  counting_ns_ = std::llround(own_ns_ * static_cast<double>(launches));
  return launches;
}

void Accountant::add(const ContextInfo& context, const Outcomes& outcomes) {
  meter_.add(outcomes);
  if (outcomes.pending_since_ns) {
    pending_since_ns_ = std::min(pending_since_ns_.value_or(INT64_MAX), *outcomes.pending_since_ns);
  }
  if (!budget_) return;
  budget_->set_queues(context.device.id, context.queues);
  for (const Outcomes::Expense& expense : outcomes.expenses) {
    meter_.add_lost_overlap(budget_->settle(expense));
    has_new_readings_ = true;
  }
}

Overhead Accountant::end_pass(bool some_were_untimed) {
  const int64_t now_ns = monotonic_now_ns();
  const int64_t lately_ns = std::max(std::exchange(last_pass_ns_, now_ns), now_ns - kUntimedAgeNs);
  if (launching_threads_ > 0 && !unplanned_since_ns_) unplanned_since_ns_ = lately_ns;
  // The end of a burst is not kept waiting: the program may be about to exit.
  const int64_t due_ns = launching_threads_ > 0 ? planned_ns_ + kLeastPlanIntervalNs : 0;
  const bool plans = budget_ && (unplanned_since_ns_ || has_new_readings_) &&
                     now_ns >= std::max(due_ns, next_plan_ns_);
  if (plans) survey(*budget_);

  if (pending_since_ns_) meter_.note_activity(*std::exchange(pending_since_ns_, {}), now_ns);
  meter_.note_activity(queued_since_ns_, std::min(now_ns, queued_until_ns_));
  if (some_were_untimed) meter_.note_activity(lately_ns, now_ns);
  meter_.add_host_cost(counting_ns_);
  meter_.end_pass(launching_threads_);
  const Overhead overhead = meter_.overhead();
  if (!budget_) return overhead;

  const uint64_t unpaid_ns = overhead.active_ns - paid_active_ns_;
  paid_active_ns_ = overhead.active_ns;
  budget_->earn(static_cast<int64_t>(unpaid_ns),
                counting_ns_ / std::max<int64_t>(1, launching_threads_));
  if (plans) {
    budget_->plan();
    planned_ns_ = now_ns;
    next_plan_ns_ = now_ns + kIntervalPerPlanning * (monotonic_now_ns() - now_ns);
  }
  return overhead;
}

void Accountant::survey(Budget& budget) {
  for (Outbox* outbox = outboxes_.first(); outbox != nullptr; outbox = outbox->next()) {
    outbox->survey([&](Stratum& stratum, uint32_t stream, uint64_t launches) {
      budget.add_launches(stratum, stream, launches);
    });
  }
  // Work that was sampled out keeps the GPU busy too, with no pair to show it.
  const int64_t launched_ns = std::exchange(unplanned_since_ns_, {}).value_or(planned_ns_);
  if (queued_until_ns_ < launched_ns) queued_since_ns_ = queued_until_ns_ = launched_ns;
  queued_until_ns_ += budget.take_queued_work_ns();
  has_new_readings_ = false;
}

}  // namespace gtime
