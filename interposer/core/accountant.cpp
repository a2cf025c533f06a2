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
  }
}

Overhead Accountant::end_pass(bool some_were_untimed) {
  const int64_t now_ns = monotonic_now_ns();
  if (pending_since_ns_) meter_.note_activity(*pending_since_ns_, now_ns);
  if (queued_until_ns_ > last_pass_ns_) {
    meter_.note_activity(last_pass_ns_, std::min(now_ns, queued_until_ns_));
  }
  if (some_were_untimed) {
    meter_.note_activity(std::max(last_pass_ns_, now_ns - kUntimedAgeNs), now_ns);
  }
  pending_since_ns_.reset();
  last_pass_ns_ = now_ns;
  meter_.add_host_cost(counting_ns_);
  meter_.end_pass(launching_threads_);
  const Overhead overhead = meter_.overhead();
  if (budget_) {
    const uint64_t unpaid_ns =
        overhead.active_ns - std::exchange(paid_active_ns_, overhead.active_ns);
    budget_->earn(static_cast<int64_t>(unpaid_ns),
                  counting_ns_ / std::max<int64_t>(1, launching_threads_));
    if (unpaid_ns > 0 && now_ns >= next_plan_ns_) plan(*budget_, now_ns);
  }
  return overhead;
}

void Accountant::plan(Budget& budget, int64_t now_ns) {
  for (Outbox* outbox = outboxes_.first(); outbox != nullptr; outbox = outbox->next()) {
    outbox->survey([&](Stratum& stratum, uint32_t stream, uint64_t launches) {
      budget.add_launches(stratum, stream, launches);
    });
  }
  // Work that was sampled out keeps the GPU busy too, with no pair to show it.
  queued_until_ns_ =
      std::max(queued_until_ns_, now_ns - kLeastPlanIntervalNs) + budget.take_queued_work_ns();
  budget.plan();
  const int64_t took_ns = monotonic_now_ns() - now_ns;
  next_plan_ns_ = now_ns + std::max(kLeastPlanIntervalNs, kIntervalPerPlanning * took_ns);
}

}  // namespace gtime
